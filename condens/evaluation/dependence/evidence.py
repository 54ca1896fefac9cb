"""What the screens have in common: what they propose, and when they do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Vector

# A screen hands on at most this many rows, since the model is fitted to them six times.
MOST_ROWS = 2000
# With fewer groups or values than this, a column is a design's factor, which new rows will repeat.
LEAST_GROUPS = 15
# Distances are smaller if their mean is under this fraction of the others', by this many standard
# errors. Many columns are screened, so two would not do.
MOST_RATIO = 0.9
SCREEN_ERRORS = 3


@dataclass(frozen=True)
class Suspects:
    """Training rows that may depend on one another.

    Attributes
    ----------
    rows, labels
        Their positions, and a number that those which may belong together have in common.
    likeness
        What they have in common, as in "rows with a near copy".
    remedy
        What to pass if they do belong together.
    """

    rows: Vector
    labels: Vector
    likeness: str
    remedy: str


def ranks(values: Array) -> Matrix:
    """Each column's ranks on a scale of 0 to 1, with missing values last."""
    columns = pd.DataFrame(values.reshape(len(values), -1))
    return columns.rank(pct=True, na_option="bottom").to_numpy()


def are_smaller(distances: Vector, others: Vector) -> bool:
    """Whether some distances are clearly smaller than the others that they are paired with."""
    if len(distances) < LEAST_GROUPS:
        return False
    excess = others - distances
    error = excess.std() / np.sqrt(len(excess))
    is_real = excess.mean() > SCREEN_ERRORS * error
    return bool(is_real and distances.mean() < MOST_RATIO * others.mean())
