"""The map that makes censored and truncated normal scores standard normal."""

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import FARTHEST
from condens.models.ocde.instrument.censored.cells import Cells
from condens.models.ocde.instrument.censored.curve import LinkCurve
from condens.models.ocde.instrument.censored.error_laws import NORMAL
from condens.models.ocde.instrument.censored.selection import best_model
from condens.models.ocde.instrument.censored.transformation_model import Sample, TransformationModel


def fit_scores(ends: Matrix, weights: Vector) -> TransformationModel:
    """A normal model of a curve in the scores, whose `ends` are as in `Cells`."""
    ends = np.where(np.isfinite(ends), ends.clip(-FARTHEST, FARTHEST), ends)
    # A row that could have had any score says nothing.
    telling = np.isfinite(ends[0]) | np.isfinite(ends[1])
    cells = Cells(ends, ends).take(telling)
    line = LinkCurve.straight("the response", Monotone.line(0, 1), cells)
    return best_model([line], Sample.of(cells, weights[telling]), laws=[NORMAL])


def score_map(model: TransformationModel) -> Monotone:
    """The map from the scores that `fit_scores` was given to standard normal ones."""
    curve, centre, scale = model.transform, model.centre[0], model.scale[0]
    return Monotone(curve.knots, (curve.values - centre) / scale, curve.slopes / scale)
