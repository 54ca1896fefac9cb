"""A censored row as a value and a weight, for learners that know only least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Vector
from condens.learners.task import Task
from condens.models.ocde.instrument.censored.transformation_model import TransformationModel

# The curvature is a difference of scores this many scales to either side of the centre.
HALF_STEP = 0.5
# Where a likelihood is nearly straight its parabola's peak is far off. The weight is raised until
# the peak is within this many scales, which leaves the score as it is.
LARGEST_STEP = 4.0
LEAST_WEIGHT = 1e-4


@dataclass(frozen=True)
class WorkingResponse:
    """The peak and the curvature of a parabola through each row's log-likelihood in its centre.

    Least squares on them is a step of Newton's method. A row that says little, such as one that
    was censored early, has little weight. An imputed value would instead repeat the model that it
    came from, and so carry other rows' responses into their own held-out predictions.

    The peaks are ``mean + sd * z``, and the curvatures are in the weights of `task`.
    """

    z: Vector
    mean: float
    sd: float
    task: Task

    @classmethod
    def of(cls, model: TransformationModel, task: Task) -> WorkingResponse:
        scale = model.scale
        score = model.terms().by_centre * scale
        below, above = (model.terms(side * HALF_STEP * scale).by_centre for side in (-1, 1))
        curvature = (below - above) * scale / (2 * HALF_STEP)
        information = np.maximum(curvature, np.abs(score) / LARGEST_STEP).clip(min=LEAST_WEIGHT)
        peaks = model.centre + scale * score / information
        task = task.with_precisions(information)
        mean = task.mean(peaks)
        sd = float(np.sqrt(task.mean((peaks - mean) ** 2))) or 1.0
        return cls((peaks - mean) / sd, mean, sd, task)

    def unscaled(self, z: Array) -> Array:
        return self.mean + self.sd * z
