"""The shortest open path through all sections."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.sparse.csgraph import connected_components, depth_first_order

from slide_sequencer.model import Array, Constraints

#: Up to this many sections every join is a candidate, which makes the answer provably exact.
EXACT_UP_TO = 60
#: Beyond that, a section's candidates are its nearest few.
NEAREST = 10
#: Caps on rounds of subtour cuts and on branch-and-bound nodes, for `EXACT_UP_TO` sections; they
#: shrink as each round gets dearer. Unlike a time limit, they give one answer on every machine.
ROUNDS, NODES = 60, 2000
#: This many rounds are always allowed. Subtours that are left then are joined greedily.
FEWEST_ROUNDS = 2


class Path(NamedTuple):
    """An order, and whether it is proven to be the shortest."""

    order: list[int]
    exact: bool


def shortest_path(distance: Array, constraints: Constraints | None = None) -> Path:
    """Find the order with the least sum of distances between neighbours.

    A dummy node turns the path into a tour, which an integer program finds with subtour cuts [1]_.

    Parameters
    ----------
    distance : (N, N) array
        Symmetric and finite off the diagonal.
    constraints
        Joins that the path must contain, and the sections that must be its ends.

    References
    ----------
    .. [1] G. Dantzig, R. Fulkerson and S. Johnson, "Solution of a large-scale traveling-salesman
           problem", Operations Research 2(4), 1954. :DOI:`10.1287/opre.2.4.393`
    """
    constraints = constraints or Constraints()
    n = len(distance)
    if n < 2:
        return Path(list(range(n)), True)
    cost = np.zeros((n + 1, n + 1))
    cost[:n, :n] = distance
    np.fill_diagonal(cost, np.inf)
    ends = [(end, n) for end in (constraints.first, constraints.last) if end is not None]
    fixed = np.sort(np.array([*constraints.joins, *ends], int).reshape(-1, 2))

    wanted = np.zeros(cost.shape, bool)
    nearest = np.argsort(cost[:n, :n], kind="stable")[:, : n - 1 if n <= EXACT_UP_TO else NEAREST]
    wanted[np.arange(n)[:, None], nearest] = wanted[n, :n] = True
    wanted[tuple(_greedy_tour(cost, fixed).T)] = True
    edges = np.argwhere(np.triu(wanted | wanted.T, 1))
    chosen, proven = _best_tour(edges, cost, fixed)

    order = depth_first_order(_graph(chosen, n + 1), n, directed=False)[0][1:].tolist()
    if order[-1] == constraints.first or order[0] == constraints.last:
        order.reverse()
    return Path(order, proven and n <= EXACT_UP_TO)


def _graph(edges: Array, nodes: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(edges)), tuple(edges.T)), shape=(nodes, nodes))


def _best_tour(edges: Array, cost: Array, fixed: Array) -> tuple[Array, bool]:
    """Choose among `edges`, which hold at least one tour. Also say whether that is optimal."""
    nodes = len(cost)
    if nodes == 3:
        return edges, True
    weights = cost[tuple(edges.T)]
    lower = np.isin(edges @ [nodes, 1], fixed @ [nodes, 1])
    touches = sparse.csr_matrix(
        (np.ones(edges.size), (edges.ravel(), np.arange(edges.size) // 2)), (nodes, len(edges))
    )
    rules = [LinearConstraint(touches, 2, 2)]
    chosen = fixed
    share = min(1, (EXACT_UP_TO + 1) / nodes)
    for _ in range(max(FEWEST_ROUNDS, int(ROUNDS * share))):
        answer = milp(
            weights / (np.ptp(weights) or 1) * 1000,
            constraints=rules,
            integrality=1,
            bounds=(lower, 1),
            options={"node_limit": 1 + int(NODES * share**3), "mip_rel_gap": 1e-5 * (1 - share)},
        )
        if answer.x is None:
            break
        chosen = edges[answer.x > 0.5]
        count, labels = connected_components(_graph(chosen, nodes), directed=False)
        if count == 1:
            return chosen, answer.status == 0
        # Each subtour but the largest must lose an edge; the largest then follows.
        sizes = np.bincount(labels)
        a, b = labels[edges.T]
        inside = np.flatnonzero((a == b) & (a != sizes.argmax()))
        cuts = sparse.csr_matrix((np.ones(len(inside)), (a[inside], inside)), (count, len(edges)))
        rules.append(LinearConstraint(cuts, ub=sizes - 1))
    by_cost = chosen[np.argsort(cost[tuple(chosen.T)], kind="stable")]
    return _greedy_tour(cost, np.concatenate([fixed, by_cost])), False


def _greedy_tour(cost: Array, preferred: Array) -> Array:
    """Join nodes into one tour: by `preferred` edges first, then by the cheapest left."""
    nodes = len(cost)
    degree, far_end, tour = [0] * nodes, list(range(nodes)), []
    edges = preferred
    while True:
        for a, b in edges.tolist():
            if degree[a] < 2 and degree[b] < 2 and far_end[a] != b:
                degree[a] += 1
                degree[b] += 1
                one, other = far_end[a], far_end[b]
                far_end[one], far_end[other] = other, one
                tour.append((a, b))
        loose = np.flatnonzero(np.array(degree) < 2)
        if len(tour) == nodes - 1:
            return np.array([*tour, loose])
        # The dummy node costs nothing, so it waits until only one path is left.
        if len(loose) > 4 or (len(loose) > 3 and degree[-1] == 0):
            loose = loose[loose < nodes - 1]
        left = cost[np.ix_(loose, loose)]
        near = np.argsort(left, kind="stable")[:, : min(3, len(loose) - 1)]
        edges = np.column_stack([np.repeat(loose, near.shape[1]), loose[near].ravel()])
        edges = edges[np.argsort(cost[tuple(edges.T)], kind="stable")]
