"""Kohonen's self-organising map as an open chain (SOM paper, sections 3 and 4).

References
----------
Skubalska-Rafajłowicz and Górniak (2016), Kohonen SOM for Image Slides Sequencing,
doi:10.1007/978-3-319-45378-1_32
"""

from dataclasses import dataclass

import numpy as np

from slide_sequencer.model import Array, Work

#: Winners are sought among about this many distances at a time, which bounds the memory.
BATCH = 2**22


@dataclass(frozen=True)
class Chain:
    """The best of the restarts.

    Attributes
    ----------
    order : (N,) int array
        Π_opt, the best order that was met at any step.
    ssd
        Q_opt, its sum of squared distances.
    neurons : (M, D) float array
        W_opt, the weights at that step.
    history : (steps,) float array
        Q at each step of the restart that found it.
    """

    order: Array
    ssd: float
    neurons: Array
    history: Array


def sum_of_squared_distances(points: Array, order: Array) -> Array:
    """Return Q of equation 1 for (N, D) points and orders of shape (..., N)."""
    return np.square(np.diff(points.take(order, axis=0), axis=-2)).sum(axis=(-2, -1))


def learning_rate(step: int) -> float:
    """Return α of equation 7."""
    return 0.5 * np.exp(-step / 1000)


def neighbourhood_width(step: int, sigma: float) -> float:
    """Return σ of equation 8, which starts at `sigma`."""
    return sigma * 0.01 ** (step / 1000)


def self_organising_chain(
    points: Array,
    *,
    neurons: int,
    steps: int = 2000,
    sigma: float = 20,
    squared: bool = False,
    restarts: int = 1,
    rng: int | np.random.Generator = 0,
    work: Work | None = None,
) -> Chain:
    """Find a short open path through points by the algorithm of section 4.2.

    Parameters
    ----------
    points : (N, D) float array
    neurons
        M; the paper advises 1.5 N.
    steps
        The number of iterations, n_max.
    sigma
        σ₀.
    squared
        Whether to square the distance along the chain in equation 6. The paper calls the
        function a Gaussian but prints it unsquared.
    restarts
        Independent runs, which learn side by side.
    """
    work, rng = work or Work(), np.random.default_rng(rng)
    centre = points.mean(axis=0)
    x = (points - centre).astype(np.float32)
    homogeneous = np.c_[-2 * x, np.ones(len(x), np.float32)]
    along_chain = np.abs(np.arange(1 - neurons, neurons, dtype=np.float32)) ** (1 + squared)

    # Step 1: weights uniform in the bounding box.
    weights = rng.uniform(x.min(axis=0), x.max(axis=0), (restarts, neurons, x.shape[1]))
    weights = np.ascontiguousarray(weights.transpose(0, 2, 1), np.float32)
    history = np.empty((steps, restarts))
    best = Chain(np.arange(len(x)), np.inf, weights[0].T, history[:, 0])
    runs = np.arange(restarts)
    batches = min(restarts, 1 + restarts * len(x) * neurons // BATCH)

    def winners() -> Array:
        """Equation 3 for every run and point; |x|² is the same for all neurons and left out."""
        lengths = np.einsum("rdm,rdm->rm", weights, weights)[:, None]
        pieces = np.array_split(np.concatenate([weights, lengths], axis=1), batches)
        return np.concatenate([(homogeneous @ piece).argmin(axis=2) for piece in pieces])

    winner = winners()
    for step in range(steps):
        if step % 20 == 0:
            work.report("Training the map", step, steps)
        # Step 2: draw a point.
        drawn = rng.integers(len(x), size=restarts)
        # Step 3: move its winner and the winner's neighbours towards it (equations 5 and 6).
        spread = max(2 * neighbourhood_width(step, sigma) ** 2, 1e-6)
        pull = np.float32(learning_rate(step)) * np.exp(-np.minimum(along_chain / spread, 30))
        pull = pull[np.arange(neurons - 1, 2 * neurons - 1) - winner[runs, drawn, None]]
        weights += pull[:, None] * (x[drawn, :, None] - weights)
        # Steps 4 and 5: list the points by their winners; those that share one, at random.
        winner = winners()
        orders = np.argsort(winner + rng.random(winner.shape), axis=1)
        # Step 6: keep the best order so far.
        history[step] = sum_of_squared_distances(points, orders)
        run = history[step].argmin()
        if history[step, run] <= best.ssd:
            ssd = float(history[step, run])
            best = Chain(orders[run], ssd, weights[run].T + centre, history[:, run])
    return best
