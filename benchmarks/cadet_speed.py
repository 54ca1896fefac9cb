"""Tree and forest speed, as ratios to peers in the same run: python benchmarks/cadet_speed.py."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np
import pandas as pd

from condens import cadet, cadet_forest

N_TREES = 20
FIT_SCRIPT = """
import numpy as np, pandas as pd
{imports}
rng = np.random.default_rng(1)
d = pd.DataFrame(rng.random((1000, 3)), columns=["a", "b", "c"])
d["y"] = rng.normal(3 * d.a, 0.5 + d.b)
print({fit})
"""
TREE_SCRIPT = FIT_SCRIPT.format(imports="import condens", fit='condens.cadet("y ~ a + b + c", d)')
OLS_SCRIPT = FIT_SCRIPT.format(
    imports="import statsmodels.formula.api as smf",
    fit='smf.ols("y ~ a + b + c", d).fit().summary()',
)


def table(n):
    """Friedman's first function as the mean of a gamma whose shape varies too; 20 predictors."""
    rng = np.random.default_rng(1)
    x = rng.random((n, 20))
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    mean += 10 * x[:, 3] + 5 * x[:, 4] + 1
    shape = 5 + 30 * x[:, 5]
    y = rng.gamma(shape, mean / shape)
    return pd.DataFrame(x).add_prefix("x").assign(y=y), x, y


def seconds(work, repeats=3, clock=time.process_time):
    """The median of a few timings."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return np.median(times)


def ratio(first, second, repeats=3, clock=time.process_time):
    """The median ratio of times taken in turn, so that a drifting machine affects both alike."""
    return np.median([seconds(first, 1, clock) / seconds(second, 1, clock) for _ in range(repeats)])


def show(what, value, target):
    print(f"{what:<58}{value:>8.2f}   {target}", flush=True)


def tree(data, family="gaussian", n_jobs=1):
    return lambda: cadet("y ~ .", data, family, max_depth=8, prune=None, n_jobs=n_jobs)


def forest(data, family="gaussian", n_jobs=1, n_trees=N_TREES):
    options = {"n_trees": n_trees, "min_leaf": 20, "mtry": 7, "n_jobs": n_jobs}
    return lambda: cadet_forest("y ~ .", data, family, **options)


def one_tree():
    import lightgbm
    from sklearn.tree import DecisionTreeRegressor

    data, x, y = table(1_000_000)
    limits = {"max_depth": 8, "num_leaves": 256, "num_threads": 1, "verbose": -1}
    sklearn = seconds(lambda: DecisionTreeRegressor(max_depth=8, min_samples_leaf=20).fit(x, y), 1)
    boosted = seconds(lambda: lightgbm.train(limits, lightgbm.Dataset(x, y), 1))
    for family in ("gaussian", "gamma"):
        own = seconds(tree(data, family))
        show(f"{family} tree: times as fast as scikit-learn", sklearn / own, ">= 25")
        show(f"{family} tree: times as fast as LightGBM", boosted / own, ">= 1")
        tracemalloc.start()
        tree(data, family)()
        peak = tracemalloc.get_traced_memory()[1] / data.memory_usage().sum()
        tracemalloc.stop()
        show(f"{family} tree: peak memory beyond the table, in tables", peak, "<= 1")
    small = seconds(tree(table(100_000)[0]))
    show("tree: time of 1,000,000 rows over 100,000", seconds(tree(data)) / small, "<= 12")


def forests():
    from rfcde import RFCDE
    from sklearn.ensemble import RandomForestRegressor

    data, x, y = table(50_000)
    peer = RandomForestRegressor(N_TREES, min_samples_leaf=20, max_features=7, random_state=0)
    for family, name, work, target in [
        ("gaussian", "scikit-learn", lambda: peer.fit(x, y), ">= 5"),
        ("gamma", "scikit-learn", lambda: peer.fit(x, y), ">= 8"),
        ("gaussian", "RFCDE", lambda: RFCDE(N_TREES, mtry=7, node_size=20).train(x, y), ">= 10"),
    ]:
        found = ratio(work, forest(data, family), 9)
        show(f"{family} forest: times as fast as {name}", found, target)


def threads():
    data = table(50_000)[0]
    two, one = (forest(data, n_jobs=n, n_trees=100) for n in (2, 1))
    show(
        "forest: wall time of two threads over one",
        ratio(two, one, 5, time.perf_counter),
        "<= 0.65",
    )
    data = table(1_000_000)[0]
    two, one = (tree(data, "gamma", n_jobs=n) for n in (2, 1))
    show("tree: wall time of two threads over one", ratio(two, one, 9, time.perf_counter), "< 1")


def start_up():
    def children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as empty:
        environment = {**os.environ, "NUMBA_CACHE_DIR": empty, "PYTHONPYCACHEPREFIX": empty}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def script(text, repeats):
            command = [sys.executable, "-c", text]
            options = {"env": environment, "check": True, "stdout": subprocess.DEVNULL}
            return seconds(lambda: subprocess.run(command, **options), repeats, children)

        ols = script(OLS_SCRIPT, 4)
        script("import condens, numba", 1)
        cold, warm = script(TREE_SCRIPT, 1), script(TREE_SCRIPT, 3)
    show("first fit: CPU seconds of compiling", cold - warm, "< 20")
    show("later scripts: time over statsmodels' OLS", warm / ols, "<= 1.5")


PARTS = {"tree": one_tree, "forest": forests, "threads": threads, "start": start_up}

if __name__ == "__main__":
    for family in ("gaussian", "gamma"):
        forest(table(100)[0], family)()  # compiles
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
