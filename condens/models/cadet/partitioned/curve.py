"""The cross-validation curve of all the rows, from one pass over the blocks.

The lots are dealt into batches. A row or a group is in one batch, so the batches are independent,
and their mean losses give the paired standard errors.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.models.cadet.loss_limits import LossLimits
from condens.models.cadet.partitioned.blocks import BinnedTable, Block, Scheme
from condens.models.cadet.partitioned.passes import merged
from condens.models.cadet.pruning import PruningPath
from condens.models.cadet.validation import Curve, held_out_losses, limited

# With this many batches a standard error is itself within about 2%. There are fewer, down to the
# second number, if a table of batches by subtrees would have more cells than the third.
MOST_BATCHES, FEWEST_BATCHES, MOST_CELLS = 1000, 50, 2_000_000


def curve_of(
    table: BinnedTable,
    paths: Sequence[PruningPath],
    fold_of_lot: Vector,
    penalties: Vector,
    limits: LossLimits,
    heaviest: float,
    rng: np.random.Generator,
) -> Curve:
    """As `FoldTrees.curve`. No row weighs more than `heaviest`."""
    n_batches = int(np.clip(MOST_CELLS // len(penalties), FEWEST_BATCHES, MOST_BATCHES))
    batch_of_lot = rng.permutation(len(fold_of_lot)) % n_batches
    totals = np.zeros((batch_of_lot.max() + 1, len(penalties) + 1))
    for fold, path in enumerate(paths):
        # A copy has nothing cached, and so is less to send.
        request = replace(path), fold_of_lot == fold, batch_of_lot, penalties, limits, heaviest
        totals += table.passes.run("held-out losses", merged(sum, table.each(_totals, *request)))
    losses, weights = totals[:, :-1] / totals[:, -1].sum(), totals[:, -1:] / totals[:, -1].sum()
    means = losses.sum(axis=0)
    deviations = losses - weights * means
    deviations -= deviations[:, [means.argmin()]]
    return Curve(means, np.sqrt((deviations**2).sum(axis=0)), len(paths))


def _totals(
    block: Block,
    scheme: Scheme,
    path: PruningPath,
    is_held_out: Vector,
    batch_of_lot: Vector,
    penalties: Vector,
    limits: LossLimits,
    heaviest: float,
) -> Matrix:
    """For each batch, one fold's total loss under each penalty, and then its weight."""
    shape = batch_of_lot.max() + 1, len(penalties) + 1
    changes, totals = np.zeros(shape), np.zeros(shape[0])
    for rows in block.take(np.flatnonzero(is_held_out[block.lots])).chunks():
        x, observations = scheme.values(rows), scheme.observations(rows)
        if not len(x):
            continue
        part = limited(held_out_losses(path, x, observations, penalties), limits)
        batches = batch_of_lot[rows.lots][part.rows]
        weights = np.minimum(observations.weights, heaviest)[part.rows]
        for position, sign in ((part.first, 1), (part.stop, -1)):
            cells = batches * shape[1] + position
            np.add.at(changes.reshape(-1), cells, sign * weights * part.losses)
        totals += np.bincount(batches, weights * (part.first == 0), shape[0])
    return np.column_stack([changes.cumsum(axis=1)[:, :-1], totals])
