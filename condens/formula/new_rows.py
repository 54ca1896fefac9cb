"""The weights, groups and times of new rows, by which a fit is judged."""

from dataclasses import replace

import numpy as np

from condens.formula.frame import Frame
from condens.formula.repeats import with_frequencies_read
from condens.formula.roles import RowArguments
from condens.formula.rows import KeptRows


def new_rows(frame: Frame, given: RowArguments, *, discrete: bool) -> Frame:
    """Read the arguments that are given. For the others, use the training rows' column if present.

    `discrete` says whether the model's response is. The training rows' subset does not apply.
    """
    roles, table = frame.design.roles, frame.table
    inherited = {
        name: column
        for name, column in roles.texts.items()
        if name in ("weights", "groups", "time") and getattr(given, name) is None
        if column in table.columns and (name == "weights" or table[column].notna().all())
    }
    arguments = replace(given, **inherited)
    if given.weight_type == "auto" and roles.weight_type == "sampling":
        arguments = replace(arguments, weight_type="sampling")
    elif given.weight_type == "auto":
        arguments = replace(arguments, weight_type=roles.asked_weight_type)
    sampling = KeptRows(table, np.ones(len(table), bool)).sampling(arguments, frame.observations)
    frame = frame.with_sampling(replace(sampling, discrete=sampling.discrete or discrete))
    if sampling.weight_type != "frequency":
        return frame
    answered = frame.take(frame.observations.answered & (frame.observations.weights > 0))
    if not len(answered):
        return frame
    others = answered.table.drop(columns=list(frame.design.response.variables))
    read = with_frequencies_read(
        frame.sampling, answered.columns, answered.observations, others, arguments.weight_type
    )
    return frame.with_sampling(read)
