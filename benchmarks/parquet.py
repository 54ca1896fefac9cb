"""A tree's quantiles for a table larger than memory, from Parquet to Parquet, on Dask.

Usage: python benchmarks/parquet.py [ROWS ...]
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from condens import cadet

ROWS_A_FILE = 500_000
PREDICTORS = [f"x{j}" for j in range(10)]


def simulate(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(rows, len(PREDICTORS))), columns=PREDICTORS)
    return table.assign(y=rng.gamma(1 + 4 * table.x0, 1 + 3 * table.x1 * table.x2))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000  # Linux gives kilobytes


def measure(client, fit, rows):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        source.mkdir()
        for number, start in enumerate(range(0, rows, ROWS_A_FILE)):
            part = simulate(min(ROWS_A_FILE, rows - start), number + 1)[PREDICTORS]
            part.to_parquet(source / f"{number:04}.parquet", use_dictionary=False)

        cpu_before = sum(client.run(time.process_time).values())
        start = time.perf_counter()
        quantiles = fit.predict(dd.read_parquet(source), "quantile")
        quantiles.rename(columns=str).to_parquet(target, write_index=False)
        seconds = time.perf_counter() - start
        cpu = sum(client.run(time.process_time).values()) - cpu_before

        written = dd.read_parquet(target)
        expected = fit.predict(pd.read_parquet(source / "0000.parquet")[:1000], "quantile")
        assert len(written) == rows and np.array_equal(written.head(1000), expected)
        return seconds, cpu, max(client.run(peak_megabytes).values())


def main(sizes):
    fit = cadet("y ~ .", simulate(100_000, 0), "gamma")
    print(f"A gamma tree of {len(fit.leaves())} leaves; five quantiles a row")
    layout = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster,
        Client(cluster) as client,
    ):
        measure(client, fit, 2 * ROWS_A_FILE)  # the workers import and load compiled code
        workers = client.run(os.getpid)
        print(f"{'rows':>12}{'wall s':>10}{'worker CPU s':>14}{'peak MB a worker':>18}")
        for rows in sizes:
            seconds, cpu, peak = measure(client, fit, rows)
            print(f"{rows:>12,}{seconds:>10.1f}{cpu:>14.1f}{peak:>18,.0f}")
        assert client.run(os.getpid) == workers, "a worker was restarted"


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [2_000_000, 20_000_000])
