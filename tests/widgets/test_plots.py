import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex
from napari.utils.theme import get_theme
from PIL import Image
from qtpy.QtCore import Qt

from slide_sequencer.model import edits
from slide_sequencer.readers import read_series
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.plots.window import PLOTS
from slide_sequencer.widgets.solver import SolverWidget
from slide_sequencer.widgets.solver.scoring import NAMES


@pytest.fixture
def project(open_series, shuffled, tmp_path):
    for index, image in enumerate(shuffled[0]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    return open_series(tmp_path)


@pytest.fixture
def solver(project, dock, settle):
    solver = dock(SolverWidget)
    solver.scoring.plots_button.click()
    settle()
    yield solver
    solver.scoring.plots.close()


@pytest.fixture
def show(solver, settle):
    """Choose a plot, and return the window once it is drawn."""

    def show(name):
        window = solver.scoring.plots
        window.choice.setCurrentRow(list(PLOTS).index(name))
        settle()
        window.canvas.draw()
        return window

    return show


@pytest.mark.parametrize(
    ("name", "plots"),
    [
        ("som", ["Features along the order", "Neuron chain", "Found against true"]),
        ("hog-olp", ["Distance matrix", "Spanning tree", "Stack before and after"]),
    ],
)
def test_a_click_on_a_section_selects_it(solver, project, show, settle, qtbot, name, plots):
    solver.choices[name].click()
    solver.run_button.click()
    solver.scoring.reference.setCurrentText(NAMES)
    settle()
    # Neither a gap nor a section that was set aside after the run may shift the others.
    first, second, *rest = project.arrangement.order
    edited = replace(project.arrangement, order=(second, None, *rest), aside={first: "Torn"})
    project.commit("Edit", edited)
    for plot, index in zip(plots, (3, 8, 5), strict=True):
        canvas = show(plot).canvas
        places = canvas.places[-1]
        x, y = places.pixels()[places.sections.index(edited.order[index])]
        middle = places.axes.bbox.corners().mean(axis=0)
        point = canvas.point(*np.where(np.isnan([x, y]), middle, [x, y])).toPoint()
        qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=point)
        assert (project.current, project.selection) == (index, (index,)), plot


def test_the_history_needs_a_som_run(solver, project, show, settle):
    window = show("Sum of squared distances")
    assert "Run SOM" in window.hint.text()
    assert not window.save_button.isEnabled()
    solver.choices["som"].click()
    solver.run_button.click()
    settle()
    best_so_far = window.canvas.figure.axes[0].lines[1].get_ydata()
    assert best_so_far[-1] == project.result.run.details.chain.ssd
    project.undo()
    settle()
    assert "Run SOM" in window.hint.text()
    assert not window.canvas.figure.axes


def test_branching_nodes_are_marked(solver, project, show, settle):
    solver.choices["hog-olp"].click()
    solver.run_button.click()
    settle()
    run = project.result.run
    star = [{4} if node != 4 else set(range(12)) - {4} for node in range(12)]
    starred = replace(run, seed=1, details=replace(run.details, tree=star))
    project.commit("Star", replace(project.result, run=starred))
    before, after = show("Spanning tree").canvas.figure.axes
    position = project.arrangement.order.index(run.details.sections[4]) + 1
    assert before.lines[1].get_xdata().tolist() == [position]
    assert after.lines[1].get_xdata().tolist() == []


def test_the_stack_is_cut_in_both_orders(project, show):
    project.commit(
        "Reverse", edits.with_order(project.arrangement, project.arrangement.order[::-1])
    )
    axes = show("Stack before and after").canvas.figure.axes
    before, after = (one.images[0].get_array() for one in axes)
    assert np.array_equal(after, before[:, ::-1])
    assert not np.array_equal(after, before)


def test_plots_follow_the_theme(viewer, show):
    canvas = show("Features along the order").canvas
    for name in ("light", "dark"):
        viewer.theme = name
        theme, axes = get_theme(name), canvas.figure.axes[-1]
        assert to_hex(canvas.figure.get_facecolor()) == to_hex(theme.background.as_hex())
        assert to_hex(axes.xaxis.label.get_color()) == to_hex(theme.text.as_hex())


def test_saving_harms_no_series(show, tmp_path, monkeypatch, messages):
    window, source = show("Features along the order"), (tmp_path / "3.png").read_bytes()
    for name in ("plot.png", "plot.svg", "plot.pdf", "plot.doc", "3.png"):
        monkeypatch.setattr(dialogs, "choose_new_file", lambda *_, name=name: tmp_path / name)
        window.save_button.click()
    assert b"Position" in (tmp_path / "plot.svg").read_bytes()
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert "must end in" in messages[-2]
    assert "source image 3.png" in messages[-1]
    assert (tmp_path / "3.png").read_bytes() == source
    assert len(read_series(tmp_path)) == 12


def test_the_docks_do_not_import_matplotlib():
    docks = "slide_sequencer.widgets.solver, slide_sequencer.widgets.features"
    code = f"import sys, {docks}; print('matplotlib.figure' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
