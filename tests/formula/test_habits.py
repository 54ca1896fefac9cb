"""R's habits that are refused: each pointer is followed as it is printed."""

import re

import numpy as np
import pandas as pd
import pytest

from condens import cadet, cadet_forest, ocde
from condens.arguments import _COUNTERPARTS
from condens.errors import InputError
from condens.formula import model_frame
from condens.formula.habits import _POINTERS


def message(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    return str(caught.value)


@pytest.fixture
def d(d):
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(101 * np.arange(60), unit="h")
    return d.assign(t=times, p=d.k / 12, w=d.k, id=np.arange(60) // 3, m=d.x.where(d.k > 3))


@pytest.mark.parametrize("model", [cadet, cadet_forest])
def test_a_tree_refuses_a_smooth_term(model, d):
    assert "Write x in its place" in message(model, "y ~ s(x) + k", d)


def codes(column):
    return pd.factorize(column, sort=True)[0]


REWRITTEN = {
    "s(x, k=5)": lambda d: [d.x],
    "mgcv::te(x, k, by=g)": lambda d: [d.x, d.k, codes(d.g)],
    "pb(log(k), df=degrees)": lambda d: [d.k],
    "strata(g)": lambda d: [codes(d.g)],
    "reorder(g, x)": lambda d: [codes(d.g)],
    "dummy(g)": lambda d: [codes(d.g)],
    "if_else(x > 0, k, -1)": lambda d: [d.k.where(d.x > 0, -1)],
    "replace(x, k > 5, 0)": lambda d: [d.x.mask(d.k > 5, 0)],
    "coalesce(m, 9)": lambda d: [d.m.fillna(9)],
    "between(k + 1, 3, 6)": lambda d: [d.k.between(2, 5)],
    "is.element(k + 1, c(2, 3))": lambda d: [d.k < 3],
    "match(g, c('c', 'b', 'a'))": lambda d: [3 - codes(d.g)],
    "unclass(factor(g))": lambda d: [1 + codes(d.g)],
    "is.nan(m)": lambda d: [d.m.isna()],
    "isTRUE(m > 0)": lambda d: [d.m > 0],
    "cut2(x, g=4)": lambda d: [pd.qcut(d.x, 4, labels=False)],
    "logit(p)": lambda d: [np.log(d.p / (1 - d.p))],
    "expit(x)": lambda d: [1 / (1 + np.exp(-d.x))],
    "ln(k)": lambda d: [np.log(d.k)],
    "year(t)": lambda d: [d.t.dt.year],
    "month(t)": lambda d: [d.t.dt.month],
    "yday(t)": lambda d: [d.t.dt.day_of_year],
    "hour(t)": lambda d: [d.t.dt.hour],
    "wday(t)": lambda d: [codes(d.t.dt.day_name())],
    "julian(t)": lambda d: [(d.t - pd.Timestamp(0)) / pd.Timedelta(days=1)],
}


@pytest.mark.parametrize("habit", REWRITTEN)
def test_a_rewritten_term_means_what_the_habit_does(d, habit):
    text = message(model_frame, f"y ~ {habit}", d, scope={"degrees": 3})
    term = re.search("Write (.*) in its place", text)[1]
    found = model_frame(f"y ~ {term}", d).columns
    np.testing.assert_allclose(found, np.array(REWRITTEN[habit](d), float))


def test_every_pointer_with_a_term_is_followed():
    tried = {re.search(r"([\w.]+)\(", habit)[1] for habit in REWRITTEN}
    for names, pointer in _POINTERS.items():
        assert "in its place" not in pointer or not tried.isdisjoint(names.split())


@pytest.mark.parametrize(
    "habit",
    [
        *["cluster(id)", "(1 | id)", "(x | id)", "(1 + x || id)", "(1 | id/g)", "Error(id/g)"],
        *["frailty(id)", "random(factor(id))", "s(id, bs='re')", "s(x, id, bs='fs')"],
    ],
)
def test_a_random_effect_points_to_groups(d, habit):
    column = re.search('pass groups="(.*?)"', message(cadet, f"y ~ x + {habit}", d))[1]
    assert column == "id"
    assert "Groups: 20" in str(cadet("y ~ x", d, groups=column))


def test_weights_in_the_formula(d):
    assert 'pass weights="w"' in message(cadet, "y ~ x + weights(w)", d)


@pytest.mark.parametrize("formula", ["y ~ Surv(x, k > 2)", "y ~ lag(x)", "y ~ C(g, contr.sum(3))"])
def test_no_spelling_is_guessed_for_a_habit(d, formula):
    text = message(cadet, formula, d)
    assert re.search("censored|other rows|without brackets", text)
    assert "Did you mean" not in text


def test_a_spelling_is_guessed_only_if_it_is_near(d):
    assert 'Did you mean "sqrt"' in message(cadet, "y ~ sqr(x)", d)
    assert "Did you mean" not in message(cadet, "y ~ choose(k, 2)", d)


def test_a_users_function_hides_a_habit(d):
    assert (model_frame("y ~ s(k)", d, scope={"s": np.negative}).columns[0] == -d.k).all()


def test_the_remedy_for_an_unlisted_level(d):
    remedy = re.search('exclude="c"', message(model_frame, "y ~ factor(g, c('b', 'a'))", d))[0]
    found = model_frame(f"y ~ factor(g, c('b', 'a'), {remedy})", d).columns[0]
    np.testing.assert_array_equal(found, d.g.map({"b": 0, "a": 1}))


@pytest.mark.parametrize("names", _COUNTERPARTS)
def test_an_arguments_example_runs(d, names):
    name = names.split()[0]
    model = {"ntree": cadet_forest, "maxfeatures": cadet_forest, "family": ocde}.get(name, cadet)
    example = re.search(r"as in (\S+)\.", message(model, "y ~ x", d, **{name: 1}))[1]
    assert model("y ~ 1" if model is ocde else "y ~ x", d, **eval(f"dict({example})")).nobs >= 60


@pytest.mark.parametrize(
    ("model", "name", "pointer"),
    [
        (cadet_forest, "min.node.size", "Use min_leaf="),
        (cadet, "ntree", "n_trees= is for cadet_forest()"),
        (cadet_forest, "cp", "prune= is for cadet()"),
        (ocde, "minbucket", "min_leaf= is for cadet() and"),
        (ocde, "monotone", "monotone= is for cadet() and cadet_forest()"),
        (ocde, "na_action", "data.dropna()"),
        (cadet, "offset", "offset(log(exposure))"),
        (cadet, "min_laef", 'Did you mean "min_leaf"'),
    ],
)
def test_other_arguments(d, model, name, pointer):
    assert pointer in message(model, "y ~ x", d, **{name: 1})
    with pytest.raises(TypeError):
        model("y ~ x", d, **{name: 1})


def test_update_points_too(d):
    assert "Use min_leaf=" in message(cadet("y ~ x", d).update, minbucket=5)
