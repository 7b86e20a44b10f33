"""Find the sections of a ribbon: near copies of each other, whatever pieces they consist of."""

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.morphology import blur, grow, label

#: Pieces are compared at this size, in pixels across.
TEMPLATE_SIDE = 36
#: Copies are searched for at these angles, in degrees, since ribbons curve.
ANGLES = range(-42, 43, 6)
#: Two pieces whose detail correlates this well are the same part of neighbouring sections.
TWIN = 0.75
#: Further copies correlate at least this share as well as the best.
FURTHER_COPY = 0.75
#: Nothing else reaches this share, or it might be a section further on in the series.
NO_COPY = 0.6
#: A copy that correlates this much better when mirrored is the other hemisphere.
MIRROR_LEAD = 0.02
#: The pieces of a section may drift by this share of the largest one's size.
DRIFT = 0.1
#: The copies account for at least this share of the stained tissue,
EXPLAINED = 0.85
#: and leave out no piece above this share of one section's area.
LEFT_OUT = 0.15
#: A piece of at least this share of another's area is its peer.
PEER = 0.45


def find_ribbon(contrast: Array, stained: Array, faint: Array) -> Array | None:
    """Look for copies of the largest piece, and for what lies around every one of them alike.

    Parameters
    ----------
    contrast : (M, N) float32 array
        As from `level_glass`.
    stained, faint : (M, N) bool arrays
        The well-stained pieces, and all that may be tissue.

    Returns
    -------
    (M, N) int array or None
        The tissue of each section, numbered from 1; None if the slide is no ribbon.
    """
    pieces, areas = label(stained)
    if areas.max() >= 0.65 * areas.sum():
        return None
    copies = _find_copies(contrast, pieces == areas.argmax())
    if len(copies) < 2:
        return None
    slack = DRIFT * np.sqrt(areas.max())
    cores = _shared(grow(stained, slack), copies)
    explained = np.bincount(pieces[cores > 0], minlength=len(areas))[1:]
    strays = 1 + np.flatnonzero(explained < 0.5 * areas[1:])
    if explained.sum() < EXPLAINED * areas.sum():
        return None
    if areas[strays].max(initial=0) > LEFT_OUT * areas.sum() / len(copies):
        return None
    others = (cores == cores[pieces == areas.argmax()].max()) & (pieces != areas.argmax()) & stained
    if others.sum() > PEER * areas.max() and _agreement(contrast, others, copies, slack) < NO_COPY:
        return None
    sections = np.where(stained, cores, _shared(faint, copies))
    if len(np.unique(sections[stained & (cores > 0)])) != len(copies):
        return None
    # The first sections of a block are too small to be copies, but lie where the next one would.
    for place in _next_places(pieces == areas.argmax(), copies):
        lone = np.intersect1d(strays, pieces[place])
        sections[np.isin(pieces, lone)] = sections.max() + 1
        strays = np.setdiff1d(strays, lone)
    return sections


def detail(contrast: Array) -> Array:
    """Keep the structure of a plane in which a piece is about `TEMPLATE_SIDE` across."""
    root = np.sqrt(np.maximum(contrast, 0))
    return blur(root, 0.7) - blur(root, 2.5)


def _find_copies(contrast: Array, piece: Array) -> list[Array]:
    """Return the 2 × 3 matrices that lay a piece on itself and on each copy of it."""
    x, y, width, height = cv2.boundingRect(piece.view(np.uint8))
    zoom = min(1.0, TEMPLATE_SIDE / np.sqrt(width * height))
    small = detail(cv2.resize(contrast, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    centre = np.array([x + width / 2, y + height / 2])
    half = np.ceil(np.array([width, height]) * zoom / 2).astype(int) + 1
    field = np.pad(small, [(half[1],) * 2, (half[0],) * 2])
    energy = cv2.boxFilter(small**2, -1, 2 * half + 1, None, (-1, -1), False, cv2.BORDER_CONSTANT)

    def template(angle: float) -> Array:
        matrix = cv2.getRotationMatrix2D(centre * zoom - 0.5, angle, 1)
        matrix[:, 2] += half - (centre * zoom - 0.5)
        return cv2.warpAffine(small, matrix, 2 * half + 1)

    def correlate(pattern: Array) -> Array:
        # Bare glass, with next to no energy, must not pass for a faint copy.
        own = max(float(np.sum(pattern**2)), 1e-9)
        products = cv2.matchTemplate(field, pattern, cv2.TM_CCORR)
        return products / np.sqrt(own * np.maximum(energy, own / 4))

    scores = np.array([correlate(template(angle)) for angle in ANGLES])
    best = scores.max(axis=0)
    peaks: list[tuple[float, int, int]] = []
    while len(peaks) < 2 or peaks[-1][0] >= FURTHER_COPY * peaks[1][0]:
        _, score, _, (column, row) = cv2.minMaxLoc(best)
        peaks.append((score, column, row))
        cv2.ellipse(best, (column, row), half.tolist(), 0, 0, 360, -1, -1)
        if len(peaks) == 2 and score < TWIN:
            return []
    if peaks[-1][0] > NO_COPY * peaks[1][0]:
        return []
    mirrored = np.max([correlate(np.flip(template(0), axis)) for axis in (0, 1)], axis=0)
    mirrored = cv2.dilate(mirrored, None, iterations=3)
    copies = []
    for score, column, row in peaks[:-1]:
        if mirrored[row, column] > score + MIRROR_LEAD:
            return []
        matrix = cv2.getRotationMatrix2D(centre, ANGLES[scores[:, row, column].argmax()], 1)
        matrix[:, 2] += (np.array([column, row]) + 0.5) / zoom - centre
        copies.append(matrix)
    return copies


def _next_places(piece: Array, copies: list[Array]) -> list[Array]:
    """Return where a piece would lie if its copies went on, one step beyond each copy."""
    centre = (*cv2.findNonZero(piece.view(np.uint8)).reshape(-1, 2).mean(axis=0), 1)
    centres = np.array([copy @ centre for copy in copies])
    places = []
    for index, copy in enumerate(copies):
        steps = np.delete(centres[index] - centres, index, axis=0)
        step = steps[np.linalg.norm(steps, axis=1).argmin()]
        onward = copy + np.column_stack([np.zeros((2, 2)), step])
        places.append(cv2.warpAffine(piece.view(np.uint8), onward, piece.shape[::-1]) > 0)
    return places


def _agreement(contrast: Array, part: Array, copies: list[Array], slack: float) -> float:
    """Return how well the detail in a part of the first copy recurs in the others, on average."""
    zoom = min(1.0, TEMPLATE_SIDE * DRIFT / slack)
    x, y, width, height = cv2.boundingRect(part.view(np.uint8))
    margin, views = int(slack + 2 / zoom), []
    for copy in copies:
        matrix = np.column_stack([copy[:, :2], copy @ (x - margin, y - margin, 1)])
        size = width + 2 * margin, height + 2 * margin
        view = cv2.warpAffine(contrast, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        views.append(detail(cv2.resize(view, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)))
    inner = int(margin * zoom)
    pattern = views[0][inner:-inner, inner:-inner]
    scores = [cv2.matchTemplate(view, pattern, cv2.TM_CCOEFF_NORMED).max() for view in views[1:]]
    return float(np.mean(scores))


def _shared(mask: Array, copies: list[Array]) -> Array:
    """Return the part of a mask that all copies have, in the place of each and with its number.

    Where two copies claim a pixel, no copy gets that part: it may be just the next in the row.
    """
    size, plane = mask.shape[::-1], mask.view(np.uint8)
    back = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    common = np.min([cv2.warpAffine(plane, copy, size, flags=back) for copy in copies], axis=0)

    def claimed(part: Array) -> Array:
        return np.array([cv2.warpAffine(part, c, size, flags=cv2.INTER_NEAREST) for c in copies])

    contested = (claimed(common).sum(axis=0) > 1).view(np.uint8)
    for copy in copies:
        common &= 1 - cv2.warpAffine(contested, copy, size, flags=back)
    claims = claimed(common)
    return np.where(claims.sum(axis=0) == 1, claims.argmax(axis=0) + 1, 0)
