"""Fit a density tree and an odds estimator to Engel's household budgets, and plot both.

Usage: python vignettes/demo.py FOLDER

The data are the income and food spending of 235 Belgian households, from Ernst Engel (1857), as
used by Koenker and Bassett (1982) and shipped with statsmodels.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import statsmodels.datasets.engel

from condens import cadet, ocde


def main(folder: Path) -> None:
    engel = statsmodels.datasets.engel.load_pandas().data
    tree = cadet("foodexp ~ income", engel, family="gamma")
    free = ocde("foodexp ~ income", engel)
    print(tree, tree.summary(), free.summary(), sep="\n\n", end="\n\n")

    plt.switch_backend("agg")  # the plots go to files, so no display is needed
    plots = {
        "tree": tree.plot(),
        "tree_pruning": tree.plot("pruning"),
        "ocde_quantiles": free.plot(),
        "ocde_density": free.plot("density"),
        "ocde_heatmap": free.plot("heatmap"),
        "ocde_diagnostics": free.plot("diagnostics"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, plot in plots.items():
        path = folder / f"{name}.png"
        plot.figure.savefig(path, dpi=150)
        print(f"Saved {path}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the plots go")
    main(parser.parse_args().folder)
