"""The workflow's cost for each job, against the time that Python takes to import xarray and netCDF4.

The figure is an upper bound on the overhead: the whole command's time over its jobs, with the start of
Snakemake and of the workers, the NetCDF files and the (tiny) mathematics all counted.
"""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import parser, print_table, timed
from sweeps import configure, measure, tiny_grid

from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.stages.jobs import run_stage


def stage_times(folder: Path) -> list[dict[str, object]]:
    """What a warm worker spends on each stage."""
    times = defaultdict(list)
    for *_, task in list(read_experiment(folder / "e.yaml").tasks(folder / "direct"))[:20]:
        for stage, path in task.files.items():
            began = time.process_time()
            run_stage(str(folder / "direct" / path))
            times[stage].append(time.process_time() - began)
    return [{"file": f"{stage}.nc", "CPU ms": 1e3 * median(each)} for stage, each in times.items()]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cells", type=int, default=100, help="a multiple of 20; each is six jobs")
    given = arguments.parse_args()
    importing = timed(lambda: subprocess.check_call([sys.executable, "-c", "import xarray, netCDF4"]), 5)[0]
    rows = []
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
    print_table("Workflow overhead", rows, given.seed)
    print_table("One job in a warm worker", stages)


if __name__ == "__main__":
    main()
