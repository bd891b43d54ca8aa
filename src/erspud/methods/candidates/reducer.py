"""Boil the programs' optima down to a bounded list of distinct candidates.

The list keeps the sparsest, and the basis that Greedy would pick. Greedy finds a minimum-weight basis of
a matroid, so the bases of the parts contain the basis of the whole and nothing that it needs is lost.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np

from erspud.l1.solver import Solution
from erspud.methods.candidates.precision import Precision
from erspud.methods.greedy import sparsest_basis
from erspud.methods.outputs import Candidates

Keep = int | Literal["all"] | None
NONE_DROPPED = -1
_ROWS = ("W", "nonzeros", "zero_set", "count", "program", "pair")
_ENTRIES_AT_A_TIME = 2**17


def take(candidates: Candidates, which: np.ndarray) -> Candidates:
    return replace(candidates, **{name: getattr(candidates, name)[which] for name in _ROWS})


@dataclass(frozen=True)
class Reducer:
    precision: Precision
    rank: int
    keep: Keep

    def collect(self, solution: Solution, programs: np.ndarray, pairs: np.ndarray) -> Candidates:
        """The candidates of one chunk of programs, given in increasing order."""
        solved = np.flatnonzero(np.isfinite(solution.objective))
        labels = np.where(solution.vertex < 0, -1 - np.arange(len(programs)), solution.vertex)[solved]
        _, first, count = np.unique(labels, return_index=True, return_counts=True)
        first = solved[first]
        W = solution.W[first] / solution.objective[first, None]

        nonzeros, zero_set = np.empty((2, len(W)), np.int64)
        step = max(1, _ENTRIES_AT_A_TIME // self.precision.Y.shape[1])
        for start in range(0, len(W), step):
            rows = slice(start, start + step)
            _, nonzeros[rows], zero_set[rows] = self.precision.sparse_rows(W[rows])
        found = Candidates(
            W=W,
            nonzeros=nonzeros,
            zero_set=zero_set,
            count=count,
            program=programs[first],
            pair=pairs[first],
            rank=self.rank,
            rounding=self.precision.rounding,
            noise_level=self.precision.noise_level,
            solved=len(solved),
            skipped=len(programs) - len(solved),
            worst_gap=float(solution.gap.max(initial=0.0)),
            sparsest_dropped=NONE_DROPPED,
        )
        return self._pruned(_distinct(found))

    def merge(self, parts: Iterable[Candidates]) -> Candidates:
        """Fold parts in order, which matters: a rank test with a tolerance is not quite a matroid."""
        if self.keep == "all":
            return _distinct(_joined(list(parts)))
        return reduce(lambda merged, part: self._pruned(_distinct(_joined([merged, part]))), parts)

    def _pruned(self, candidates: Candidates) -> Candidates:
        if self.keep == "all":
            return candidates
        limit = self.keep or 4 * self.rank + 64
        if len(candidates.W) <= limit:
            return candidates
        # Ranked without the program's index, a candidate that makes the final cut makes every earlier one,
        # so its count is complete.
        kept = np.zeros(len(candidates.W), bool)
        kept[np.lexsort((candidates.zero_set, candidates.nonzeros))[:limit]] = True
        kept[sparsest_basis(candidates, self.precision)] = True
        dropped = _least([candidates.sparsest_dropped, *candidates.nonzeros[~kept][:1]])
        return replace(take(candidates, kept), sparsest_dropped=dropped)


def _least(sparsest_dropped: list[int]) -> int:
    return int(min((each for each in sparsest_dropped if each != NONE_DROPPED), default=NONE_DROPPED))


def _joined(parts: Sequence[Candidates]) -> Candidates:
    rows: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ROWS}
    return replace(
        parts[0],
        **rows,
        solved=sum(part.solved for part in parts),
        skipped=sum(part.skipped for part in parts),
        worst_gap=max(part.worst_gap for part in parts),
        sparsest_dropped=_least([part.sparsest_dropped for part in parts]),
    )


def _distinct(candidates: Candidates) -> Candidates:
    """One candidate for each zero set, from its lowest program, in Greedy's order."""
    order = np.lexsort((candidates.program, candidates.nonzeros))
    _, first, group = np.unique(candidates.zero_set[order], return_index=True, return_inverse=True)
    count = np.bincount(group, candidates.count[order]).astype(np.int64)
    ranking = np.argsort(first)
    return replace(take(candidates, order[first[ranking]]), count=count[ranking])
