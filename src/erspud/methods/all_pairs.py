"""ER-SpUD(DC) v2: one program for each of the p(p − 1)/2 pairs of columns."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np

from erspud.l1.solver import chunk_size
from erspud.methods.candidates.programs import Programs, Search, column_sums
from erspud.methods.candidates.reducer import Keep, Reducer
from erspud.methods.cost import BLOCK, max_shards
from erspud.methods.greedy import precision_of
from erspud.methods.outputs import Candidates

FIRST_CHUNK = 5  # programs for each atom


def every_pair(Y: np.ndarray, rng: np.random.Generator) -> Programs:
    """Seat the columns at random round a table, and pair each with the next, then with the next but one…

    So any p programs in a row use every column, and any stretch costs about as much as another.
    """
    p = Y.shape[1]
    order = rng.permutation(p)

    def pairs(indices: np.ndarray) -> np.ndarray:
        laps, seats = np.divmod(indices, p)
        first, second = order[seats], order[(seats + laps + 1) % p]
        return np.column_stack([np.minimum(first, second), np.maximum(first, second)])

    return column_sums(Y, p * (p - 1) // 2, pairs)


def chunks_of(block: int, Y: np.ndarray) -> list[range]:
    """A block's programs, as they are solved together. The first are few, for `adaptive-pairs` to stop at."""
    m, p = Y.shape
    programs = p * (p - 1) // 2
    size, stop = chunk_size(programs, Y), min(programs, (block + 1) * BLOCK)
    cuts = [block * BLOCK]
    while len(cuts) == 1 or cuts[-1] < stop:
        cuts.append(min(stop, cuts[-1] + min(size, max(FIRST_CHUNK * m, cuts[-1]))))
    return [range(*ends) for ends in pairwise(cuts)]


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep) -> Candidates:
    search = Search(Y, threads, solver, keep)
    return search.reducer.merge(_blocks(search, rng, range(max_shards(Y.shape[1]))))


def run_shard(
    Y: np.ndarray, rng: np.random.Generator, threads: int, shard: int, shards: int, solver: str, keep: Keep
) -> list[Candidates]:
    """The candidates of each block in one of `shards` equal runs of blocks."""
    blocks = max_shards(Y.shape[1])
    own = range(shard * blocks // shards, (shard + 1) * blocks // shards)
    return list(_blocks(Search(Y, threads, solver, keep), rng, own)) if own else []


def merge(Y: np.ndarray, blocks: Iterable[Candidates], keep: Keep) -> Candidates:
    """What `run` returns, from every shard's blocks in order."""
    blocks = list(blocks)
    return Reducer(precision_of(Y, blocks[0]), len(Y), keep).merge(blocks)


def _blocks(search: Search, rng: np.random.Generator, blocks: range) -> Iterator[Candidates]:
    Y = search.solver.Y
    programs = every_pair(Y, rng)
    search.expect(programs)
    # One stream of chunks for all the blocks, so that no thread waits at the end of a block.
    chunks = (chunk for block in blocks for chunk in chunks_of(block, Y))
    solved = search.each(programs, chunks)
    for block in blocks:
        yield search.reducer.merge(islice(solved, len(chunks_of(block, Y))))
