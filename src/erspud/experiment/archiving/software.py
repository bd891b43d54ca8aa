"""The installed erspud as a source tree that pip installs, and pins of everything that it needs."""

import ast
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import erspud
from erspud.experiment.archiving.inputs import copy
from erspud.experiment.shipped import SHIPPED

# Experiments and cluster profiles stay behind: in a checkout they hold the user's accounts and paths.
_SHIPPED = ("workflow",)
_EXTRAS = ("peers", "images")

_PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "erspud"
version = "{version}"
requires-python = "{python}"
dependencies = {dependencies}

[project.scripts]
erspud = "erspud.cli:main"
"""


def copy_code(folder: Path) -> None:
    package, target = Path(erspud.__file__).parent, folder / "erspud"
    trees = {package: target} | {SHIPPED / name: target / "shipped" / name for name in _SHIPPED}
    for tree, place in trees.items():
        for path in tree.rglob("*"):
            parts = path.relative_to(tree).parts
            is_litter = any(part.startswith((".", "__pycache__")) for part in parts)
            if path.is_file() and not is_litter and parts[0] != "shipped":
                copy(path, place.joinpath(*parts))
    installed = metadata.distribution("erspud")
    required = [text for text in installed.requires or () if not Requirement(text).marker]
    (folder / "pyproject.toml").write_text(
        _PYPROJECT.format(
            version=installed.version,
            python=installed.metadata["Requires-Python"],
            dependencies=json.dumps(required, indent=4),
        )
    )
    if terms := installed.read_text("licenses/LICENSE"):
        (folder / "LICENSE").write_text(terms, encoding="utf-8")


def pins(plugins: Iterable[Path]) -> list[str]:
    """`name==version` of what is installed of erspud's requirements and the plug-ins' imports, and theirs."""
    wanted = [("erspud", extra) for extra in _EXTRAS] + [(name, "") for name in _imported(plugins)]
    versions = {}
    for name, extra in wanted:  # grows as it is walked
        with suppress(metadata.PackageNotFoundError):
            installed = metadata.distribution(name)
            versions[canonicalize_name(name)] = installed.version
            for needed in map(Requirement, installed.requires or ()):
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    pairs = ((canonicalize_name(needed.name), each) for each in needed.extras or [""])
                    wanted += [pair for pair in pairs if pair not in wanted]
    return [f"{name}=={version}" for name, version in sorted(versions.items()) if name != "erspud"]


def _imported(plugins: Iterable[Path]) -> Iterator[str]:
    """The distributions whose modules the plug-ins import."""
    modules = set()
    for node in (node for plugin in plugins for node in ast.walk(ast.parse(plugin.read_bytes()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    providers = metadata.packages_distributions() if modules else {}
    for module in modules:
        yield from providers.get(module.partition(".")[0], ())
