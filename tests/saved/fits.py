"""The fits that each format's folder holds. They use only the public interface, on simulated rows.

Between them they have every stored class, every family with a leaf on its floor or boundary, and
every basis.
"""

import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy import stats

from condens import cadet, cadet_forest, ocde

SHARES = "cbind(s1, s2, s3)"
CENSORED = "Surv(entry, time, y < 15)"
RESPONSES = {
    "y": "gaussian uniform gamma lognormal exponential inverse_gaussian rayleigh pareto weibull "
    "box_cox student_t sinh_arcsinh box_cox_t generalized_pareto gev log_logistic "
    "generalized_gamma piecewise_exponential",
    "n": "poisson negative_binomial geometric categorical zero_poisson zero_negative_binomial",
    "cbind(n, 9 - n)": "binomial beta_binomial",
    "grade": "ordinal",
    "yes": "bernoulli",
    "s1": "beta",
    "angle": "von_mises",
    "rain": "zero_gamma zero_lognormal tweedie",
    "cover": "zero_beta zero_one_beta",
    "cbind(y, e)": "multivariate_gaussian multivariate_lognormal",
    SHARES: "dirichlet logistic_normal",
}

# One family for each way in which a regression can move a location.
LOCATIONS = [
    ("y", "inverse_gaussian"),
    ("y", "exponential"),
    ("n", "geometric"),
    ("s1", "beta"),
    ("cover", "zero_one_beta"),
    (CENSORED, "piecewise_exponential"),
    ("grade", "ordinal"),
    ("factor(yes)", "categorical"),
    ("cbind(n, 9 - n)", "binomial"),
]


def table(n, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.random(n).round(3), rng.normal(size=n).round(2)
    d = pd.DataFrame({"x": x, "z": z, "g": rng.choice(list("abc"), n)})
    d["many"] = [f"k{k}" for k in rng.integers(30, size=n)]
    d["e"] = rng.lognormal(0, 0.8, n).round(2)
    d["day"] = pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(900 * x, "D")
    d["gaps"] = d.z.mask(rng.random(n) < 0.2)
    d["y"] = rng.gamma(4, 1 + 3 * (x > 0.5) + (d.g == "b")).round(2)
    d["n"] = rng.poisson(3 * x * d.e).clip(max=9)
    d["yes"] = (rng.random(n) < x).astype(int)
    d["angle"] = rng.vonmises(3 * x, 3).round(2)
    d[["s1", "s2"]] = np.array([rng.dirichlet([3 + 6 * v, 5, 5])[:2] for v in x]).round(3)
    d["s3"] = 1 - d.s1 - d.s2
    d["rain"], d["cover"] = d.y * d.yes, d.s1 * d.yes
    d["label"] = np.where(d.yes, "up", rng.choice(["down", "flat"], n))
    d["ring"] = rng.choice([-4, 4], n) * np.sqrt(1 - (2 * x - 1) ** 2) + rng.normal(0, 0.4, n)
    d["steps"] = 3 * (x > 0.3) * (z > 0) + rng.normal(0, 0.1 + 0.5 * (x > 0.6), n)
    d["comb"] = rng.integers(6, size=n) * (1 + (x > 0.5)) + rng.normal(0, 0.08, n)
    d["wave"] = np.sin(5 * x + 2 * z) + np.log(d.e) + rng.normal(0, 0.05 + 0.2 * x, n)
    d["grade"] = pd.cut(d.y, [0, 4, 8, 16, np.inf], labels=["low", "fair", "good", "high"])
    d["time"], d["entry"] = d.y.clip(upper=15), d.y.clip(upper=1) * d.x.round(1) / 2
    return d


def new_rows():
    """Ordinary rows, and rows with predictors that are missing, unseen or far out."""
    new = table(9, seed=99)
    new["x"] = [0.02, 0.2, 0.45, 0.6, 0.8, 0.99, np.nan, -3.0, 40.0]
    new.loc[6, ["g", "many", "z"]] = None, None, np.nan
    new.loc[7:, "z"] = 25.0, -9.0
    return new


def with_ties(d):
    """Give the rows of lowest x one response, so that their leaf is on its floor or boundary."""
    tied = {"y": 3.0, "e": 0.01, "n": 0, "yes": 0, "angle": 1.0, "rain": 0.0, "cover": 0.0}
    tied |= {"s1": 0.2, "s2": 0.3, "s3": 0.5}
    return d.assign(**{name: d[name].mask(d.x < 0.3, value) for name, value in tied.items()})


def near_copies(d):
    """Each row four times, nearly, with a response that only its copies can tell."""
    rng = np.random.default_rng(3)
    copies = d.assign(y=rng.normal(10, 3, len(d))).loc[d.index.repeat(4)]
    jitter = {name: copies[name] + rng.normal(0, 0.002, len(copies)) for name in "xzey"}
    return copies.assign(**jitter)


def fits():
    d = table(1200, seed=1)
    few, tied = d[:100], with_ties(d[:100])
    made = {
        f"family_{family}": cadet(f"{left} ~ x", tied, family, max_depth=2, prune=None)
        for left, names in RESPONSES.items()
        for family in names.split()
    }
    made |= {
        f"regression_{family}": cadet(f"{left} ~ z | x", d[:150], family, max_depth=1, prune=None)
        for left, family in LOCATIONS
    }
    bases = "poly(x, 2) + bs(z, 4) + ns(e, 3) + cr(x, 3) + cc(z, 3) + scale(e) + I(x - mean(x))"
    tree = cadet("y ~ day + g + gaps", few, ["gamma", "lognormal"], folds=few.index % 3)
    return made | {
        "tree_columns": tree,
        "tree_conformal": tree.conformalize(d[100:160]),
        "tree_conformal_by": tree.conformalize(d[100:160], by="g"),
        "tree_bootstrap": cadet("y ~ x", few, "gamma", max_depth=1).bootstrap(3),
        "tree_dask": cadet("y ~ x + g", dd.from_pandas(few, npartitions=2), "gamma", folds=3),
        "forest_dask": cadet_forest("y ~ x + g", dd.from_pandas(few, npartitions=2), n_trees=3),
        "tree_bases": cadet(f"wave ~ {bases}", few, min_leaf=4, prune=None),
        "tree_offset": cadet("n ~ many + offset(log(e))", d[:300], "poisson", weights="y"),
        "tree_product": cadet("cbind(rain, n) ~ x", few, "auto"),
        "tree_shares": cadet(f"{SHARES} ~ x", few),
        "tree_censored": cadet(f"{CENSORED} ~ x + g", d[:300], "weibull"),
        "forest_censored": cadet_forest(f"{CENSORED} ~ x", few, "lognormal", n_trees=3),
        "tree_bars": cadet("y ~ gaps * g | ns(e, 2) + offset(log(e)) | x", d[:300], "gamma"),
        "tree_monotone": cadet("rain ~ x + z", few, "zero_gamma", monotone={"x": 1}, prune=None),
        "forest_bars": cadet_forest(
            "y ~ x | x + g", few, "lognormal", n_trees=3, monotone={"x": 1}
        ),
        "forest_bars_mixture": cadet_forest("y ~ z | x", few, n_trees=3, combine="mixture"),
        "ocde_censored": ocde(f"{CENSORED} ~ x + g", d[:300]),
        "ocde_limits": ocde("pmin(steps, e) ~ x", few, support=(None, "e")),
        "ocde_tobit": ocde("pmax(wave, 0) ~ x + z + e", d[:200]),
        "ocde_ordered": ocde("grade ~ x", few),
        "forest_pooled": cadet_forest("rain ~ x + z", tied, "zero_gamma", n_trees=3),
        "forest_mixture": cadet_forest("angle ~ x", few, "von_mises", n_trees=3, combine="mixture"),
        "ocde_ring": ocde("ring ~ x", d[:300]),
        "ocde_steps": ocde("steps ~ x + gaps + z + many", d[:600]),
        "ocde_wave": ocde("wave ~ x + z + e", d[:800]),
        "ocde_copies": ocde("y ~ x + z + e", near_copies(d[:200])),
        "ocde_zeros": ocde("rain ~ x + g", d[:200]),
        "ocde_counts": ocde("n ~ x + e", few),
        "ocde_share": ocde("s1 ~ x", d[:30], support=(0, 1)),
        "ocde_factor": ocde("label ~ x + z", few),
        "ocde_factor_tree": ocde("label ~ x", few, instrument=cadet("label ~ x", few, "auto")),
        "ocde_vector": ocde("cbind(y, steps, wave) ~ x", d[:30]),
        "ocde_family": ocde("rain ~ x", d[:60], instrument="zero_gamma"),
        "ocde_scipy": ocde("y ~ x", few, instrument=stats.t(4, 10, 8)),
        "ocde_tree": ocde("y ~ day + g + gaps", few, instrument=tree),
        "ocde_published": ocde("ring ~ x", few, method="published"),
        "ocde_smooth": ocde("y ~ x", few, method="published", smooth=True, debias=True),
    }


def predictions(fit, new):
    """What a fit predicts for these rows, by type, as flat lists of numbers."""
    measure = fit.predict(new, "distribution").measure
    found = {"observed": fit.predict(new, "log_density", at="observed")}
    if measure.levels:
        found["density"] = fit.predict(new)
    else:
        margin = {"margin": len(measure.margins) - 1} if measure.margins else {}
        far_and_near = [-60, -1, 0, 0.3, 3, 12, 400]
        asked = {
            "log_density": {"at": far_and_near},
            "cdf": {"at": [0.3, 3]},
            "quantile": {"at": [1e-6, 0.3, 0.999]},
            "interval": {},
            "mean": {},
            "variance": {},
            "mode": {},
        }
        found |= {type: fit.predict(new, type, **more, **margin) for type, more in asked.items()}
        found["hdr"] = np.concatenate(fit.predict(new[2:4], "hdr", **margin).tolist())
    return {type: np.ravel(values).tolist() for type, values in found.items()}
