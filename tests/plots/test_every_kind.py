"""What holds for every kind of plot."""

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

from condens import cadet, cadet_forest, load
from condens.errors import InputError
from condens.plots.drawing.captions import Footnote
from condens.plots.registry import KINDS
from tests.plots.drawn import assert_no_tick_label_overprints, curves, words

# matplotlib would read each as mathematics, and fail to draw the second.
RESPONSE, PREDICTOR = "<b>a_b & 50% $x$</b>", "_$x^$"
OF_VECTORS = ["contour", "simplex"]
OF_FACTORS = ["probabilities"]
OF_TREES = [kind for kind in KINDS if kind not in (*OF_VECTORS, *OF_FACTORS, "unexplained")]


@pytest.fixture(scope="module")
def fits(rows):
    data = rows.assign(**{RESPONSE: rows["a"], PREDICTOR: rows["x"]})
    return {
        "number": cadet(f"`{RESPONSE}` ~ `{PREDICTOR}`", data),
        "shares": cadet(f"cbind(`{RESPONSE}`, b, c) ~ `{PREDICTOR}`", data, family="dirichlet"),
        "forest": cadet_forest("normal ~ x + g", rows, n_trees=5, combine="mixture"),
        "factor": cadet_forest("kind ~ x", rows, family="categorical", n_trees=5),
        "levels": cadet(f"kind ~ `{PREDICTOR}`", data, family="categorical"),
        "root": cadet("normal ~ 1", rows),
    }


def fit_for(kind, fits):
    if kind in OF_FACTORS:
        return fits["levels"]
    return fits["shares" if kind in OF_VECTORS else "number"]


def assert_nothing_is_clipped(figure):
    figure.draw_without_rendering()
    texts = [text for ax in figure.axes for text in (*ax.texts, ax.xaxis.label, ax.yaxis.label)]
    legends = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    for each in [*filter(Text.get_text, texts), *legends]:
        assert all(figure.bbox.padded(1).contains(*c) for c in each.get_window_extent().corners())


@pytest.mark.parametrize("kind", OF_TREES + OF_VECTORS + OF_FACTORS)
def test_names_stay_text_and_matplotlib_is_left_alone(kind, fits, monkeypatch):
    pyplot.figure()  # choosing the back end sets an rcParam, and needs show()
    monkeypatch.delattr(pyplot, "show")
    before = dict(matplotlib.rcParams)
    figure = fit_for(kind, fits).plot(kind).figure
    assert_nothing_is_clipped(figure)
    assert_no_tick_label_overprints(figure)
    text = words(figure)
    assert r"\$" in text and "$" not in text.replace(r"\$", "")
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("kind", OF_TREES + OF_VECTORS + OF_FACTORS)
def test_it_draws_in_the_users_axes_and_leaves_their_neighbour(kind, fits):
    neighbour, ax = Figure(figsize=(6, 2.5)).subplots(1, 2)
    assert fit_for(kind, fits).plot(kind, ax=ax).figure is ax.figure
    assert_no_tick_label_overprints(ax.figure)
    assert ax.has_data() and not neighbour.has_data() and not pyplot.get_fignums()
    assert all(each.bbox.x0 > neighbour.bbox.x1 for each in ax.figure.axes[1:])


@pytest.mark.parametrize("kind", ["quantiles", "density"])
def test_a_figure_with_no_layout_does_not_lose_the_note(kind, fits):
    assert_nothing_is_clipped(fits["forest"].plot(kind, ax=Figure().subplots()).figure)


def test_a_legend_takes_height_from_the_layout_until_it_is_removed(fits):
    ax = fits["forest"].plot("density")
    ax.figure.draw_without_rendering()
    top = ax.get_position().y1
    ax.get_legend().remove()
    ax.figure.draw_without_rendering()
    assert ax.get_position().y1 > top


def test_a_legend_that_spans_panels_does_not_push_them_apart(rows):
    fit = cadet("cbind(a, b, c) ~ x", rows, family="dirichlet")
    figure = fit.plot("density", newdata={"x": [0.1, 0.3, 0.5, 0.7]})
    assert_nothing_is_clipped(figure)
    first, second, _ = figure.axes
    assert first.get_legend().get_window_extent().x1 > second.bbox.x0
    assert second.bbox.x0 - first.bbox.x1 < first.bbox.width / 2


def test_the_note_hangs_below_the_label_of_a_panel_that_draws_its_axis(fits):
    """This rests on `Axes.axison`, which matplotlib does not document."""
    ax = fits["number"].plot("tree")
    ax.figure.draw_without_rendering()
    (note,) = ax.figure.findobj(Footnote)
    assert note.axes is ax
    assert note.get_window_extent().y1 < ax.xaxis.label.get_window_extent().y0


def test_defaults(fits, rows):
    vector = cadet_forest("cbind(normal, other) ~ x", rows, n_trees=5)
    shares = cadet_forest("cbind(a, b, c) ~ x", rows, family="dirichlet", n_trees=5)
    expected = [
        (fits["root"], "tree"),
        (fits["forest"], "quantiles"),
        (fits["factor"], "heatmap"),
        (fits["forest"].update(". ~ 1"), "density"),
        (vector, "contour"),
        (shares, "simplex"),
    ]
    for fit, kind in expected:
        assert words(fit.plot()) == words(fit.plot(kind))


def test_without_its_rows_a_fit_draws_what_it_can(rows, tmp_path):
    cadet("normal ~ x", rows).save(tmp_path / "fit", data=False)
    fit = load(tmp_path / "fit")
    for kind in ("tree", "density"):
        ax = fit.plot(kind)
        assert len(curves(ax)) == len(fit.leaves()) and not ax.patches
    assert "leaves" in words(fit.plot("pruning"))
    for kind in ("quantiles", "heatmap", "parameters", "diagnostics", "importance"):
        with pytest.raises(InputError, match="saved with data=False"):
            fit.plot(kind)
        assert fit.plot(kind, newdata=rows).figure.axes[0].has_data()


@pytest.mark.parametrize(
    ("which", "kind", "options", "message"),
    [
        ("forest", "quantile", {}, 'Did you mean "quantiles"'),
        ("forest", "tree", {}, "needs a single tree"),
        ("forest", "pruning", {}, "needs a single tree"),
        ("forest", "parameters", {}, "no one set of parameters"),
        ("forest", "simplex", {}, "three shares"),
        ("forest", "contour", {}, "two columns"),
        ("forest", "quantiles", {"top": 3}, "does not take top="),
        ("forest", "quantiles", {"model": "g"}, "does not take model="),
        ("forest", "quantiles", {"x": "log(x)"}, 'Choose from "x", "g"'),
        ("forest", "quantiles", {"x": "x", "hold": {"x": 1}}, "cannot both vary"),
        ("forest", "quantiles", {"hold": {"g": ["p", "q"]}}, "one value"),
        ("forest", "quantiles", {"hold": {"gg": "p"}}, 'Did you mean "g"'),
        ("forest", "quantiles", {"at": [0, 0.5]}, "strictly between"),
        ("forest", "quantiles", {"log": True}, "above 0"),
        ("forest", "quantiles", {"margin": "a"}, "is one column"),
        ("forest", "density", {"newdata": {"x": [0.5] * 9, "g": "p"}}, "room for 1 to 8"),
        ("forest", "density", {"ax": "left"}, "matplotlib Axes"),
        ("factor", "quantiles", {}, "a factor"),
        ("factor", "mean", {}, "has no mean"),
        ("forest", "probabilities", {}, "needs a factor"),
        ("forest", "quantiles", {"conf": 0.9}, r"fit.bootstrap\(\)"),
        ("forest", "quantiles", {"conf": 95}, "between 0 and 1"),
        ("forest", "quantiles", {"average": "yes"}, "True or False"),
        ("forest", "quantiles", {"by": "kind"}, "average=True"),
        ("forest", "quantiles", {"x": "g", "by": "g"}, "cannot both vary"),
        ("forest", "mean", {"by": "g", "hold": {"g": "p"}}, "both by= and hold="),
        ("forest", "mean", {"by": [f"{k % 9}" for k in range(600)]}, "room for 8"),
        ("forest", "density", {"x": "x", "by": "g"}, "12 curves"),
        ("factor", "worm", {}, "no residuals"),
        ("shares", "contour", {"margin": "b"}, "two columns"),
        ("shares", "simplex", {"level": 90}, "between 0 and 1"),
        ("root", "heatmap", {}, "no predictor"),
        ("root", "importance", {}, "no predictors"),
    ],
)
def test_refusals_leave_no_figure(fits, which, kind, options, message):
    with pytest.raises(InputError, match=message):
        fits[which].plot(kind, **options)
    assert not pyplot.get_fignums()
