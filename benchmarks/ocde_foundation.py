"""Default OCDE against the foundation models' published CRPS: python benchmarks/ocde_foundation.py.

Each figure is our CRPS over that of the best foundation model on the set, under the protocol of
Izbicki and Rodrigues (arXiv 2603.26611). The size counts training and test rows.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import reference
from joblib import Parallel, delayed

from condens import ocde
from condens.errors import CondensWarning

SIZES = (50, 500, 1000)


def density(train, test, grid):
    fit = ocde(f"{train.columns[-1]} ~ .", train, response="continuous", atoms=None)
    return fit.predict(test, "density", at=grid)


def ratio(name, size):
    warnings.simplefilter("ignore", CondensWarning)
    protocol = reference.referee("foundation")
    return protocol.crps_ratio(density, size, {name: protocol.FILES[name]})


def main(sizes):
    names = list(reference.referee("foundation").FILES)
    run = Parallel(n_jobs=-1)
    ratios = {size: run(delayed(ratio)(name, size) for name in names) for size in sizes}
    table = pd.DataFrame(ratios, index=names)
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(table.round(3).to_string())


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
