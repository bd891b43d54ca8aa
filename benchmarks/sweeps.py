"""What the benchmarks of the workflow share: a folder with an experiment, and the command run in it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

ERSPUD = str(Path(sys.executable).with_name("erspud"))


def configure(folder: Path, **settings: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "e.yaml").write_text(yaml.safe_dump(settings))
    return folder


def tiny_grid(cells: int) -> dict[str, Any]:
    """A multiple of 20 cells whose mathematics takes next to no time."""
    thetas = {"from": 0.1, "to": 0.6, "steps": cells // 20}
    return {"n": 4, "theta": thetas, "p": {"from": 20, "to": 39, "steps": 20}}


def start(folder: Path, command: str, *flags: str) -> subprocess.Popen[bytes]:
    """`erspud COMMAND e.yaml` in a process group of its own, printing to output.txt."""
    with (folder / "output.txt").open("w") as output:
        arguments = [ERSPUD, command, "e.yaml", *flags]
        return subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=output, start_new_session=True)


def measure(folder: Path, command: str, *flags: str) -> tuple[float, float]:
    """The wall seconds and the peak megabytes of a command, which must succeed."""
    began, process = time.perf_counter(), start(folder, command, *flags)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit((folder / "output.txt").read_text())
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def wait_until(condition: Callable[[], bool], process: subprocess.Popen[bytes], pause: float = 0.02) -> float:
    """The seconds until `condition` holds, while the process lives."""
    began = time.perf_counter()
    while not condition():
        if process.poll() is not None and not condition():
            sys.exit(f"the run ended early, with status {process.returncode}")
        time.sleep(pause)
    return time.perf_counter() - began
