"""What the ER-SpUD family shares: numbered programs, solved in fixed chunks and reduced to candidates."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

import numpy as np

from erspud.l1.solver import Solver, even_chunks
from erspud.methods.candidates.noise import measure_precision
from erspud.methods.candidates.reducer import Keep, Reducer
from erspud.methods.outputs import Candidates
from erspud.threads import ordered_map

NO_COLUMN = -1


@dataclass(frozen=True)
class Programs:
    """`count` programs, made on demand from their indices: all of R at once could take gigabytes."""

    count: int
    vectors: Callable[[np.ndarray], np.ndarray]  # indices → (T, n)
    pairs: Callable[[np.ndarray], np.ndarray]  # indices → (T, 2) columns of Y


def column_sums(Y: np.ndarray, count: int, pairs: Callable[[np.ndarray], np.ndarray]) -> Programs:
    """The programs with r = yᵢ + yⱼ."""
    columns = np.ascontiguousarray(Y.T)
    rounding = len(Y) * np.finfo(float).eps * np.abs(columns)

    def vectors(indices: np.ndarray) -> np.ndarray:
        i, j = pairs(indices).T
        R = columns[i] + columns[j]
        # Opposite columns may cancel only up to the rounding of A X.
        R[(np.abs(R) <= rounding[i]).all(axis=1)] = 0.0
        return R

    return Programs(count, vectors, pairs)


def one_for_each_column(columns: np.ndarray) -> Programs:
    """The programs whose r is a column of Y, or is made from one."""
    return Programs(
        columns.shape[1],
        lambda indices: columns.T[indices],
        lambda indices: np.column_stack([indices, np.full(len(indices), NO_COLUMN)]),
    )


class Search:
    """One method's programs on one Y of full row rank."""

    def __init__(self, Y: np.ndarray, threads: int, solver: str, keep: Keep) -> None:
        self.solver = Solver(Y, solver, threads)
        self.reducer = Reducer(measure_precision(self.solver), len(Y), keep)

    def expect(self, programs: Programs) -> None:
        self.solver.expect(programs.count, programs.vectors)

    def each(self, programs: Programs, chunks: Iterable[range]) -> Generator[Candidates, None, None]:
        """The candidates of each chunk in turn, solved on all threads."""

        def solve(chunk: range) -> Candidates:
            indices = np.arange(chunk.start, chunk.stop)
            solution = self.solver.solve_chunk(programs.vectors(indices))
            return self.reducer.collect(solution, indices, programs.pairs(indices))

        yield from ordered_map(solve, chunks, self.solver.threads)

    def all(self, programs: Programs) -> Candidates:
        return self.reducer.merge(self.each(programs, even_chunks(programs.count, self.solver.Y)))


def solve_all(Y: np.ndarray, programs: Programs, threads: int, solver: str, keep: Keep) -> Candidates:
    search = Search(Y, threads, solver, keep)
    search.expect(programs)
    return search.all(programs)
