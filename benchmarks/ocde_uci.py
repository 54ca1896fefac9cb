"""Log loss on the UCI regression sets: python benchmarks/ocde_uci.py [set ...]."""

import sys
import time

import numpy as np
import pandas as pd
import reference

from condens import ocde

# naval and wine-red take few values, so that a density's log loss there says little.
SETS = ("concrete", "energy", "kin8nm", "power", "protein", "yacht")


def main(names):
    print(f"{'set':10}{'splits':>7}{'log loss':>10}{'SE':>7}{'covered':>9}{'CPU s a fit':>13}")
    for name, path in reference.data_files("uci", names or SETS).items():
        data, found = pd.read_csv(path), []
        for seed in range(3 if len(data) > 5000 else 10):
            shuffled = data.iloc[np.random.default_rng(seed).permutation(len(data))]
            train, test = shuffled[: int(0.9 * len(data))], shuffled[int(0.9 * len(data)) :]
            start = time.process_time()
            fit = ocde(f"{data.columns[-1]} ~ .", train, atoms=None, response="continuous")
            spent, levels = time.process_time() - start, fit.predict(test, "cdf", at="observed")
            found.append((fit.score(test, "log"), levels.between(0.05, 0.95).mean(), spent))
        loss, covered, spent = np.mean(found, axis=0)
        error = pd.DataFrame(found)[0].sem()
        print(
            f"{name:10}{len(found):7}{loss:10.3f}{error:7.3f}{covered:9.1%}{spent:13.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
