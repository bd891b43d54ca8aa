from itertools import combinations

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from erspud.methods.table import METHODS
from erspud.report import style


def test_a_method_keeps_its_colour_and_marker_and_no_two_lines_are_alike():
    labels = [*METHODS, *(f"mine {index}" for index in range(40))]
    together = style.pens(labels)
    assert together == style.pens(reversed(labels))
    for label in labels:
        alone = style.pens([label])[label]
        assert (alone["color"], alone["marker"]) == (together[label]["color"], together[label]["marker"])
    assert len({(pen["color"], pen["linestyle"]) for pen in together.values()}) == len(labels)
    assert METHODS.keys() <= style.METHOD_PENS.keys()


def test_the_methods_that_are_compared_most_are_far_apart():
    main = "auto all-pairs volume single-column random-pairs fastica picard-sharp spams ksvd"
    for one, other in combinations(style.pens(main.split()).values(), 2):
        assert np.linalg.norm(np.subtract(to_rgb(one["color"]), to_rgb(other["color"]))) > 0.25
        assert one["marker"] != other["marker"]


def test_only_bars_that_coincide_are_shifted_and_their_data_stays():
    axes = Figure(dpi=72).subplots()
    curves = [axes.errorbar([1, 10, 100], [y, y, np.nan], 0.2) for y in (1, 1.1, 1.2, 5)]
    axes.set_xscale("log")
    style.dodge(axes)
    for curve, shift in zip(curves, (-2.5, 0, 2.5, 0), strict=True):
        assert list(curve.lines[0].get_xdata()) == [1, 10, 100]
        for artist in curve.get_children():
            moved = artist.get_transform().transform((10, 1)) - axes.transData.transform((10, 1))
            assert np.allclose(moved, (shift, 0))
