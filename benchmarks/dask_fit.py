"""Trees from a Dask DataFrame: equal to pandas', on 50 million rows, and with a worker killed.

Usage: python benchmarks/dask_fit.py [pruned] [unpruned] [equal] [killed]
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from parquet import PREDICTORS, ROWS_A_FILE, peak_megabytes, simulate

from condens import cadet

SMALL, LARGE = 5_000_000, 50_000_000


@contextmanager
def two_workers():
    layout = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster,
        Client(cluster) as client,
    ):
        with parquet_files(2 * ROWS_A_FILE) as folder:
            warm_up(dd.read_parquet(folder))
        yield client


def warm_up(data):
    """Import, and load the compiled code."""
    cadet("y ~ .", data, "gamma", max_depth=1, folds=2)


@contextmanager
def parquet_files(rows):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rows // ROWS_A_FILE):
            part = simulate(ROWS_A_FILE, number + 1)
            part.to_parquet(Path(folder, f"{number:04}.parquet"), use_dictionary=False)
        yield folder


def tree(data, prune=None, max_depth=8):
    return cadet("y ~ .", data, "gamma", max_depth=max_depth, prune=prune)


def are_equal(first, second):
    first, second = first.leaves(), second.leaves()
    numbers = ["n", "shape", "rate"]
    return first["rule"].equals(second["rule"]) and np.allclose(first[numbers], second[numbers])


def equal():
    warnings.filterwarnings("ignore", "Sending large graph")  # of dd.from_pandas
    data, test = simulate(1_000_000, 1), simulate(200_000, 2)
    coarse = data.round(dict.fromkeys(PREDICTORS, 2))
    expected = tree(coarse, max_depth=None)
    with two_workers():
        for name, table, parts in (
            ("shuffled", coarse, 3),
            ("sorted", coarse.sort_values("x0"), 40),
        ):
            fit = tree(dd.from_pandas(table, npartitions=parts, sort=False), max_depth=None)
            found = f"{len(fit.leaves()):,} leaves, equal {are_equal(fit, expected)}"
            print(f"101 values, {name}, {parts} partitions: {found}")
        for prune in (None, "cv"):
            fits = tree(dd.from_pandas(data, npartitions=8), prune), tree(data, prune)
            losses = ", ".join(f"{fit.score(test):.5f}" for fit in fits)
            print(f"Distinct values, prune={prune}: test log loss of Dask's and pandas' {losses}")


def killed():
    with parquet_files(SMALL) as folder, two_workers() as client:
        start = time.perf_counter()
        expected = tree(dd.read_parquet(folder))
        seconds = time.perf_counter() - start
        victim = min(client.run(os.getpid).values())
        threading.Timer(0.6 * seconds, os.kill, (victim, signal.SIGKILL)).start()
        start = time.perf_counter()
        fit = tree(dd.read_parquet(folder))
        again = time.perf_counter() - start
        assert victim not in client.run(os.getpid).values(), "the fit ended first"
        print(f"A worker killed: equal {are_equal(fit, expected)}, {again:.1f} s for {seconds:.1f}")


def in_memory(folder, prune):
    warm_up(simulate(10_000, 0))
    data = pd.read_parquet(folder)
    start = time.process_time()
    tree(data, prune)
    return time.process_time() - start


def on_workers(folder, prune):
    """Seconds of the clock and of all CPUs; and the peak memory of a worker and of the client."""
    with two_workers() as client:

        def cpu():
            return time.process_time() + sum(client.run(time.process_time).values())

        workers, cpu_before, start = client.run(os.getpid), cpu(), time.perf_counter()
        tree(dd.read_parquet(folder), prune)
        seconds, cpu_seconds = time.perf_counter() - start, cpu() - cpu_before
        assert client.run(os.getpid) == workers, "a worker was restarted"
        return seconds, cpu_seconds, max(client.run(peak_megabytes).values()), peak_megabytes()


def apart(function, *arguments):
    """Call it in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(rows, prune):
    with parquet_files(rows) as folder:
        seconds, cpu, worker, client = apart(on_workers, folder, prune)
        line = f"{rows:,} rows, prune={prune}: {seconds:.1f} s, CPU {cpu:.1f} s"
        if rows == SMALL:
            line += f" (in memory {apart(in_memory, folder, prune):.1f} s)"
        print(f"{line}, peak MB of a worker {worker:,.0f}, of the client {client:,.0f}")
        return seconds


def scaling(prune):
    """The small table is timed before and after the large one, since a machine's speed drifts."""
    before, large, after = (measure(rows, prune) for rows in (SMALL, LARGE, SMALL))
    print(f"Ten times the rows take {2 * large / (before + after):.1f} times as long")


# A new process inherits its parent's peak memory, so the parts that measure it come first.
PARTS = {
    "pruned": lambda: scaling("cv"),
    "unpruned": lambda: scaling(None),
    "equal": equal,
    "killed": killed,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
