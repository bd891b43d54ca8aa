"""Run any method on any Y: check its options, reduce Y to its rank, and map the answer back."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from erspud.l1.whitening import whiten
from erspud.methods.opening import Opening
from erspud.methods.outputs import Candidates, Factors
from erspud.methods.subspace import Subspace, count_for_share, find_subspace
from erspud.methods.table import ProgramOptions, check_capable, resolve_method
from erspud.model.sampling import sample
from erspud.model.seeds import method_stream
from erspud.threads import library_threads

_AUGMENT_OPTIONS = ("rectangular", "theta", "values")
# With more features than this, even a method that takes Y as it is gets the span of its principal directions.
MOST_FITTED_FEATURES = 512


def run_method(
    name: str, Y: np.ndarray, rng: np.random.Generator, threads: int = 1, **options: Any
) -> Candidates | Factors:
    """The method's candidates or factors for Y (n × p). A failure is returned, not raised.

    Beside the method's options, `opening` may be the `Opening` of Y at that rank, if the caller has it.
    """
    opening: Opening | None = options.pop("opening", None)
    method, checked = resolve_method(name, options)
    run = import_module(f"erspud.methods.{method.module}").run
    own = checked.model_dump(exclude={"rank", *_AUGMENT_OPTIONS})
    Y = np.ascontiguousarray(Y, dtype=float)
    # The programs are shared among threads of the solver's own.
    with library_threads(1 if isinstance(checked, ProgramOptions) else threads):
        rank = checked.rank
        overcomplete, missing = (rank or 0) > len(Y), bool(np.isnan(Y).any())
        check_capable(name, overcomplete, missing)
        if not (np.nan_to_num(Y) if missing else Y).any():
            return Factors.failed(Y, "Y is all zeros")
        if missing:
            rank = count_for_share(Y, rank) if isinstance(rank, float) else rank
            return run(Y, rng, threads, rank=rank, opening=None, **own)
        as_it_is = method.adaptive and len(Y) <= MOST_FITTED_FEATURES
        if as_it_is and overcomplete:
            return run(Y, rng, threads, rank=rank, opening=None, **own)
        opening = opening or Opening(find_subspace(Y, None if overcomplete else rank), rng, threads)
        subspace = opening.subspace
        m, rank = subspace.rank, subspace.rank if isinstance(rank, float) else rank
        if as_it_is:
            return run(Y, rng, threads, rank=rank, opening=opening, **own)
        if method.adaptive:
            own["rank"] = rank
            own["opening"] = None if overcomplete else opening.within_subspace()
        elif method.overcomplete:
            own["atoms"] = rank or m

        def solve(subspace: Subspace) -> Any:
            return subspace.lift(run(subspace.reduced, rng, threads, **own))

        if isinstance(checked, ProgramOptions) and checked.rectangular == "augment" and m < len(Y):
            from erspud.methods import augment

            def solve_square(square: np.ndarray) -> Candidates:
                return solve(find_subspace(square, whiten(square).rank))

            return augment.run(Y, m, rng, solve_square, checked.theta, checked.values)
        return solve(subspace)


def run_shard(
    Y: np.ndarray, rng: np.random.Generator, threads: int, shard: int, shards: int, **options: Any
) -> list[Candidates]:
    """One shard of `all-pairs`: the candidates of each of its blocks, in the row space of Y."""
    from erspud.methods import all_pairs

    checked = ProgramOptions(**options)
    with library_threads(1):
        subspace = find_subspace(Y, checked.rank)
        if subspace.rank == 0:
            return []
        return all_pairs.run_shard(
            subspace.reduced, rng, threads, shard, shards, checked.solver, checked.keep
        )


def merge_shards(Y: np.ndarray, blocks: Iterable[Candidates], **options: Any) -> Candidates | Factors:
    """Exactly what `run_method("all-pairs", ...)` returns, from every shard's blocks in order."""
    from erspud.methods import all_pairs

    checked, blocks = ProgramOptions(**options), list(blocks)
    if not blocks:
        return Factors.failed(Y, "Y is all zeros")
    with library_threads(1):
        subspace = find_subspace(Y, checked.rank)
        # Stored beside wider ones, the vectors come back padded.
        blocks = [replace(each, W=each.W[:, : subspace.rank]) for each in blocks]
        return subspace.lift(all_pairs.merge(subspace.reduced, blocks, checked.keep))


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
