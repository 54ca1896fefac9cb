"""Training rows rearranged so that each is one draw, since the learners count rows."""

from dataclasses import replace

import numpy as np

from condens.formula import Frame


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
    divided, rows = frame.resampling.one_row_a_draw()
    return frame if len(rows) == len(frame) else frame.take(rows).with_weights(divided.weights)
