"""Find the folders and the host name of this machine in files that are about to be published."""

import getpass
import mmap
import re
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from erspud.errors import InputError
from erspud.experiment.archiving.layout import CODE, EXPERIMENT
from erspud.experiment.planning.yaml_file import read_yaml


def check_private(payload: Path, folders: Iterable[Path]) -> None:
    """Refuse a payload that names any of the user's `folders`, their home or this host.

    erspud writes none of them, but a plug-in, an option or a matrix's metadata may hold one.
    """
    places = {folder.resolve() for folder in (*folders, Path.home(), Path.cwd(), Path(sys.prefix))}
    # /usr and /tmp say nothing of anyone.
    private = {f"{place}/" for place in places if len(place.parts) > 2}
    private |= {f"{Path.home()}/"} - {"//"}
    private |= {*_absolute_paths(read_yaml(payload / EXPERIMENT)), *_host_names()}
    needles = {
        spelling.encode(): text for text in sorted(private) for spelling in (text, quote(text, safe=""))
    }
    for path in sorted(payload.rglob("*"), key=lambda path: len(path.parts)):
        name = path.relative_to(payload)
        if name.parts[0] != CODE and path.is_file() and (needle := _find(path, needles)):
            raise InputError(
                f"{name} would publish {needles[needle]!r}; take that out of it, or add --allow-private"
            )


def _absolute_paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _absolute_paths(item)
    elif isinstance(value, str) and re.match(r"/[^/\s]+/", value):
        yield value


def _host_names() -> Iterator[str]:
    """Only in forms that cannot be an ordinary word: a host may well be called laplace."""
    host = socket.gethostname()
    if len(host) >= 6 and not host.isalpha():
        yield host
    with suppress(KeyError, OSError):  # a container's user may have no name
        yield f"{getpass.getuser()}@{host}"


def _find(path: Path, needles: Iterable[bytes]) -> bytes | None:
    if not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for needle in needles:
            start = content.find(needle)
            while start >= 0:
                # /work/ is no leak in notes/work/, nor in a web address.
                if not (needle.startswith(b"/") and content[max(0, start - 1) : start].isalnum()):
                    return needle
                start = content.find(needle, start + 1)
    return None
