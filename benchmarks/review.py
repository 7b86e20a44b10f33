"""Measure the help that a user gets in checking an order, and print Markdown tables.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated. On the corpus, the exit status is 1 if a target is missed.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from harness import (
    GROUPS,
    HARD,
    Targets,
    bench,
    cases,
    heading,
    make_parser,
    row,
    run,
)

import slide_sequencer
from slide_sequencer import Result
from slide_sequencer.model import Arrangement, Constraints, Pose, edits, join_of
from slide_sequencer.ordering import assess
from slide_sequencer.readers import thumbnail
from slide_sequencer.sample import remount

#: A gap is cut, and a section rescanned, once in this many sections.
EVERY = 15


def check(args: argparse.Namespace) -> Targets:
    """Check my order, on nearly right and on right orders of the `wide` and `troubled` cases."""
    heading("Start", "Wrong joins left, by seed")
    for start, most in (("nearly", 20), ("sorted", 5)):
        runs = (bench(args, HARD, "--from-current", seed, start) for seed in range(args.seeds))
        wrong = [sum(case["wrong"] for case in found.values()) for found in runs]
        row(start, ", ".join(map(str, wrong)))
        yield f"{start}: at most {most} wrong joins are left", np.mean(wrong) <= most


def user(args: argparse.Namespace) -> Targets:
    """Play a user who knows the truth, looks only at flagged joins and solves again after each."""
    heading("Case", "Joins", "Looks", "Edits", "True order")
    total: Counter[str] = Counter()
    for name, opened, truth in _opened(args):
        result = slide_sequencer.order(
            replace(opened, arrangement=Arrangement(tuple(sorted(truth))))
        )
        true_joins, done = [join_of(*pair) for pair in pairwise(truth)], Counter()
        while doubts := list(filter(result.is_doubtful, result.arrangement.joins)):
            done["looks"] += 1
            if doubts[0] in true_joins:
                arrangement = edits.confirm(result.arrangement, doubts[:1])
            else:
                done["edits"] += 1
                arrangement = _corrected(result.arrangement, doubts[0], truth)
            result = slide_sequencer.order(replace(result, arrangement=arrangement))
        reached = list(result.arrangement.placed) in (truth, truth[::-1])
        row(f"`{name}`", len(truth) - 1, done["looks"], done["edits"], reached)
        total += done + Counter(joins=len(truth) - 1, reached=reached)
    row("all", total["joins"], total["looks"], total["edits"], total["reached"])
    yield "the true order is reached in 20 cases", total["reached"] >= 20


def _corrected(arrangement: Arrangement, wrong: frozenset[str], truth: list[str]) -> Arrangement:
    """Give a section of a wrong join a true neighbour that it lacks, and confirm that join."""
    truth = [section for section in truth if section in arrangement.placed]
    lacking = (join_of(*pair) for pair in pairwise(truth) if wrong.intersection(pair))
    wanted = next(join for join in lacking if join not in arrangement.joins)
    confirmed = arrangement.confirmed | {wanted}
    # Dragging keeps each confirmed run in one piece, as fitting these constraints does.
    index = {section: at for at, section in enumerate(arrangement.placed)}
    changed = replace(arrangement, confirmed=confirmed)
    order = Constraints.of(changed, index).nearest(range(len(index)))
    return edits.with_order(changed, [arrangement.placed[at] for at in order])


def hints(args: argparse.Namespace) -> Targets:
    """Three-section gaps cut into the `core` series, and sections scanned again."""
    rng, counts = np.random.default_rng(0), Counter()
    for case in cases(args, "core"):
        sections = slide_sequencer.open(files := case.files)
        by_path = {section.path: section for section in sections.series.sections}
        images, kinds = [], []
        offset = rng.integers(3, 10)
        for at, file in enumerate(files):
            phase = (at - offset) % EVERY if offset <= at < len(files) - 2 else -1
            if phase in (0, 1, 2) and at - phase < len(files) - 5:
                kinds[-1] = "gap"
                continue
            images.append(thumbnail(by_path[file], max(by_path[file].shape)))
            if phase == 9:
                images.append(_rescanned(images[-1], rng))
                kinds.append("duplicate")
            kinds.append("")
        result = assess(slide_sequencer.open(images))
        counts += Counter(
            zip(kinds, (result.scores[j].hint for j in result.arrangement.joins), strict=False)
        )
    heading("Join", "Count", "Pointed out")
    for kind, name in (("gap", "gap"), ("duplicate", "rescanned"), ("", "ordinary")):
        count = sum(counts[kind, hint] for hint in ("", "gap", "duplicate"))
        share = (counts[kind, kind] if kind else count - counts["", ""]) / count
        row(name, count, f"{share:.1%}")
        yield f"{name}: {share:.1%} pointed out", share >= 0.8 if kind else share <= 0.05


def _rescanned(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an image a little turned and shifted, with another exposure and new noise."""
    moved = remount(image, Pose(rng.uniform(-4, 4), False, *rng.uniform(-3, 3, 2))) / 255
    return np.clip(rng.normal(255 * moved ** rng.uniform(0.85, 1.15), 2), 0, 255).astype(np.uint8)


def _opened(args: argparse.Namespace) -> Iterator[tuple[str, Result, list[str]]]:
    """Yield each case's name, its scored sections, and their identities in cutting order."""
    for case in cases(args, *GROUPS):
        opened = slide_sequencer.open(case.files)
        by_path = {section.path: section.id for section in opened.series.sections}
        yield case.name, opened, [by_path[file] for file in case.files]


if __name__ == "__main__":
    run(make_parser(__doc__, seeds=3), check, user, hints)
