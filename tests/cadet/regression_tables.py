"""Rows whose location has a slope that changes at z = 0.5, with a response for every family."""

import numpy as np
import pandas as pd
from scipy import special, stats

CENSORED = "Surv(time, event)"
FAMILIES = {
    "real": "gaussian student_t sinh_arcsinh",
    "peak": "gev",
    "amount": "gamma lognormal exponential inverse_gaussian rayleigh weibull box_cox box_cox_t "
    "log_logistic generalized_gamma piecewise_exponential",
    "excess": "generalized_pareto",
    "count": "poisson negative_binomial geometric zero_poisson zero_negative_binomial",
    "yes": "bernoulli",
    "factor(yes)": "categorical",
    "share": "beta",
    "claim": "zero_gamma zero_lognormal tweedie",
    "cover": "zero_beta",
    "whole": "zero_one_beta",
    "cbind(hits, 8 - hits)": "binomial beta_binomial",
    "grade": "ordinal",
    CENSORED: "weibull lognormal piecewise_exponential",
}
CASES = [(left, family) for left, names in FAMILIES.items() for family in names.split()]


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.uniform(-2, 2, n), "w": rng.uniform(-2, 2, n), "z": rng.random(n)})
    d["g"] = rng.choice(list("abc"), n)
    location = np.where(d.z > 0.5, 0.7 * d.x + 0.4, -0.5 * d.x) + 0.3 * d.w
    mean, p = np.exp(location), special.expit(2 * location)
    is_zero = rng.random(n) < 0.15 + 0.3 * (d.g == "a")
    d["real"], d["amount"] = location + 0.5 * rng.standard_t(8, n), rng.gamma(4, mean / 4)
    d["excess"] = 0.01 + mean * stats.genpareto(0.2).rvs(n, random_state=rng)
    d["count"], d["yes"] = rng.negative_binomial(6, 6 / (6 + 3 * mean)), rng.binomial(1, p)
    d["share"] = rng.beta(30 * special.expit(location), 30 * special.expit(-location))
    d["claim"], d["cover"] = d.amount * ~is_zero, d.share * ~is_zero
    d["whole"], d["hits"] = d.cover.mask(rng.random(n) < 0.1, 1), rng.binomial(8, d.share)
    grades = np.digitize(2 * location + rng.logistic(size=n), [-1, 0, 1.5])
    d["grade"] = pd.Categorical.from_codes(grades, list("pqrs"), ordered=True)
    d["peak"] = location + 0.5 * stats.genextreme(-0.05).rvs(n, random_state=seed)
    stop = rng.exponential(4, n)
    return d.assign(time=np.minimum(d.amount, stop), event=(d.amount <= stop).astype(int))
