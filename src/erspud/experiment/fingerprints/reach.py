"""Follow names and imports from a function to all the code that it can run."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from erspud.experiment.fingerprints.syntax import Import, Statement


class Reach:
    """The statements reached so far, in the files under `root`. `read` gives None for a file to leave out."""

    def __init__(self, root: Path, read: Callable[[Path], list[Statement] | None]) -> None:
        self.root, self._read = root, read
        self.files: dict[Path, list[Statement]] = {}  # in the order that they were met
        self.reached: set[Statement] = set()
        self._definitions: dict[tuple[Path, str], list[Statement]] = defaultdict(list)

    def add(self, file: Path, name: str = "") -> "Reach":
        """Take in one name of a file or, with none, all of it."""
        waiting = list(self._select(file, name))
        while waiting:
            file, statement = waiting.pop()
            if statement not in self.reached:
                self.reached.add(statement)
                for used in statement.names:
                    waiting += [(file, each) for each in self._definitions.get((file, used), ())]
                for imported in statement.imports:
                    waiting += self._import(file, imported, for_effect=False)
        return self

    def digest(self) -> str:
        running = hashlib.sha256()
        for file in sorted(self.files):
            # Imports may be sorted, or moved to the top.
            kept = [each for each in self.files[file] if each in self.reached]
            kept.sort(key=lambda each: each.digest if each.is_import else "")
            for statement in kept:
                running.update(f"{file.name} {statement.digest}".encode())
        return running.hexdigest()

    def _select(self, file: Path, name: str) -> Iterator[tuple[Path, Statement]]:
        yield from self._load(file)
        named = self._definitions.get((file, name), [])
        yield from ((file, each) for each in named or self.files.get(file, []))

    def _load(self, file: Path) -> Iterator[tuple[Path, Statement]]:
        """What merely importing the file runs."""
        if file in self.files or (statements := self._read(file)) is None:
            return
        self.files[file] = statements
        for statement in statements:
            self._definitions[file, statement.defines] += [statement] if statement.defines else []
            if not statement.defines:
                yield file, statement
            elif statement.is_import:
                yield from self._import(file, statement.imports[0], for_effect=True)

    def _import(self, file: Path, imported: Import, for_effect: bool) -> Iterator[tuple[Path, Statement]]:
        base = file.parents[imported.level - 1] if imported.level else self.root
        parts = imported.module.split(".") if imported.module else []
        packages = [_module(base.joinpath(*parts[:end])) for end in range(bool(parts), len(parts) + 1)]
        inner = _module(base.joinpath(*parts, imported.name)) if imported.name else None
        for module in filter(None, [*packages, inner]):
            yield from self._load(module)
        if for_effect:
            return
        if inner:
            yield from self._select(inner, "")
        # `import a.b` gives a as well as a.b.
        for module in filter(None, [] if inner else packages[-1:] if imported.name else packages):
            yield from self._select(module, imported.name)


def _module(path: Path) -> Path | None:
    return next(
        (file for file in (path / "__init__.py", path.with_name(f"{path.name}.py")) if file.is_file()), None
    )
