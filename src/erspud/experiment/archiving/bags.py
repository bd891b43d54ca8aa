"""A folder to a zipped BagIt bag, and back with every checksum checked."""

import logging
import shutil
import stat
import zipfile
import zlib
from pathlib import Path

import bagit
from rich.filesize import decimal

from erspud.errors import InputError
from erspud.experiment.archiving.layout import FORMAT_FIELD
from erspud.experiment.storage.revisions import FORMAT_VERSION

# Its findings reach the user through `damage`.
logging.getLogger("bagit").addHandler(logging.NullHandler())

_DAMAGE = {
    bagit.ChecksumMismatch: "does not match its checksum",
    bagit.FileMissing: "is missing",
    bagit.UnexpectedFile: "is not in the manifest",
}


def zip_as_bag(folder: Path, info: dict[str, str], output: Path) -> None:
    """Turn `folder` into a bag, which moves its content to `data/`, and zip that."""
    bagit.make_bag(str(folder), {FORMAT_FIELD: FORMAT_VERSION, **info}, checksums=["sha256"])
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for path in sorted(folder.rglob("*")):
            # Deflating a large dense matrix takes long and saves nothing.
            is_dense = path.name == "Y.nc" and path.stat().st_size > 1e6
            archive.write(path, path.relative_to(folder.parent), zipfile.ZIP_STORED if is_dense else None)


def unzip_bag(file: Path, folder: Path) -> bagit.Bag:
    """Unpack an archive in the empty `folder`."""
    try:
        with zipfile.ZipFile(file) as archive:
            tops = [name for name in archive.namelist() if Path(name).parts[1:] == ("bagit.txt",)]
            if len(tops) != 1:
                raise InputError(f"{file} is not an erspud archive: it must hold one folder, a BagIt bag")
            size, free = (
                sum(member.file_size for member in archive.infolist()),
                shutil.disk_usage(folder).free,
            )
            if size > free:
                raise InputError(
                    f"{file} unpacks to {decimal(size)}, and only {decimal(free)} is free; "
                    "set TMPDIR to a folder with room"
                )
            for member in archive.infolist():
                path = Path(archive.extract(member, folder))
                if member.external_attr >> 16 & stat.S_IXUSR:  # zipfile drops a program's mode
                    path.chmod(0o755)
        bag = bagit.Bag(str(next(folder.glob("*/bagit.txt")).parent))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, bagit.BagError) as error:
        raise InputError(f"{file} is damaged, or is not an archive: {error}") from None
    written = str(bag.info.get(FORMAT_FIELD, ""))
    if not written.isdecimal():
        raise InputError(f"{file} is a BagIt bag, but not one that `erspud archive` made")
    if int(written) > FORMAT_VERSION:
        raise InputError(f"{file} was written by a later erspud; upgrade to read it")
    return bag


def damage(bag: bagit.Bag) -> list[str]:
    """A line for each file that is altered, missing or unlisted."""
    bag.info.pop("Payload-Oxum", None)  # a wrong total would end the check before it names a file
    try:
        bag.validate()
    except bagit.BagError as error:
        details = getattr(error, "details", [])
        return sorted(f"{detail.path} {_DAMAGE[type(detail)]}" for detail in details) or [str(error)]
    return []
