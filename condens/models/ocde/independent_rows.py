"""Training rows rearranged so that each is one draw, since the learners count rows."""

from dataclasses import replace

import numpy as np

from condens.formula import Frame

# Dividing counts adds at most this many rows. Beyond it, each row holds several draws.
MOST_ADDED_ROWS = 20_000


def one_row_a_draw(frame: Frame) -> Frame:
    """Merge exact copies into one weighted row, and divide a count of draws into several rows."""
    return _divided(_merged(frame))


def _merged(frame: Frame) -> Frame:
    copies = frame.sampling.copies
    if copies is None:
        return frame
    _, first, which = np.unique(copies, return_index=True, return_inverse=True)
    merged = frame.take(first).with_weights(np.bincount(which, frame.observations.weights))
    return replace(merged, sampling=replace(merged.sampling, copies=None))


def _divided(frame: Frame) -> Frame:
    draws = frame.resampling.draws
    added = float((draws - 1).sum())
    if not added:
        return frame
    n_rows = np.ceil(draws / max(added / MOST_ADDED_ROWS, 1)).astype(int)
    rows = np.repeat(np.arange(len(frame)), n_rows)
    return frame.take(rows).with_weights((frame.observations.weights / n_rows)[rows])
