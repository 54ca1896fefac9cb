"""Log losses of several models on one measure, or the reason that there is none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Measure
from condens.evaluation.censored import censoring_of
from condens.evaluation.response_function import (
    NoCommonMeasure,
    ResponseFunction,
    modelled_variables,
)
from condens.evaluation.score import losses
from condens.prediction.predictions import Predictions


def common_log_losses(
    predictions: Sequence[Predictions], lattice: Measure | None
) -> tuple[Matrix, list[str]]:
    """Return each model's log loss on the same rows, and notes on how they were made to compare.

    With a `lattice`, every model is scored by the probability that it gives each row's cell.
    Otherwise a density f of a response g(y) becomes one of y, which is f(g(y)) |g'(y)|. The
    probability of a censored row is the same on either scale.
    """
    variable = _common_variable(predictions)
    responses = [ResponseFunction(each, variable) for each in predictions]
    name = variable or predictions[0].model.design.response.label
    if lattice is not None:
        note = (
            "Probabilities and densities do not compare, so every model is scored by the "
            f"probability that it gives each row's cell of {name}, of width {lattice.step:g}."
        )
        discrete = next((each for each in predictions if each.measure.discrete), predictions[0])
        return np.array([_cell_losses(each, lattice, discrete) for each in responses]), [note]

    has_mass = np.array([_is_probability(each) for each in predictions])
    if censoring_of(predictions[0]):
        has_mass |= ~predictions[0].observations.is_exact
    if (has_mass != has_mass[0]).any():
        raise NoCommonMeasure(
            f"some models give a value of {name} a probability, where others give it only a density"
        )
    log_losses = np.array([losses(each, "log") for each in predictions])
    if variable is None:
        return log_losses, []
    has_density = ~has_mass[0]
    for k, response in enumerate(responses):
        log_losses[k, has_density] -= response.log_jacobian(has_density)
    return log_losses, [f"Log losses are of the density of {name}, by a change of variable."]


def _is_probability(predictions: Predictions) -> Array:
    """Whether each row's density at its own response is a probability."""
    source = predictions.distribution() if predictions.measure.has_limits else predictions.measure
    return source.has_mass(predictions.observed)


def common_lattice(predictions: Sequence[Predictions]) -> Measure | None:
    """The lattice of the discrete models, if others are continuous and can be put on it."""
    measures = [each.measure for each in predictions]
    if not all(measure.ordered for measure in measures):
        return None
    discrete = [measure for measure in measures if measure.discrete]
    if len(discrete) in (0, len(measures)):
        return None
    lattices = {(each.step, each.origin % each.step) for each in discrete if each.step}
    if len(lattices) > 1:
        raise NoCommonMeasure("the discrete models have different lattices")
    return discrete[0]


def same_values(predictions: Sequence[Predictions]) -> bool:
    """Whether the responses of these models have the same value in every row."""
    return all(np.array_equal(each.observed, predictions[0].observed) for each in predictions)


def _common_variable(predictions: Sequence[Predictions]) -> str | None:
    """The column of which the responses are different functions; None if they are the same."""
    responses = [each.model.design.response for each in predictions]
    measures = [each.measure for each in predictions]
    same_names = len({response.names for response in responses}) == 1
    # Two models may code the same levels differently.
    has_factor = any(measure.levels for measure in measures)
    if same_names and (has_factor or same_values(predictions)):
        if len({measure.simplex for measure in measures}) > 1:
            raise NoCommonMeasure("only some of the densities are on the simplex")
        return None
    if not all(measure.ordered for measure in measures):
        raise NoCommonMeasure("the responses are different factors or vectors")
    table = predictions[0].frame.table
    variables = [modelled_variables(each.model.design) for each in predictions]
    for name in variables[0]:
        if all(name in each for each in variables) and table[name].dtype.kind in "iuf":
            return name
    raise NoCommonMeasure("the responses are not functions of one numeric column")


def _cell_losses(response: ResponseFunction, lattice: Measure, discrete: Predictions) -> Vector:
    """Minus the log probability of the cell of the lattice that holds each row."""
    assert lattice.step is not None
    predictions = response.predictions
    if predictions.measure.discrete:
        if not response.is_identity:
            raise NoCommonMeasure(f"the discrete model is not of {response.variable} itself")
        return losses(predictions, "log")
    if not lattice.on_lattice(response.argument)[predictions.observations.is_exact].all():
        raise NoCommonMeasure("some responses lie between the values that a discrete model allows")
    if censoring_of(predictions):
        return losses(_censored_in_cells(response, lattice, discrete), "log")
    return losses(predictions.within(*response.cell(lattice.step)), "log")


def _censored_in_cells(
    response: ResponseFunction, lattice: Measure, discrete: Predictions
) -> Predictions:
    """The rows with their bounds and entries moved to the edges of the lattice's cells.

    To the `discrete` model, exceeding 3 means being 4 or more, and so to the other exceeding 3.5.
    """
    assert lattice.step is not None
    step, rows = lattice.step, discrete.observations

    def top_of_cell(values: Vector) -> Vector:
        finite = np.isfinite(values)
        known = np.where(finite, values, rows.y)
        points = lattice.nearest(np.where(lattice.on_lattice(known), known, known - step / 2))
        # Where the function stops, as log does at 0, the cell takes all that lies beyond.
        edges = response.at(points + step / 2)
        return np.where(finite, np.where(np.isnan(edges), -np.inf, edges), values)

    lower, upper = rows.limits.T
    lower = np.where(rows.is_exact, lower - step, lower)
    frame = response.predictions.frame
    observations = replace(
        frame.observations,
        bounds=np.column_stack([top_of_cell(lower), top_of_cell(upper)]),
        entry=None if rows.entry is None else top_of_cell(rows.entry),
    )
    return replace(response.predictions, frame=replace(frame, observations=observations))
