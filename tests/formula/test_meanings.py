"""What R's answers on one table cannot show: fits, new rows, saved files and time zones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from condens import cadet, compare, load
from condens.errors import CondensWarning, InputError
from condens.formula import Frame, model_frame
from condens.formula.evaluate import evaluate
from condens.formula.scope import Bindings
from condens.formula.syntax import parse_expression

HEALTH = pd.DataFrame({"s": ["sick"] * 20 + ["well"] * 80})
HEALTH["f"] = pd.Categorical(HEALTH.s, ["well", "dead", "sick"])


@pytest.mark.parametrize(
    ("response", "share"),
    [
        ("s", 0.8),
        ("factor(s, levels=c('well', 'sick'))", 0.2),
        ("relevel(factor(s), 'well')", 0.2),
        ("factor(f)", 0.2),
    ],
)
def test_the_second_level_is_the_event(response, share, tmp_path):
    cadet(f"{response} ~ 1", HEALTH, "bernoulli").save(tmp_path / "fit")
    fit = load(tmp_path / "fit")
    for each in (fit, fit.update(". ~ .")):
        assert each.predict(HEALTH, "parameters")["prob"].iloc[0] == pytest.approx(share)
    sick = HEALTH.astype(object)[:1]
    assert fit.score(sick) == pytest.approx(-np.log(0.2))


def test_a_bare_categorical_is_sorted_and_says_so_if_that_changes_the_event():
    with pytest.warns(CondensWarning, match=r'event is "well".*factor\(f\)'):
        fit = cadet("f ~ 1", HEALTH, "bernoulli")
    assert fit.predict(HEALTH, "parameters")["prob"].iloc[0] == pytest.approx(0.8)


def test_the_order_of_levels_does_not_change_a_comparison():
    fits = [cadet("factor(f) ~ 1", rows, "bernoulli") for rows in (HEALTH, HEALTH.astype(object))]
    new = pd.DataFrame({"f": ["sick", "well"] * 2}, index=range(200, 204))
    losses = compare(*fits, newdata=new).tables["comparison"]["log loss"]
    np.testing.assert_allclose(losses, -np.log([0.2, 0.8]).mean())


def test_what_a_term_learned_is_saved(d, tmp_path):
    d = d.assign(
        o=pd.Categorical(d.g, ["c", "a", "b"], ordered=True),
        t=pd.date_range("2020-01-01", periods=60, freq="7h", tz="Asia/Tokyo"),
    )
    terms = (
        "cut(x, 3) + cut(x, quantile(x), include.lowest=T) + I(o >= 'a') + as.integer(o) + "
        "factor(g, unique(g)) + factor(o, rev(levels(o))) + relevel(factor(g), 2) + weekdays(t) + "
        "I(t > median(t)) + pmin(x, 0.7, Inf) + factor(k, labels='L') + I(x / diff(range(x)))"
    )
    fit = cadet(f"y ~ {terms}", d, min_leaf=2, prune=None)
    fit.save(tmp_path / "fit", data=False)
    new = d.assign(o=d.g, t=d.t.dt.tz_convert("UTC"))[5:9]
    found = Frame.of(load(tmp_path / "fit")._model.design, new).matrix()
    np.testing.assert_array_equal(found, fit._model.rows.matrix()[5:9])


def test_a_count_of_intervals_covers_new_values(d):
    design = model_frame("y ~ cut(x, 3)", d).design
    assert Frame.of(design, {"x": [-99, 99]}).columns[0].tolist() == [0, 2]


@pytest.mark.parametrize("dtype", ["datetime64[us, America/New_York]", object])
def test_a_time_is_formatted_on_its_own_clock(dtype):
    times = pd.Series(pd.to_datetime(["2020-01-01 23:00", "2020-07-01 01:00"]))
    data = {"y": [1, 2], "t": times.dt.tz_localize("America/New_York").astype(dtype)}
    assert model_frame("y ~ as.numeric(format(t, '%H'))", data).columns[0].tolist() == [23, 1]


@pytest.mark.parametrize(
    ("text", "first", "today"),
    [
        ("I(x %in% 1)", [0, np.nan, 0], [0, 0, 0]),
        ("I(ordered(f) > 'a')", [1, 0, 1], [0, 0, 0]),
        ("round(x, 1)", [0.2, np.nan, 1000], [0.1, np.nan, 1000]),
        ("floor(log(x, 10))", [-1, np.nan, 2], [-1, np.nan, 3]),
    ],
)
def test_a_fit_of_format_1_keeps_the_values_that_it_split_on(text, first, today):
    table = pd.DataFrame({"x": [0.15, np.nan, 1000], "f": pd.Categorical([*"bab"], [*"ba"])})
    for edition, expected in ((1, first), (2, today)):
        (found,) = evaluate(parse_expression(text), table, Bindings({}, {}, {}, edition))
        np.testing.assert_array_equal(found.to_numpy(float, na_value=np.nan), expected)


def test_only_a_file_of_format_1_is_of_the_first_edition(d):
    path = min(Path(__file__).parents[1].glob("saved/format-1/**/*.condens"))
    assert load(path)._model.design.bindings.edition == 1
    assert model_frame("y ~ x", d).design.bindings.edition == 2


def test_a_variable_that_an_interaction_keeps_draws_a_warning(d):
    with pytest.warns(CondensWarning, match='"x" stays a predictor'):
        assert model_frame("y ~ x * g - x", d).design.terms == ("x", "g")


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(0 < x < 1)", "Write 0 < x & x < 1"),
        ("I(g > 'a')", "text has no order"),
        ("I(k %in% 1:1e9)", "100,000 values"),
        ("cut(x, 1e9)", "from 2 to 10,000"),
        ("round(x, places=1)", "takes x, digits"),
        ("x + k > 0", "not a term"),
    ],
)
def test_refusals(d, term, message):
    with pytest.raises(InputError, match=message):
        model_frame(f"y ~ {term}", d)
