"""Find plug-ins' results that are stored under a hash of their files' bytes, as the first release's are.

Such results keep their name. A run notes it in `cells/plugins/FINGERPRINT`, so a later comment loses nothing.
"""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from erspud.experiment.storage.paths import STORE
from erspud.experiment.storage.store import replacing
from erspud.experiment.userfiles.plugins import Plugin, file_digest

# With any of these, the hash of a law took in its whole file.
_INDIRECT = {"globals", "vars", "eval", "exec", "__name__"}


class StoredNames:
    """The name, `module.function@digest`, that a results folder has for each plug-in."""

    def __init__(self, results: Path | None = None) -> None:
        self.results = results
        self._chosen: dict[str, str] = {}

    def name(self, plugin: Plugin) -> str:
        own = _name(plugin, plugin.digest)
        hashed = (name for name in _content_names(plugin) if name in self._in_paths)
        self._chosen[own] = self._noted(plugin) or next(hashed, own)
        return self._chosen[own]

    def possible(self, plugin: Plugin) -> Iterator[str]:
        yield from (_name(plugin, plugin.digest), self._noted(plugin))
        yield from _content_names(plugin)

    def note(self, results: Path) -> None:
        """Fix the names that were given out."""
        for own, chosen in self._chosen.items():
            if not (path := results / STORE / "plugins" / own).exists():
                with replacing(path) as temporary:
                    temporary.write_text(chosen.rpartition("@")[2])

    def _noted(self, plugin: Plugin) -> str:
        path = self.results and self.results / STORE / "plugins" / _name(plugin, plugin.digest)
        digest = path.read_text(errors="replace") if path and path.is_file() else ""
        return _name(plugin, digest) if re.fullmatch("[0-9a-f]{16}", digest) else ""

    @cached_property
    def _in_paths(self) -> set[str]:
        patterns = ("n=*@*", "data=*/*/method=*@*", "n=*/*/noise=*/method=*@*")
        folders = (
            [each for pattern in patterns for each in self.results.glob(f"{STORE}/{pattern}")]
            if self.results
            else []
        )
        return {
            unquote(name) for each in folders for name in re.findall("=([^=,+]+@[0-9a-f]{16})", each.name)
        }


def _name(plugin: Plugin, digest: str) -> str:
    return f"{plugin.path.stem}.{plugin.function}@{digest}"


def _content_names(plugin: Plugin) -> list[str]:
    """As a method, and as a law, whose hash leaves out the file's other functions."""
    if plugin.declared:
        return []
    try:
        first, *others = map(file_digest, _sources(plugin.path))
    except (SyntaxError, ValueError):  # in a module that is never imported, which the hash refused
        return []
    as_law = hashlib.sha256(_text_behind(plugin.path, plugin.function)).digest()
    return [
        _name(plugin, hashlib.sha256(b"".join([own, *others])).hexdigest()[:16]) for own in (first, as_law)
    ]


def _sources(path: Path) -> list[Path]:
    """A file and the modules beside it that it imports, directly or not, with all of any package."""
    found = [path]
    for source in found:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
        names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
        for top in sorted({path.parent / name.partition(".")[0] for name in names}):
            modules = [top.with_suffix(".py"), *sorted(top.glob("**/*.py"))]
            found += [module for module in modules if module.is_file() and module not in found]
    return found


def _text_behind(path: Path, function: str) -> bytes:
    """The file without those plain functions that nothing `function` may run ever mentions."""
    lines = path.read_bytes().splitlines(keepends=True)
    body = ast.parse(b"".join(lines)).body
    unused = [node for node in body if isinstance(node, ast.FunctionDef) and not node.decorator_list]
    while True:
        left_out = {index for node in unused for index in range(node.lineno - 1, node.end_lineno or 0)}
        text = b"".join(line for index, line in enumerate(lines) if index not in left_out)
        others = b"".join(source.read_bytes() for source in _sources(path)[1:])
        words = {function, *re.findall(r"\w+", (text + others).decode(errors="replace"))}
        still = [] if words & _INDIRECT else [node for node in unused if node.name not in words]
        if still == unused:
            return text
        unused = still
