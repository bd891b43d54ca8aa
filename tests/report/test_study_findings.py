"""Findings follow the numbers: made-up summaries that break a claim are reported as breaking it."""

import numpy as np
import pandas as pd

from erspud.report.series import tidy
from erspud.report.studies import pairing, sample_complexity, sparsity, spielman


def verdicts(study, cells, about):
    rows = tidy(
        pd.DataFrame([cell | {"m": cell["n"], "trial": trial} for cell in cells for trial in range(4)])
    )
    return [f.verdict for section in study.sections(rows) for f in section.findings if about in f.text]


def needing(samples, method="all-pairs"):
    return [
        {"n": n, "theta": 0.2, "p": p, "method": method, "success": p > samples(n)}
        for n in (10, 40, 160)
        for p in np.geomspace(20, 1e5, 60).round()
    ]


def test_quadratic_growth_refutes_the_conjecture_but_not_theorem_2():
    assert verdicts(sample_complexity, needing(lambda n: n**2), "Conjecture 3") == ["disagrees"]
    assert verdicts(sample_complexity, needing(lambda n: n**2), "Theorem 2") == ["agrees"]
    assert verdicts(sample_complexity, needing(lambda n: 2 * n * np.log(n)), "Conjecture 3") == ["agrees"]


def test_no_power_is_fitted_to_thresholds_beyond_the_grid():
    assert verdicts(sample_complexity, needing(lambda n: n**4), "") == ["undecided"]


def test_pairing_says_when_all_pairs_does_worse_or_no_better():
    cells = needing(lambda n: 9 * n) + needing(lambda n: 3 * n, "fewer") + needing(lambda n: 9 * n, "same")
    assert verdicts(pairing, cells + needing(lambda n: n**4, "more"), "at n = 160") == [
        "disagrees",
        "undecided",
        "agrees",
    ]


def test_a_density_that_falls_like_1_over_n_disagrees():
    for power, verdict in ((-1, "disagrees"), (-0.5, "agrees")):
        cells = [
            {"n": n, "theta": theta, "p": 500, "method": "a", "success": theta < 2 * n**power}
            for n in (10, 40, 160)
            for theta in np.geomspace(0.005, 1, 40)
        ]
        assert verdicts(sparsity, cells, "fitted α") == [verdict]


def test_a_boundary_far_from_the_published_one_disagrees():
    for reach, verdict in ((1, "disagrees"), (4, "agrees"), (6, "disagrees")):
        cells = [
            {"n": 10, "k": k, "p": 116, "method": "single-column", "success": k <= reach, "error": k > reach}
            for k in range(1, 11)
        ]
        assert verdicts(spielman, cells, "published") == [verdict]
