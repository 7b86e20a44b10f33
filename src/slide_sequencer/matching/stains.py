"""Tell the stains of a series apart, name them, and find whether they run through one specimen."""

import colorsys
from collections import Counter

import numpy as np

from slide_sequencer.matching.pairs import PairValues
from slide_sequencer.model import Array

#: Sections are of one stain if steps of at most this in colour lead from one to the other.
COLOUR_STEP = 0.16
#: Stains of one colour differ in `TRAITS` grain by a gap of this many times their own spread.
GRAIN_GAP = 2.5
#: A stain needs this many sections to be ordered by itself, or to be told by its grain.
FEWEST = 4

_HUES = {
    20: "red",
    50: "brown",
    75: "yellow",
    165: "green",
    255: "blue",
    300: "purple",
    345: "pink",
}


def find_stains(colours: Array, dark: Array, grain: Array) -> list[str]:
    """Name each section's stain after its looks.

    Parameters
    ----------
    colours : (N, 3) array
        Unit vectors, as in `SURVEYS`.
    dark : (N,) bool array
        Whether the tissue is darker than the glass.
    grain : (N,) array
        As in `TRAITS`.
    """
    looks = np.column_stack([colours, dark])
    cells, each = np.unique(np.rint(looks * 4 / COLOUR_STEP), axis=0, return_inverse=True)
    labels = np.full(len(cells), -1)
    for start in range(len(cells)):
        reached = [start] if labels[start] < 0 else []
        for cell in reached:
            near = (np.linalg.norm(cells - cells[cell], axis=1) <= 4) & (labels < 0)
            labels[near] = start
            reached += np.flatnonzero(near).tolist()
    names, used = np.empty(len(looks), object), Counter[str]()
    for label, _ in Counter(labels[each].tolist()).most_common():
        members = np.flatnonzero(labels[each] == label)
        name = _name(colours[members].mean(axis=0), dark[members[0]])
        for group in _split_by_grain(members, grain):
            used[name] += 1
            names[group] = name if used[name] == 1 else f"{name} {used[name]}"
    return names.tolist()


def alternate(stains: Array, across: PairValues) -> bool:
    """Return whether stains lie among each other, and not in batches or in two specimens.

    They do if most sections of the second commonest stain and a section of another are each
    other's best partner across stains.
    """
    best = across.best(1)[:, 0]
    rare = np.flatnonzero(stains == 1)
    return len(rare) > 0 and ((best[best[rare]] == rare) & (best[rare] != rare)).mean() >= 0.4


def _split_by_grain(members: Array, grain: Array) -> list[Array]:
    members = members[np.argsort(grain[members], kind="stable")]
    gaps = np.diff(grain[members])[FEWEST - 1 : len(members) - FEWEST]
    if not len(gaps):
        return [members]
    groups = np.split(members, [FEWEST + int(gaps.argmax())])
    spread = max(grain[group].std() for group in groups)
    return groups if gaps.max() > max(GRAIN_GAP * spread, 0.1) else [members]


def _name(colour: Array, dark: bool) -> str:
    light = np.exp(-1.5 * colour) if dark else colour.clip(0)
    hue, saturation, _ = colorsys.rgb_to_hsv(*light.tolist())
    name = next((name for limit, name in _HUES.items() if 360 * hue < limit), "red")
    name = name if saturation > 0.12 else "grey"
    return name if dark else f"bright {name.replace('brown', 'yellow')}"
