"""Write and read stage files: NetCDF that appears whole or not at all, and is checked when read."""

import hashlib
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.storage.revisions import FORMAT_VERSION

if TYPE_CHECKING:
    import xarray

Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]

# Variables that differ between two runs of the same job, and so stay out of its digest.
TIMINGS = frozenset({"seconds"})


@dataclass(frozen=True)
class Record:
    """The content of a file as plain arrays, which cost far less to read and make than a Dataset."""

    variables: Variables
    attributes: dict[str, Any]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.variables[name][1]

    def to_xarray(self) -> "xarray.Dataset":
        import xarray

        return xarray.Dataset(self.variables, attrs=self.attributes)


def write(
    path: str | Path, variables: Variables, attributes: Mapping[str, Any], sparse: Iterable[str] = ()
) -> None:
    """Store the variables with their digest and the versions. Those named in `sparse` are compressed."""
    digest, checksum = _digests(variables)
    stamps = {
        "format_version": FORMAT_VERSION,
        "versions": _versions(),
        "digest": digest,
        "checksum": checksum,
    }
    with replacing(Path(path)) as temporary:
        _write_netcdf(temporary, variables, {**attributes, **stamps}, set(sparse))
        seal = _seal(temporary.read_bytes())
        with temporary.open("ab") as file:
            file.write(seal)


def read(path: str | Path) -> Record:
    """A whole stage file. Refuses one that is damaged, misplaced or from a later format."""
    import netCDF4  # slow to load, and planning a run seldom needs it

    # Through memory, so that HDF5's file locks, whether a notebook's or a cluster's, play no part.
    content = Path(path).read_bytes()
    try:
        body, seal = memoryview(content)[:-16], content[-16:]
        if seal.startswith(b"crc32=") and seal != _seal(body):
            raise ValueError
        with netCDF4.Dataset("stage", memory=content) as file:
            file.set_auto_maskandscale(False)
            variables = {name: (each.dimensions, each[...]) for name, each in file.variables.items()}
            attributes = {name: file.getncattr(name) for name in file.ncattrs()}
        if attributes["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later erspud; upgrade to read it")
        intact = _digests(variables) == (attributes["digest"], attributes["checksum"])
        if intact and Path(path).absolute().as_posix().endswith(attributes.get("location", "")):
            return Record(variables, attributes)
    except InputError:
        raise
    except (OSError, RuntimeError, LookupError, ValueError, AttributeError, TypeError):
        pass
    raise InputError(f"{path} is damaged; delete that file and run again")


def is_stage_file(results: Path, path: str) -> bool:
    """Whether erspud wrote this very file at this place: not a link, a copy, or one that was saved again."""
    file = results / path
    try:
        with file.open("rb") as opened:
            opened.seek(-16, os.SEEK_END)
            is_sealed = opened.read().startswith(b"crc32=")
        return is_sealed and not file.is_symlink() and read(file).attributes.get("location") == path
    except (InputError, OSError):
        return False


def joint_digest(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it is completely written."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for name in os.listdir(path.parent):  # noqa: PTH208
            if name.startswith(f".{path.name}.") and name.endswith(".tmp"):  # left by a killed run
                path.with_name(name).unlink(missing_ok=True)
        yield temporary
        temporary.replace(path)
    except (OSError, RuntimeError) as error:  # netCDF4 misreports a full disk as one or the other
        is_full = path.parent.is_dir() and not shutil.disk_usage(path.parent).free
        cause = "no space left" if is_full else getattr(error, "strerror", None) or error
        raise InputError(
            f"could not write {path} ({cause}); check for free disk space and run again"
        ) from None
    finally:
        temporary.unlink(missing_ok=True)


def _write_netcdf(path: Path, variables: Variables, attributes: dict[str, Any], sparse: set[str]) -> None:
    """Without xarray, whose checks take longer than most stages do."""
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(attributes)
        sizes = {
            name: size
            for names, array in variables.values()
            for name, size in zip(names, array.shape, strict=True)
        }
        for name, size in sizes.items():
            file.createDimension(name, size)
        for name, (dimensions, array) in variables.items():
            kind = str if array.dtype.kind in "OU" else array.dtype
            file.createVariable(name, kind, dimensions, zlib=name in sparse, complevel=1, shuffle=False)
        file.set_auto_maskandscale(False)
        for name, (_, array) in variables.items():
            file[name][...] = array.astype(object) if array.dtype.kind == "U" else array


def _seal(content: bytes | memoryview) -> bytes:
    """Sixteen bytes for the end of a file, where HDF5 ignores them.

    Some damage sends HDF5 into an endless loop, so it must be found before HDF5 sees the file. The superblock
    is left out: it has its own checksum, and changes while another program has the file open.
    """
    return b"crc32=%010d" % zlib.crc32(memoryview(content)[64:])


def _digests(variables: Variables) -> tuple[str, str]:
    """Of the content without timings and with them. Equal data need not give equal files."""
    running = hashlib.sha256()
    digests = []
    for names in (variables.keys() - TIMINGS, variables.keys() & TIMINGS):
        for name in sorted(names):
            array = variables[name][1]
            running.update(f"{name}{list(array.shape)}".encode())
            if array.dtype.kind in "OU":
                running.update("\0".join(array.flat).encode())
            else:
                running.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).data)
        digests.append(running.hexdigest())
    return digests[0], digests[1]


@cache
def _versions() -> str:
    packages = (
        f"{name} {version(name)}" for name in ("erspud", "numpy", "scipy", "numba", "xarray", "netCDF4")
    )
    return ", ".join([*packages, f"python {python_version()}"])
