"""What every benchmark shares: its seed, its clock and its tables."""

import argparse
import os
import platform
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TypeVar

import numpy as np
from tabulate import tabulate

Result = TypeVar("Result")


def parser(description: str | None) -> argparse.ArgumentParser:
    """Arguments with a `--seed` that is fresh unless given, so nothing can be tuned to it."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    return arguments


def run_parts(
    parts: Mapping[str, Callable[[argparse.Namespace], None]],
    options: argparse.ArgumentParser,
    by_default: list[str] | None = None,
) -> None:
    """Run the parts of a benchmark of `recover` that the command names; `by_default`, or all but the last."""
    import erspud
    from erspud.threads import library_threads

    options.add_argument("--parts", nargs="+", choices=parts, default=by_default or list(parts)[:-1])
    options.add_argument("--threads", type=int, default=1)
    arguments = options.parse_args()
    for level in (0, 0.01):
        erspud.recover(erspud.sample(10, 0.2, 200, noise=level)[2])  # loads the kernels
    with library_threads(arguments.threads):
        for name in arguments.parts:
            parts[name](arguments)


def run_tables(
    parts: Mapping[str, Callable[[np.random.Generator, int], Iterable[tuple[str, Iterable[Mapping]]]]],
    options: argparse.ArgumentParser,
) -> None:
    """The same for parts that turn a random stream and a number of trials into titled tables."""

    def show(part: Callable, arguments: argparse.Namespace) -> None:
        for title, rows in part(np.random.default_rng(arguments.seed), arguments.trials):
            print_table(title, rows, arguments.seed)

    run_parts({name: partial(show, part) for name, part in parts.items()}, options, list(parts))


def timed(call: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The least wall time in seconds over `repeats` calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_table(title: str, rows: Iterable[Mapping[str, object]], seed: int | None = None) -> None:
    """A Markdown table under the conditions that it was measured in."""
    conditions = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    print(f"\n### {title}\n\n{conditions}{'' if seed is None else f', seed {seed}'}\n")
    print(tabulate(list(rows), headers="keys", tablefmt="github", floatfmt=".4g"), flush=True)
