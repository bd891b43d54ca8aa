"""ER-SpUD(DC) v2: one program for each of the p(p − 1)/2 pairs of columns."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from erspud.l1.solver import chunk_size
from erspud.l1.whitening import whiten
from erspud.methods.cost import BLOCK, max_shards
from erspud.methods.outputs import Candidates
from erspud.methods.precision import Precision
from erspud.methods.programs import Programs, Search, column_sums
from erspud.methods.reducer import Keep, Reducer
from erspud.threads import ordered_map


def every_pair(Y: np.ndarray, order: np.ndarray) -> Programs:
    """Seat the columns round a table in `order`, and pair each with the next, then with the next but one…

    So any p programs in a row use every column, and any stretch costs about as much as another.
    """
    p = len(order)

    def pairs(indices: np.ndarray) -> np.ndarray:
        laps, seats = np.divmod(indices, p)
        first, second = order[seats], order[(seats + laps + 1) % p]
        return np.column_stack([np.minimum(first, second), np.maximum(first, second)])

    return column_sums(Y, p * (p - 1) // 2, pairs)


def run(Y: np.ndarray, rng: np.random.Generator, threads: int, solver: str, keep: Keep) -> Candidates:
    search = Search(Y, threads, solver, keep)
    return search.reducer.merge(_blocks(search, range(max_shards(Y.shape[1]))))


def run_shard(
    Y: np.ndarray, threads: int, shard: int, shards: int, solver: str, keep: Keep
) -> list[Candidates]:
    """The candidates of each block in one of `shards` equal runs of blocks."""
    blocks = max_shards(Y.shape[1])
    own = range(shard * blocks // shards, (shard + 1) * blocks // shards)
    return list(_blocks(Search(Y, threads, solver, keep), own)) if own else []


def merge(Y: np.ndarray, blocks: Iterable[Candidates], keep: Keep) -> Candidates:
    """What `run` returns, from every shard's blocks in order."""
    blocks = list(blocks)
    precision = Precision.of(Y, whiten(Y), blocks[0].rounding, blocks[0].noise_level)
    return Reducer(precision, len(Y), keep).merge(blocks)


def _blocks(search: Search, blocks: range) -> Iterator[Candidates]:
    Y = search.solver.Y
    programs = every_pair(Y, np.arange(Y.shape[1]))
    search.expect(programs)
    size, everything = chunk_size(programs.count), range(programs.count)
    spans = [everything[block * BLOCK : (block + 1) * BLOCK] for block in blocks]
    starts = [range(0, max(len(span), 1), size) for span in spans]
    chunks = (span[start : start + size] for span, own in zip(spans, starts, strict=True) for start in own)
    # One stream of chunks for all the blocks, so that no thread waits at the end of a block.
    solved = ordered_map(lambda chunk: search.chunk(programs, chunk), chunks, search.solver.threads)
    for own in starts:
        yield search.reducer.merge(islice(solved, len(own)))
