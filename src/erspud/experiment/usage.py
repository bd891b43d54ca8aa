"""What each experiment in a results folder uses, as its latest run recorded it in `results/.usage/`."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from erspud.errors import InputError
from erspud.experiment.freshness import Inventory, file_times
from erspud.experiment.planning.plan import Experiment
from erspud.experiment.storage.store import replacing

FOLDER = ".usage"


class Usage(NamedTuple):
    name: str
    file: str  # of the experiment, from the results folder
    uses: list[str]
    # What its runs set out to make. A file that was there before may be of an experiment with no record.
    made: list[str]


def record_use(experiment: Experiment, inventory: Inventory) -> None:
    """Two files that share a `name` have a record each."""
    results, file = inventory.results, experiment.file_from(inventory.results)
    path = results / FOLDER / f"{experiment.name}-{hashlib.sha256(file.encode()).hexdigest()[:8]}.json.gz"
    before = _read(path) if path.exists() else None
    made = {*file_times(results, before.made if before else ()), *(inventory.stages.keys() - inventory.times)}
    usage = Usage(experiment.name, file, list(inventory.stages), sorted(made))
    if usage != before:
        with replacing(path) as temporary:
            temporary.write_bytes(gzip.compress(json.dumps(usage._asdict()).encode(), 1))


def read_usage(results: Path) -> Iterator[tuple[Path, Usage]]:
    return ((path, _read(path)) for path in sorted(results.glob(f"{FOLDER}/*.json.gz")))


def _read(path: Path) -> Usage:
    try:
        return Usage(**json.loads(gzip.decompress(path.read_bytes())))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError):
        raise InputError(f"{path} is damaged; delete that file and run its experiment again") from None
