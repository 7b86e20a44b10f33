"""The solver ``som``: shape features, ordered by a self-organising chain."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from slide_sequencer.model import Array, InputError, SectionId
from slide_sequencer.solvers.base import (
    AS_IN_THE_PAPER,
    AUTOMATIC,
    Parameters,
    Problem,
    Solution,
    Solver,
)
from slide_sequencer.solvers.published.kohonen import Chain, self_organising_chain
from slide_sequencer.solvers.published.shape import FEATURES
from slide_sequencer.solvers.published.shapes import section_shapes

#: Unless it is given, σ₀ is this share of the neurons: 5 for the paper's 30 neurons. A fixed σ₀
#: cannot unfold a long chain, and on a short one makes all restarts end alike.
SIGMA_SHARE = 1 / 6
#: Unless their number is given, there are this many restarts for up to 20 sections, and for more
#: sections as many as take the same time.
RESTARTS, RESTARTS_UP_TO = 250, 20


def _weight(name: str) -> float:
    description = f"{FEATURES[name]}. Its weight; 0 leaves the feature out."
    return Field(1.0, ge=0, le=100, title=f"Weight of {name}", description=description)


class SomParameters(Parameters):
    """Options of ``som``."""

    area: float = _weight("A")
    mean_distance: float = _weight("MCD")
    diameter: float = _weight("MPD")
    eccentricity: float = _weight("E")
    scaling: Literal["none", "range"] = Field(
        "none",
        title="Scaling",
        description="'range' stretches each feature to 0..1 before it is weighted.",
    )
    neurons: float = Field(
        1.5, ge=1, le=10, title="Neurons a section", description="The paper advises 1.5."
    )
    steps: int = Field(
        1500, ge=1, le=100_000, title="Iterations", description="Learning steps in each restart."
    )
    sigma: float = Field(
        0,
        ge=0,
        le=10_000,
        title="Starting σ",
        description="The first width of the neighbourhood, in neurons; the paper uses 20. "
        "Automatic (0) takes a sixth of the neurons.",
        json_schema_extra=AUTOMATIC,
    )
    squared: bool = Field(
        True,
        title="Gaussian",
        description="Square the distance along the chain in the neighbourhood function. "
        "Off is equation 6 as the paper prints it.",
    )
    restarts: int = Field(
        0,
        ge=0,
        le=1000,
        title="Restarts",
        description="Independent runs, of which the best counts. Automatic (0) takes 250 for up "
        "to 20 sections, and fewer for more.",
        json_schema_extra=AUTOMATIC,
    )

    @property
    def weights(self) -> Array:
        """The weights in the order of `FEATURES`."""
        return np.array([self.area, self.mean_distance, self.diameter, self.eccentricity])


@dataclass(frozen=True)
class SomDetails:
    """What the plots show: each section's scaled features as `points`, and the best chain."""

    sections: tuple[SectionId, ...]
    features: tuple[str, ...]
    points: Array
    chain: Chain


def scaled_features(shapes: Array, parameters: SomParameters) -> Array:
    """Return the points that the map orders: the chosen columns of `shapes`, scaled."""
    if parameters.scaling == "range":
        extent = np.ptp(shapes, axis=0)
        shapes = (shapes - shapes.min(axis=0)) / np.where(extent > 0, extent, 1)
    return (shapes * parameters.weights)[:, parameters.weights > 0]


def _solve(problem: Problem, parameters: SomParameters, seed: int) -> Solution:
    if not parameters.weights.any():
        raise InputError("SOM needs at least one feature with a weight above 0.")
    shapes = section_shapes(problem.result, problem.evidence.sections, work=problem.work)
    points = scaled_features(shapes, parameters)
    neurons = round(parameters.neurons * len(points))
    affordable = int(RESTARTS * min(1, RESTARTS_UP_TO / len(points)) ** 2)
    chain = self_organising_chain(
        points,
        neurons=neurons,
        steps=parameters.steps,
        sigma=parameters.sigma or SIGMA_SHARE * neurons,
        squared=parameters.squared,
        restarts=parameters.restarts or max(1, affordable),
        rng=seed,
        work=problem.work,
    )
    sections = tuple(section.id for section in problem.evidence.sections)
    features = tuple(name for name, used in zip(FEATURES, parameters.weights, strict=True) if used)
    note = (
        "SOM sees only size and outline. It suits short runs in which these change steadily, "
        "and mixes the two ends of a specimen that grows and then shrinks."
    )
    details = SomDetails(sections, features, points, chain)
    return Solution(chain.order.tolist(), notes=(note,), details=details)


_PAPER = {"sigma": 20, "squared": False, "restarts": 10}
SOLVER = Solver(
    "SOM: size and outline",
    SomParameters,
    _solve,
    presets={
        f"{AS_IN_THE_PAPER}: histology": _PAPER
        | {"area": 0.15, "mean_distance": 0.2, "diameter": 0},
        f"{AS_IN_THE_PAPER}: engine": _PAPER | {"eccentricity": 0},
    },
)
