"""Every verdict can go either way: made-up summaries that break a claim, or that are too few to tell."""

import numpy as np
import pandas as pd
import pytest

from erspud.report.series import tidy
from erspud.report.studies import (
    concentration,
    fewest_samples,
    pairing,
    rectangular,
    sample_complexity,
    sparsity,
    spielman,
    uniqueness,
    very_sparse,
)
from erspud.theory.bounds import fewest_samples as floor

SIZES = (10, 40, 160)


def verdicts(study, cells, about="", trials=4):
    """Of the claims that mention `about`."""
    table = pd.DataFrame(
        [{"m": cell["n"], "trial": trial} | cell for cell in cells for trial in range(trials)]
    )
    findings = [finding for section in study.sections(tidy(table)) for finding in section.findings]
    assert all(bool(each.claim) == bool(each.conclusion) == (each.verdict != "measured") for each in findings)
    return [each.verdict for each in findings if each.claim and about in each.claim]


def needing(samples, method="all-pairs", sizes=SIZES, theta=0.2, steps=120, **rest):
    return [
        {"n": n, "theta": theta, "p": p, "method": method, "success": p > samples(n), **rest}
        for n in sizes
        for p in np.unique(np.geomspace(20, 1e5, steps).round())
    ]


def n_log_n(n, logs=1):
    return 2 * n * np.log(n) ** logs


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (n_log_n, ["agrees"]),
        (lambda n: n_log_n(n, 2), ["disagrees", "agrees"]),
        (lambda n: n**2.6 / 10, ["disagrees", "disagrees", "agrees"]),
    ],
)
def test_a_weaker_bound_is_tested_only_when_the_stronger_fails(samples, expected):
    assert verdicts(sample_complexity, needing(samples)) == expected


def test_growth_beyond_every_theorem_refutes_them_all():
    assert (
        verdicts(sample_complexity, needing(lambda n: n**3.5 / 100, sizes=(10, 30, 90))) == ["disagrees"] * 3
    )


def test_too_little_evidence_is_undecided():
    close = needing(n_log_n, sizes=(8, 9), steps=40)
    assert verdicts(sample_complexity, close, trials=1) == ["undecided"] * 3


def test_a_size_whose_threshold_is_beyond_the_grid_is_not_passed_over():
    cells = needing(lambda n: n_log_n(n) if n < 100 else 1e9)
    assert verdicts(sample_complexity, cells, "Conjecture 3") == ["undecided"]


def test_theorems_1_5_and_6():
    for samples, verdict in ((n_log_n, "agrees"), (lambda n: n**2.8 / 20, "disagrees")):
        cells = needing(samples)
        measured = [
            cell
            | {"success": np.nan, "unique": cell["success"], "sparsest": 0, "full_rank": 1, "undecided": 0}
            for cell in cells
        ]
        assert verdicts(uniqueness, measured, "Theorem 1") == [verdict]
        assert verdicts(very_sparse, cells, "Theorem 5") == [verdict]
        assert verdicts(rectangular, cells, "Theorem 6") == [verdict]


def test_sizes_that_share_their_x_get_no_verdict():
    assert verdicts(rectangular, needing(lambda _: 45, m=8)) == []


@pytest.mark.parametrize(
    ("share", "draws", "verdict"),
    [
        (lambda added: 0.8**added, 100_000, "agrees"),
        (lambda added: 0.8 / added, 100_000, "disagrees"),
        (lambda added: 0.3 - added / 1000, 100_000, "undecided"),
        (lambda added: 0.8**added, 10, "undecided"),
    ],
)
def test_theorem_11_needs_an_exponential_fall(share, draws, verdict):
    cells = [
        {"n": 8 + added, "m": 8, "theta": 1, "p": 1, "method": "s", "singular": share(added), "draws": draws}
        for added in range(1, 21)
    ]
    assert verdicts(rectangular, cells, "Theorem 11") == [verdict]


@pytest.mark.parametrize(
    ("rival", "verdict"), [(3, "disagrees"), (9, "undecided"), (20, "agrees"), (1e9, "agrees")]
)
def test_pairing_says_when_all_pairs_does_worse_or_no_better(rival, verdict):
    cells = needing(lambda n: 9 * n) + needing(lambda n: rival * n, "random-pairs")
    assert verdicts(pairing, cells) == [verdict]


def test_a_stand_in_for_all_pairs_gets_no_verdict():
    cells = needing(lambda n: 9 * n, "adaptive-pairs") + needing(lambda n: 30 * n, "random-pairs")
    assert verdicts(pairing, cells) == []


@pytest.mark.parametrize(
    ("power", "method", "law", "expected"),
    [
        (-0.5, "all-pairs", "gaussian", ["agrees"]),
        (-1, "all-pairs", "gaussian", ["disagrees"]),
        (-1, "adaptive-pairs", "gaussian", []),
        (-1, "all-pairs", "laplace", []),
    ],
)
def test_a_density_that_falls_like_1_over_n_disagrees_if_the_theorem_covers_it(power, method, law, expected):
    cells = [
        {"n": n, "theta": theta, "p": 500, "values": law, "method": method, "success": theta < 2 * n**power}
        for n in SIZES
        for theta in np.geomspace(0.005, 1, 40)
    ]
    assert verdicts(sparsity, cells) == expected


@pytest.mark.parametrize(
    ("shift", "verdict"), [(0, "agrees"), (-2, "undecided"), (-5, "disagrees"), (4, "disagrees")]
)
def test_a_boundary_far_from_the_published_one_disagrees(shift, verdict):
    cells = [
        {
            "n": n,
            "k": k,
            "p": 500,
            "method": "single-column",
            "success": k <= top + shift,
            "error": k > top + shift,
        }
        for n, top in spielman.PUBLISHED["single-column"].items()
        for k in range(1, 16)
    ]
    assert verdicts(spielman, cells) == [verdict]


@pytest.mark.parametrize(("ratio", "verdict"), [(1.5, "agrees"), (2, "undecided"), (2.5, "disagrees")])
def test_one_density_at_which_auto_misses_twice_the_floor_spoils_the_aim(ratio, verdict):
    cells = needing(lambda n: 1.2 * floor(n, 0.1), "auto", [128], 0.1)
    cells += needing(lambda n: ratio * floor(n, 0.3), "auto", [128], 0.3)
    assert verdicts(fewest_samples, cells) == [verdict]


def test_facts_19_and_20_fail_with_half_a_logarithm_more():
    for more, verdict in ((0, "agrees"), (0.5, "disagrees")):
        cells = [
            {"n": n, "m": 1, "theta": 1, "p": 1, "method": "suprema", "trial": trial}
            | {"gaussian_supremum": np.log(n) ** (0.5 + more) + trial / 100}
            | {"exponential_supremum": np.log(n) ** (1 + more) + trial / 100}
            for n in (4, 64, 1024)
            for trial in range(4)
        ]
        assert verdicts(concentration, cells, "Fact", trials=1) == [verdict] * 2
