"""Gross errors, missing entries and noise: how much of each a method bears as X gets denser."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from erspud.report.sections import Finding, Section
from erspud.report.studies import comparison, scaling

DAMAGE = {"outliers": "gross errors", "masked": "missing entries", "noise": "noise"}
# Under noise nothing is exact, so an error within this factor of the oracle's is the mark of success.
NEAR_THE_ORACLE = 2


def sections(rows: pd.DataFrame) -> Iterator[Section]:
    for (y, damage), x in product(DAMAGE.items(), comparison.sparsities(rows)):
        for family in scaling.families(rows, [x, y, "method"]):
            # A method that met only the undamaged cells has nothing to show on this axis.
            own = family.rows[family.rows.groupby("method")[y].transform("max") > 0]
            if own.empty:
                continue
            noisy = own[own["noise"] > 0]
            if noisy.empty:
                yield Section(
                    f"robustness-{y}",
                    f"Recovery with {damage}",
                    f"{family.setting}. {comparison.SUCCESS_COLOURS}",
                    comparison.diagrams(own, x, y, "success"),
                    list(comparison.successes(own, x, y)),
                )
            yield Section(
                f"robustness-{y}-error",
                f"Error with {damage}",
                f"{family.setting}. {comparison.ERROR_COLOURS}",
                comparison.diagrams(own, x, y, "error", oracle=not noisy.empty),
                [*comparison.errors(own, x, y), *_against_the_oracle(noisy)],
            )


def _against_the_oracle(noisy: pd.DataFrame) -> Iterator[Finding]:
    for method, ratios in (noisy["error"] / noisy["oracle_error"]).groupby(noisy["method"], sort=False):
        yield Finding(
            f"{method}: under noise the error is a median {ratios.median():.3g} times that of least squares "
            f"on the true X, and within {NEAR_THE_ORACLE} times in {(ratios <= NEAR_THE_ORACLE).sum()} of "
            f"{len(ratios)} trials."
        )
