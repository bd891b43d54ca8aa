"""The thresholds as LaTeX tables, in ASCII, which need no package and compile whatever the labels hold."""

import re
import unicodedata

import pandas as pd

from erspud.report import words
from erspud.report.series import axes
from erspud.report.tables import explain_thresholds, threshold_rows

ROWS_A_TABLE = 40  # a tabular cannot break across pages
LONGEST_LABEL = 200
_UNBRACKETED = "High, low: the success rate does not cross in the range tried."
_CAPPED = "Capped: the search stopped before its interval was as narrow as was asked."

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
            "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)
_SYMBOLS = _GREEK | {"ℓ": "ell", "×": "times", "±": "pm", "≤": "leq", "≥": "geq", "≈": "approx", "∞": "infty"}
_SYMBOLS |= {"·": "cdot", "→": "to", "\\": "backslash", "~": "sim"}
_ESCAPES = (
    {character: f"\\{character}" for character in "#%&_"}
    | {character: f"$\\{name}$" for character, name in _SYMBOLS.items()}
    | {character: f"${character}$" for character in "<>|"}
    | {"{": r"$\{$", "}": r"$\}$", "^": r"\^{}", '"': r"{\ttfamily\char34}", "`": r"\`{}", "$": r"\char36{}"}
    | {"–": "--", "—": "---", "−": "$-$", "’": "'", "…": r"\ldots{}"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "Æ": r"\AE{}"}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)

# Mathematics is kept if it reduces to a row of atoms: x for one that may follow ^ or _, and X for any other.
_LETTERS = "|".join(
    [
        *_GREEK.values(),
        "epsilon|vartheta|varphi|ell|times|pm|leq|geq|le|ge|approx|infty|cdot|to|sim|star|ast|top",
    ]
)
_ATOMS = r"(?:[xX](?:_x(?:\^x)?|\^x(?:_x)?)?)*"
_REDUCTIONS = (
    (rf"\\frac\{{{_ATOMS}\}}\{{{_ATOMS}\}}|\\sqrt\{{{_ATOMS}\}}", "X"),
    (rf"(?<=[_^])\{{{_ATOMS}\}}", "x"),
)


def thresholds_tex(thresholds: pd.DataFrame) -> str:
    """A `tabular` for each axis that was followed, to `\\input` into a document or into its `table`."""
    if thresholds.empty:
        return _tabular("No axis has a threshold", pd.DataFrame({"": []}), "")
    tables = [f"% {explain_thresholds(thresholds)}\n"]
    for axis, own in thresholds.groupby("axis", sort=False):
        table, none = threshold_rows(own).fillna(""), ~own["bracketed"]
        # The page's sentence would be too wide for a paper.
        table.loc[none, "success is"] = own["direction"].map({"always": "high", "never": "low"})
        table.loc[none, table.columns[-1]] = (
            "none from " + own["grid_from"].map(words.short) + " to " + own["grid_to"].map(words.short)
        )
        for start in range(0, len(table), ROWS_A_TABLE):
            rows = slice(start, start + ROWS_A_TABLE)
            title = f"Thresholds along {words.name(str(axis))}" + ", continued" * bool(start)
            notes = [
                _held(own),
                _UNBRACKETED * bool(none.iloc[rows].any()),
                _CAPPED * bool(own["capped"].iloc[rows].any()),
            ]
            tables.append(_tabular(title, table.iloc[rows], *notes))
    return tables[0] + "\n\\medskip\n".join(tables[1:])


def _held(thresholds: pd.DataFrame) -> str:
    """What all rows share, and so have no column for."""
    levels = {}
    for axis in axes(thresholds):
        texts = thresholds[axis].map(lambda value: value if isinstance(value, str) else f"{value:g}")
        texts = texts.where(thresholds[axis].notna(), thresholds.get(f"{axis}_formula", ""))
        if axis != "method" and texts.nunique() == 1:
            levels[axis] = texts.iloc[0]
    rate = "half of the trials succeed" * bool((thresholds["target_rate"] == 0.5).all())
    return "; ".join(filter(None, [words.setting(levels), rate]))


def _tabular(title: str, table: pd.DataFrame, *notes: str) -> str:
    def across(text: str) -> str:
        return f"\\multicolumn{{{table.shape[1]}}}{{l}}{{{text}}} \\\\"

    # The braces keep a first [ or * from being read as an option of the \\ before it.
    head, *body = ("{}" + " & ".join(map(escape, row)) + r" \\" for row in [table.columns, *table.to_numpy()])
    notes = tuple(across(rf"\footnotesize {escape(note)}") for note in notes if note)
    lines = [
        f"\\begin{{tabular}}{{{'l' * table.shape[1]}}}",
        across(escape(title)),
        r"\hline",
        head,
        r"\hline",
    ]
    return "\n".join([*lines, *body, r"\hline", *notes, "\\end{tabular}\n"])


def escape(label: object) -> str:
    """A label as LaTeX. It stays text, unless all its mathematics is so simple that it must compile."""
    text = " ".join(str(label).split())
    text = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "…"
    parts = words.MATH.split(text)
    if "$" in "".join(parts).replace(r"\$", "") or not all(map(_is_simple, parts[1::2])):
        return _text(text)
    return "".join(
        f"${part}$" if index % 2 else _text(part.replace(r"\$", "$")) for index, part in enumerate(parts)
    )


def _text(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return "-{}-".join("".join(map(_character, part)) for part in text.split("--"))


def _character(character: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if character in _ESCAPES or " " <= character <= "~":
        return _ESCAPES.get(character, character)
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    plain = unicodedata.normalize("NFKC", character)
    return _text(plain) if plain != character else f"[U+{ord(character):04X}]"


def _is_simple(formula: str) -> bool:
    """Whether a formula is made only of known symbols, scripts, fractions and roots, properly nested."""
    shape = re.sub(rf"\\({_LETTERS})(?![A-Za-z])", "0", formula)
    shape = re.sub(
        r"\\(mathrm|mathbf|mathit|mathcal|hat|bar|tilde)\{[A-Za-z0-9 ]+\}"
        r"|\\(log|ln|exp|min|max)(?![A-Za-z])|\\[,;|]",
        "\0",
        shape,
    )
    shape = re.sub(
        r"(\\frac|\\sqrt)(?=\{)|[A-Za-z0-9+*/=<>()\[\]|,.:;!-]", lambda match: match[1] or "x", shape
    )
    shape, before = shape.replace("\0", "X").replace(" ", ""), ""
    while shape != before:
        before = shape
        for pattern, atom in _REDUCTIONS:
            shape = re.sub(pattern, atom, shape)
    return "\0" not in formula and bool(shape) and bool(re.fullmatch(_ATOMS, re.sub("^(?=[_^])", "x", shape)))
