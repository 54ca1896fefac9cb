"""Notes on training rows that hold less evidence than their number suggests."""

import numpy as np

from condens.formula import Frame
from condens.notation import percent

# With fewer groups than this, a clustered standard error is itself uncertain by over a fifth.
FEW_GROUPS = 12


def row_notes(frame: Frame) -> list[str]:
    notes = []
    counts = frame.design.roles.counts
    n_clusters, what = (
        (counts["groups"], "groups") if counts["groups"] else (counts["time"], "times")
    )
    if 0 < n_clusters < FEW_GROUPS:
        notes.append(
            f"There are only {n_clusters} {what}, so the figures out of sample and all standard "
            "errors are rough."
        )
    weights, capped = frame.observations.weights, frame.resampling.capped.weights
    if frame.sampling.weight_type is not None and (capped < weights).any():
        heaviest = int(np.argmax(weights / capped))
        notes.append(
            f"Row {frame.index[heaviest]} has {percent(weights[heaviest] / weights.sum())} of the "
            "weight, and sways the figures here. In choosing the model, and throughout ocde(), so "
            "heavy a weight is capped.\nCheck the weights, or trim them."
        )
    return notes
