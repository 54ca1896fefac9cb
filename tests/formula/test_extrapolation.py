import warnings

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet, cadet_forest, compare, load, ocde
from condens.errors import CondensWarning
from condens.formula import model_frame
from condens.formula.extrapolation import checked_frame
from condens.formula.ranges import TrainingRange


def people(n, seed):
    rng = np.random.default_rng(seed)
    age = rng.permutation(np.linspace(20, 80, n))
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(n), unit="D")
    columns = {"age": age, "area": rng.choice(["a", "b"], n), "seen": seen}
    return pd.DataFrame(columns | {"y": rng.normal(age / 10)})


DATA, NEW = people(100, 0), people(60, 1)
IN_MONTHS = NEW.assign(age=12 * NEW["age"])


def messages(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [str(each.message) for each in caught if each.category is CondensWarning]


def messages_for(formula, new, data=DATA):
    design = model_frame(formula, data).design
    return messages(lambda: checked_frame(design, new, response=False))


@pytest.mark.parametrize("model", [cadet, cadet_forest, ocde])
def test_one_warning_names_every_column(model, tmp_path):
    fit = model("y ~ age + area", DATA)
    fit.save(tmp_path / "fit")
    new = {"age": [30, 360], "area": [None, "z"]}
    for each in (fit, load(tmp_path / "fit")):
        (message,) = messages(lambda each=each: each.predict(new, "median"))
        assert '"age" is far outside its training range, 20 to 80, in 1 of 2 rows' in message
        assert '"area" is missing in 1 of 2 rows (first: row 0)' in message
        assert '"area" has "z"' in message


@pytest.mark.parametrize(
    "verb",
    [
        lambda fit: fit.score(IN_MONTHS),
        lambda fit: fit.simulate(IN_MONTHS),
        lambda fit: fit.residuals(IN_MONTHS),
        lambda fit: fit.calibration(IN_MONTHS, by="area"),
        lambda fit: fit.importance(IN_MONTHS),
        lambda fit: fit.conformalize(IN_MONTHS),
        lambda fit: fit.explain(IN_MONTHS.iloc[0]),
        lambda fit: compare(fit, fit.update("y ~ age"), newdata=IN_MONTHS),
        lambda fit: fit.predict(dd.from_pandas(IN_MONTHS, 3), "mean").compute(scheduler="sync"),
    ],
)
def test_every_verb_warns_once(verb):
    fit = cadet("y ~ age + area", DATA, prune="bic")
    (message,) = messages(lambda: verb(fit))
    assert '"age" is far outside' in message


def test_each_partition_may_name_another_column():
    fit = cadet("y ~ age + area", DATA, prune="bic")
    new = dd.from_pandas(pd.DataFrame({"age": [900, 800, 30], "area": ["a", "a", None]}), 3)
    found = messages(lambda: fit.predict(new, "mean").compute(scheduler="sync"))
    assert sorted(message.split()[0] for message in found) == ['"age"', '"area"']


def test_refits_and_plots_of_training_rows_are_silent():
    data = DATA.copy()
    data.loc[0, "age"], data.loc[1, "area"] = 1e6, None
    fit = cadet("y ~ age + area", data)
    assert not messages(lambda: (fit.summary(), compare(fit, fit.update("y ~ age"))))
    assert not messages(lambda: fit.plot("quantiles", x="age"))
    plt.close("all")


@pytest.mark.parametrize("term", ["log(age)", "scale(age)", "bs(age, 4)", "poly(age, 2)"])
def test_a_term_is_reported_by_its_column(term):
    (message,) = messages_for(f"y ~ {term}", IN_MONTHS)
    assert message.startswith('"age" is far outside its training range, 20 to 80')
    (message,) = messages_for(f"y ~ {term}", {"age": [np.nan, 30]})
    assert message.startswith('"age" is missing')


def test_dates_are_shown_as_dates():
    (message,) = messages_for("y ~ seen", {"seen": ["2031-05-06"]})
    assert "2020-01-01 to 2020-04-09" in message and "it is 2031-05-06" in message


def test_what_the_training_rows_cover_is_silent():
    assert not messages_for("y ~ age + poly(age, 3)", {"age": [10, 95]})
    assert not messages_for("y ~ pmin(age, 50)", IN_MONTHS)
    assert not messages_for("y ~ age", {"age": [np.nan]}, DATA.assign(age=DATA["age"].shift()))


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.lognorm(2), stats.pareto(1.5), stats.t(3), stats.nbinom(0.3, 0.2)]
)
def test_fresh_rows_are_seldom_far_out(law):
    rng = np.random.default_rng(0)
    samples = law.rvs((200, 600), random_state=rng).astype(float)
    warned = [TrainingRange.of(each[:300]).is_far(each[300:]).any() for each in samples]
    assert np.mean(warned) <= 0.02
