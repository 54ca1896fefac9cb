"""Trees with regressions on simulated truths: python benchmarks/regression_trials.py."""

import numpy as np
import pandas as pd
from scipy import special

from condens import cadet

EFFECT, INFLATION = 0.35, 1.07
TRIAL = "y ~ trt | baseline | z1 + z2 + z3 + z4 + z5"
GLM_FAMILIES = ("gaussian", "poisson", "bernoulli", "gamma", "weibull")


def covariates(rng, n):
    return pd.DataFrame(rng.normal(size=(n, 5)), columns=[f"z{j}" for j in range(1, 6)])


def trial(rng, n, in_subgroup=0.0):
    """The treatment adds `in_subgroup` more where z1 > 0. z2 bears on the outcome in both arms."""
    data = covariates(rng, n).assign(trt=rng.permutation(n) % 2, baseline=rng.normal(size=n))
    data["effect"] = EFFECT + in_subgroup * (data.z1 > 0)
    prognosis = 0.7 * data.baseline + 0.5 * (data.z2 > 0)
    return data.assign(y=prognosis + data.effect * data.trt + rng.normal(size=n))


def mean_effect(seed):
    """The leaves' estimates, averaged over the patients."""
    tree = cadet(TRIAL, trial(np.random.default_rng(seed), 400))
    effects = tree.coefficients().query("term == 'trt'")["estimate"]
    return np.average(effects, weights=tree.leaves()["n"])


def honest_intervals(seed, n=400):
    """For each leaf, whether the 95% interval from new rows covers its population's mean effect."""
    rng = np.random.default_rng(seed)
    tree = cadet(TRIAL, trial(rng, n, in_subgroup=1))
    table = tree.coefficients(trial(rng, n, in_subgroup=1)).query("term == 'trt'").set_index("node")
    population = trial(rng, 50_000, in_subgroup=1)
    truth = population["effect"].groupby(tree.predict(population, "node")).mean()[table.index]
    return ((table["estimate"] - truth).abs() < special.ndtri(0.975) * table["se"]).to_numpy()


def keeps_the_root(seed, family, n=500):
    """The truth is a GLM in two of the five columns."""
    rng = np.random.default_rng(seed)
    data = covariates(rng, n)
    eta, left = 0.6 * data.z1 - 0.4 * data.z2, "y"
    if family == "gaussian":
        data["y"] = rng.normal(eta)
    elif family == "poisson":
        data["y"] = rng.poisson(np.exp(eta))
    elif family == "bernoulli":
        data["y"] = rng.binomial(1, special.expit(eta))
    elif family == "gamma":
        data["y"] = rng.gamma(2, np.exp(eta))
    else:
        life, follow_up = np.exp(eta) * rng.weibull(1.5, n), rng.uniform(0, 4, n)
        data, left = (
            data.assign(y=np.minimum(life, follow_up), event=life < follow_up),
            "Surv(y, event)",
        )
    tree = cadet(f"{left} ~ z1 + z2 | z1 + z2 + z3 + z4 + z5", data, family)
    return len(tree.leaves()) == 1


def inflated_over_true(seed, n=3000):
    """The predicted mean cost five years past eight years of data, over the true one."""
    rng = np.random.default_rng(seed)

    def claims(years):
        data = covariates(rng, n).assign(year=years)
        risk = np.where(data.z1 > 0, 2.0, 1.0) * np.where(data.z2 > 1, 1.5, 1.0)
        data["expected"] = 1000 * risk * INFLATION ** (data.year - 2015)
        return data.assign(cost=rng.gamma(2, data.expected / 2))

    past, future = claims(rng.integers(2015, 2023, n)), claims(2027)
    tree = cadet("cost ~ 1 | year | z1 + z2 + z3 + z4 + z5", past, "gamma")
    return tree.predict(future, "mean").mean() / future["expected"].mean()


def main():
    effects = np.array([mean_effect(seed) for seed in range(200)])
    error = effects.std() / len(effects) ** 0.5
    print(f"Effect of {EFFECT} in 200 trials of 400: {effects.mean():.3f} (SE {error:.3f})")
    covered = np.concatenate([honest_intervals(seed) for seed in range(300)])
    print(f"Honest 95% intervals in {len(covered)} leaves of 300 trials cover {covered.mean():.1%}")
    for family in GLM_FAMILIES:
        roots = [keeps_the_root(seed, family) for seed in range(100)]
        print(f"A {family} GLM stays the root in {sum(roots)} of 100, and {sum(roots[:20])} of 20")
    ratios = np.array([inflated_over_true(seed) for seed in range(40)])
    print(
        f"Five years on, predicted over true: {ratios.mean():.3f}, from {ratios.min():.3f} to "
        f"{ratios.max():.3f}, and within 10% in {(np.abs(ratios - 1) < 0.1).sum()} of 40"
    )


if __name__ == "__main__":
    main()
