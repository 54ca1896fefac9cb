"""Trees that split on scores, as ratios to peers: python benchmarks/survival_speed.py."""

from functools import partial

import numpy as np
import pandas as pd
from cadet_speed import ratio, seconds

from condens import cadet, cadet_forest

N_TREES = 20


def predictors(n, p):
    rng = np.random.default_rng(1)
    x = rng.random((n, p))
    return pd.DataFrame(x).add_prefix("x"), 2 * x[:, 0] + np.sin(6 * x[:, 1]) * x[:, 2], rng


def censored_forest():
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    x, signal, rng = predictors(20_000, 10)
    life, follow_up = 300 * np.exp(signal) * rng.weibull(1.5, len(x)), rng.uniform(0, 3000, len(x))
    data = x.assign(time=np.ceil(np.minimum(life, follow_up)), event=life <= follow_up)
    options = {"n_trees": N_TREES, "min_leaf": 15, "mtry": 3}
    cadet_forest("Surv(time, event) ~ .", data[:200], "weibull", **options)
    own = seconds(lambda: cadet_forest("Surv(time, event) ~ .", data, "weibull", **options))
    peer = RandomSurvivalForest(N_TREES, min_samples_leaf=15, max_features=3, low_memory=True)
    theirs = seconds(lambda: peer.fit(x, Surv.from_arrays(data.event, data.time)), repeats=1)
    print(f"{N_TREES} censored trees on 20,000 rows: {theirs / own:.1f} times as fast as sksurv's")


def student_t_tree():
    x, signal, rng = predictors(100_000, 20)
    data = x.assign(y=signal + (1 + x.x3) * rng.standard_t(4, len(x)))
    families = ("student_t", "gaussian")
    for family in families:
        cadet("y ~ .", data[:200], family)
    for prune in ("cv", "bic"):
        times = ratio(*(partial(cadet, "y ~ .", data, each, prune=prune) for each in families))
        print(f'Student t over Gaussian on 100,000 rows, prune="{prune}": {times:.1f}')


if __name__ == "__main__":
    censored_forest()
    student_t_tree()
