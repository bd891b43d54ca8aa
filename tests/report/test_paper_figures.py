"""What a figure takes beyond its axes, the threshold figure, and the LaTeX table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from PIL import Image
from scipy.stats import binomtest

from erspud.errors import InputError
from erspud.experiment.planning.plan import plan_experiment
from erspud.experiment.thresholds import thresholds
from erspud.report import figures, latex, style, stylesheets, tables, threshold_plots
from erspud.report.page import write_report
from erspud.report.series import tidy
from erspud.report.specs import FigureSpec

SIZES = (10, 20, 40)


def summary(needs=None):
    """θ is 2/n or 0.1, which share the cell at n = 20. A method succeeds from p = needs[method] · n on."""
    needs = needs or {"auto": 4, "ours": 8}
    cells = {(n, 0.1): "" for n in SIZES} | {(n, 2 / n): "2/n" for n in SIZES}
    return pd.DataFrame(
        {"n": n, "m": n, "theta": theta, "theta_formula": formula, "p": c * n, "p_formula": f"{c}*n"}
        | {"method": method, "trial": trial, "success": c >= needs[method], "missing": False}
        for ((n, theta), formula), c, method, trial in product(cells.items(), (2, 4, 8, 16), needs, range(4))
    )


def draw(rows, table=None, /, **spec):
    table = thresholds(rows) if table is None and spec["kind"] == "threshold" else table
    with style.paper_style():
        return list(figures.figure_sections(tidy(rows), FigureSpec(**spec), 240, table))


def titles(figure):
    places = {
        (each := axes.get_subplotspec()).rowspan.start * 10 + each.colspan.start: axes for axes in figure.axes
    }
    return {place: axes.get_title().replace("\xa0", " ") for place, axes in places.items()}


def legend(figure):
    return [text.get_text().replace("\xa0", " ") for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize(
    ("where", "drawn"),
    [({"theta": "2 / n"}, SIZES), ({"theta": 0.1}, SIZES), ({"theta": 0.1, "n": {"from": 20}}, (20, 40))],
)
def test_a_filter_keeps_a_shared_cell_on_the_line_that_was_asked_for(where, drawn):
    (section,) = draw(summary(), kind="curve", x="n", where=where | {"p": "4*n", "method": ["ours"]})
    (axes,) = section.figure.axes
    (curve,) = axes.containers
    assert curve.lines[0].get_xydata().tolist() == [[n, 0] for n in drawn]


def test_the_trials_of_a_shared_cell_count_once():
    (section,) = draw(summary({"auto": 99}), kind="curve", x="n", where={"p": "4*n"})
    assert len(section.figure.axes) == 2
    for axes in section.figure.axes:
        tops = [bar[1, 1] for bar in axes.containers[0].lines[2][0].get_segments()]
        assert tops == pytest.approx([binomtest(0, 4).proportion_ci().high] * 3)


def test_rows_and_columns_follow_axes_or_counts():
    (section,) = draw(summary(), kind="curve", x="p", rows="method", columns="n", where={"theta": "2/n"})
    assert {place: title.split(", θ")[0] for place, title in titles(section.figure).items()} == {
        10 * row + column: f"{method}, n = {n}"
        for (row, method), (column, n) in product(enumerate(["auto", "ours"]), enumerate(SIZES))
    }
    colours = [axes.lines[0].get_color() for axes in section.figure.axes]
    assert colours == [style.pens([method])[method]["color"] for method in ["auto"] * 3 + ["ours"] * 3]
    first, second = draw(summary(), kind="curve", x="p", rows=2, columns=2)
    assert (list(titles(first.figure)), list(titles(second.figure))) == ([0, 1, 10, 11], [0])


@pytest.mark.parametrize(
    "kind", [{"kind": "curve"}, {"kind": "phase", "y": "p"}, {"kind": "threshold", "y": "p"}]
)
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_texts_scales_and_size_are_taken(kind, scale):
    asked = {"title": "T", "xlabel": "X", "ylabel": "Y", "xscale": scale, "yscale": scale, "size": [5, 3]}
    (section,) = draw(summary(), x="n", where={"theta": 0.1, "method": "auto"}, **kind, **asked)
    figure, axes = section.figure, section.figure.axes[0]
    found = [
        figure.get_suptitle(),
        axes.get_xlabel(),
        axes.get_ylabel(),
        axes.get_xscale(),
        axes.get_yscale(),
    ]
    assert [*found, figure.get_size_inches().tolist()] == list(asked.values())


def test_sound_mathematics_is_set_and_faulty_mathematics_stays_text(tmp_path):
    long = "a label that is long enough for a break to fall inside $a + b + c + d + e + f + g + h$"
    labels = {r"$\ell_1$": True, long: True, r"$\nonsense$": False, "$x^$": False, r"$\hspace{1e6}$": False}
    (section,) = draw(summary(dict.fromkeys(labels, 4)), kind="curve", x="p", where={"n": 10, "theta": 0.1})
    with style.paper_style():
        style.save(section.figure, tmp_path / "f")
    texts = section.figure.legends[0].get_texts()
    assert {text.get_text().replace("\n", " "): text.get_parse_math() for text in texts} == labels
    assert all(line.count("$") % 2 == 0 for line in texts[1].get_text().splitlines())


def test_a_threshold_follows_a_formula_along_n_in_its_unit():
    (section,) = draw(
        summary(), kind="threshold", y="p", x="n", per="n", lines="theta", where={"method": "ours"}
    )
    assert sorted(legend(section.figure)) == ["θ = 0.1", "θ = 2/n"]
    for curve in section.figure.axes[0].containers:
        # Success starts between 4 n and 8 n, on a geometric grid.
        assert np.allclose(curve.lines[0].get_xydata(), [[n, 32**0.5] for n in SIZES])
        assert np.allclose([bar[:, 1] for bar in curve.lines[2][0].get_segments()], [4, 8])


def test_what_the_grid_does_not_bracket_is_an_arrow_at_its_edge_and_no_point():
    rows = summary({"easy": 1, "hard": 99})
    (section,) = draw(rows, kind="threshold", y="p", x="n", per="n", where={"theta": 0.1})
    assert legend(section.figure) == ["easy", "hard", threshold_plots.UNBRACKETED]
    for curve, edge, sign in zip(section.figure.axes[0].containers, (2, 16), (-1, 1), strict=True):
        line, (arrows,), _ = curve.lines
        assert np.isnan(np.asarray(line.get_ydata(), float)).all()
        assert list(arrows.get_ydata()) == [edge] * 3
        assert np.sign(arrows.get_marker().vertices[:, 1].sum()) == sign


def test_rates_searches_caps_and_open_ends_show_in_the_figure_the_page_and_the_latex():
    rows = summary({"auto": 4}).query("theta == 0.1")
    grid = thresholds(rows).query("axis == 'p'")
    search = grid.assign(target_rate=0.9, searched=True, capped=[False, True, False], high=[50, 90, np.nan])
    table = pd.concat([grid, search], ignore_index=True)
    (section,) = draw(rows.assign(theta_formula=""), table, kind="threshold", y="p", x="n")
    assert legend(section.figure) == [
        "auto, half succeed",
        "auto, 90% succeed",
        "open interval",
        "capped search",
    ]
    arrow, ring = section.figure.axes[0].containers[1].lines[1]
    assert (arrow.get_xydata().tolist(), list(ring.get_xdata())) == ([[40, 640]], [20])
    (page,) = tables.threshold_table(table)
    assert page.table.iloc[1, -4:].tolist() == ["0.9", "search, capped", "rising", "56.6 (40 to 90)"]
    assert r"{}40 & 40 & auto & 0.9 & search & rising & 113 (80 to above 640) \\" in latex.thresholds_tex(
        table
    )


@pytest.mark.parametrize(
    ("label", "typeset"),
    [
        ("50% a_b & #1", r"50\% a\_b \& \#1"),
        (r"$\ell_1$, $\frac{a}{\sqrt{n}}$", r"$\ell_1$, $\frac{a}{\sqrt{n}}$"),
        (r"$\input{x}$", r"\char36{}$\backslash$input$\{$x$\}$\char36{}"),
        ("$a_1_2$", r"\char36{}a\_1\_2\char36{}"),
        ("θ é\n中", r"$\theta$ \'{e} [U+4E2D]"),
    ],
)
def test_a_label_in_latex(label, typeset):
    assert latex.escape(label) == typeset


def test_the_page_counts_the_trials_where_success_and_status_differ():
    outcomes = [
        (1, "exact"),
        (1, "approximate"),
        (0, "failed"),
        (1, "partial"),
        (0, "approximate"),
        (0, "approximate"),
    ]
    rows = pd.DataFrame(outcomes, columns=["success", "status"]).assign(
        method="a", error=[0, 0, 1, 0, 0.1, 0.3]
    )
    (section,) = tables.status_table(tidy(rows))
    assert "differ on 3 of 6 trials" in section.caption
    assert section.table.iloc[:, 1:5].to_numpy().tolist() == [
        ["no", "approximate", "2 of 6", 0.2],
        ["yes", "partial", "1 of 6", 0],
    ]


def plan(folder, **settings):
    return plan_experiment({"grid": {"n": [10, 20], "theta": 0.1, "p": 40}} | settings, folder / "e.yaml")


def test_a_style_file_is_read_into_the_settings_and_a_figures_own_style_wins(tmp_path):
    (tmp_path / "j.mplstyle").write_text(
        'figure.facecolor: "#102030"  # dark\nfigure.figsize: 3, 2\ntext.usetex: False'
    )
    entry = {"kind": "curve", "x": "n", "where": {"p": 40, "theta": 0.1}}
    own = entry | {"name": "own", "style": ["ggplot", {"figure.facecolor": "red", "savefig.dpi": 100}]}
    settings = plan(tmp_path, style="j.mplstyle", figures=[own, entry | {"name": "plain"}]).resolved()
    (tmp_path / "j.mplstyle").unlink()
    write_report(tmp_path, summary(), thresholds(summary()), settings)
    for name, size, colour in (("own", (300, 200), "#ff0000"), ("plain", (600, 400), "#102030")):
        with Image.open(tmp_path / "figures" / f"{name}.png") as image:
            assert (image.size, to_hex(np.array(image)[0, 0] / 255)) == (size, colour)


def test_a_styles_cycle_colours_only_the_lines_that_are_not_methods():
    with style.paper_style(stylesheets.resolve([{"axes.prop_cycle": "cycler('color', ['r', 'b'])"}])):
        assert (style.pen(1)["color"], style.pens(["auto"])["auto"]["color"]) == ("b", "#D55E00")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"style": {"text.usetex": True}}, "could run a program"),
        ({"style": {"backend": "module://mine"}}, "could run a program"),
        ({"style": {"pgf.preamble": "x"}}, "could run a program"),
        ({"style": {"axes.prop_cycle": "cycler(color=[c for c in 'rb'])"}}, "with plain lists"),
        ({"style": {"font.sise": 9}}, "did you mean 'font.size'"),
        ({"style": {"font.size": "huge"}}, "font.size = 'huge'"),
        ({"style": {"savefig.dpi": 1e5}}, "from 50 to 600"),
        ({"style": "gplot"}, "did you mean 'ggplot'"),
        ({"style": "absent.mplstyle"}, "no such file"),
        ({"where": {"thta": 0.1}}, "did you mean 'theta'"),
        ({"where": {"n": [10, 30]}}, "matches n=30"),
        ({"where": {"method": "allpairs"}}, "did you mean 'all-pairs'"),
        ({"where": {"n": {"above": 3}}}, "`from` and `to`"),
        ({"size": 3}, r"\[width, height\]"),
        ({"size": [300, 200]}, "less than or equal to 30"),
        ({"name": "../up"}, "cannot name"),
        ({"rows": 0}, "from 1 to 8"),
        ({"per": "n"}, "kind: threshold"),
        ({"kind": "threshold"}, "takes as y"),
        ({"kind": "threshold", "y": "p", "per": "p/n"}, "unknown name 'p'"),
        ({"kind": "threshold", "y": "p", "where": {"p": 40}}, "every value of p"),
    ],
)
def test_a_bad_figure_is_refused_before_any_job(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, figures=[{"kind": "curve", "x": "n"} | keys])
