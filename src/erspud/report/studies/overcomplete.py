"""More atoms than features: how sparse X must be as the dictionary grows."""

from collections.abc import Iterator

import pandas as pd

from erspud.report import words
from erspud.report.sections import Finding, Section
from erspud.report.studies import comparison, scaling

RATIO = "m / n"


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    for y in comparison.sparsities(rows):
        for family in scaling.families(rows, ["m", y, "method"]):
            # Sorted within each method, so that the methods keep their order.
            own = pd.concat(part.sort_values("m") for _, part in family.rows.groupby("method", sort=False))
            own[RATIO] = (own["m"] / own["n"]).map(words.short)
            yield Section(
                "overcomplete",
                "Recovery of overcomplete dictionaries",
                f"{family.setting}. {comparison.SUCCESS_COLOURS}",
                comparison.diagrams(own, RATIO, y, "success"),
                [*comparison.successes(own, RATIO, y), *_atoms_found(own)],
            )
            yield Section(
                "overcomplete-error",
                "Error on overcomplete dictionaries",
                f"{family.setting}. {comparison.ERROR_COLOURS}",
                comparison.diagrams(own, RATIO, y, "error"),
                list(comparison.errors(own, RATIO, y)),
            )


def _atoms_found(rows: pd.DataFrame) -> Iterator[Finding]:
    """Surplus atoms fail a trial, so this tells those failures from the others."""
    if "surplus_atoms" not in rows:
        return
    for method, own in rows[rows["surplus_atoms"].notna()].groupby("method", sort=False):
        surplus = (own["surplus_atoms"] > 0).sum()
        yield Finding(f"{method} returned more than m atoms in {surplus} of its {len(own)} trials.")
