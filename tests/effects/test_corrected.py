"""Doubly robust effects against textbook estimators and known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.formula.api import ols, wls
from statsmodels.stats.proportion import confint_proportions_2indep

from condens import cadet, cadet_forest, load, ocde
from condens.errors import CondensWarning

FIGURES = ["estimate", "se", "lower", "upper"]


def study(n=400, seed=0, confounding=0.0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"a": rng.normal(size=n), "sex": rng.choice(["F", "M"], n)})
    d["treated"] = rng.random(n) < special.expit(confounding * d.a)
    d["arm"] = pd.Categorical(np.where(d.treated, "drug", "placebo"), ["placebo", "drug"])
    d["y"] = d.a + 0.35 * d.treated + rng.normal(size=n)
    d["yes"] = (d.y > 1).astype(int)
    lifetime, end = np.exp(d.y / 2), rng.uniform(0, 4, n)
    d["time"], d["event"] = np.minimum(lifetime, end).round(2) + 0.01, lifetime <= end
    return d


def arms(d):
    return d[~d.treated], d[d.treated]


def stump(formula, d, family="gaussian", **rows):
    """A model that sees no effect at all, so that the correction must find the whole of it."""
    return cadet(formula, d, family, max_depth=0, **rows)


def test_with_no_covariates_a_difference_of_means_is_welch_s():
    d = study()
    found = stump("y ~ arm", d).effects("arm", contrast=True)
    assert found.columns.tolist() == ["arm", *FIGURES] and found.arm.tolist() == ["drug"]
    placebo, drug = arms(d)
    limits = stats.ttest_ind(drug.y, placebo.y, equal_var=False).confidence_interval()
    assert [found.lower[0], found.upper[0]] == pytest.approx(limits, abs=0.015)


def test_with_no_covariates_a_difference_of_proportions_is_newcombe_s():
    d = study(120)
    placebo, drug = arms(d)
    counts = drug.yes.sum(), len(drug), placebo.yes.sum(), len(placebo)
    limits = confint_proportions_2indep(*counts, method="newcomb")
    fit = stump("yes ~ arm", d, "bernoulli")
    for asked in ({}, {"type": "density", "at": 1}, {"type": "survival", "at": 0}):
        found = fit.effects("arm", contrast=True, **asked)
        assert [found.lower[0], found.upper[0]] == pytest.approx(limits, abs=0.015)


@pytest.mark.parametrize(
    ("type", "at", "figure"),
    [
        ("quantile", 0.9, lambda y: y.quantile(0.9)),
        ("median", None, np.median),
        ("cdf", 0.5, lambda y: (y <= 0.5).mean()),
        ("variance", None, np.var),
        ("limited_mean", 0.5, lambda y: y.clip(upper=0.5).mean()),
        ("tail_mean", 0.8, lambda y: y[y > y.quantile(0.8)].mean()),
    ],
)
def test_with_no_covariates_each_arm_has_its_sample_s_figure(type, at, figure):
    d = study(3000)
    found = stump("y ~ arm", d).effects("arm", type, at=at)
    assert found.estimate.tolist() == pytest.approx([figure(arm.y) for arm in arms(d)], abs=0.01)
    resampled = stats.bootstrap(
        [arms(d)[0].y], lambda y: figure(pd.Series(y)), n_resamples=150, method="basic", rng=0
    )
    assert found.se[0] == pytest.approx(resampled.standard_error, rel=0.3)


def test_with_no_covariates_survival_is_kaplan_and_meier_s():
    d = study(800)
    fit, times = stump("Surv(time, event) ~ arm", d, "exponential"), [0.5, 1.0, 2.0]
    found = fit.effects("arm", "survival", at=times, values="placebo")
    curve = SurvfuncRight(arms(d)[0].time, arms(d)[0].event)
    places = np.searchsorted(curve.surv_times, times, side="right") - 1
    assert found.estimate.tolist() == pytest.approx(curve.surv_prob[places], abs=0.005)
    assert found.se.tolist() == pytest.approx(curve.surv_prob_se[places], rel=0.1)
    area = np.diff(np.r_[0, curve.surv_times, 9].clip(max=2)) @ np.r_[1, curve.surv_prob]
    assert fit.effects("arm", "limited_mean", at=2).estimate[0] == pytest.approx(area, abs=0.005)
    assert fit.effects("arm", "median").estimate[0] == pytest.approx(curve.quantile(0.5), abs=0.02)


def test_the_model_corrects_censoring_that_depends_on_a_predictor():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"frail": rng.integers(2, size=6000), "arm": rng.integers(2, size=6000)})
    lifetime, end = rng.exponential(2 - 1.7 * d.frail), rng.exponential(9 - 8.5 * d.frail)
    d["time"], d["event"] = np.minimum(lifetime, end), lifetime <= end
    fit = cadet("Surv(time, event) ~ arm + frail", d, "exponential")

    def survival(rows):
        curve = SurvfuncRight(rows.time, rows.event)
        return curve.surv_prob[curve.surv_times <= 1][-1]

    treated = d[d.arm == 1]
    stratified = np.mean([survival(treated[treated.frail == k]) for k in (0, 1)])
    assert survival(treated) > stratified + 0.05
    assert fit.effects("arm", "survival", at=1).estimate[1] == pytest.approx(stratified, abs=0.015)


@pytest.mark.parametrize("model", [stump, cadet, cadet_forest, ocde])
def test_a_measured_confounder_is_removed_as_by_the_true_regression(model):
    d = study(confounding=1.0)
    found = model("y ~ arm + a + sex", d).effects("arm", contrast=True).iloc[0]
    exact = ols("y ~ treated + a", d).fit()
    assert arms(d)[1].y.mean() - arms(d)[0].y.mean() > 0.9
    assert found.estimate == pytest.approx(exact.params.iloc[1], abs=0.1)
    assert 0.9 < found.se / exact.bse.iloc[1] < 2.5


def test_a_table_of_counts_gives_the_standardised_difference_of_its_expanded_rows():
    d = study(4000, confounding=1.0).assign(high=lambda d: d.a > 0)
    counts = d.groupby(["arm", "high", "yes"], observed=True).size().rename("n").reset_index()
    cells = d.groupby(["high", "treated"]).yes.agg(["mean", "sem"])
    shares = d.high.value_counts(normalize=True)
    found = stump("yes ~ arm + high", counts, "bernoulli", weights="n").effects(
        "arm", contrast=True
    )
    expected = shares @ (cells["mean"][:, True] - cells["mean"][:, False])
    assert found.estimate[0] == pytest.approx(expected, abs=0.003)
    assert found.se[0] == pytest.approx(np.hypot.reduce(cells["sem"].mul(shares, level=0)), 0.1)


def test_sampling_weights_describe_the_population():
    d = study(2000)
    d["y"] += 2 * d.treated * (d.sex == "F")
    d["w"] = np.where(d.sex == "F", 0.9, 0.1)
    found = stump("y ~ arm", d, weights="w").effects("arm", contrast=True)
    exact = wls("y ~ treated", d, weights=d.w).fit(cov_type="HC1")
    assert found.estimate[0] == pytest.approx(exact.params.iloc[1], abs=0.02)
    assert found.se[0] == pytest.approx(exact.bse.iloc[1], rel=0.05)


@pytest.mark.parametrize("rows", [{"groups": "site"}, {"time": "site"}])
def test_a_trial_of_sites_has_the_error_of_the_sites_means(rows):
    d = study().assign(site=np.arange(400) // 20, treated=lambda d: d.site % 2 == 1)
    d["y"] += np.random.default_rng(1).normal(size=20)[d.site]
    means = [arm.groupby("site").y.mean() for arm in arms(d)]
    found = stump("y ~ treated", d, **rows).effects("treated", contrast=True)
    assert found.se[0] == pytest.approx(np.hypot(*map(stats.sem, means)), rel=0.15)


def test_totals_with_unequal_exposures_are_compared_by_their_rates():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"young": np.arange(40) % 2})
    d["years"] = rng.uniform(1, 3, 40) * np.where(d.young, 100, 5000)
    d["claims"] = rng.poisson(d.years * (0.1 + 0.1 * d.young))
    found = stump("claims ~ young + offset(log(years))", d, "poisson").effects("young")
    totals = d.groupby("young").sum()
    expected = totals.claims / totals.years * d.years.mean()
    assert found.estimate.tolist() == pytest.approx(expected.tolist(), rel=0.01)


def test_each_subgroup_has_its_own_effect():
    d = study(2000)
    d["y"] += d.treated * (d.sex == "M")
    found = stump("y ~ arm + a", d).effects("arm", contrast=True, by="sex")
    assert found.columns.tolist() == ["sex", "arm", *FIGURES] and found.sex.tolist() == ["F", "M"]
    assert found.estimate.tolist() == pytest.approx([0.35, 1.35], abs=0.15)


def test_an_ordered_response_has_cumulative_probabilities():
    d = study()
    d["grade"] = pd.cut(d.y, [-99, -90, 0, 1, 99], labels=["none", "low", "fair", "high"])
    fit = stump("grade ~ arm", d, "ordinal")
    found = fit.effects("arm", "cdf", at=["none", "fair", "high"], values="drug")
    assert found.estimate.tolist() == pytest.approx([0, (arms(d)[1].y <= 1).mean(), 1], abs=0.01)
    assert found.lower.iloc[-1] == pytest.approx(1)


def test_training_rows_given_as_new_ones_are_still_predicted_out_of_sample(tmp_path):
    d = study()
    fit = cadet("y ~ arm + a", d, min_leaf=2, prune=None)
    expected = fit.effects("arm")
    pd.testing.assert_frame_equal(fit.effects("arm", newdata=d), expected)
    fit.save(tmp_path / "fit")
    pd.testing.assert_frame_equal(load(tmp_path / "fit").effects("arm"), expected)
    fit.save(tmp_path / "fit", data=False)
    found = load(tmp_path / "fit").effects("arm", contrast=True, newdata=study(3000, seed=1))
    assert found.estimate[0] == pytest.approx(0.35, abs=0.1) and found.se[0] < 0.06


def test_groups_that_do_not_overlap_draw_a_warning():
    with pytest.warns(CondensWarning, match="do not overlap"):
        stump("y ~ arm + a", study(confounding=6.0)).effects("arm")


def test_what_the_rows_cannot_show_is_missing_and_explained():
    d = study(100)
    d["dose"] = np.where(d.index < 2, 2, d.treated)
    fit = stump("y ~ dose", d)
    with pytest.warns(CondensWarning, match="dose = 2, there are under 5 rows"):
        assert fit.effects("dose").estimate.isna().tolist() == [False, False, True]
    with pytest.warns(CondensWarning, match="rows are too few"):
        found = fit.effects("dose", "quantile", at=[0.5, 0.999], values=0)
    assert found.estimate.isna().tolist() == [False, True]
    d["event"], d["time"] = d.event & (d.time < 0.6), d.time.clip(upper=0.6)
    fit = stump("Surv(time, event) ~ arm", d, "weibull")
    with pytest.warns(CondensWarning, match="follow-up ends too soon"):
        assert fit.effects("arm", "median").estimate.isna().all()
    with pytest.warns(CondensWarning, match="follow-up ends at 0.6"):
        fit.effects("arm")
