"""The verbs on a response of Surv()."""

import runpy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from condens import cadet, cadet_forest, compare, load
from condens.errors import CondensWarning, InputError
from condens.formula import model_frame

LEFT_SIDES = {
    "right": "Surv({time}, event)",
    "left": 'Surv({value}, seen, type="left")',
    "truncated": "Surv({entry}, {exit}, died)",
    "interval": 'Surv({lower}, {upper}, type="interval2")',
}
TIMES = ("time", "value", "entry", "exit", "lower", "upper")


def table(n, seed):
    """One time `t`, censored in each way. It always exceeds its entry."""
    rng = np.random.default_rng(seed)
    x, limit, entry = rng.integers(0, 2, n), rng.uniform(0, 8, n), rng.uniform(0.1, 3, n)
    t, least = rng.lognormal(1 + x, 0.6), rng.choice([2.0, 4.0], n)
    lower = np.minimum(np.floor(t), 10)
    rows = pd.DataFrame({"x": x, "t": t, "time": np.minimum(t, limit), "event": t <= limit})
    rows = rows.assign(value=np.maximum(t, least), seen=t > least, entry=entry)
    rows = rows.assign(exit=np.minimum(t, entry + limit), died=t <= entry + limit)
    return rows.assign(
        lower=np.where(t < 1, np.nan, lower), upper=np.where(t < 10, lower + 1, np.nan)
    )


def rows_of(kind, n=400, seed=0):
    rows = table(n, seed)
    return rows.query("t > entry") if kind == "truncated" else rows


@cache
def fitted(kind, family="lognormal", scale="{}"):
    left = LEFT_SIDES[kind].format(**{name: scale.format(name) for name in TIMES})
    return cadet(f"{left} ~ x", rows_of(kind), family, prune=None, folds=2)


NEW = table(500, seed=1)


@pytest.mark.parametrize("kind", LEFT_SIDES)
def test_a_right_model_passes_and_a_wrong_one_does_not(kind):
    fit, new = fitted(kind), rows_of(kind, 1000, seed=1)
    assert stats.kstest(fit.residuals(type="pit"), "uniform").pvalue > 0.01
    assert fit.summary().notes == ()
    assert fitted(kind, "exponential").calibration(new).notes
    assert fit.importance(new).loc["x", "importance"] > 0.1


@pytest.mark.parametrize("kind", LEFT_SIDES)
def test_a_model_of_the_log_has_the_same_log_loss(kind):
    fits = fitted(kind), fitted(kind, "gaussian", "log({})")
    new = rows_of(kind, seed=1)
    losses = compare(*fits, newdata=new).tables["comparison"]["log loss"]
    assert losses[:2].tolist() == pytest.approx([fits[0].score(new)] * 2, abs=1e-4)


@pytest.mark.parametrize("kind", LEFT_SIDES)
def test_a_saved_fit_scores_the_same_and_says_how_it_was_censored(kind, tmp_path):
    fit, new = fitted(kind), rows_of(kind, seed=1)
    for data in (True, False):
        fit.save(tmp_path / "fit", data=data)
        loaded = load(tmp_path / "fit")
        assert loaded.score(new) == fit.score(new)
        assert loaded.simulate(new[["x"]]).equals(fit.simulate(new))
    assert ("left-truncated at entry" in str(loaded.summary())) == (kind == "truncated")
    assert "-censored" in str(loaded.summary())


def test_the_summary_counts_the_events_and_states_the_horizon():
    rows, text = rows_of("truncated"), " ".join(str(fitted("truncated").summary()).split())
    counts = f"{rows['died'].sum()} events, {(~rows['died']).sum()} right-censored"
    assert f"{counts}, left-truncated at entry" in text
    assert "CRPS is taken from" in text
    assert fitted("interval").summary().tables["fit"]["score"].tolist() == ["Log loss"]


def test_a_mixtures_crps_from_draws_is_its_integral():
    forest = cadet_forest(
        "Surv(time, event) ~ x", rows_of("right"), "exponential", n_trees=10, combine="mixture"
    )
    with pytest.warns(CondensWarning, match="CRPS is taken up to"):
        exact = forest.score(rule="crps")
    assert forest.summary().tables["fit"].iloc[1, 2] == pytest.approx(exact, rel=0.01)


def test_the_brier_score_of_uncensored_rows():
    fit = cadet("t ~ x", rows_of("right"), "lognormal", prune=None)
    errors = fit.predict(NEW, "cdf", at=[3, 6]) - (NEW[["t"]].to_numpy() <= [3, 6])
    assert fit.score(NEW, "brier", at=[3, 6]) == pytest.approx((errors**2).mean(axis=None))
    deciles = rows_of("right")["t"].quantile(np.arange(1, 10) / 10)
    assert fit.score(NEW, "brier") == pytest.approx(fit.score(NEW, "brier", at=deciles), rel=0.01)
    steps = np.arange(0.005, 5, 0.01)
    assert fit.score(NEW, "crps", at=5) == pytest.approx(
        5 * fit.score(NEW, "brier", at=steps), 1e-3
    )


def test_the_brier_score_is_the_referees(shared):
    referee = runpy.run_path(str(shared / "referee" / "survival.py"))
    rows = NEW.assign(time=np.ceil(NEW["time"] * 4) / 4)
    task = referee["SurvivalTask"]("", rows[:0], rows, np.array([1.1, 3.1, 5.6]))
    expected = task.losses(fitted("right").predict(rows, "cdf", at=task.edges))["brier"]
    found = fitted("right").score(rows, "brier", at=task.edges, per_row=True)
    assert found.to_numpy() == pytest.approx(expected.to_numpy())


def test_compare_gives_the_crps_that_score_does():
    fit = fitted("right")
    with pytest.warns(CondensWarning, match="CRPS is taken up to"):
        expected = fit.score(NEW, "crps")
    report = compare(fit, fitted("right", "exponential"), newdata=NEW)
    assert report.tables["comparison"]["CRPS"][0] == pytest.approx(expected, rel=1e-4)
    assert "weighted for censoring" in report.notes[-1]


def test_counts_compare_with_a_density_by_their_cells():
    rows = NEW.assign(k=np.ceil(NEW["time"]), start=np.where(NEW["time"] > 3, 2, 0))
    formula = "Surv(start, k, event) ~ 1"
    counts, smooth = (
        cadet(formula, rows[:200], family, prune=None) for family in ("poisson", "exponential")
    )
    new = rows[200:]
    sf = smooth.predict(new, "distribution").sf
    cells = np.where(new["event"], sf(new["k"] - 0.5) - sf(new["k"] + 0.5), sf(new["k"] + 0.5))
    losses = compare(counts=counts, smooth=smooth, newdata=new).tables["comparison"]
    expected = -np.log(cells / sf(new["start"] + 0.5)).mean()
    assert losses.set_index("model").loc["smooth", "log loss"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "other", ["time", "Surv(time, seen)", "Surv(-time, event)", "Surv(time / 2, time, event)"]
)
def test_compare_needs_the_same_censoring(other):
    family = "gaussian" if "-time" in other else "exponential"
    fit = cadet(f"{other} ~ 1", rows_of("right"), family, prune=None)
    with pytest.raises(InputError, match="do not censor and truncate the rows alike"):
        compare(fitted("right"), fit, newdata=NEW)


@pytest.mark.parametrize(
    ("kind", "options", "reason"),
    [
        ("right", {"rule": "cde"}, "needs the whole range"),
        ("left", {"rule": "pinball"}, "needs the whole range"),
        ("truncated", {"rule": "interval"}, "needs the whole range"),
        ("interval", {"rule": "brier"}, "cannot score interval-censored"),
        ("interval", {"rule": "crps"}, "cannot score interval-censored"),
        ("right", {"rule": "brier", "at": [1, 9]}, "followed only up to"),
        ("left", {"rule": "crps", "at": 1}, "followed only down to 2"),
        ("truncated", {"rule": "brier", "at": 0.05}, "followed only from"),
        ("right", {"rule": "crps", "at": [1, 2]}, "one finite number"),
    ],
)
def test_a_score_that_cannot_be_right_is_refused(kind, options, reason):
    with pytest.raises(InputError, match=reason):
        fitted(kind).score(**options)


@pytest.mark.filterwarnings("ignore:.*beyond the last event")
def test_rows_that_are_all_seen_take_every_rule():
    rows = NEW.assign(time=NEW["t"], event=True)
    errors = rows["t"] - fitted("right").predict(rows, "median")
    assert fitted("right").score(rows, "pinball", at=0.5) == pytest.approx(errors.abs().mean() / 2)


def test_weights_warn_where_they_cannot_be_trusted():
    limit = np.where(NEW["x"], 9, NEW["entry"])
    rows = NEW.assign(time=np.minimum(NEW["t"], limit), event=NEW["t"] <= limit)
    with pytest.warns(CondensWarning, match="Censoring depends on the predictors"):
        fitted("right").score(rows, "brier")
    late = NEW.query("t > entry * (1 + 2 * x)").eval("entry = entry * (1 + 2 * x)")
    with pytest.warns(CondensWarning, match="Entry or censoring depends on the predictors"):
        fitted("truncated").score(late.assign(exit=late["t"], died=True), "brier")
    with pytest.warns(CondensWarning, match="rests on a few"):
        fitted("right").score(NEW, "brier", at=NEW["time"].max())


def test_other_verbs_say_what_censoring_prevents():
    fit = fitted("right")
    with pytest.raises(InputError, match="censoring hides"):
        fit.conformalize(NEW)
    with pytest.raises(InputError, match="inside Surv"):
        fit.update("log(.) ~ .")
    with pytest.warns(CondensWarning, match="not the likelihood"):
        density = fit.predict(NEW, "log_density", at="observed")
    assert density[NEW["event"]].tolist() == (-fit.score(NEW, per_row=True)[NEW["event"]]).tolist()
    with pytest.warns(CondensWarning, match="were used in fitting"):
        compare(fit, fitted("right", "exponential"), newdata=rows_of("right"))


def test_rows_censored_together_are_not_copies():
    site = np.arange(500) % 25
    limit = 1 + site / 10
    rows = NEW.assign(site=site, time=np.minimum(NEW["t"], limit), event=NEW["t"] <= limit)

    def has_copies(rows):
        return model_frame("Surv(time, event) ~ site", rows).sampling.copies is not None

    assert not has_copies(rows)
    assert has_copies(pd.concat([rows, rows]))


@pytest.mark.parametrize("kind", ["right", "left"])
def test_the_qq_plot_shows_a_wrong_model_as_the_uncensored_rows_would(kind):
    fit, new = fitted(kind, "exponential"), table(4000, seed=1).query("x == 0")
    expected, z = fit.plot("qq", newdata=new, ax=Figure().subplots()).lines[1].get_data()
    truth = stats.norm.ppf(fit.predict(new, "distribution").cdf(new["t"]))
    middle = np.array([0.5, 0.8])
    assert np.interp(middle, expected, z) == pytest.approx(
        np.quantile(truth, stats.norm.cdf(middle)), abs=0.05
    )


def test_groups_of_only_events_or_only_censored_rows_are_drawn_and_tabulated():
    fit = fitted("right")
    fit.plot("diagnostics", by="event", ax=Figure().subplots(2, 3))
    shares = fit.calibration(by="event").tables["calibration"]
    assert shares["5%"][0] == 0
    assert np.isnan(shares["99%"][0])
