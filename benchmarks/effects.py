"""Bias and coverage of `effects` on simulated studies of 400 rows whose true effect is known.

Usage: effects.py [trials] [studies, with commas] [models, with commas]
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from condens import cadet, cadet_forest, ocde

ROWS, ROWS_FOR_THE_TRUTH = 400, 4_000_000
EFFECT = 0.35
MODELS = {"tree": cadet, "forest": cadet_forest, "ocde": ocde}
PREDICTORS = "arm + a + b + c + sex"


def subjects(n, rng):
    d = pd.DataFrame(rng.normal(size=(n, 4)), columns=["a", "b", "c", "noise"])
    return d.assign(sex=rng.integers(2, size=n), luck=rng.random(n), id=np.arange(n) // 20)


def linear(d, arm):
    return d.a + 0.5 * d.b + 0.3 * d.sex + EFFECT * arm + d.noise


def curved(d, arm):
    return d.a**2 / 2 + np.sin(2 * d.b) + EFFECT * arm + d.noise


def interacting(d, arm):
    return 0.7 * d.a * d.b + (d.c > 0.3) + EFFECT * arm + d.noise


def responders(d, arm):
    """A quarter of the treated gain two standard deviations."""
    return 0.6 * d.a + 0.8 * d.noise + 2 * arm * (d.luck < 0.25)


def by_site(d, arm):
    return linear(d, arm) + 0.5 * d.groupby("id").noise.transform("first")


def rare(d, arm):
    return (d.luck < special.expit(-3 + d.a + 0.7 * arm)).astype(int)


def lifetime(d, arm):
    return np.exp(0.7 * d.a + 0.5 * arm) * (-np.log(d.luck)) ** 0.7


def at_random(d):
    return np.full(len(d), 0.5)


def by_a(d):
    return special.expit(d.a)


def by_a_curve(d):
    return special.expit(d.a**2 / 2 - 0.5 + np.sin(2 * d.b))


def by_an_interaction(d):
    return special.expit(0.7 * d.a * d.b + 1.5 * (d.c > 0.3) - 0.6)


def mean(y):
    return y.mean()


def survives(y):
    return (y > 1).mean()


def restricted_mean(y):
    return y.clip(upper=2).mean()


CENTILE = partial(np.quantile, q=0.9), {"type": "quantile", "at": 0.9}
# By name: the response, the probability of treatment, and the figures that are compared.
STUDIES = {
    "trial": (linear, at_random, [(mean, {}), (np.median, {"type": "median"})]),
    "confounded": (linear, by_a, [(mean, {}), (np.median, {"type": "median"})]),
    "curved": (curved, by_a_curve, [(mean, {})]),
    "interacting": (interacting, by_an_interaction, [(mean, {})]),
    "responders": (responders, at_random, [CENTILE]),
    "sites": (by_site, at_random, [(mean, {}), CENTILE]),
    "rare": (rare, by_a, [(mean, {})]),
    "censored": (
        lifetime,
        by_a,
        [
            (survives, {"type": "survival", "at": 1}),
            (restricted_mean, {"type": "limited_mean", "at": 2}),
            (np.median, {"type": "median"}),
        ],
    ),
}


def fitted(study, model, seed):
    response, propensity, _ = STUDIES[study]
    rng = np.random.default_rng(seed)
    d = subjects(ROWS, rng)
    d["arm"] = (rng.random(ROWS) < propensity(d)).astype(int)
    left, options = "y", {}
    if study == "sites":
        d["arm"], options = d.id % 2, {"groups": "id"}
    d["y"] = response(d, d.arm)
    if study == "censored":
        end = rng.uniform(0, 5, ROWS)
        d["y"], d["event"], left = np.minimum(d.y, end), d.y <= end, "Surv(y, event)"
    if model != "ocde":
        options["family"] = {"rare": "bernoulli", "censored": "weibull"}.get(study, "gaussian")
    return MODELS[model](f"{left} ~ {PREDICTORS}", d, **options)


def main(trials="200", studies=None, models=None):
    print("study       model   type           truth    mean  its SE      sd  mean se  covered")
    for study in studies.split(",") if studies else STUDIES:
        response, _, figures = STUDIES[study]
        everyone = subjects(ROWS_FOR_THE_TRUTH, np.random.default_rng(0))
        truths = [of(response(everyone, 1)) - of(response(everyone, 0)) for of, _ in figures]
        for model in models.split(",") if models else MODELS:
            fits = (fitted(study, model, seed) for seed in range(1, int(trials) + 1))
            tables = [
                [fit.effects("arm", contrast=True, **asked) for _, asked in figures] for fit in fits
            ]
            for k, (truth, (_, asked)) in enumerate(zip(truths, figures, strict=True)):
                found = pd.concat([each[k] for each in tables])
                covered = ((found.lower <= truth) & (truth <= found.upper)).mean()
                print(
                    f"{study:11} {model:7} {asked.get('type', 'mean'):12} {truth:7.3f} "
                    f"{found.estimate.mean():7.3f} {found.estimate.sem():7.3f} "
                    f"{found.estimate.std():7.3f} {found.se.mean():8.3f} {covered:8.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
