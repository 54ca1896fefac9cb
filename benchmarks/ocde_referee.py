"""Default OCDE against the recorded peers: python benchmarks/ocde_referee.py [--ngboost] [set ...].

With --ngboost, NGBoost is fitted in the same run, so that the two CPU times compare.
"""

import sys
import time
import warnings

import catboost  # noqa: F401  (so that no set's time includes the import)
import numpy as np
import pandas as pd
import reference
from threadpoolctl import threadpool_limits

from condens import ocde
from condens.errors import CondensWarning


def ngboost_cdf(task):
    """A normal NGBoost that stops early on the last fifth of the training rows."""
    from ngboost import NGBRegressor
    from scipy import stats

    x = pd.get_dummies(pd.concat([task.train, task.test]).drop(columns="y")).to_numpy(float)
    y, rows = task.train["y"].to_numpy(float), len(task.train)
    mean, sd, cut = y.mean(), y.std(), int(0.8 * rows)
    z = (y - mean) / sd
    model = NGBRegressor(n_estimators=1000, learning_rate=0.04, verbose=False, random_state=0)
    model.fit(x[:cut], z[:cut], x[cut:rows], z[cut:], early_stopping_rounds=30)
    law = model.pred_dist(x[rows:], max_iter=model.best_val_loss_itr + 1).params
    return stats.norm.cdf((task.edges - mean) / sd, law["loc"][:, None], law["scale"][:, None])


def measure(task, with_ngboost):
    start = time.process_time()
    fit = ocde("y ~ .", task.train)
    cdf = fit.predict(task.test, "cdf", at=task.edges)
    row = {"data": task.name, "cpu_s": time.process_time() - start, **task.score(cdf)}
    lower, upper = fit.predict(task.test, "interval", level=0.9).to_numpy().T
    row["covered"] = np.mean((lower <= task.test["y"]) & (task.test["y"] <= upper))
    if with_ngboost:
        start = time.process_time()
        cdf = ngboost_cdf(task)
        row |= {"ngboost_cpu_s": time.process_time() - start, "ngboost": task.score(cdf)["log"]}
    return row


def main(arguments):
    with_ngboost = "--ngboost" in arguments
    tasks = reference.tasks([each for each in arguments if each != "--ngboost"])
    with threadpool_limits(1):
        own = pd.DataFrame([measure(task, with_ngboost) for task in tasks]).set_index("data")
    peers = reference.peers().set_index("peer").groupby("data")
    own["best_peer"] = peers["log"].idxmin()
    for score in ("log", "cde", "crps"):
        own[f"peer_{score}"] = peers[score].min()
    own = own.drop(columns=["cde_se", "crps_se"])
    print(own.round(4).to_string(), "\n\nMeans", sep="")
    print(own.mean(numeric_only=True).drop(["log_se", "covered"]).round(4).to_string(), "\n")
    for score in ("log", "cde", "crps"):
        wins = (own[score] < own[f"peer_{score}"]).sum()
        print(f"Lower {score} than the best peer on {wins} of {len(own)} sets.")
    print(f"CPU seconds in all: {own['cpu_s'].sum():.0f}")
    if with_ngboost:
        theirs = own["ngboost_cpu_s"].sum()
        print(f"NGBoost's: {theirs:.0f}; the ratio is {own['cpu_s'].sum() / theirs:.2f}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", CondensWarning)
    main(sys.argv[1:])
