"""SQLite and DuckDB send every row to the leaf that `predict` does."""

import re
import sqlite3
import unicodedata

import duckdb
import numpy as np
import pandas as pd
import pytest

from condens import cadet, load
from condens.errors import InputError
from condens.formula import Frame
from condens.prediction.sql import text
from condens.prediction.sql.terms import Terms
from tests.prediction.databases import assert_agrees, in_duckdb, in_sqlite, predicted

N = 240


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def bushy(right_side, table, **options):
    """A tree of noise, which splits wherever it can."""
    y = np.random.default_rng(1).normal(size=len(table))
    options = {"prune": None, "min_leaf": 3, "max_depth": 6} | options
    tree = cadet(f"y ~ {right_side}", table.assign(y=y), "gaussian", **options)
    assert len(tree.leaves()) > 1
    return tree


def thresholds(tree):
    cuts = tree._model.subtree.tree.threshold[~tree._model.subtree.tree.is_leaf]
    return cuts[np.isfinite(cuts)]


def around(values):
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def with_holes(table, rng, share=0.1):
    return table.mask(rng.random(table.shape) < share)


@pytest.mark.parametrize("holes", [0, 0.15])
def test_untidy_rows_of_every_type(rng, holes, tmp_path):
    def table(levels, grades):
        columns = {
            'the "x"': rng.normal(size=N),
            "select": rng.integers(0, 50, N),
            "it's": rng.choice(levels, N),
            "flag": pd.array(rng.random(N) < 0.5, "boolean"),
            "grade": pd.Categorical(rng.choice(grades, N), list("EDCBA"), ordered=True),
            "code": pd.Categorical(rng.choice([1, 2, 10], N)),
            "dose": pd.Categorical(rng.choice([0.5, 2.0, 1 / 3], N)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 60, N), "D"),
        }
        return pd.DataFrame(columns)

    levels = ["O'Neil", 'a "b"', "'); DROP TABLE rows; --", "back\\slash", "caf\u00e9", "a\nb", "%"]
    strays = ["new", "", " ", "o'neil", "O'Neil ", unicodedata.normalize("NFD", "caf\u00e9")]
    tree = bushy(".", with_holes(table(levels, list("EDA")), rng, holes), max_depth=12, min_leaf=2)
    new = with_holes(table(levels + strays, list("EDCBA")), rng)
    assert all(text.name(name) in tree.to_sql() for name in new)
    assert_agrees(tree, new)
    tree.save(tmp_path / "tree", data=False)
    assert load(tmp_path / "tree").to_sql() == tree.to_sql()


@pytest.mark.parametrize("unit", [1e-9, 1, 1e17])
def test_values_on_and_beside_thresholds(rng, unit):
    tree = bushy("x", pd.DataFrame({"x": unit * (1 + 1e-13 * rng.normal(size=N))}))
    assert_agrees(tree, pd.DataFrame({"x": around(thresholds(tree))}))


def test_numbers_are_read_back_to_the_last_bit(rng):
    values = (rng.normal(size=10_000) * 10.0 ** rng.integers(-8, 8, 10_000)).tolist()
    database = sqlite3.connect(":memory:")
    rows = ", ".join(f"({text.number(value)})" for value in values)
    assert [row[0] for row in database.execute(f"VALUES {rows}")] == values
    database.close()


@pytest.mark.parametrize("term", ["x", "log(x)", "I(x > 0.7)", "factor(x)", "cut(x, c(0, 0.7, 9))"])
def test_float32_is_read_as_it_prints(rng, term):
    table = pd.DataFrame({"x": np.float32(rng.integers(1, 20, N) / 5 - 0.1)})
    tree = bushy(term, table, max_depth=3)
    decimals = np.arange(1, 400) / 100
    for x in (around(np.float32(decimals)), decimals, np.float32(decimals).astype(float)):
        assert_agrees(tree, pd.DataFrame({"x": x}))


def split_on_times(start, unit, rng):
    """A tree, and the times on and beside its thresholds, with a missing one."""
    table = pd.DataFrame({"t": start + pd.to_timedelta(rng.integers(0, 99, N), unit)})
    tree = bushy("t", table, max_depth=4)
    cuts = np.rint(thresholds(tree) * 86_400e6).astype("int64")
    times = pd.Series(np.add.outer(cuts, [-1, 0, 1]).ravel().view("datetime64[us]"))
    return tree, times.reindex(range(len(times) + 1))


@pytest.mark.parametrize("unit", ["D", "h", "ms", "us"])
def test_dates_and_times(rng, unit):
    tree, times = split_on_times(pd.Timestamp("2020-02-20"), unit, rng)
    assert_agrees(tree, pd.DataFrame({"t": times}))
    assert_agrees(tree, pd.DataFrame({"t": times.dt.date.where(times.notna(), None)}))


@pytest.mark.parametrize("unit", ["h", "ms"])
def test_times_with_a_zone(rng, unit):
    start = pd.Timestamp("2020-03-27", tz="Europe/Paris")  # the clocks change on the 29th
    tree, times = split_on_times(start, unit, rng)
    for zone in ("America/St_Johns", "Pacific/Kiritimati"):
        assert_agrees(tree, pd.DataFrame({"t": times.dt.tz_localize("UTC").dt.tz_convert(zone)}))


def test_nan_is_missing_as_null_is(rng):
    tree = bushy(
        "x + I(x * z) + I(z > 0)", pd.DataFrame(rng.normal(size=(N, 2)), columns=["x", "z"])
    )
    new = with_holes(pd.DataFrame(rng.normal(size=(N, 2)), columns=["x", "z"]), rng, 0.3)
    with_nan = "SELECT COALESCE(x, 'NaN') AS x, COALESCE(z, 'NaN') AS z FROM new"
    found = duckdb.sql(f"SELECT {tree.to_sql()} FROM ({with_nan})").fetchall()
    assert [row[0] for row in found] == predicted(tree, new).tolist()


def test_a_split_of_missing_from_present(rng):
    x = np.where(np.arange(N) % 2, np.nan, 1.0)
    tree = cadet("y ~ x", {"x": x, "y": rng.normal(9 * np.isnan(x))})
    assert "x is missing" in tree.leaves()["rule"].tolist()
    assert_agrees(tree, pd.DataFrame({"x": [-5, 1, 5, np.nan]}))


def test_a_tree_too_deep_for_nested_cases(rng):
    # Each split parts one group, which lacks its own predictor, from all the later ones.
    group = np.arange(40).repeat(3)
    table = pd.DataFrame(np.where(group[:, None] == range(40), np.nan, 1)).add_prefix("x")
    y = rng.normal(1.5**group)
    tree = cadet("y ~ .", table.assign(y=y), "gaussian", prune=None, min_leaf=3, max_depth=60)
    assert tree.leaves().index.max() > 2**30
    assert_agrees(tree, table)


def test_a_lone_root_is_a_case_too():
    assert in_sqlite(cadet("y ~ 1", {"y": [1, 2, 4]}).to_sql(), pd.DataFrame({"x": [0]})) == [1]


EXPRESSIONS = """
    log(p); log10(p); log(p, 2); sqrt(p - 1); scale(x); round(x, 1); I(2 * log(p + 2) - mean(x))
    I(i / j); I(i - -2 * j); I(-x); I(x^2); I(p^-0.5); abs(x); log(p / j); exp(x - p); I(i %% 3)
    I(i %/% 3); floor(x * p); as.integer(x * p); pmin(x, p); pmax(x, -1, p - 2); I(log10(p) >= 3)
    factor(i); factor(round(x)); factor(g); ordered(g, levels=c("c", "a", "b", "d", ""))
    factor(j, levels=1:4, labels=c("u", "v", "u", NA)); factor(b, labels=c("no", "yes"))
    relevel(factor(g), "b"); cut(x, 4); cut(i, c(-Inf, 0, 2, Inf), right=FALSE)
    cut(i, c(-2, 0, 3), include.lowest=TRUE, labels=FALSE); findInterval(i, c(0, 2))
    cut(p, quantile(p), include.lowest=TRUE); I(x > median(x)); I(0 <= i); I(i != 1)
    I(g == "a"); I(g != "a"); I(g %in% c("a", NA)); I(i %in% 1:2); I(!(x > 0 & b)); I(x > 0 | b)
    I(o > "mid"); as.integer(o); as.numeric(b); I(b * x); I(b == TRUE); is.na(x); is.na(g)
    ifelse(b, x, -i); ifelse(x > 0, log(x), 0); ifelse(x > 0, "up", g); ifelse(b, x > 0, NA)
    ifelse(is.na(x), 0, x); ifelse(i, "some", NA); I(i < j); I(i >= j)
"""


@pytest.fixture(scope="module")
def ingredients():
    rng = np.random.default_rng(2)

    def table(levels, p):
        columns = {
            "x": rng.normal(size=N).round(2),
            "p": p,
            "i": pd.array(rng.integers(-4, 5, N), "Int64"),
            "j": pd.array(rng.integers(1, 5, N), "Int64"),
            "g": rng.choice(levels, N),
            "b": pd.array(rng.random(N) < 0.5, "boolean"),
            "o": pd.Categorical.from_codes(rng.integers(0, 3, N), ["low", "mid", "high"], True),
        }
        return with_holes(pd.DataFrame(columns), rng)

    training = table(list("abc"), rng.choice([2, 3, 7, 12, 90, 110, 900, 1100], N))
    return training, table([*"abcd", ""], rng.choice([-1, 0.5, 1, 4, 8, 10, 100, 1000], N))


@pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")
def test_expressions(ingredients):
    """Each level of each term, and both sides of a threshold, hold the rows that they should."""
    training, new = ingredients
    formula = " + ".join(re.split(r"; |\n +", EXPRESSIONS.strip()))
    design = bushy(formula, training, max_depth=1)._model.design
    terms, conditions, expected = Terms(design), {}, []
    for j, values in enumerate(Frame.of(design, new).columns):
        predictor = design.predictors[j]
        for level, place in zip(predictor.known_levels, predictor.places, strict=True):
            conditions[predictor.name, level] = terms.among(j, [level])
            expected.append(values == place)
        if not predictor.levels:
            distinct = np.unique(values[~np.isnan(values)])
            cut = np.mean(distinct[len(distinct) // 2 - 1 :][:2])
            conditions |= {
                (predictor.name, each): terms.compared(j, each, cut) for each in ("<", ">=")
            }
            expected += [values < cut, values >= cut]
    flags = " || ".join(f"CASE WHEN {each} THEN 'y' ELSE 'n' END" for each in conditions.values())
    for run in (in_sqlite, in_duckdb):
        differs = (np.array([list(row) for row in run(flags, new)]).T == "y") != expected
        assert [key for key, rows in zip(conditions, differs, strict=True) if rows.any()] == []


def test_a_threshold_on_a_log_is_exact(rng):
    tree = bushy("log(x)", pd.DataFrame({"x": rng.lognormal(size=N)}), max_depth=3)
    assert "LN" not in tree.to_sql()
    assert_agrees(tree, pd.DataFrame({"x": around(around(np.exp(thresholds(tree))))}))


def halved(x):
    return x / 2


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        ("halved(x)", "a Python function"),
        ("toupper(g)", "no exact equal"),
        ("poly(x, 2)", "a column of a basis"),
        ("I(narrow * x)", "float32"),
        ("I(1 / x > 1)", "can be infinite"),
        ("as.numeric(day)", "dates"),
        ("wait", "durations"),
    ],
)
def test_what_sql_cannot_compute_is_refused_by_name(rng, term, reason):
    wait = pd.to_timedelta(rng.integers(0, 300, N), "D")
    day = pd.Timestamp("2020-01-01") + wait
    table = pd.DataFrame({"x": rng.normal(size=N), "g": rng.choice(list("ab"), N), "wait": wait})
    table = table.assign(day=day, narrow=np.float32(table["x"]))
    with pytest.raises(InputError, match=f"{reason}.*\nCompute it as a column") as refusal:
        bushy(term, table).to_sql()
    assert f'cannot write "{term}' in str(refusal.value)


def test_a_term_that_no_split_uses_is_no_obstacle(rng):
    table = pd.DataFrame({"x": np.arange(N), "z": rng.normal(size=N)})
    tree = cadet("y ~ x + halved(z)", table.assign(y=rng.normal(9 * (table["x"] > 99))))
    assert_agrees(tree, table)


def test_names_that_differ_only_by_case_are_refused(rng):
    tree = bushy("x + X", pd.DataFrame(rng.normal(size=(N, 2)), columns=["x", "X"]))
    with pytest.raises(InputError, match="Rename one"):
        tree.to_sql()
