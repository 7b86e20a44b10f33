"""Draw the papers' figures. Each function fills a figure and returns where its sections are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from slide_sequencer.model import Arrangement, Array, Result, SectionId
from slide_sequencer.ordering.scoring import Agreement
from slide_sequencer.solvers.published.hog_olp import HogDetails
from slide_sequencer.solvers.published.leaf_permutation import Tree, degree_two_count, longest_path
from slide_sequencer.solvers.published.shape import FEATURES
from slide_sequencer.solvers.published.som import SomDetails

# Okabe and Ito's colours, which show on light and dark ground.
BLUE, ORANGE, GREY = "#3a9bdc", "#e69f00", "#8c8c8c"


@dataclass(frozen=True)
class Places:
    """Where some axes show each section. A NaN coordinate means all along that direction."""

    axes: Axes
    sections: Sequence[SectionId]
    x: Array | float = np.nan
    y: Array | float = np.nan

    def pixels(self) -> Array:
        """Return the (N, 2) coordinates in the figure's pixels."""
        points = np.column_stack(np.broadcast_arrays(self.x, self.y)).astype(float)
        return np.where(
            np.isnan(points), np.nan, self.axes.transData.transform(np.nan_to_num(points))
        )


def features_along_order(figure: Figure, result: Result, shapes: Array) -> list[Places]:
    """Plot the (N, 4) shape features of the placed sections (SOM, figure 2)."""
    arrangement = result.arrangement
    positions = np.flatnonzero([section is not None for section in arrangement.order]) + 1
    panels = figure.subplots(len(FEATURES), sharex=True)
    for axes, name, values in zip(panels, FEATURES, shapes.T, strict=True):
        axes.plot(positions, values, ".-", color=BLUE, linewidth=1, markersize=4)
        axes.set_ylabel(name)
        axes.yaxis.set_major_locator(MaxNLocator(2))
    figure.align_ylabels()
    _position_axis(panels[-1])
    return [Places(axes, arrangement.placed, x=positions) for axes in panels]


def ssd_history(figure: Figure, result: Result, som: SomDetails) -> list[Places]:
    """Plot the sum of squared distances over the iterations (SOM, figures 3 and 7)."""
    axes, history = figure.subplots(), som.chain.history
    axes.plot(history, color=BLUE, linewidth=0.8, label="At each step")
    best = f"Best so far, ending at {som.chain.ssd:.4g}"
    axes.plot(np.minimum.accumulate(history), color=ORANGE, label=best)
    axes.set(xlabel="Iteration", ylabel="Sum of squared distances", title="The best restart")
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper right")
    return []


def neuron_chain(figure: Figure, result: Result, som: SomDetails) -> list[Places]:
    """Plot the chain among the sections, for each pair of features (SOM, figures 4 and 8)."""
    pairs = list(combinations(range(len(som.features)), 2)) or [(0, 0)]
    panels = figure.subplots(-(-len(pairs) // 3), min(len(pairs), 3), squeeze=False).ravel()
    places = []
    for axes, (i, j) in zip(panels, pairs, strict=True):
        x, y = som.points[:, [i, j]].T
        axes.plot(x, y, "o", color=BLUE, label="Sections")
        axes.plot(*som.chain.neurons[:, [i, j]].T, ".-", color=ORANGE, lw=1, ms=4, label="Neurons")
        axes.set(xlabel=f"{som.features[i]}, scaled", ylabel=f"{som.features[j]}, scaled")
        places.append(Places(axes, som.sections, x, y))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return places


def distance_matrices(figure: Figure, result: Result, hog: HogDetails) -> list[Places]:
    """Shade the distances as the series was opened and in its order (HOG-OLP, figure 1 b, c)."""
    index = {section: i for i, section in enumerate(hog.sections)}
    panels, places = figure.subplots(1, 2), []
    nearest = np.min(hog.distance + np.eye(len(index)))
    for axes, (title, order) in zip(panels, before_and_after(result), strict=True):
        sections = [section for section in order if section in index]
        rows = np.array([index[section] for section in sections], int)
        edge = max(len(rows), 1) + 0.5
        shades = hog.distance[np.ix_(rows, rows)]
        image = axes.imshow(shades, vmin=nearest, extent=(0.5, edge, edge, 0.5), cmap="viridis")
        axes.set_title(title)
        _position_axis(axes)
        places.append(Places(axes, sections, y=np.arange(1, len(rows) + 1)))
    label = f"D = 1 − ρ², cells of {hog.cell_size} pixels"
    figure.colorbar(image, ax=panels, location="bottom", shrink=0.5, label=label)
    return places


def spanning_trees(figure: Figure, result: Result, hog: HogDetails) -> list[Places]:
    """Draw the tree before and after leaf permutation (HOG-OLP, figure 1 e, f)."""
    x = np.argsort(hog.order) + 1
    if result.run and _runs_backwards([hog.sections[i] for i in hog.order], result.run.order):
        x = len(x) + 1 - x
    path: Tree = [
        {*hog.order[max(at - 1, 0) : at + 2]} - {i} for i, at in enumerate(np.argsort(hog.order))
    ]
    trees = {"Minimum spanning tree": hog.tree, "After leaf permutation": path}
    panels, places = figure.subplots(2, sharex=True, sharey=True), []
    for axes, (title, tree) in zip(panels, trees.items(), strict=True):
        y = _steps_off_longest_path(tree)
        ends = [(a, b) for a, neighbours in enumerate(tree) for b in neighbours if a < b]
        axes.add_collection(
            LineCollection([_edge(x[[a, b]], y[[a, b]]) for a, b in ends], color=GREY)
        )
        axes.plot(x, y, "o", color=BLUE, markersize=4, label="Sections")
        branching = np.array([len(neighbours) > 2 for neighbours in tree])
        axes.plot(x[branching], y[branching], "D", color=ORANGE, label="Branching nodes")
        axes.set_title(f"{title}: {degree_two_count(tree)} of {len(x) - 2} nodes of degree two")
        axes.set_ylabel("Steps off the longest path")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        places.append(Places(axes, hog.sections, x, y))
    panels[1].set_ylim(-1, max(panels[1].get_ylim()[1], 1))
    panels[1].legend(loc="upper right")
    _position_axis(panels[1], "Position in the solver's order")
    return places


def found_against_true(figure: Figure, result: Result, score: Agreement) -> list[Places]:
    """Plot each section's position against the reference's (HOG-OLP, figures 2 and 3)."""
    true = np.add(score.ranks, 1)
    found = np.arange(1, len(true) + 1)
    if true @ found < true @ found[::-1]:
        true = len(true) + 1 - true
    axes, errors = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    axes.axline((1, 1), slope=1, color=GREY, linewidth=0.8)
    axes.plot(true, found, "o", color=BLUE, markersize=4)
    axes.set(title=str(score), ylabel="Position found")
    errors.bar(true, np.abs(found - true), color=ORANGE)
    errors.set(ylabel="Places off", ylim=(0, np.abs(found - true).max() + 1))
    for panel in (axes, errors):
        panel.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    _position_axis(errors, "Position in the reference, in the nearer direction")
    return [Places(axes, score.sections, true, found), Places(errors, score.sections, x=true)]


def stack_before_and_after(
    figure: Figure, result: Result, cuts: dict[SectionId, Array]
) -> list[Places]:
    """Show a cut across the stack, given each section's line of it (HOG-OLP, figure 3)."""
    places = []
    for axes, (title, order) in zip(figure.subplots(2), before_and_after(result), strict=True):
        picture = np.stack([cuts[section] for section in order], axis=1)
        extent = (0.5, len(order) + 0.5, 1, 0)
        axes.imshow(picture, aspect="auto", extent=extent, interpolation="nearest")
        axes.set(title=title, yticks=[])
        _position_axis(axes)
        places.append(Places(axes, order, x=np.arange(1, len(order) + 1)))
    return places


def before_and_after(result: Result) -> list[tuple[str, Sequence[SectionId]]]:
    """Return the titles and orders of the placed sections as they were opened and as they are."""
    placed = set(result.arrangement.placed)
    opened = [section for section in Arrangement.as_read(result.series).placed if section in placed]
    return [("As opened", opened), ("Current order", result.arrangement.placed)]


def _position_axis(axes: Axes, label: str = "Position") -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def _runs_backwards(order: Sequence[SectionId], shown: Sequence[SectionId]) -> bool:
    position = {section: index for index, section in enumerate(shown)}
    return position.get(order[0], 0) > position.get(order[-1], 0)


def _steps_off_longest_path(tree: Tree) -> Array:
    queue = longest_path(tree)
    steps = dict.fromkeys(queue, 0)
    for node in queue:
        for child in tree[node] - steps.keys():
            steps[child] = steps[node] + 1
            queue.append(child)
    return np.array([steps[node] for node in range(len(tree))])


def _edge(x: Array, y: Array) -> Array:
    """Return a line between two nodes, which sags if it would hide the nodes between them."""
    along = np.linspace(0, 1, 15)[:, None]
    line = (1 - along) * (x[0], y[0]) + along * (x[1], y[1])
    line[:, 1:] -= (y[0] == y[1] and abs(x[0] - x[1]) > 1) * 1.6 * along * (1 - along)
    return line
