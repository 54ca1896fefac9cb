"""Which rows are held out together, and how precise a mean over the rows is.

Both follow from what is independent: a row, a group, a block of times, or each draw that a
frequency weight counts. docs/rows.md gives the rules.
"""

from condens.resampling.core import Resampling
from condens.resampling.folds import Fold, Folds
from condens.resampling.sampling import Sampling

__all__ = ["Fold", "Folds", "Resampling", "Sampling"]
