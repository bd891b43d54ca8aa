"""Run any method on any Y: check its options, reduce Y to its rank, and map the answer back."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
import scipy.linalg

from erspud.errors import InputError
from erspud.l1.whitening import principal_directions, whiten
from erspud.methods.outputs import Candidates, Factors
from erspud.methods.rank import estimate_rank
from erspud.methods.table import ProgramOptions, check_capable, resolve_method
from erspud.model.sampling import sample
from erspud.model.seeds import method_stream
from erspud.threads import library_threads

Output = TypeVar("Output", Candidates, Factors)
_AUGMENT_OPTIONS = ("rectangular", "theta", "values")
# With more features than this, even a method that takes Y as it is gets the span of its principal directions.
MOST_FITTED_FEATURES = 512


def run_method(
    name: str, Y: np.ndarray, rng: np.random.Generator, threads: int = 1, **options: Any
) -> Candidates | Factors:
    """The method's candidates or factors for Y (n × p). A failure is returned, not raised."""
    method, checked = resolve_method(name, options)
    run = import_module(f"erspud.methods.{method.module}").run
    own = checked.model_dump(exclude={"rank", *_AUGMENT_OPTIONS})
    Y = np.ascontiguousarray(Y, dtype=float)
    # The programs are shared among threads of the solver's own.
    with library_threads(1 if isinstance(checked, ProgramOptions) else threads):
        overcomplete, missing = (checked.rank or 0) > len(Y), bool(np.isnan(Y).any())
        check_capable(name, overcomplete, missing)
        if not (np.nan_to_num(Y) if missing else Y).any():
            return Factors.failed(Y, "Y is all zeros")
        if method.adaptive and (missing or len(Y) <= MOST_FITTED_FEATURES):
            return run(Y, rng, threads, rank=checked.rank, **own)
        m = rank_of(Y, None if overcomplete else checked.rank)
        if method.adaptive:
            own["rank"] = checked.rank
        elif method.overcomplete:
            own["atoms"] = checked.rank or m

        def solve(Y: np.ndarray, m: int) -> Any:
            reduced, lift = reduce(Y, m)
            return lift(run(reduced, rng, threads, **own))

        if isinstance(checked, ProgramOptions) and checked.rectangular == "augment" and m < len(Y):
            from erspud.methods import augment

            return augment.run(
                Y, m, rng, lambda square: solve(square, whiten(square).rank), checked.theta, checked.values
            )
        return solve(Y, m)


def run_shard(
    Y: np.ndarray, rng: np.random.Generator, threads: int, shard: int, shards: int, **options: Any
) -> list[Candidates]:
    """One shard of `all-pairs`: the candidates of each of its blocks, in the row space of Y."""
    from erspud.methods import all_pairs

    checked = ProgramOptions(**options)
    with library_threads(1):
        m = rank_of(Y, checked.rank)
        if m == 0:
            return []
        return all_pairs.run_shard(reduce(Y, m)[0], rng, threads, shard, shards, checked.solver, checked.keep)


def merge_shards(Y: np.ndarray, blocks: Iterable[Candidates], **options: Any) -> Candidates | Factors:
    """Exactly what `run_method("all-pairs", ...)` returns, from every shard's blocks in order."""
    from erspud.methods import all_pairs

    checked, blocks = ProgramOptions(**options), list(blocks)
    if not blocks:
        return Factors.failed(Y, "Y is all zeros")
    with library_threads(1):
        m = blocks[0].rank
        reduced, lift = reduce(Y, m)
        # Stored beside wider ones, the vectors come back padded.
        return lift(
            all_pairs.merge(reduced, [replace(each, W=each.W[:, :m]) for each in blocks], checked.keep)
        )


def warm_up(name: str, **options: Any) -> None:
    """Load or compile what the method needs, on a small problem, so that a timed run does not."""
    method, checked = resolve_method(name, options)
    exact, noisy = (sample(6, 0.2, 120, noise=noise)[2] for noise in (0.0, 0.01))
    if isinstance(checked, ProgramOptions):
        run_method("siv", exact, method_stream(0, 0), solver=checked.solver)
        run_method("all-pairs", exact, method_stream(0, 0))
    # A peer has nothing to compile, and may be slow even here.
    if "iterations" in method.options.model_fields:
        run_method(name, exact, method_stream(0, 0), iterations=2)
    elif not isinstance(checked, ProgramOptions) or name == "adaptive-pairs":
        for Y in (exact, noisy):
            run_method(name, Y, method_stream(0, 0))


def rank_of(Y: np.ndarray, given: int | None) -> int:
    """The estimated rank of a finite Y, or the given one, checked."""
    if given is None:
        return estimate_rank(Y)
    if given > (rank := whiten(Y).rank):
        raise InputError(f"rank = {given} exceeds the rank of Y, which is {rank}")
    return given


def reduce(Y: np.ndarray, m: int) -> tuple[np.ndarray, Callable[[Any], Any]]:
    """Y in the span of its m leading principal directions, and the map of an answer back."""
    Y = np.ascontiguousarray(Y, dtype=float)
    if m == len(Y):
        return Y, lambda output: output
    U = principal_directions(Y)[0][:, :m]
    # The basis nearest to m of Y's own axes. In the principal one, a weak direction would look like a
    # feature in small units, and so far more precise than it is.
    axes = np.sort(scipy.linalg.qr(U.T, mode="r", pivoting=True)[1][:m])
    U = U @ scipy.linalg.polar(U[axes].T)[0]
    reduced = U.T @ Y

    def lift(output: Output) -> Output:
        if isinstance(output, Candidates):
            return replace(output, W=output.W @ U.T)
        # U @ A but for rounding, which would swamp a feature in small units.
        whitening = whiten(reduced)
        Z = whitening.Z
        A = Y @ Z.T @ np.linalg.solve(Z @ Z.T, whitening.forward @ output.A)
        output = replace(output, A=A, W=output.W @ U.T)
        if output.outliers is None or output.deviations is None:
            return output
        # Of what was set aside, only whole samples mean anything in other coordinates.
        outliers = np.repeat(output.outliers.all(axis=0, keepdims=True), len(Y), axis=0)
        return replace(output, outliers=outliers, deviations=np.full(len(Y), output.deviations.mean()))

    return reduced, lift
