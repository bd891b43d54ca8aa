"""Find the stored files that stand in for current ones: those that another revision made.

A run never uses them. `erspud.load`, `report` and `verify` do, and `status` explains them.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from pathlib import Path

from erspud.experiment.graph.tasks import Task
from erspud.experiment.storage.cells import blocks
from erspud.experiment.storage.paths import CHAIN, STORE, stored_blocks

# The summary's column, and the attribute of a loaded Dataset, that names the older revisions in use.
OLDER = "older_revision"

# Revisions that stand in for the current ones, by name.
Pins = tuple[tuple[str, str], ...]

_REVISION = re.compile(r",rev=([1-9]\d*(?:~[0-9a-f]+)?(?:\.[1-9]\d*(?:~[0-9a-f]+)?)*)(?=/|$)")
# What a path of the same task may have had before: another revision, digest or end of the block.
_VERSIONED = re.compile(rf"(,trials=\d+)-\d+|{_REVISION.pattern}|@[0-9a-f]{{16}}")


def without_versions(path: str) -> str:
    return _VERSIONED.sub(r"\1", path)


def revisions_in(path: str) -> dict[str, str]:
    """The revisions that a path states, by name, in the order of the stages. Those left out are 1."""
    source = {"applications": "applications", "data": "import"}.get(re.split("[/=]", path)[1], "model")
    names = (source, "measure" if "/measure=" in path else "method", *CHAIN)
    numbers = [number for text in _REVISION.findall(path) for number in text.split(".")]
    return {name: number or "1" for name, number in zip_longest(names, numbers) if name}


def raised(current: str, stored: str) -> dict[str, str]:
    """Each revision that was raised or edited since `stored`, with words such as `volume 1 (now 2)`."""
    now, before = revisions_in(current), revisions_in(stored)
    own = dict(re.findall(r"/(method|measure)=([^+,/]+)", current))
    return {
        name: f"{own.get(name, name)} {before[name]} (now {now[name]})"
        for name in now
        if before[name] != now[name] and _number(before[name]) <= _number(now[name])
    }


def _number(revision: str) -> int:
    return int(revision.partition("~")[0])


def _age(revisions: Iterable[tuple[str, str]]) -> list[tuple[int, str]]:
    return [(_number(text), text) for _, text in revisions]


def older_revisions(used: Mapping[str, str]) -> str:
    """For people, how the files used in place of current paths are out of date. Empty if none is."""
    words = (text for pair in used.items() if pair[0] != pair[1] for text in raised(*pair).values())
    return ", ".join(dict.fromkeys(words))


class Versions:
    """The versions that one results folder holds. With `later`, those of a later release are used too."""

    def __init__(self, results: str | os.PathLike[str], later: bool = False) -> None:
        self.results, self.later = Path(results), later
        self._listings: dict[str, Mapping[str, list[str]]] = {}

    def of(self, path: str) -> list[str]:
        """What is stored that differs from `path` at most in revisions, digests and the end of its block."""
        found = [STORE]
        for part in path.split("/")[1:]:
            bare = without_versions(part)
            found = [f"{folder}/{name}" for folder in found for name in self._listing(folder).get(bare, ())]
        return sorted(found, key=lambda each: (_age(revisions_in(each).items()), each), reverse=True)

    def tasks(self, current: Sequence[Task], trials: range, stage: str) -> Sequence[Task]:
        """The blocks of one cell and method, under the revisions that have `stage` for the most trials.

        All blocks come from one set of revisions, the newest of equals, so no rate pools two algorithms.
        """

        def stored(tasks: Sequence[Task]) -> int:
            held = (task.trials for task in tasks if self._has(task.files[stage]))
            return sum(min(block.stop, trials.stop) - block.start for block in held)

        if stored(current) == len(trials):
            return current
        first, choices = current[0], [current]
        for revisions in self.revisions(task.files[stage] for task in current):
            (_, of_the_model), *_ = revisions
            started = stored_blocks(self.results, first.cell, first.seed, of_the_model)
            ranges = blocks(first.cell, trials, started)
            choices.append([replace(first, trials=block, pinned=revisions) for block in ranges])
        return max(choices, key=stored)

    def files(self, current: Iterable[str]) -> dict[str, str]:
        """The file to read for each of the applications' paths. One method's files share their revisions."""
        chosen: dict[str, str] = {}
        for folder, group in groupby(current, lambda path: re.sub(r"(/method=[^/]+)/.*", r"\1", path)):
            paths = list(group)
            usable = [each for each in self.of(folder) if self._is_usable(folder, each)]
            choices = ([each + path.removeprefix(folder) for path in paths] for each in (folder, *usable))
            best = max(choices, key=lambda files: sum(map(self._has, files)))
            chosen |= zip(paths, best, strict=True)
        return chosen

    def revisions(self, paths: Iterable[str]) -> list[Pins]:
        """The sets of revisions under which any of the paths is stored, newest first."""
        found = (each for path in paths for each in self.of(path) if self._is_usable(path, each))
        return sorted({tuple(revisions_in(each).items()) for each in found}, key=_age, reverse=True)

    def _is_usable(self, current: str, stored: str) -> bool:
        """The results of an edit never stand in for those of other code, except in an archive."""
        pairs = zip(revisions_in(current).values(), revisions_in(stored).values(), strict=True)
        return self.later or all(
            old == new or ("~" not in old and int(old) <= _number(new)) for new, old in pairs
        )

    def _has(self, path: str) -> bool:
        return os.path.exists(f"{self.results}/{path}")  # noqa: PTH110 (thrice as fast as pathlib)

    def _listing(self, folder: str) -> Mapping[str, list[str]]:
        """A folder's entries, by what is left of their names without versions."""
        if folder not in self._listings:
            names = self._listings[folder] = defaultdict(list)
            try:
                for name in os.listdir(f"{self.results}/{folder}"):  # noqa: PTH208
                    names[without_versions(name)].append(name)
            except (FileNotFoundError, NotADirectoryError):
                pass
        return self._listings[folder]
