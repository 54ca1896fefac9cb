import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet
from tests.simulated import table

TRAIN, TEST = table(1000), table(600, seed=2)


def portfolio(n, seed, relativities=(1, 1, 1)):
    """Rare claims, whose rate rises with x and is multiplied by a factor for each g."""
    rows = table(n, seed)
    rate = 0.04 * (1 + rows["x"]) * rows["g"].map(dict(zip("abc", relativities, strict=True)))
    return rows.assign(claims=np.random.default_rng(seed + 100).poisson(rate * rows["e"]))


def balance(fit, *args, **options):
    return fit.calibration(*args, **options).tables["balance"]


def on_balance(report):
    return [note for note in report.notes if "bserved and expected" in note]


def test_a_tariff_that_lacks_a_factor_is_found_out():
    rows = portfolio(10_000, 1, (0.72, 1, 1.33))
    fit = cadet("claims ~ x + offset(log(e)) | 1", rows, "poisson")
    report = fit.calibration(by="g")
    totals = rows.assign(mean=fit.predict(type="mean", out_of_sample=True)).groupby("g")
    found = report.tables["balance"].set_index("g")
    assert found.loc["all rows", "observed"] == pytest.approx(rows["claims"].sum())
    assert found["observed"][1:].tolist() == pytest.approx(totals["claims"].sum().tolist())
    assert found["expected"][1:].tolist() == pytest.approx(totals["mean"].sum().tolist())
    assert found["ratio SE"].to_numpy() == pytest.approx(found["expected"] ** -0.5, rel=0.2)
    (note,) = on_balance(report)
    assert "For g = a" in note
    assert "For g = c" in note
    assert fit.update(". ~ x + g + offset(log(e)) | 1").calibration(by="g").notes == ()


def test_a_right_model_seldom_draws_a_note_in_many_small_groups():
    fit = cadet("claims ~ x + offset(log(e)) | 1", portfolio(2000, 1), "poisson")
    draws, by = fit.simulate(TEST, 25), np.arange(600) % 8
    reports = [fit.calibration(TEST.assign(claims=draws[each]), by=by) for each in draws]
    assert sum(bool(on_balance(each)) for each in reports) <= 1


def test_bands_follow_the_rate_and_keep_a_leaf_whole():
    fit = cadet("claims ~ x + offset(log(e))", TRAIN, "poisson", max_depth=1)
    bands = fit.calibration(TEST).tables["bands"]
    by_leaf = TEST.groupby(fit.predict(TEST, "node"))["claims"].sum()
    assert bands["observed"].tolist() == pytest.approx(by_leaf.tolist())


def test_bands_show_predictions_that_vary_too_much():
    fit = cadet("normal ~ z", TRAIN, prune=None, min_leaf=5)
    assert "within bands" in on_balance(fit.calibration(TEST))[0]


def test_a_fault_of_all_the_rows_is_told_once():
    fit = cadet("count ~ x", TRAIN, "poisson")
    drifted = TEST.assign(count=np.random.default_rng(3).binomial(TEST["count"], 0.6))
    (note,) = on_balance(fit.calibration(drifted, by="g"))
    assert note.startswith(f"Observed and expected totals differ: {drifted['count'].sum()} against")


def test_the_summary_notes_a_biased_mean():
    rows = TRAIN.assign(y=np.random.default_rng(5).gamma(1, 1, 1000))
    assert on_balance(cadet("y ~ 1", rows, "lognormal").summary())
    assert not on_balance(cadet("y ~ 1", rows, "gamma").summary())


def test_errors_respect_groups_and_sampling_weights():
    fit = cadet("normal ~ 1", TRAIN.assign(k=range(1000)), groups="k")
    rows = TEST.assign(normal=3 * TEST["normal"], k=range(600))
    (alone,) = balance(fit, rows).to_dict("records")
    assert alone["difference SE"] == pytest.approx(stats.sem(rows["normal"]))
    (repeated,) = balance(fit, pd.concat([rows] * 4)).to_dict("records")
    assert repeated["difference SE"] == pytest.approx(alone["difference SE"])

    w = rows["e"] / rows["e"].sum()
    (weighted,) = balance(fit, rows, weights="e").to_dict("records")
    assert weighted["observed"] == pytest.approx(w @ rows["normal"])
    sandwich = np.hypot.reduce(w * (rows["normal"] - weighted["observed"]))
    assert weighted["difference SE"] == pytest.approx(sandwich, rel=0.01)


def test_a_table_of_counts_balances_like_its_rows():
    cells = TEST.assign(x=TEST["x"].round()).value_counts(["x", "count"]).reset_index(name="w")
    fit = cadet("count ~ x", TRAIN, "poisson")
    rows = cells.loc[cells.index.repeat(cells["w"])]
    pd.testing.assert_frame_equal(balance(fit, cells, weights="w"), balance(fit, rows))


def test_no_claims_at_all_still_have_an_error():
    fit = cadet("count ~ 1", TRAIN, "poisson")
    (line,) = balance(fit, TEST[:20].assign(count=0)).to_dict("records")
    assert (line["ratio"], line["ratio SE"]) == pytest.approx((0, line["expected"] ** -0.5))


def test_each_level_of_a_factor_has_a_line():
    fit = cadet("kind ~ x", TRAIN, "categorical")
    found = balance(fit, TEST).set_index("level")
    assert found["observed"].to_dict() == pytest.approx(TEST["kind"].value_counts().to_dict())
    assert found["expected"].to_dict() == pytest.approx(fit.predict(TEST).sum().to_dict())


def test_binomial_rows_add_up_their_successes():
    train, test = (each.assign(n=each["count"] + each["claims"] + 1) for each in (TRAIN, TEST))
    (line,) = balance(cadet("cbind(count, n - count) ~ 1", train, "binomial"), test).itertuples()
    assert line.expected == pytest.approx(test["n"].sum() * train["count"].sum() / train["n"].sum())


def test_expected_events_are_the_rate_times_the_time_at_risk():
    train, test = (
        each.assign(time=each["z"].abs() + np.minimum(each["gamma"], 4), died=each["gamma"] < 4)
        for each in (TRAIN, TEST)
    )
    (line,) = balance(
        cadet("Surv(abs(z), time, died) ~ 1", train, "exponential"), test
    ).itertuples()
    at_risk = [np.minimum(each["gamma"], 4).sum() for each in (train, test)]
    assert line.observed == pytest.approx(test["died"].sum())
    assert line.expected == pytest.approx(train["died"].sum() * at_risk[1] / at_risk[0])


@pytest.mark.parametrize(
    ("response", "family", "side"), [("count", "poisson", "right"), ("gamma", "gamma", "left")]
)
def test_events_balance_for_counts_and_under_left_censoring(response, family, side):
    fit = cadet(f"Surv({response}, seen, type='{side}') ~ 1", TRAIN.assign(seen=1), family)
    y, limit = fit.simulate(TRAIN, 20).to_numpy().ravel(), np.arange(20_000) % 4 + 1
    recorded = np.minimum(y, limit) if side == "right" else np.maximum(y, limit)
    (line,) = balance(fit, {response: recorded, "seen": recorded == y}).itertuples()
    assert line.ratio == pytest.approx(1, abs=0.025)


def test_an_infinite_mean_is_not_compared():
    rows = {"y": 1 + np.random.default_rng(1).pareto(0.7, 300)}
    report = cadet("y ~ 1", rows, "pareto").calibration()
    assert report.tables["balance"]["ratio"].isna().all()
    assert "mean is not finite" in str(report)
    assert not on_balance(report)


def test_a_vector_has_a_line_for_each_column_and_an_angle_has_none():
    found = balance(cadet("cbind(normal, gamma) ~ 1", TRAIN), TEST).set_index("response")
    means = TEST[["normal", "gamma"]].mean() - TRAIN[["normal", "gamma"]].mean()
    assert found["difference"].to_dict() == pytest.approx(means.to_dict())
    angle = cadet("z ~ 1", TRAIN[TRAIN["z"].abs() < 3], "von_mises")
    assert list(angle.calibration().tables) == ["calibration"]
