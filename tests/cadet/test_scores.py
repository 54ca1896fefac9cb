"""Trees that split on scores: censored responses, and families that are only a density."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from condens import cadet, cadet_forest, families, load
from condens.errors import CondensWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*(last event|beyond|rests on)")
FORMULAS = {
    "right": "Surv(time, event)",
    "left": 'Surv(value, seen, type="left")',
    "interval": 'Surv(lower, upper, type="interval2")',
    "truncated": "Surv(entry, time, event)",
}


def lives(n, seed, effect=1.0):
    """Lognormal lives that depend on x > 0.5, and follow-up that depends on z."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.random(n), "z": rng.random(n)})
    d["life"] = rng.lognormal(effect * (d.x > 0.5), 0.6)
    end, limit = rng.exponential(1 + 6 * d.z), 0.3 + d.z
    d["time"], d["event"] = np.minimum(d.life, end), d.life <= end
    d["value"], d["seen"] = np.maximum(d.life, limit), d.life > limit
    visit = np.floor(d.life / limit) * limit
    d["lower"], d["upper"] = visit.where(visit > 0), (visit + limit).where(visit < 4)
    d.loc[visit >= 4, "lower"] = (np.ceil(4 / limit) * limit)[visit >= 4]
    return d.assign(entry=rng.random(n) * d.z)


def rows_for(kind, d):
    return d[d.time > d.entry] if kind == "truncated" else d


def by_scipy(kind, d):
    """The lognormal's MLE and log-likelihood, by a search of our own over scipy's functions."""

    def loss(p):
        law = stats.lognorm(np.exp(p[1]), scale=np.exp(p[0]))
        if kind == "left":
            return -np.where(d.seen, law.logpdf(d.value), law.logcdf(d.value)).sum()
        if kind == "interval":
            return -np.log(law.cdf(d.upper.fillna(np.inf)) - law.cdf(d.lower.fillna(0))).sum()
        logs = np.where(d.event, law.logpdf(d.time), law.logsf(d.time))
        return -(logs - (kind == "truncated") * law.logsf(d.entry)).sum()

    found = optimize.minimize(loss, [0, 0], method="BFGS")
    return found.x[0], np.exp(found.x[1]), -found.fun


@pytest.mark.parametrize("kind", FORMULAS)
def test_the_step_is_found_and_each_leaf_has_its_mle(kind):
    d = rows_for(kind, lives(800, seed=0))
    fit = cadet(f"{FORMULAS[kind]} ~ x + z", d, "lognormal")
    leaves, nodes = fit.leaves(), fit.predict(d, "node")
    assert len(leaves) == 2 and np.mean((nodes == 3) == (d.x > 0.5)) > 0.97
    expected = np.array([by_scipy(kind, d[nodes == node]) for node in leaves.index])
    np.testing.assert_allclose(leaves[["meanlog", "sdlog"]], expected[:, :2], atol=1e-4)
    assert fit.loglik == pytest.approx(expected[:, 2].sum(), abs=1e-5)


def test_censoring_that_alone_depends_on_x_leaves_the_root():
    fits = [
        cadet("Surv(time, event) ~ x + z", lives(400, seed, 0), "lognormal") for seed in range(20)
    ]
    assert sum(len(fit.leaves()) == 1 for fit in fits) >= 19


def test_an_exponential_s_rate_and_error_come_from_the_events():
    d = lives(300, seed=0)
    leaf = cadet("Surv(time, event) ~ 1", d, "exponential").leaves().iloc[0]
    rate = d.event.sum() / d.time.sum()
    assert [leaf.events, leaf.rate] == pytest.approx([d.event.sum(), rate], rel=1e-6)
    assert leaf.rate_se == pytest.approx(rate / np.sqrt(d.event.sum()), rel=1e-3)


def test_frequencies_count_rows_and_the_unit_of_time_changes_nothing():
    d = lives(200, seed=1).assign(n=lambda d: 1 + d.index % 3)
    formula, options = "Surv(time, event) ~ I(x > 0.5)", {"family": "weibull", "prune": None}
    weighted = cadet(formula, d, weights="n", **options).leaves()
    expanded = cadet(
        formula, d.loc[d.index.repeat(d.n)].eval("time = 1e7 * time"), **options
    ).leaves()
    np.testing.assert_allclose(expanded["scale"] / 1e7, weighted["scale"], rtol=1e-5)
    np.testing.assert_allclose(expanded[["shape", "events"]], weighted[["shape", "events"]], 1e-5)


def test_a_leaf_without_events_is_named_and_predicts_some_risk():
    d = lives(300, seed=0).assign(event=lambda d: d.event & (d.x < 0.8))
    fit = cadet("Surv(time, event) ~ I(x < 0.8)", d, "weibull", prune=None)
    assert "had too few events" in " ".join(str(fit).split())
    risk = fit.predict({"x": [0.1, 0.9]}, "cdf", at=[2.0]).to_numpy()[:, 0]
    assert 0 < risk[1] < risk[0] / 10


@pytest.mark.parametrize("combine", ["pooled", "mixture"])
def test_a_forest_is_near_the_true_survival_and_is_saved(combine, tmp_path):
    d, new = lives(1500, seed=0), {"x": [0.2, 0.8], "z": 0.5}
    fit = cadet_forest("Surv(time, event) ~ x + z", d, "lognormal", n_trees=30, combine=combine)
    found = fit.predict(new, "cdf", at=[1.5])
    assert found[1.5].tolist() == pytest.approx(stats.norm.cdf(np.log(1.5), [0, 1], 0.6), abs=0.06)
    fit.save(tmp_path / "fit", data=False)
    assert load(tmp_path / "fit").predict(new, "cdf", at=[1.5]).equals(found)


def test_a_pooled_forest_keeps_rare_events():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.random((4000, 3)), columns=list("abc"))
    life = rng.exponential(100 * np.exp(-2 * d.a))
    d = d.assign(time=np.minimum(life, 1), event=life < 1)
    fit = cadet_forest("Surv(time, event) ~ .", d, "exponential", n_trees=30, min_leaf=30)
    expected = (fit.predict(d, "parameters")["rate"] * d.time).sum()
    assert expected == pytest.approx(d.event.sum(), rel=0.07)


def test_a_layer_of_truncated_and_capped_losses():
    law, ratios, grid = stats.lognorm(1.3, scale=np.exp(8)), [], np.linspace(2e4, 1e5, 400)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        loss, limit = law.rvs(10_000, random_state=rng), rng.choice([5e3, 2e4, 1e5], 10_000)
        d = pd.DataFrame({"loss": np.minimum(loss, limit), "limit": limit, "deductible": 1000})
        fit = cadet("Surv(deductible, loss, loss < limit) ~ 1", d[loss > 1000], "lognormal")
        above = 1 - fit.predict(d[:1], "cdf", at=grid).iloc[0]
        ratios.append(above.mean() / law.sf(grid).mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_a_family_of_your_own_needs_only_a_distribution_and_links():
    class Logistic(families.Family):
        name, parameters, links = "my_logistic", ("location", "scale"), ("identity", "log")

        def distribution(self, location, scale):
            return stats.logistic(location, scale)

    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": np.repeat([0, 1], 200)})
    d["y"] = 1e6 + rng.logistic(500 * d.x, 1 + d.x)
    leaves = cadet("y ~ x", d, Logistic(), folds=2).leaves()
    expected = [stats.logistic.fit(part.y - 1e6) for _, part in d.groupby("x")]
    np.testing.assert_allclose(leaves[["location", "scale"]] - [1e6, 0], expected, atol=1e-3)


def test_a_search_that_does_not_converge_says_so():
    class Flat(families.Family):
        name, parameters, links = "edge", ("low", "width"), ("identity", "log")

        def distribution(self, low, width):
            return stats.uniform(low, width)

        def start(self, y):
            return [y.min() - 1, np.ptp(y) + 2]

    with pytest.warns(CondensWarning, match="did not converge"):
        fit = cadet("y ~ 1", {"y": np.linspace(0, 1, 50)}, Flat())
    assert "did not converge" in " ".join(str(fit).split())


def test_auto_finds_a_power_tail_and_leaves_light_ones_to_sufficient_statistics():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.random(3000), "y": 1 + rng.pareto(1.3, 3000)})
    found = cadet("y ~ x", d, "auto").predict(d[:1], "quantile", at=[0.999]).iloc[0, 0]
    assert 0.5 < found / stats.pareto.ppf(0.999, 1.3) < 2
    light = cadet("y ~ x", d[:500].assign(y=rng.normal(size=500)), "auto")
    assert light.predict(d[:1], "parameters").columns.tolist()[-2:] == ["mean", "sd"]


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("Surv(time, round(3 * x)) ~ z", "weibull", "must be 0 or 1, 1 or 2"),
        (
            "Surv(time, ifelse(event, 'dead', 'alive')) ~ z",
            "weibull",
            "Say which value is the event",
        ),
        ("Surv(entry, time, event) ~ x", "weibull", "is not after the entry"),
        ("Surv(upper, lower, type='interval2') ~ x", "weibull", "takes the lower end first"),
        ("Surv(time, time < 0) ~ x", "weibull", "no events"),
        ("Surv(time, event, type='mstate') ~ x", "weibull", "cannot be read"),
        ("Surv(time, event) ~ event", "weibull", "computed from the response"),
        ("Surv(time, event) ~ x", "uniform", "cannot fit a censored response"),
        ("Surv(value * seen, seen, type='left') ~ x", "lognormal", "no probability at all"),
    ],
)
def test_refusals(formula, family, message):
    with pytest.raises(InputError, match=message):
        cadet(formula, lives(100, seed=0), family)


@pytest.mark.parametrize(
    ("fitter", "formula"), [(cadet, "y ~ x"), (cadet, "y ~ x | x"), (cadet_forest, "y ~ x")]
)
def test_a_summary_says_when_a_shape_is_at_the_limit_of_its_range(fitter, formula):
    rng = np.random.default_rng(0)
    data, options = pd.DataFrame({"x": rng.random(300)}), {"max_depth": 1}
    if fitter is cadet_forest:
        options["n_trees"] = 10

    def says_so(y):
        summary = fitter(formula, data.assign(y=y), "student_t", **options).summary()
        return "limit of its range, df = 1e+05" in " ".join(str(summary).split())

    assert says_so(rng.random(300))
    assert not says_so(rng.standard_t(3, 300))
