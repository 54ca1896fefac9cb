"""What any sound fit must satisfy, over awkward responses: python benchmarks/sweep.py [model ...].

Each model is fitted with its defaults, and judged on fresh rows. A family that is wrong for the
response can make a requirement impossible, and the summary must then say that the fit is poor.
The script lists every other failure, and exits with 1 if there is any.
"""

import sys
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condens import cadet, cadet_forest, ocde
from condens.errors import InputError

MODELS = {"cadet": cadet, "cadet_forest": cadet_forest, "ocde": ocde}
# By the number of training rows, the number of seeds.
SEEDS = {20: 4, 100: 4, 1000: 3, 5000: 2}
FRESH_ROWS = 4000
# "Beyond chance" is beyond this many standard errors: there are over a thousand comparisons.
ERRORS = 3.5
# Estimating a parameter from n rows costs 1 / (2 n) nats on average. This allows for a few that
# were picked by chance, and for the fewer rows that a fold is fitted on.
NATS_OF_ESTIMATION = 10
NEGLIGIBLE_NATS = 0.02
# A few enormous losses would hide behind their own standard error, so their sd is capped.
MOST_SD = 3
# A kind of value that n rows would show this many times can be absent from them by chance.
UNSEEN_ROWS = 7
# In the training rows, the predicted mean is within this many standard errors of the observed one.
TOTAL_ERRORS = 2
LEVEL, NEGLIGIBLE_COVERAGE = 0.9, 0.02
# Words of the notes that say that the shape of the fit is wrong.
WRONG_FAMILY = ("tail is too", "too narrow", "too wide", "shape is wrong", "centre is off")
# And of the note that names a row which decides the score. No fresh row is like the outlier.
OUTLIER = "alone adds"


def with_outlier(y):
    return np.r_[999_999, y[1:]]


# Each draws a response from a signal s, between 0 and 1. Only training rows get the outlier.
RESPONSES = {
    "normal": lambda s, rng: rng.normal(2 * s, 0.5 + s),
    "noise": lambda s, rng: rng.normal(size=len(s)),
    "rare event": lambda s, rng: (rng.random(len(s)) < 0.01 + 0.05 * s).astype(float),
    "rare count": lambda s, rng: rng.poisson(0.02 + 0.15 * s).astype(float),
    "two values": lambda s, rng: np.where(rng.random(len(s)) < 0.2 + 0.5 * s, 7.5, 2.25),
    "mostly tied": lambda s, rng: np.where(rng.random(len(s)) < 0.9, 1.5, rng.normal(4 * s)),
    "rounded": lambda s, rng: rng.normal(2 * s).round(),
    "zeros": lambda s, rng: rng.gamma(1.5, 1 + 3 * s) * (rng.random(len(s)) < 0.2 + 0.4 * s),
    "two heavy tails": lambda s, rng: 2 * s + rng.standard_t(2.5, len(s)),
    "power tail": lambda s, rng: (1 + s) * (1 + rng.pareto(1.8, len(s))),
    "one outlier": lambda s, rng: rng.gamma(3, 1 + 3 * s),
}


def table(response, n, rng):
    data = pd.DataFrame({"x": rng.random(n), "z": rng.normal(size=n)})
    data["g"] = rng.permutation(np.resize(["a", "b", "c"], n))
    signal = 0.7 * data.x.to_numpy() + 0.3 * (data.g == "b").to_numpy()
    return data.assign(y=RESPONSES[response](signal, rng))


@dataclass
class Verdict:
    """The requirements that a fit fails, with the figures, and whether its summary owns up."""

    failures: dict
    excused: bool = False
    refused: bool = False

    @property
    def is_sound(self):
        return not self.failures or self.excused


def losses(fit, data=None):
    options = {"out_of_sample": True} if data is None else {}
    return -fit.predict(data, "log_density", at="observed", **options).to_numpy()


def capped_sd(values):
    return np.fmin(values.std(), MOST_SD)


def failures_of(fit, train, fresh):
    n, found = len(train), {}
    allowance = NEGLIGIBLE_NATS + NATS_OF_ESTIMATION / n
    own, null, held_out = losses(fit, fresh), losses(fit.update(". ~ 1"), fresh), losses(fit)

    possible = np.isfinite(own)
    if np.mean(~possible) > UNSEEN_ROWS / n:
        found["support"] = f"{np.mean(~possible):.1%} of rows have density 0"
    # Nor can n rows foretell a loss that is rarer than 1 in n.
    own, null = (
        np.minimum(each, np.quantile(each[np.isfinite(each)], 1 - 1 / n)) for each in (own, null)
    )
    own, excess = own[possible], (own - null)[possible]
    held_out = held_out[np.isfinite(held_out)]
    if not excess.mean() <= ERRORS * capped_sd(excess) / np.sqrt(len(excess)) + allowance:
        found["no worse than no predictors"] = f"{excess.mean():+.3g} nats"

    predicted, observed = fit.predict(train, "mean").mean(), train.y.mean()
    if not abs(predicted - observed) <= TOTAL_ERRORS * train.y.sem():
        found["total"] = f"mean {predicted:.4g} for {observed:.4g}"

    band = fit.predict(fresh, "interval", level=LEVEL)
    coverage = fresh.y.between(band.lower - 1e-9, band.upper + 1e-9).mean()
    error = np.sqrt(LEVEL * (1 - LEVEL) * (1 / n + 1 / len(fresh)))
    if coverage < LEVEL - ERRORS * error - NEGLIGIBLE_COVERAGE:
        found["coverage"] = f"{coverage:.1%}"

    error = max(capped_sd(own), capped_sd(held_out)) * np.sqrt(1 / n + 1 / len(fresh))
    if not abs(own.mean() - held_out.mean()) <= ERRORS * error + allowance:
        found["honest score"] = f"reports {held_out.mean():.3g}, and scores {own.mean():.3g}"
    return found


def judge(model, response, n, seed):
    rng = np.random.default_rng([seed, n, list(RESPONSES).index(response)])
    train, fresh = table(response, n, rng), table(response, FRESH_ROWS, rng)
    if response == "one outlier":
        train["y"] = with_outlier(train.y)
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.simplefilter("ignore")
        try:
            fit = MODELS[model]("y ~ x + z + g", train, seed=seed)
        except InputError:
            if train.y.nunique() > 1:
                raise
            return Verdict({}, refused=True)
        failures = failures_of(fit, train, fresh)
        notes = " ".join(fit.summary().notes) if failures else ""
    if model == "ocde":
        # It has no family, but it does take the tail beyond the data to be light.
        excuses = {"honest score": OUTLIER, "total": "upper tail is too light"}
        return Verdict(failures, all(k in excuses and excuses[k] in notes for k in failures))
    return Verdict(failures, excused=any(words in notes for words in (*WRONG_FAMILY, OUTLIER)))


def main(models):
    unsound = 0
    for model in models:
        counts = Counter()
        for n, seeds in SEEDS.items():
            for response in RESPONSES:
                for seed in range(seeds):
                    verdict = judge(model, response, n, seed)
                    if verdict.refused:
                        counts["refused, with a constant response"] += 1
                    elif not verdict.failures:
                        counts["pass"] += 1
                    else:
                        kind = "fail, and say so" if verdict.excused else "FAIL SILENTLY"
                        counts[kind] += 1
                        case = f"{model}, {response}, {n} rows, seed {seed}"
                        print(f"  {kind}: {case}: {verdict.failures}", flush=True)
                    unsound += not verdict.is_sound
        print(f"{model}: " + "; ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    return unsound


if __name__ == "__main__":
    sys.exit(bool(main(sys.argv[1:] or MODELS)))
