"""Measure the help that a user gets in checking an order, and print Markdown tables.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated. On the corpus, the exit status is 1 if a target is missed.
"""

import argparse
from collections import Counter
from itertools import compress

import numpy as np
from harness import (
    GROUPS,
    HARD,
    Case,
    Targets,
    bench,
    cases,
    heading,
    make_parser,
    row,
    run,
)

import slide_sequencer
from slide_sequencer.model import Arrangement, Join, Pose, edits
from slide_sequencer.ordering import assess, repairs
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
    """Play a user who looks only at marked joins, and confirms each or takes an offered repair."""
    counts = "Joins", "Looks", "Repairs", "Of those, unlikely", "Previews", "True order"
    heading("Seed", "Case", *counts)
    total: Counter[str] = Counter()
    for seed in range(args.seeds):
        for case in cases(args, *GROUPS, *HARD, seed=seed):
            done = _reviewed(case)
            if done["Repairs"] or not done["True order"]:
                row(seed, f"`{case.name}`", *(done[name] for name in counts))
            total += done + Counter(cases=1)
    row("all", total["cases"], *(total[name] for name in counts))
    yield "the true order is reached in 9 cases of 10", total["True order"] >= 0.9 * total["cases"]
    yield "at most one join in eight is looked at", total["Looks"] <= total["Joins"] / 8


def _reviewed(case: Case) -> Counter[str]:
    """Review a case. The user can tell whether the two sections in view are neighbours."""
    result = slide_sequencer.order(slide_sequencer.open(sorted(case.files)))
    paths = {section.id: section.path for section in result.series.sections}

    def right(arrangement: Arrangement) -> set[Join]:
        return set(compress(arrangement.joins, case.right([paths[s] for s in arrangement.placed])))

    done, unmended, made = Counter(Joins=len(case.files) - 1), set(), None
    while done["Looks"] < 3 * len(case.files):
        arrangement = result.arrangement
        open_joins = (j for j in arrangement.joins if j not in arrangement.confirmed | unmended)
        marked = [j for j in open_joins if result.scores[j].doubtful or result.scores[j].hint]
        if not marked:
            break
        join = made if made in marked else marked[0]
        done["Looks"] += 1
        if join in right(arrangement):
            result = assess(result.edited(edits.confirm(arrangement, [join])))
            continue
        index = min(map(arrangement.order.index, join))
        offers = [offer for offer in repairs(result, index, unlikely=True) if offer.join]
        good = next((offer for offer in offers if offer.join in right(offer.arrangement)), None)
        done["Previews"] += offers.index(good) + 1 if good else len(offers)
        if good is None:
            unmended.add(join)
            continue
        done.update({"Repairs": 1, "Of those, unlikely": good not in repairs(result, index)})
        result, made = assess(result.edited(good.accepted)), good.join
        unmended.clear()
    done["True order"] = int(len(right(result.arrangement)) == done["Joins"])
    return done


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
        if not count:  # The series are too short to hold one.
            continue
        share = (counts[kind, kind] if kind else count - counts["", ""]) / count
        row(name, count, f"{share:.1%}")
        yield f"{name}: {share:.1%} pointed out", share >= 0.8 if kind else share <= 0.05


def _rescanned(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an image a little turned and shifted, with another exposure and new noise."""
    moved = remount(image, Pose(rng.uniform(-4, 4), False, *rng.uniform(-3, 3, 2))) / 255
    return np.clip(rng.normal(255 * moved ** rng.uniform(0.85, 1.15), 2), 0, 255).astype(np.uint8)


if __name__ == "__main__":
    run(make_parser(__doc__, seeds=3), check, user, hints)
