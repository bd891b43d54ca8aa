import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.stats import binomtest

from erspud.experiment.thresholds import thresholds
from erspud.report import figures, plots, style
from erspud.report.estimates import binomial_interval
from erspud.report.page import write_report
from erspud.report.series import tidy
from erspud.report.specs import FigureSpec


def summary(methods=("a",), values=("gaussian",), noise=0.0):
    """Gaussian values succeed up to θ = 2/n, and any other law never does."""
    return pd.DataFrame(
        {"n": n, "m": n, "theta": c / n, "theta_formula": f"{c}/n", "p": 10 * n, "p_formula": "10*n"}
        | {"values": law, "dictionary": "gaussian", "noise": noise, "method": method, "trial": trial}
        | {
            "error": error,
            "oracle_error": noise / 2,
            "success": error < 1e-6,
            "seconds": 0.1,
            "missing": False,
        }
        for n, c, law, method, trial in product((10, 20), (1, 2, 4), values, methods, range(3))
        for error in [1e-14 + noise if c <= 2 and law == "gaussian" else 0.5]
    )


def report(folder, rows, **settings):
    write_report(folder, rows, thresholds(rows), {"name": "e", "seed": 0, "tolerance": 1e-6} | settings)
    return (folder / "report.html").read_text(encoding="utf-8")


def draw(rows, most_panels=24, **spec):
    with style.paper_style():
        (section,) = figures.figure_sections(tidy(rows), FigureSpec(**spec), most_panels)
    return section


def test_default_report_is_self_contained_with_each_figure_in_two_formats(tmp_path):
    page = report(tmp_path, summary())
    stems = ["curve-error-theta", "curve-success-theta", "phase-success-n-theta"]
    names = sorted(path.name for path in (tmp_path / "figures").iterdir())
    assert names == [f"{stem}.{suffix}" for stem in stems for suffix in ("pdf", "png")]
    assert page.count("data:image/png") == 3
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_labels_stay_text(tmp_path):
    label = r"_<script>$\nonsense{$"
    page = report(tmp_path, summary([label]), description=label, figures=[{"kind": "curve", "x": "theta"}])
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    legend = draw(summary([label]), kind="curve", x="theta").figure.legends[0]
    assert [text.get_text() for text in legend.get_texts()] == [label]


def test_an_axis_that_is_not_plotted_becomes_panels_and_formulas_become_ticks():
    first, second, _ = draw(
        summary(values=["gaussian", "uniform"]), kind="phase", x="n", y="theta"
    ).figure.axes
    assert (first.get_title(), second.get_title()) == ("values: gaussian", "values: uniform")
    assert first.collections[0].get_array().tolist() == [1, 1, 0, 1, 1, 0]
    assert second.collections[0].get_array().tolist() == [0] * 6
    assert [text.get_text() for text in first.get_yticklabels()] == ["1/n", "2/n", "4/n"]


def test_panels_that_are_left_out_are_announced():
    section = draw(summary(), most_panels=1, kind="curve", x="theta")
    assert "Only the first 1 panels" in section.caption


def test_noisy_error_stands_beside_the_oracle():
    rows = summary(noise=0.01)
    lines = draw(rows, kind="curve", x="theta", value="error").figure.axes[0].lines
    assert any(np.allclose(line.get_ydata(), 0.005) for line in lines)
    panels = draw(rows, kind="phase", x="n", y="theta", value="error").figure.axes
    assert panels[1].get_title() == plots.ORACLE
    assert np.allclose(panels[1].collections[0].get_array(), 0.005)


def test_missing_cells_are_marked_and_not_coloured_as_failures(tmp_path):
    rows = summary()
    rows.loc[(rows["n"] == 20) & (rows["theta"] == 0.05), ["missing", "error"]] = [True, np.nan]
    panel = draw(rows, kind="phase", x="n", y="theta").figure.axes[0]
    assert panel.lines[0].get_xydata().tolist() == [[20, 0]]
    assert np.ma.masked_invalid(panel.collections[0].get_array()).tolist() == [1, 1, 0, None, 1, 0]
    assert "unfinished: 1 of 6 cells" in report(tmp_path, rows, figures=[])


def test_a_sweep_with_nothing_finished_still_has_a_report(tmp_path):
    rows = summary().assign(missing=True, error=np.nan, success=np.nan, seconds=np.nan).query("n == 10")
    assert "unfinished: 3 of 3 cells" in report(tmp_path, rows, study="sparsity")


def test_a_law_outside_the_theorems_is_said_to_be(tmp_path):
    assert "outside the theorems" in report(tmp_path, summary(values=["student-t(df=3)"]), figures=[])
    assert "outside the theorems" not in report(tmp_path, summary(), figures=[])


def test_data_without_truth_reports_status_and_time(tmp_path):
    rows = pd.DataFrame([{"n": 5, "p": 90, "data": "mine.csv", "method": "auto", "trial": 0}])
    page = report(tmp_path, rows.assign(seconds=0.2, status="approximate"))
    assert "approximate (1)" in page
    assert "success rate (95%" not in page
    assert (tmp_path / "figures" / "curve-seconds-method.pdf").exists()


def test_binomial_intervals_match_scipy():
    for wins in (0, 3, 10):
        assert binomial_interval(wins, 10) == pytest.approx(tuple(binomtest(wins, 10).proportion_ci()))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "phase", "x": "n", "y": "thta"}, "did you mean 'theta'"),
        ({"kind": "curve", "x": "n", "panel": "p"}, "did you mean 'panels'"),
        ({"kind": "curve", "x": "n", "value": "eror"}, "did you mean 'error'"),
        ({"kind": "phase", "x": "n"}, "takes x and y"),
        ({"kind": "phase", "x": "n", "y": "n"}, "names an axis twice"),
    ],
)
def test_a_bad_figure_is_refused(entry, message):
    with pytest.raises(ValidationError, match=message):
        FigureSpec.model_validate(entry)


def test_a_formula_from_another_part_of_the_grid_adds_no_panel():
    square = summary()
    tall = square.assign(m=square["n"] // 2, m_formula="n/2", p=square["p"] // 2, p_formula="10*m")
    *panels, _ = draw(pd.concat([square, tall]), kind="phase", x="n", y="theta").figure.axes
    assert [panel.get_title().replace("\xa0", " ") for panel in panels] == [
        "m = n/2, p = 10*m",
        "m = n, p = 10*n",
    ]
