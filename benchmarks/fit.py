"""Fit the weights of the default solver and of its confidences, and print Markdown tables.

    python benchmarks/fit.py [CORPUS | FOLDER FOLDER...] --work FOLDER [--write]

The weights make the true order likelier than the orders around it (a pseudo-likelihood). The
confidences are then fitted to the solver's own right and wrong joins. All that is printed is
cross-validated: each series is judged by weights that were fitted without it. `HELD_OUT` series
are not used at all. With ``--write``, ``matching/fitted.py`` gets the weights from all others.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import (
    HELD_OUT,
    heading,
    make,
    make_parser,
    parse,
    recipes,
    reliability,
    row,
    true_order,
)
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import kendalltau

import slide_sequencer
from slide_sequencer.matching import fitted
from slide_sequencer.matching.account import DOUBTFUL, SUREST, Account
from slide_sequencer.matching.exploring import Exploration, along
from slide_sequencer.matching.moves import candidate_moves, origins
from slide_sequencer.matching.pairs import unique_pairs
from slide_sequencer.matching.series import matching_of
from slide_sequencer.matching.worth import Worth
from slide_sequencer.model import Constraints, Work

#: Each series is also thinned to about this many sections, and changed like this.
THINNED = (16, None), (16, "tear"), (28, "stretch"), (28, None)
#: Not these: they have mirror twins, which no method orders when thinned, or too few sections.
NEVER_THINNED = "brain-volume", "engine", "mouse-two-stains", "em-wafer", "array-tomography"
#: The true order must beat another by this, times the mean share of the series that sections move.
FAR = 20
#: The share of true joins that the images may plainly contradict.
CONTRADICTED = 0.003
#: It keeps the weights small where the series do not settle them.
RIDGE = 0.1
KEYS = [(group, name) for group in ("JOIN", "SECOND", "END") for name in getattr(fitted, group)]


class Case:
    """The comparisons of one case, its true order, and the orders that rival it."""

    def __init__(self, args: argparse.Namespace, case: dict, seed: int) -> None:
        self.name, self.series, self.group = case["name"], case["series"], case["group"]
        folder = args.work / f"c{seed}" / case["name"]
        if not (listing := Path(f"{folder}.json")).exists():
            files = make(args, case, folder, seed, "sorted").files
            listing.write_text(json.dumps([file.name for file in files]))
        names = json.loads(listing.read_bytes())[:: 1 + case.get("partners", False)]
        work = Work()
        matching = matching_of(slide_sequencer.open([folder / name for name in names]), work)
        found = matching.account(Constraints(), work).exploration
        index = {section.name: i for i, section in enumerate(found.evidence.sections)}
        self.truth = truth = np.array([index[name] for name in names])
        weakest = np.argsort(found.worth.joins(truth[:-1], truth[1:]))[:5]
        ends = truth[np.r_[0, -1, weakest, weakest + 1]]
        more = np.concatenate([along(truth), unique_pairs(ends[:, None], ends)])
        self.fair, self.informed = (_plain(e) for e in (found, found.including(more, work)))
        moves = candidate_moves(truth, self.informed.worth.terms(truth)[0].values)
        self.rivals = np.empty((0, len(truth)), int)
        self.add(origins(moves, np.arange(len(truth))))
        self.add(np.argsort(truth)[None, found.order])

    def add(self, orders: np.ndarray) -> None:
        """Add rival orders, given as true positions, whose joins have all been compared."""
        worth, truth = self.informed.worth, self.truth
        orders = np.vstack([self.rivals, orders])
        orders = np.unique(
            np.where(orders[:, :1] > orders[:, -1:], orders[:, ::-1], orders), axis=0
        )
        known = worth.table(np.ones(len(worth.pairs)), 1)(
            truth[orders[:, :-1]], truth[orders[:, 1:]]
        )
        self.rivals = orders[known.all(axis=1) & (np.abs(np.diff(orders)) != 1).any(axis=1)]
        self.broken = sparse.csr_array(np.abs(np.diff(np.argsort(self.rivals))).T != 1, dtype=float)
        places = np.arange(len(truth))
        self.far = np.min([np.abs(self.rivals - p).mean(axis=1) for p in (places, places[::-1])], 0)
        self.far /= len(truth)
        orders, columns = np.vstack([places, self.rivals]), []
        for group, name in KEYS:
            if group == "END":
                columns.append(worth.end_features[name][truth[orders[:, [0, -1]]]].sum(axis=1))
            else:
                lag, table = 1 + (group == "SECOND"), worth.table(worth.join_features[name])
                matrix = table(truth[:, None], truth)
                columns.append(matrix[orders[:, :-lag], orders[:, lag:]].sum(axis=1))
        self.gains = np.column_stack(columns)[1:] - np.column_stack(columns)[0]

    def solved(self, weights: np.ndarray, *, informed: bool = False) -> Account:
        """Order the case with some weights; if not `informed`, no pair is chosen by the truth."""
        for (group, name), weight in zip(KEYS, weights.tolist(), strict=True):
            getattr(fitted, group)[name] = weight
        start = _plain(self.informed if informed else self.fair)
        return Account(start.reordered(Constraints()), Constraints())


def _plain(found: Exploration) -> Exploration:
    """Return an exploration with no canvases, and nothing that was derived with other weights."""
    worth = found.worth
    fresh = Worth(worth.pairs, worth.comparisons, worth.traits, worth.stains)
    return replace(found, evidence=None, worth=fresh)


def fit_worth(some: list[Case]) -> np.ndarray:
    """Return the weights under which each true join most outweighs the orders that lack it."""
    gains = np.vstack([case.gains for case in some])
    broken = sparse.block_diag([case.broken for case in some], "csr")
    handicap, spread = FAR * np.concatenate([case.far for case in some]), gains.std(axis=0)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.clip(gains @ (scaled / spread) + handicap, -50, 30))
        right = 1 / (1 + broken @ odds)
        slope = odds * (broken.T @ (right**2 / (right + CONTRADICTED))) @ gains / spread
        return -np.log(
            right + CONTRADICTED
        ).sum() + RIDGE * scaled @ scaled, slope + 2 * RIDGE * scaled

    bounds = [(0, None)] * len(KEYS)
    return minimize(loss, np.ones(len(KEYS)), jac=True, bounds=bounds).x / spread


def fit_confidence(signals: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the weights of a logistic regression with a slight ridge."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = signals @ weights
        value = np.logaddexp(0, np.where(right, -odds, odds)).sum() + 0.2 * weights @ weights
        return value, (expit(odds) - right) @ signals + 0.4 * weights

    return minimize(loss, np.zeros(signals.shape[1]), jac=True).x


def load(args: argparse.Namespace) -> list[Case]:
    """Measure the corpus's cases, for each seed that changes them, and the thinned series."""
    listed = recipes(args, "core", "remounted", "wide", "troubled")
    jobs = [
        (case, seed)
        for case in listed
        for seed in range(args.seeds if {"change", "spread", "lose"} & set(case) else 1)
    ]
    for series in sorted({c["series"] for c in listed if args.corpus}.difference(NEVER_THINNED)):
        for k, (count, change) in enumerate(THINNED):
            if (step := round(len(true_order(args, series)) / count)) > 1:
                case = {"name": f"{series}~{k}", "group": "thinned", "series": series}
                case |= {"take": [(k + 1) % step, None, step]} | (
                    {"change": change} if change else {}
                )
                jobs.append((case, 0))
    jobs = [job for job in jobs if job[0]["series"] not in HELD_OUT]
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(Case, args), *zip(*jobs, strict=True)))


def cross_validate(every: list[Case]) -> tuple[np.ndarray, list[tuple[Case, np.ndarray, dict]]]:
    """Return the weights, and each case's true positions and signals without its series."""
    for _ in range(3):  # The solver's mistakes become rivals too.
        weights = fit_worth(every)
        for case in every:
            case.add(np.argsort(case.truth)[None, case.solved(weights, informed=True).order])
    outcomes = []
    for series in sorted({case.series for case in every}):
        weights = fit_worth([case for case in every if case.series != series])
        for case in (case for case in every if case.series == series):
            account = case.solved(weights)
            outcomes.append((case, np.argsort(case.truth)[account.order], account.signals()))
    return fit_worth(every), outcomes


def main() -> None:
    """Fit, report, and perhaps write."""
    parser = make_parser(__doc__, seeds=3)
    parser.add_argument("--work", type=Path, required=True, help="keeps the cases between runs")
    parser.add_argument("--write", action="store_true")
    args = parse(parser)
    if len(args.folders) == 1 and not args.corpus:
        parser.error("give two folders or more, since each is judged by a fit to the others")
    weights, outcomes = cross_validate(load(args))

    signals = np.vstack([np.column_stack([s[k] for k in fitted.CONFIDENCE]) for *_, s in outcomes])
    right = np.concatenate([np.abs(np.diff(ranks)) == 1 for _, ranks, _ in outcomes])
    series, group = (
        np.concatenate([[getattr(case, name)] * (len(ranks) - 1) for case, ranks, _ in outcomes])
        for name in ("series", "group")
    )
    confidence = np.empty(len(right))
    for own in (series == name for name in set(series)):
        confidence[own] = SUREST * expit(signals[own] @ fit_confidence(signals[~own], right[~own]))
    heading("Cases", "Joins", "Mean τ", "Wrong", "Expected", "Flagged", "Caught")
    for name in dict.fromkeys(group.tolist()):
        taus = [abs(kendalltau(r, range(len(r)))[0]) for c, r, _ in outcomes if c.group == name]
        wrong, doubt = ~right[group == name], 1 - confidence[group == name]
        flagged = doubt > 1 - DOUBTFUL
        figures = wrong.sum(), f"{doubt.sum():.0f}", flagged.sum(), (flagged & wrong).sum()
        row(f"`{name}`", len(wrong), f"{np.mean(taus):.3f}", *figures)
    print()
    reliability(confidence, right)

    values = {"JOIN": {}, "SECOND": {}, "END": {}}
    for (name, feature), weight in zip(KEYS, weights, strict=True):
        values[name][feature] = weight
    values["CONFIDENCE"] = dict(zip(fitted.CONFIDENCE, fit_confidence(signals, right), strict=True))
    head, *parts = Path(fitted.__file__).read_text("utf-8").split("#:")
    text = head
    for part, (name, found) in zip(parts, values.items(), strict=True):
        lines = "".join(f'    "{key}": {value:.2f},\n' for key, value in found.items())
        text += f"#:{part.splitlines()[0]}\n{name} = {{\n{lines}}}\n"
    print(f"\n{text}")
    if args.write:
        Path(fitted.__file__).write_text(text, "utf-8")


if __name__ == "__main__":
    main()
