"""A matplotlib style as rcParams that only change the look, since a style may come with an archive.

matplotlib's own reader would fetch a URL, evaluate a cycler as Python, and pass over mistakes.
"""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from erspud.errors import InputError, unknown
from erspud.report.specs import INCHES

SUFFIX = ".mplstyle"
DPI = (50, 600)
# These start programs or import modules.
_UNSAFE = re.compile(
    r"backend$|text\.(usetex|latex\.)|pgf\.|figure\.hooks|ps\.usedistiller|animation\.\w+_(path|args)"
)
# These bear on the look. Any other setting has no effect on a PNG or a PDF, or is erspud's to choose.
_APPLIED = re.compile(
    r"(axes|errorbar|font|grid|hatch|legend|lines|markers|mathtext|patch|pdf|xaxis|xtick|yaxis|ytick)\."
    r"|figure\.(figsize|\w+color|(title|label)(size|weight)|constrained_layout\.[hw])"
    r"|savefig\.(dpi|\w+color|transparent|bbox|pad_inches)|text\.(color|antialiased|hinting)"
)
_CYCLER_NODES = (
    ast.Call,
    ast.keyword,
    ast.Name,
    ast.Load,
    ast.Constant,
    ast.List,
    ast.Tuple,
    ast.BinOp,
    ast.Add,
)


def is_file(style: object) -> bool:
    return isinstance(style, str) and style.endswith(SUFFIX)


def inlined(styles: Iterable[Any], find: Callable[[str], Path]) -> list[Any]:
    """The styles, with each file replaced by the mapping that it holds."""
    return [_read(find(style)) if is_file(style) else style for style in styles]


def resolve(styles: Iterable[str | Mapping[str, Any]]) -> dict[str, Any]:
    """The checked rcParams of names and mappings. Later ones win."""
    rc: dict[str, Any] = {}
    for style in styles:
        rc |= _built_in(style) if isinstance(style, str) else _checked(style)
    return rc


def _read(path: Path) -> dict[str, str]:
    if not path.is_file() or path.stat().st_size > 1e6:
        raise InputError(f"style: {path.name} must be a text file of at most 1 MB")
    pairs = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        key, colon, value = re.sub(r'("[^"]*")|#.*', r"\1", line).partition(":")
        if colon:
            pairs[key.strip()] = re.sub(r'^"(.*)"$', r"\1", value.strip())
        elif key.strip():
            raise InputError(f"style: {path.name}, line {number}, must read `key: value`")
    return pairs


def _built_in(name: str) -> dict[str, Any]:
    import matplotlib.style

    library = {"default": matplotlib.rcParamsDefault} | {
        each: matplotlib.style.library[each] for each in matplotlib.style.available
    }
    if name not in library:
        raise InputError(f"{unknown('style', name, library)}, or a file whose name ends in {SUFFIX}")
    # Their sizes are for one panel, and their resolutions for a screen.
    keys = filter(_APPLIED.match, library[name].keys() - {"figure.figsize", "savefig.dpi", "pdf.fonttype"})
    return {key: library[name][key] for key in keys}


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    import matplotlib

    rc: Any = matplotlib.RcParams()
    for key, value in given.items():
        if _UNSAFE.match(key) and str(value).lower() not in ("false", "none", ""):
            raise InputError(f"style: {key} could run a program, so it is refused; take it out")
        if key not in rc.validate:
            raise InputError(f"style: {unknown('setting', key, rc.validate)}".partition(" (valid")[0])
        if not _APPLIED.match(key) or (key, value) == ("savefig.dpi", "figure"):
            continue
        try:
            if key == "axes.prop_cycle":
                _check_cycler(value)
            rc[key] = value
        except (ValueError, TypeError, SyntaxError, RuntimeError) as error:
            raise InputError(f"style: {key} = {value!r}: {str(error).removeprefix(f'Key {key}: ')}") from None
    sizes = [(INCHES, "figure.figsize", side) for side in rc.get("figure.figsize", ())]
    for (least, most), key, size in [*sizes, (DPI, "savefig.dpi", rc.get("savefig.dpi", DPI[0]))]:
        if not least <= size <= most:
            raise InputError(f"style: {key} must be from {least} to {most}")
    return dict(rc)


def _check_cycler(text: Any) -> None:
    for node in ast.walk(ast.parse(str(text).strip(), mode="eval").body):
        if not isinstance(node, _CYCLER_NODES) or getattr(node, "id", "cycler") != "cycler":
            raise ValueError("write it as cycler(color=['r', 'b']), with plain lists")
