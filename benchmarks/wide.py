"""Time every method, stage and command beside a peer or a floor, and rank the gaps.

`--everything` goes on to the readers, the studies and the other benchmarks, which takes about an hour.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from math import ceil, log
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import l1_peers
import numpy as np
import xarray as xr
from harness import parser, print_table, timed
from sweeps import ERSPUD, configure

import erspud
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.planning.plan import read_experiment
from erspud.methods import cost
from erspud.methods.greedy import greedy
from erspud.methods.running import run_method, warm_up
from erspud.methods.table import METHODS, ProgramOptions
from erspud.model.seeds import method_stream
from erspud.threads import library_threads

OTHERS = (
    "solver",
    "adaptive",
    "recovery",
    "synthesis",
    "status",
    "readers",
    "workflow",
    "scale",
    "kills",
    "studies",
)
PEERS = [name for name, method in METHODS.items() if method.module.startswith("peers.")]
LONGEST_SECONDS = 12  # a method estimated to take longer on an input is left out


def cell(n: int, theta: float, samples: float = 5, **model: object) -> dict:
    m = model.get("m", n)
    return {"n": n, "theta": theta, "p": ceil(samples * m * log(m)), **model}


INPUTS = {
    "small": cell(9, 0.22),
    "large": cell(45, 0.07),
    "±1": cell(22, 0.12, values="rademacher"),
    "skewed": cell(22, 0.12, values="skewed"),
    "tall": cell(70, 0.14, m=18),
    "noisy": cell(18, 0.14, noise=1e-3, dictionary="orthogonal"),
    "boundary": cell(18, 0.38),
    "10 × p": cell(11, 0.2, samples=50),
}


class Timing(NamedTuple):
    what: str
    seconds: float
    reference: str
    reference_seconds: float

    def row(self) -> dict[str, object]:
        ratio = self.seconds / self.reference_seconds
        return {
            "what": self.what,
            "s": self.seconds,
            "beside": self.reference,
            "its s": self[3],
            "ratio": ratio,
        }


def fastest_program(Y: np.ndarray, m: int, seed: int) -> tuple[str, float]:
    """The general solver that is fastest on this Y, once it is reduced to its rank, and its seconds."""
    reduced = np.linalg.svd(Y, full_matrices=False)[0][:, :m].T @ Y
    R = l1_peers.random_pairs(reduced, 20, seed)
    seconds = {name: getattr(l1_peers, name)(reduced, R)[0] for name in l1_peers.installed()}
    return min(seconds.items(), key=lambda each: each[1])


def methods(seed: int) -> Iterator[Timing]:
    """Each method and Greedy from Python, on one thread.

    The ℓ1 methods stand beside the fastest general solver on as many programs, and the others beside the
    fastest peer, whatever its error.
    """
    rows = {name: {"method": name} for name in METHODS}
    misses = []
    for name in METHODS:
        warm_up(name)
    for label, model in INPUTS.items():
        A, _, Y = erspud.sample(**model, seed=seed)
        (n, m), spent, programs = A.shape, {}, {}

        def factor(name: str, Y: np.ndarray = Y) -> tuple:
            output = run_method(name, Y, method_stream(seed, 0))
            return output, greedy(Y, output)

        for name in METHODS:
            expected = cost.seconds(name, n, m, model["p"], model["theta"], {})
            if expected < LONGEST_SECONDS:
                spent[name], (output, factors) = timed(partial(factor, name), 3 if expected < 0.2 else 1)
                programs[name] = getattr(output, "solved", 0)
                rows[name][label] = f"{1e3 * spent[name]:,.1f} ({erspud.relative_error(factors.A, A):.0e})"
                misses.append(spent[name] / expected)
        solver, each = fastest_program(Y, m, seed)
        peer = min((name for name in PEERS if name in spent), key=spent.get)
        for name in spent.keys() - PEERS:
            by_programs = issubclass(METHODS[name].options, ProgramOptions)
            reference = (solver, each * programs[name]) if by_programs else (peer, spent[peer])
            yield Timing(f"{name}, {label}", spent[name], *reference)
    print_table("Methods: milliseconds (error)", rows.values(), seed)
    low, middle, high = np.quantile(misses, [0.05, 0.5, 0.95])
    print(f"\nTime over the cost model's estimate: median {middle:.2g}, 90% within {low:.2g} to {high:.2g}.")


def stages(seed: int) -> Iterator[Timing]:
    """A stage in a warm worker, beside plain xarray opening its inputs and writing its output."""
    for label, model, trials in [("small", cell(9, 0.22), 10), ("large", cell(150, 0.08), 1)]:
        with TemporaryDirectory() as scratch:
            folder = configure(Path(scratch), seed=seed, trials=trials, grid=model, methods=["volume"])
            *_, task = next(iter(read_experiment(folder / "e.yaml").tasks(folder)))
            for stage, path in task.files.items():
                seconds = timed(partial(run_stage, str(folder / path)), 3)[0]
                made = xr.load_dataset(folder / path)
                floor = timed(partial(made.to_netcdf, folder / "floor.nc"), 3)[0]
                floor += sum(
                    timed(partial(xr.load_dataset, folder / each), 3)[0]
                    for each in task.stages[stage].inputs.values()
                )
                if stage == "candidates":
                    floor += float(made.seconds.sum())
                reference = "its files and the method" if stage == "candidates" else "its files"
                yield Timing(f"stage {stage}.nc, {label}", seconds, reference, floor)


def commands(seed: int) -> Iterator[Timing]:
    """Whole commands, beside Python importing the libraries that they cannot do without."""
    for method in ("adaptive-pairs", "auto"):
        warm_up(method)
    with TemporaryDirectory() as scratch:
        grid = {"n": [9, 13], "theta": [0.15, 0.3, 0.45, 0.6], "p": "5*n*log(n)"}
        folder = configure(Path(scratch), seed=seed, trials=4, grid=grid, methods=["single-column"])
        for label in ("small", "large"):
            np.savetxt(folder / f"{label}.csv", erspud.sample(**INPUTS[label], seed=seed)[2].T, delimiter=",")

        def seconds(*command: str, repeats: int = 1, **environment: str) -> float:
            settings = {"cwd": folder, "env": os.environ | environment, "check": True, "capture_output": True}
            return timed(partial(subprocess.run, command, **settings), repeats)[0]

        python = partial(seconds, sys.executable, "-c")
        storing, drawing = "xarray, netCDF4", "xarray, netCDF4, matplotlib.figure"
        workflow, solving = "snakemake.cli, snakemake.workflow", "xarray, netCDF4, numba, scipy.linalg"
        for arguments, repeats, libraries in [
            ("--help", 5, "typer"),
            ("init", 1, "typer"),
            ("run e.yaml", 1, f"{workflow}, {solving}, {drawing}"),
            ("run e.yaml", 3, workflow),
            ("status e.yaml", 3, "typer, pydantic.main, yaml"),
            ("report e.yaml", 2, drawing),
            ("archive e.yaml -o e.zip", 1, drawing),
            ("verify e.zip", 1, solving),
            ("recover small.csv -o out.nc --overwrite", 3, solving),
            ("recover large.csv -o out.nc --overwrite", 3, solving),
        ]:
            what = f"erspud {arguments}{', nothing to do' if libraries == workflow else ''}"
            spent = seconds(ERSPUD, *arguments.split(), repeats=repeats)
            yield Timing(what, spent, "its imports", python(f"import {libraries}", repeats=2))
        yield Timing(
            "import erspud", python("import erspud", repeats=5), "bare Python", python("", repeats=5)
        )
        loading = "import erspud; erspud.load('e.yaml', 'recovery', n=9, theta=0.3)"
        yield Timing(
            "erspud.load", python(loading, repeats=2), "its imports", python(f"import {storing}", repeats=2)
        )
        for method in ("all-pairs", "auto"):
            first = f"import erspud; erspud.recover(erspud.sample(9, 0.2, 100)[2], {method!r})"
            cold, warm = (python(first, NUMBA_CACHE_DIR=str(folder / method)) for _ in range(2))
            yield Timing(f"first recover by {method}, compiling", cold, "the second", warm)


PARTS = {part.__name__: part for part in (methods, stages, commands)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--everything", action="store_true")
    given = arguments.parse_args()
    for name in given.parts:
        with library_threads(1):
            ranked = sorted(
                (timing.row() for timing in PARTS[name](given.seed)), key=lambda row: -row["ratio"]
            )
        print_table(f"{name.capitalize()}, the widest gap first", ranked, given.seed)
    for name in OTHERS if given.everything else ():
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
