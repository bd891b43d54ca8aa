"""`solve_l1`, and the solver behind it that is prepared once for a Y and fed programs in chunks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from erspud.errors import InputError, unknown
from erspud.l1.basis import learn_basis
from erspud.l1.careful import CarefulSolver
from erspud.l1.dense import DenseSolver
from erspud.l1.duality import GAP_TOLERANCE, checked
from erspud.l1.sparse import UNKNOWN_VERTEX, SparseSolver
from erspud.l1.whitening import whiten
from erspud.threads import library_threads, ordered_map, thread_count

SOLVERS = ("native", "cvxpy")
LEARN_FROM = 4  # programs for each atom; fewer would not repay learning a sparse basis
SMALL_WORK = 2**18  # programs × entries of Y that take about as long as the Python around them
SAMPLE = 16  # programs that show whether a basis is worth learning, and then worth using
LEAST_PROVED_SHARE = 0.15


@dataclass(frozen=True)
class Solution:
    """The optimum of each program. One with r = 0 is infeasible: its w is NaN and its objective infinite."""

    W: np.ndarray  # (T, n)
    objective: np.ndarray  # (T,) ‖wᵀY‖₁
    gap: np.ndarray  # (T,) proved bound on the objective's relative excess over the optimum
    vertex: np.ndarray  # (T,) programs with one number here, 0 or above, have parallel optima


class GeneralSolver(Protocol):
    batch: int

    def solve(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


def chunk_size(programs: int, Y: np.ndarray) -> int:
    """How many programs a thread takes at a time. It never depends on the threads, so no result does."""
    return min(2048, max(32, SMALL_WORK // Y.size, -(-programs // 8)))


def even_chunks(programs: int, Y: np.ndarray) -> list[range]:
    """At least one chunk, even of no programs."""
    size = chunk_size(programs, Y)
    return [range(start, min(start + size, programs)) for start in range(0, max(programs, 1), size)]


class Solver:
    """Solves programs on one finite Y of doubles. Callers hold BLAS to one thread."""

    def __init__(self, Y: np.ndarray, solver: str = "native", threads: int = 1) -> None:
        if solver not in SOLVERS:
            raise unknown("solver", solver, SOLVERS)
        self.Y, self.native, self.threads = Y, solver == "native", threads
        self.whitening = whiten(Y)
        Z = self.whitening.Z
        self._Z = np.ascontiguousarray(Z[:, Z.any(axis=0)])
        self._sparse: SparseSolver | None = None

    def _general_solvers(self) -> Iterator[GeneralSolver]:
        """From the fastest to the last resort. Each is built only when it is first needed."""
        if self.native:
            yield self._dense
            yield CarefulSolver(self._Z)
        yield self._reference
        if not self.native:
            # HiGHS cannot reach the tolerance on data with structure near its own, 1e-10.
            yield CarefulSolver(self._Z)

    @cached_property
    def _dense(self) -> GeneralSolver:
        return DenseSolver(self._Z)

    @cached_property
    def _reference(self) -> GeneralSolver:
        from erspud.l1.reference import ReferenceSolver

        return ReferenceSolver(self._Z)

    def expect(self, programs: int, vectors: Callable[[np.ndarray], np.ndarray]) -> None:
        """Prepare for many programs, given the r of any of them by index. The same call, the same answers."""
        m = self.whitening.rank
        if not self.native or m < 2 or programs < max(LEARN_FROM * m, SMALL_WORK / self.Y.size):
            return
        # Rounding in so ill-conditioned a Y leaves no entry close enough to zero for the proofs.
        if self.whitening.rounding > 1e3 * GAP_TOLERANCE:
            return
        R = vectors(np.linspace(0, programs - 1, SAMPLE).astype(int))
        R = R[(R @ self.whitening.forward.T).any(axis=1)]
        if not len(R):
            return
        sample = self.whitening.unit_vectors(R)[0]
        basis = learn_basis(self._Z, self.whitening.rounding, lambda R: self._solve_units(R)[0], sample)
        if basis is not None:
            sparse = SparseSolver(self._Z, *basis)
            usable = sparse.blur < 0.8 * GAP_TOLERANCE
            if usable and np.mean(sparse.solve(sample)[2] <= GAP_TOLERANCE) > LEAST_PROVED_SHARE:
                self._sparse = sparse

    def solve(self, R: np.ndarray) -> Solution:
        """Solve the program of each row of R, on all threads."""
        chunks = [R[chunk.start : chunk.stop] for chunk in even_chunks(len(R), self.Y)]
        parts = [vars(part) for part in ordered_map(self.solve_chunk, chunks, min(self.threads, len(chunks)))]
        return Solution(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def solve_chunk(self, R: np.ndarray) -> Solution:
        """Solve the program of each row of R, on the calling thread."""
        count = len(R)
        W, objective = np.full(R.shape, np.nan), np.full(count, np.inf)
        gap, vertex = np.zeros(count), np.full(count, UNKNOWN_VERTEX)
        posed = R.any(axis=1)
        if self.whitening.rank < len(self.Y):
            unseen, null_vectors = self.whitening.outside_range(R)
            W[unseen], objective[unseen] = null_vectors, 0.0
            posed &= ~unseen
        if posed.any():
            units, lengths = self.whitening.unit_vectors(R[posed])
            whitened, values, gap[posed], vertex[posed] = self._solve_units(units)
            W[posed], objective[posed] = (
                whitened @ self.whitening.forward / lengths[:, None],
                values / lengths,
            )
        return Solution(W, objective, gap, vertex)

    def _solve_units(self, R: np.ndarray) -> tuple[np.ndarray, ...]:
        """Pass the programs from the cheapest route to the surest, until each has its proof."""
        if self._sparse:
            W, objective, gap, vertex = self._sparse.solve(R)
        else:
            W, objective, gap = np.empty_like(R), np.empty(len(R)), np.ones(len(R))
            vertex = np.full(len(R), UNKNOWN_VERTEX)
        solvers = self._general_solvers()
        while len(unproved := np.flatnonzero(gap > GAP_TOLERANCE)):
            general = next(solvers, None)
            if general is None:
                raise ArithmeticError(
                    f"an ℓ1 program kept a duality gap of {gap.max():.1e} under every solver"
                )
            for start in range(0, len(unproved), general.batch):
                batch = unproved[start : start + general.batch]
                W[batch], objective[batch], gap[batch] = checked(self._Z, R[batch], *general.solve(R[batch]))
        return W, objective, gap, vertex


def _matrix(name: str, given: Any) -> np.ndarray:
    array = np.asarray(given)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a matrix of real numbers, not {array.dtype} of shape {array.shape}")
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name}[{row}, {column}] is {array[row, column]}; every entry must be finite")
    return np.ascontiguousarray(array, dtype=float)


def solve_l1(Y: Any, R: Any, solver: str = "native", threads: int | None = None) -> Solution:
    """Minimise ‖wᵀY‖₁ subject to rᵀw = 1, for each row r of R.

    Parameters
    ----------
    Y : (n, p)
        Of any rank and scale.
    R : (T, n)
        One r in each row.
    solver
        "native", or "cvxpy" for the reference.
    threads
        How many to use; by default every core. The result does not depend on it.

    Returns
    -------
    Solution
        `W` (T, n), each row a vertex; `objective` (T,); and `gap` (T,), each at most 1e-9.
    """
    Y, R = _matrix("Y", Y), _matrix("R", np.atleast_2d(R))
    if not Y.size:
        raise InputError(f"Y is empty: its shape is {Y.shape}")
    if R.shape[1] != len(Y):
        raise InputError(f"R must be T × {len(Y)}, with one r in each row, but its shape is {R.shape}")
    with library_threads(1):
        prepared = Solver(Y, solver, thread_count(threads))
        prepared.expect(len(R), lambda indices: R[indices])
        return prepared.solve(R)
