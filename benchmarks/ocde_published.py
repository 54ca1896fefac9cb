"""The paper's four estimators beside its Table 1: python benchmarks/ocde_published.py [set ...]."""

import sys

import pandas as pd
import reference

from condens import ocde

VARIANTS = {
    "raw": {},
    "raw smooth": {"smooth": True},
    "debiased": {"debias": True},
    "debiased smooth": {"debias": True, "smooth": True},
}
# CDE losses in Table 1 of Okuno and Polo (2021), in the order of VARIANTS.
PAPER = {
    "abalone": (67.93, -1.00, -4.81, -4.81),
    "ailerons": (39.14, -1.12, -8.07, -8.08),
    "bank32nh": (-25.14, -21.89, -5.21, -5.22),
    "bank8FM": (-10.54, -9.73, -10.63, -10.63),
    "cal_housing": (-6.03, -5.77, -5.20, -5.21),
    "cpu_act": (-15.78, -14.05, -13.13, -13.14),
    "cpu_small": (-14.98, -13.13, -12.50, -12.52),
    "delta_ailerons": (-5.48, -5.69, -10.69, -10.70),
    "elevators": (0.82, -6.79, -8.89, -8.90),
    "fried_delve": (-4.00, -4.00, -8.75, -8.75),
    "puma32H": (-3.62, -3.62, -5.91, -5.91),
    "puma8NH": (-2.28, -2.28, -2.32, -2.32),
    "winequality": (-2.79, -13.18, -2.50, -2.50),
}


def main(names):
    rows = {}
    for task in reference.tasks(names):
        cells = {}
        for (label, options), printed in zip(VARIANTS.items(), PAPER[task.name], strict=True):
            fit = ocde("y ~ .", task.train, method="published", **options)
            loss = task.score(fit.predict(task.test, "cdf", at=task.edges))["cde"]
            cells[label] = f"{loss:.2f} ({printed:.2f})"
        rows[task.name] = cells
        print(task.name, *cells.values(), file=sys.stderr)
    print("CDE loss (the paper's in brackets)", pd.DataFrame(rows).T.to_string(), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
