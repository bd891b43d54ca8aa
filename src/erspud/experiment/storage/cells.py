"""A cell of the grid, and the blocks that its trials are stored in."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from erspud.experiment.storage.tokens import as_choice


class Cell(NamedTuple):
    """One point of the grid, or one of the user's matrices. The texts are tokens."""

    n: int
    p: int
    m: int | None = None
    theta: float | None = None
    k: int | None = None
    values: str = ""
    dictionary: str = ""
    noise: float | None = None
    masked: float = 0.0
    outliers: float = 0.0
    data: str = ""
    coefficients: str = ""  # a plug-in, in place of `values`
    corruption: str = ""

    @property
    def atoms(self) -> int:
        """m. The user's data is taken to be square."""
        return self.m or self.n

    @property
    def source(self) -> str:
        """The revision that its Y depends on."""
        return "import" if self.data else "model"

    def sizes(self) -> tuple[int, int, int, float]:
        """n, m, p and the share of nonzeros. The user's data is taken to be dense."""
        return self.n, self.atoms, self.p, self.theta or (self.k / self.atoms if self.k else 0.5)

    def damage(self) -> dict[str, float]:
        """The shares of Y's entries that are missing or grossly wrong, where they are above 0."""
        return {axis: share for axis in ("masked", "outliers") if (share := getattr(self, axis))}

    def model(self) -> dict[str, Any]:
        """The parameters of X and A, as `erspud.sample` takes them."""
        sizes = {"n": self.n, "m": self.m, "theta": self.theta, "k": self.k, "p": self.p}
        return sizes | {"values": as_choice(self.values), "dictionary": as_choice(self.dictionary)}


def canonical(number: float) -> float:
    """Twelve digits, so that 0.1 and 2/20 are one value however they were computed."""
    return float(f"{number:.12g}") + 0.0


def block_size(cell: Cell) -> int:
    """The most trials in one file: enough that a job is worth starting, few enough that it stays short."""
    sizes = ((2_000, 50), (20_000, 10), (80_000, 5), (200_000, 2))
    return next((size for most, size in sizes if cell.n * cell.p <= most and not cell.data), 1)


def blocks(cell: Cell, trials: range, stored: Iterable[range]) -> Iterator[range]:
    """Cover the trials, keeping to stored blocks so that no trial is computed twice."""
    size, stored = block_size(cell), sorted(stored, key=len)
    longest = {block.start: block for block in stored}
    start = trials.start
    while start < trials.stop:
        # Two methods with different trials may have begun a block each in one run.
        block = range(start, min(trials.stop, start - start % size + size))
        block = block if block in stored else longest.get(start, block)
        yield block
        start = block.stop
