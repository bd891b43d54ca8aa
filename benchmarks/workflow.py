"""The workflow's cost for each job, against the time that Python takes to import xarray and netCDF4.

The figure is an upper bound on the overhead: the whole command's time over its jobs, with the start of
Snakemake and of the workers, the NetCDF files and the (tiny) mathematics all counted.
"""

import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
from harness import parser, print_table, timed
from sweeps import ERSPUD, configure, measure, start, tiny_grid

from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store

MODULE = """
import erspud

configfile: "e.yaml"

module er:
    snakefile: erspud.snakefile()
    config: config

use rule * from er as er_*

rule own:
    default_target: True
    input: erspud.stage_files("e.yaml", "score")
    output: touch("done")
"""


def as_a_module(folder: Path, cores: int) -> float:
    """The seconds that plain Snakemake takes for the same jobs, and one of the user's, with no profile."""
    (folder / "Snakefile").write_text(MODULE)
    command = [Path(ERSPUD).with_name("snakemake"), f"-c{cores}", "--config", f"results=module-{cores}"]
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))[0]


def stage_times(folder: Path) -> list[dict[str, object]]:
    """What a warm worker spends on each stage."""
    times = defaultdict(list)
    for *_, task in list(read_experiment(folder / "e.yaml").tasks(folder / "direct"))[:20]:
        for stage, path in task.files.items():
            began = time.process_time()
            run_stage(str(folder / "direct" / path))
            times[stage].append(time.process_time() - began)
    return [{"file": f"{stage}.nc", "CPU ms": 1e3 * median(each)} for stage, each in times.items()]


def large_trial(folder: Path, seed: int, theta: float) -> dict[str, object]:
    """All 2.65 million pairs at n = 100, on one core. Memory is that of Snakemake and its worker together."""
    configure(folder, seed=seed, trials=1, grid={"n": 100, "theta": theta, "p": 2303}, methods=["all-pairs"])
    began, run, peak = time.perf_counter(), start(folder, "run", "--cores", "1", "--until", "score"), 0
    while run.poll() is None:
        with suppress(psutil.Error):
            main = psutil.Process(run.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (main, *main.children(recursive=True))))
        time.sleep(0.05)
    if run.returncode:
        sys.exit((folder / "output.txt").read_text())
    (candidates,), (score,) = folder.rglob("candidates.nc"), folder.rglob("score.nc")
    row = {"theta": theta, "seconds": time.perf_counter() - began, "error": store.read(score)["error"].item()}
    sizes = {"peak memory, MiB": peak / 2**20, "candidates, MB": candidates.stat().st_size / 1e6}
    return row | sizes | {"targets": "< 1024 MiB, < 20 MB"}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cells", type=int, default=100, help="a multiple of 20; each is six jobs")
    arguments.add_argument(
        "--large", type=float, metavar="THETA", help="run one all-pairs trial at n = 100 instead; try 0.04"
    )
    given = arguments.parse_args()
    if given.large:
        with TemporaryDirectory() as scratch:
            print_table("One large trial", [large_trial(Path(scratch), given.seed, given.large)], given.seed)
        return
    importing = timed(lambda: subprocess.check_call([sys.executable, "-c", "import xarray, netCDF4"]), 5)[0]
    rows, modules = [], []
    with TemporaryDirectory() as scratch:
        settings = {"seed": given.seed, "trials": 1, "grid": tiny_grid(given.cells), "methods": ["siv"]}
        folder = configure(Path(scratch), **settings)
        stages = stage_times(folder)  # also compiles the kernels, if they are not cached
        for cores in (1, 2):
            flags = ("--cores", str(cores), "--until", "score", "--results", f"results-{cores}")
            seconds = measure(folder, "run", *flags)[0]
            jobs = len(list((folder / f"results-{cores}").rglob("*.nc")))
            row = {"cores": cores, "jobs": jobs, "seconds": seconds, "ms a job": 1e3 * seconds / jobs}
            rows.append(
                row | {"import, ms": 1e3 * importing, "ratio": seconds / jobs / importing, "target": "≤ 0.1"}
            )
            module = as_a_module(folder, cores)
            modules.append(
                {"cores": cores, "erspud run, s": seconds, "module, s": module, "ratio": module / seconds}
            )
    print_table("Workflow overhead", rows, given.seed)
    print_table("As a module", modules)
    print_table("One job in a warm worker", stages)


if __name__ == "__main__":
    main()
