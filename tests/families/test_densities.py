"""The families that are built from formulas, against R and far in their tails."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from condens import cadet, families, load
from condens.errors import InputError
from condens.families.base import resolve
from tests.families.test_likelihood import Logistic

R = json.loads(Path(__file__).with_name("r_densities.json").read_text())
DURATIONS = pd.DataFrame(R["durations"]).astype(float)
POINTS = [
    pytest.param(name, each, id=f"{name}{each['parameters']}")
    for name, r in R["families"].items()
    for each in r["points"]
]


def law(family, *parameters):
    return resolve(family).distributions(np.array([parameters], float))


@pytest.mark.parametrize(("name", "r"), POINTS)
def test_the_density_the_cdf_and_the_quantiles_are_r_s(name, r):
    one = law(name, *r["parameters"])
    assert one.pdf(r["quantile"]) == pytest.approx(r["density"], rel=1e-7)
    assert one.cdf(r["quantile"]) == pytest.approx(r["cdf"], rel=1e-6)
    assert one.ppf(R["levels"]) == pytest.approx(r["quantile"], rel=1e-6)


@pytest.mark.parametrize("name", R["families"])
def test_the_mle_is_r_s(name):
    r = R["families"][name]
    fit = cadet("y ~ 1", {"y": r["y"]}, name)
    assert fit.loglik == pytest.approx(r["mle"]["loglik"], abs=1e-5)
    found = fit.predict(type="parameters").iloc[0].to_dict()
    assert found == pytest.approx(r["mle"]["parameters"], rel=2e-3)


@pytest.mark.parametrize("name", R["censored"]["right"]["fits"])
@pytest.mark.parametrize("kind", R["censored"])
def test_the_mle_under_censoring_is_r_s(name, kind):
    r = R["censored"][kind]
    fit = cadet(f"{r['response']} ~ 1", DURATIONS, name)
    assert fit.loglik == pytest.approx(r["fits"][name]["loglik"], abs=1e-5)
    found = fit.predict(type="parameters").iloc[0].to_dict()
    assert found == pytest.approx(r["fits"][name]["parameters"], rel=2e-3)


@pytest.mark.parametrize(("name", "r"), POINTS)
def test_far_quantiles_invert_both_tails(name, r):
    one, tail = law(name, *r["parameters"]), np.array([[1e-4], [1e-9], [1e-14]])
    low, high = one.ppf(tail), one._invert(1 - tail, tail)
    smooth = ~one.measure.has_mass(low)
    assert one.cdf(low)[smooth] == pytest.approx(tail[smooth], rel=1e-7, abs=0)
    finite = np.isfinite(high)
    assert one.sf(high)[finite] == pytest.approx(tail[finite], rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("name", "parameters", "y"),
    [
        ("student_t", (0, 1, 1e4), 60),
        ("student_t", (0, 1, 3), 1e200),
        ("sinh_arcsinh", (0, 1, 0.5, 2), 9),
        ("box_cox_t", (2, 0.3, -2, 4), 1e200),
        ("box_cox_t", (2, 0.1, 1, 1e4), 20),
        ("box_cox", (2, 0.3, -2), 1e200),
        ("box_cox", (2, 0.1, 1), 20),
        ("gev", (0, 1, 0), 900),
        ("log_logistic", (3, 2), 1e200),
        ("generalized_gamma", (0, 1, 0.5), 1e6),
        ("generalized_gamma", (0, 0.1, -0.05), 1e4),
        ("generalized_gamma", (0, 0.1, 1e-3), 1e2),
        ("generalized_gamma", (0, 0.1, 0), 1e2),
        ("generalized_gamma", (0, 0.1, -3), 1e200),
        ("tweedie", (2, 1, 1.5), 2e3),
        ("gamma", (0.3, 2), 500),
        ("inverse_gaussian", (2, 3), 3e3),
        ("inverse_gaussian", (2, 3), 1e5),
    ],
)
def test_the_log_survival_is_the_integral_of_the_density_where_it_underflows(name, parameters, y):
    family = resolve(name)

    def log_density(t):
        return family.log_density(y * np.exp([t]), *np.array(parameters, float))[0] + t + np.log(y)

    peak = log_density(0)
    decay = (peak - log_density(1e-4)) / 1e-4
    area = integrate.quad(lambda t: np.exp(log_density(t) - peak), 0, 40 / decay)[0]
    found = family.log_survival(np.array([y], float), *np.array(parameters, float))[0]
    assert found < -750
    assert found == pytest.approx(peak + np.log(area), abs=1e-7, rel=0)


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("student_t", (1, 2, 4)),
        ("sinh_arcsinh", (1, 2, 0.5, 0.7)),
        ("box_cox_t", (2, 0.3, 0.7, 5)),
        ("box_cox_t", (2, 0.3, -2.5, 5)),
        ("box_cox_t", (2, 0.8, 2, 1.2)),
        ("generalized_pareto", (2, 0.3)),
        ("generalized_pareto", (2, -0.3)),
        *[("gev", (1, 2, shape)) for shape in (-0.3, 0, 1e-9, 0.009, 0.3)],
        ("log_logistic", (3, 2)),
        ("log_logistic", (1e4, 2)),
        *[("generalized_gamma", (1, 0.5, q)) for q in (-0.5, 0, 1e-7, 2)],
        (families.PiecewiseExponential([1, 3]), (0.2, 0, 2)),
    ],
    ids=str,
)
def test_the_moments_are_integrals_of_the_quantiles(family, parameters):
    one, score = law(family, *parameters), np.linspace(-25, 25, 20001)[:, None]
    y = one._invert(special.ndtr(score), special.ndtr(-score))
    weights = stats.norm.pdf(score)
    mean = np.average(y, weights=weights)
    # The quantiles jump across a piece with no hazard, where a sum is a poor integral.
    tolerance = 1e-8 if isinstance(family, str) else 2e-3
    assert one.mean()[0] == pytest.approx(mean, rel=tolerance)
    assert one.var()[0] == pytest.approx(
        np.average((y - mean) ** 2, weights=weights), rel=tolerance
    )


@pytest.mark.parametrize(
    ("family", "no_variance", "no_mean"),
    [
        ("student_t", (0, 1, 2), (0, 1, 1)),
        ("box_cox_t", (1, 0.1, 0.5, 4), (1, 0.1, 0, 50)),
        ("box_cox_t", (1, 0.1, -2, 4), (1, 0.1, -1, 50)),
        ("generalized_pareto", (1, 0.5), (1, 1)),
        ("gev", (0, 1, 0.5), (0, 1, 1.7)),
        ("log_logistic", (2, 1), (0.4, 1)),
        ("generalized_gamma", (0, 1, -0.5), (0, 2, -0.7)),
    ],
)
def test_a_moment_that_does_not_exist_is_infinite(family, no_variance, no_mean):
    both = resolve(family).distributions(np.array([no_variance, no_mean], float))
    assert np.isfinite(both.mean()[0]) and both.mean()[1] == np.inf
    assert both.var().tolist() == [np.inf, np.inf]


@pytest.mark.parametrize("name", ["generalized_pareto", "gev", "student_t", "box_cox_t"])
def test_one_far_value_does_not_keep_the_search_from_the_rest(name):
    mle = resolve(name).mle(np.r_[np.arange(1, 30.0), 1e12])
    assert 5 < mle.distribution.ppf(0.5) < 25


def test_many_rows_get_from_a_spline_what_few_get_from_the_sums():
    y = np.geomspace(0.01, 30, 3000)
    for power in (1.05, 1.5, 1.9):
        one = law("tweedie", 2, 1, power)
        assert one.logpdf(y)[::100] == pytest.approx(one.logpdf(y[::100]), abs=1e-8)
    sigma = np.linspace(0.2, 0.5, 1000)
    many = families.BoxCoxT().distributions(np.column_stack(np.broadcast_arrays(2, sigma, 0.7, 5)))
    assert many.var()[::100] == pytest.approx(many[::100].var(), rel=1e-9)


def test_a_tweedie_with_twice_the_exposure_is_the_sum_of_two_periods():
    family, parameters = families.Tweedie(), np.array([[2, 1.5, 1.3]])
    one = family.distributions(parameters)
    two = family.distributions(family.exposed(parameters, np.array([2.0])))
    zero, y = one.pdf(0)[0], 3.0
    both = integrate.fixed_quad(lambda x: one.pdf(x) * one.pdf(y - x), 0, y, n=100)[0]
    assert two.pdf([0, y]) == pytest.approx([zero**2, both + 2 * zero * one.pdf(y)[0]], rel=1e-6)


def test_a_threshold_shifts_the_generalized_pareto_and_is_saved(tmp_path):
    r, family = R["families"]["generalized_pareto"], families.GeneralizedPareto(threshold=-7)
    cadet("y ~ 1", {"y": np.array(r["y"]) - 7}, family).save(tmp_path / "fit")
    fit = load(tmp_path / "fit")
    assert fit.loglik == pytest.approx(r["mle"]["loglik"], abs=1e-5)
    assert fit.predict(type="distribution")[0].ppf(0) == -7
    with pytest.raises(InputError, match="needs y > -7"):
        cadet("y ~ 1", {"y": [-7, 1, 2]}, family)


@pytest.mark.parametrize(
    ("family", "same"),
    [
        (families.GeneralizedGamma(Q=0), "lognormal"),
        (families.GeneralizedGamma(Q=1), "weibull"),
        (families.GeneralizedPareto(shape=0), "exponential"),
        (families.SinhArcsinh(nu=0, tau=1), "gaussian"),
        (families.PiecewiseExponential(cuts=[]), "exponential"),
    ],
    ids=repr,
)
def test_a_given_shape_is_kept(family, same):
    y = DURATIONS.right
    assert family.mle(y).impurity == pytest.approx(resolve(same).mle(y).impurity, abs=1e-8)
    assert eval(repr(family), vars(families)) == family


@pytest.mark.parametrize(
    ("family", "option", "values"),
    [
        (families.StudentT, "df", [0, np.inf, np.nan, "3", True]),
        (families.Tweedie, "power", [1, 2]),
        (families.GEV, "shape", [-1]),
        (families.GeneralizedPareto, "threshold", [np.inf]),
        (families.PiecewiseExponential, "cuts", [[2, 1], [0, 1], [1, np.inf], [np.nan], "12", 4]),
    ],
)
def test_a_bad_option_is_named(family, option, values):
    for value in values:
        with pytest.raises(InputError, match=f"^{option} must be"):
            family(**{option: value})


@pytest.mark.parametrize("kind", ["right", "truncated"])
def test_the_piecewise_exponential_is_r_s_poisson_regression(kind):
    r, family = R["piecewise"], families.PiecewiseExponential(R["piecewise"]["cuts"])
    fit = cadet(f"{R['censored'][kind]['response']} ~ 1", DURATIONS, family)
    assert fit.loglik == pytest.approx(r[kind]["loglik"], abs=1e-8)
    assert fit.predict(type="parameters").iloc[0].tolist() == pytest.approx(r[kind]["parameters"])


def test_the_piecewise_exponential_under_interval_censoring_is_a_life_table():
    """With a cut at each visit, a piece's survival is the share of its entrants who leave it."""
    lower = np.repeat([0.0, 1, 2, 3], [30, 20, 10, 40])
    data = {"lower": lower, "upper": np.where(lower < 3, lower + 1, np.nan)}
    family = families.PiecewiseExponential([1, 2])
    fit = cadet('Surv(lower, upper, type="interval2") ~ 1', data, family)
    rates = fit.predict(type="parameters").iloc[0].to_numpy()
    assert np.exp(-rates) == pytest.approx([70 / 100, 50 / 70, 40 / 50], rel=1e-4)


def test_a_leaf_s_last_event_sets_its_hazard_for_ever_and_an_unseen_piece_has_the_root_s():
    data = pd.DataFrame(
        [(0, 0.5, 1, "a"), (0, 4, 0, "a"), (1, 1.5, 1, "b"), (1, 2.5, 1, "b"), (0, 3, 0, "c")] * 40,
        columns=["entry", "time", "event", "group"],
    )
    family = families.PiecewiseExponential([1, 2])
    fit = cadet("Surv(entry, time, event) ~ group", data, family, prune=None)
    root_first, root_last = 1 / 2.5, 1 / 3.5
    expected = [[1 / 4.5] * 3, [root_first, 1 / 1.5, 1 / 0.5], [0, 0, root_last]]
    found = fit.predict({"group": ["a", "b", "c"]}, "parameters").to_numpy()
    assert found == pytest.approx(np.array(expected))


def test_default_cuts_share_out_the_events_and_no_leaf_is_left_without_a_hazard():
    time = np.r_[np.arange(1.0, 65), np.full(100, 70), np.linspace(0.1, 0.9, 61)]
    data = pd.DataFrame({"time": time, "event": time < 70, "early": time < 1})
    root = cadet("Surv(time, event) ~ 1", data[:164], "piecewise_exponential")
    names = ["rate(0, 16]", "rate(16, 32]", "rate(32, 48]", "rate(48, inf]"]
    assert root.predict(type="parameters").columns.tolist() == names
    tree = cadet("Surv(time, event) ~ early", data, "piecewise_exponential", prune=None)
    assert tree.predict(type="node").nunique() == 2
    assert (tree.predict(type="parameters") == 0).any(axis=None)
    predicted = tree.predict(data.iloc[[0, -1]], "distribution")
    assert np.isfinite([*predicted.logpdf([0.2, 50]), *predicted.mean()]).all()
    with pytest.raises(InputError, match="no event after the last cut, 65"):
        cadet("Surv(time, event) ~ 1", data, families.PiecewiseExponential([10, 65]))


@pytest.mark.parametrize(
    ("base", "members", "fault"),
    [
        (Logistic, {"links": ("log",)}, "links needs one of"),
        (Logistic, {"fixed": ("shape",)}, "fixed must hold only"),
        (Logistic, {"ranges": {"shape": (0, 1)}}, "ranges must hold only"),
        (Logistic, {"start": lambda self, y: [0, -1]}, "inside the range of its link"),
        (families.GEV, {"start": lambda self, y: [0, 0.1, 1]}, "density above 0"),
        (
            Logistic,
            {"log_density": lambda self, y, m, s: stats.logistic.logpdf(y, m, s) + 0.01},
            r"log_density\(\) does not agree",
        ),
        (
            families.Exponential,
            {"log_survival": lambda self, y, rate: -rate * y},
            r"log_survival\(\) does not agree",
        ),
    ],
)
def test_the_check_finds_the_faults_of_a_density(base, members, fault):
    with pytest.raises(InputError, match=fault):
        families.check(type("Faulty", (base,), members))
