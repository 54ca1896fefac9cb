"""The stages of the default instrument, each under the censored and truncated likelihood."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.monotone import Monotone
from condens.distributions.warped import Warped
from condens.learners.inputs import Inputs
from condens.learners.ridge import Ridge
from condens.learners.task import Task
from condens.models.ocde import defaults
from condens.models.ocde.instrument.base import InstrumentFit, odds_can_place_modes
from condens.models.ocde.instrument.censored.cells import Cells
from condens.models.ocde.instrument.censored.curve import LinkCurve
from condens.models.ocde.instrument.censored.error_laws import NORMAL
from condens.models.ocde.instrument.censored.selection import best_model, charged, with_best_law
from condens.models.ocde.instrument.censored.shape import fit_shape
from condens.models.ocde.instrument.censored.transformation_model import (
    Form,
    Sample,
    TransformationModel,
)
from condens.models.ocde.instrument.censored.working_response import WorkingResponse
from condens.models.ocde.instrument.links import links
from condens.models.ocde.instrument.location import BasePredictions, LocationLearners
from condens.models.ocde.instrument.location_scale import LocationScaleInstrument
from condens.models.ocde.instrument.normal_mixture import STANDARD_NORMAL
from condens.models.ocde.instrument.prediction import jittered
from condens.models.ocde.instrument.scale import ScaleLearners, fixed_covariates, scale_inputs
from condens.models.ocde.instrument.stacking import LOG_SCALE_MARGIN, Stacking
from condens.models.ocde.instrument.transforms import CandidateTransform
from condens.models.ocde.response import ResponseSpec
from condens.observations import Observations

# Forms are compared on at most this many rows.
MOST_CHOOSING_ROWS = 10_000
# A link keeps its curve for this many times the data's distance from a bound, since much of the
# probability may lie out there. But it runs straight where fewer rows than this would.
REACH = 1000.0
ROWS_BEYOND_THE_CURVE = 0.1
ROWS_FOR_THE_TAIL = 300
# The pilot regression has curves if there are no more inputs than this.
MOST_CURVES = 40
# Steps of Newton's method: for the pilot regression, and at most for all the learners. Those take
# another if the last one gained this many nats a row.
PILOT_STEPS = 2
MOST_STEPS = 3
LEAST_GAIN_OF_A_STEP = 0.05
# A score in the log scale, over this, is on the scale of the target of `ScaleLearners`.
SCALE_SCORE_UNIT = 4.0


def fit_censored_instrument(
    inputs: Inputs,
    observations: Observations,
    response_spec: ResponseSpec,
    task: Task,
    link: CandidateTransform | None = None,
) -> InstrumentFit:
    """A `link` from `classical_fit` is kept as it is. Otherwise one is chosen, and may be bent."""
    curves, sample = _curves_and_sample(observations, response_spec, task)
    if link is None:
        model = _pilot(inputs, curves, sample, task)
    else:
        # The sample that it was chosen on may not have reached as far.
        curves = [curve for curve in curves if curve.name == link.name] or curves
        model = _normal_pilot(inputs, curves, sample, task)
    task.work.advance(percent=5)

    location, base = LocationLearners({}), BasePredictions(sample.predictions)
    relevance, mean, sd = np.ones(0), 0.0, 1.0
    for step in range(MOST_STEPS if inputs.has_predictors else 0):
        working = WorkingResponse.of(model, task.quiet if step else task)
        location, base, relevance = LocationLearners.fit(inputs, working.z, working.task)
        mean, sd, before = working.mean, working.sd, model.cost
        predictions = working.unscaled(base.columns)
        if link is None:
            model = _choose(curves, replace(sample, predictions=predictions), task)
        else:
            model = with_best_law(model.refitted(predictions=predictions))
        # Under a link that is given, a step changes little but the censored rows' targets.
        movable = sample.weights if link is None else sample.weights[~observations.is_exact]
        gain = (before - model.cost) / sample.weights.sum()
        if gain * movable.sum() < LEAST_GAIN_OF_A_STEP * sample.weights.sum():
            break

    first_stacking = _stacking(model, mean, sd)
    scale_learners = ScaleLearners(())
    if inputs.has_predictors and len(inputs) >= defaults.ROWS_FOR_A_VARYING_SCALE:
        model, scale_learners = _with_varying_scale(model, inputs.x, base, relevance, task)
    task.work.advance(percent=15)

    # The scale was fitted without the uncertainty, which now only shares it out among the rows.
    typical = float(np.mean(base.uncertainty))
    stacking = _stacking(model, mean, sd, -typical)
    curve = model.form.curve
    instrument = LocationScaleInstrument(
        curve.name if len(curve.knots) == 1 else f"a curve in {curve.name}",
        _straightened(model, task),
        location,
        first_stacking,
        scale_learners,
        stacking,
        fit_shape(model, odds_can_place_modes(*inputs.x.shape)),
    )
    scale = model.scale * np.exp(base.uncertainty - typical)
    held_out = instrument.prediction(model.centre, scale, None, response_spec)
    return InstrumentFit(instrument, held_out, relevance)


def classical_fit(
    inputs: Inputs, observations: Observations, response_spec: ResponseSpec, task: Task
) -> tuple[CandidateTransform, Distribution]:
    """A ridge regression with normal errors: its best link, and the held-out distributions."""
    model = _normal_pilot(inputs, *_curves_and_sample(observations, response_spec, task), task)
    shape = STANDARD_NORMAL.guarded_shape(len(task))
    distribution = Warped(model.transform, shape, model.centre, model.scale)
    link = CandidateTransform(model.form.curve.name, model.transform, follows_a_bound=False)
    return link, response_spec.truncate(distribution)


def marginal_scores(observations: Observations, response_spec: ResponseSpec, task: Task) -> Matrix:
    """Each row's scores for the centre and the log scale, in a model without predictors.

    Their means are 0 however the rows are censored, unless the response itself differs.
    """
    model = _choose(*_curves_and_sample(observations, response_spec, task), task)
    terms = model.terms()
    return np.column_stack([terms.by_centre * model.scale, terms.by_log_scale])


def _curves_and_sample(
    observations: Observations, response_spec: ResponseSpec, task: Task
) -> tuple[list[LinkCurve], Sample]:
    cells = Cells.of(observations, response_spec)
    found = links(cells.values, response_spec, REACH)
    curves = [LinkCurve.straight(name, link, cells) for name, link in found.items()]
    ranks = np.argsort(np.argsort(observations.y, kind="stable")).astype(float)
    return curves, Sample.of(cells, task.weights * task.evidence(ranks) / len(task))


def _choose(curves: list[LinkCurve], sample: Sample, task: Task) -> TransformationModel:
    if len(task) <= MOST_CHOOSING_ROWS:
        return best_model(curves, sample)
    form = best_model(curves, sample.take(task.random_rows(MOST_CHOOSING_ROWS, "pilot"))).form
    if len(form.curve.knots) > 1:
        form = replace(form, curve=form.curve.bendable(sample.cells))
    return TransformationModel.fit(form, sample)


def _pilot(
    inputs: Inputs, curves: list[LinkCurve], sample: Sample, task: Task
) -> TransformationModel:
    """The best form for the held-out predictions of a ridge regression on the best link."""
    if not inputs.has_predictors:
        return _choose(curves, sample, task)
    best = _normal_pilot(inputs, curves, sample, task)
    return _regressed(_choose(curves, best.sample, task), inputs, task)


def _normal_pilot(
    inputs: Inputs, curves: list[LinkCurve], sample: Sample, task: Task
) -> TransformationModel:
    marginals = (TransformationModel.fit(Form(curve, NORMAL), sample) for curve in curves)
    return min((_regressed(model, inputs, task) for model in marginals), key=charged)


def _regressed(model: TransformationModel, inputs: Inputs, task: Task) -> TransformationModel:
    x = inputs.both
    has_curves = len(x) >= defaults.ROWS_FOR_A_VARYING_SCALE and inputs.x.shape[1] <= MOST_CURVES
    curved = np.arange(inputs.x.shape[1] if has_curves else 0)
    for _ in range(PILOT_STEPS if inputs.has_predictors else 0):
        working = WorkingResponse.of(model, task)
        held_out = Ridge.fit(x, working.z, working.task, curved).held_out
        model = model.refitted(predictions=working.unscaled(held_out)[:, None])
    return model


def _with_varying_scale(
    model: TransformationModel, x: Matrix, base: BasePredictions, relevance: Vector, task: Task
) -> tuple[TransformationModel, ScaleLearners]:
    """Let the scale follow the centre, and then the learners, as far as either pays its way."""
    centre = model.centre
    fixed = fixed_covariates(centre, base)
    best = min(model, model.refitted(covariates=fixed), key=charged)
    inputs = scale_inputs(x, jittered(centre, best.scale, task.work.rng("blur")), base)
    target = best.terms().by_log_scale / SCALE_SCORE_UNIT
    fit = ScaleLearners.fit_target(inputs, target, task, np.r_[relevance, 1])
    if fit.learner.learners:
        covariates = np.column_stack([best.sample.covariates, fit.held_out])
        learned = best.refitted(covariates=covariates, n_learned=fit.held_out.shape[1])
        if learned.cost < best.cost:
            return learned, fit.learner
    return best, ScaleLearners(())


def _stacking(model: TransformationModel, mean: float, sd: float, shift: float = 0.0) -> Stacking:
    """The model's coefficients, for base predictions that it saw as ``mean + sd * z``.

    `shift` is added to the log scale.
    """
    intercept, weights = model.location[0], model.location[1:]
    log_scales = np.log(model.scale) + shift
    limits = float(log_scales.min()), float(log_scales.max() + LOG_SCALE_MARGIN)
    location = np.r_[intercept + mean * weights.sum(), sd * weights]
    return Stacking(location, np.r_[model.log_scale[0] + shift, model.log_scale[1:]], limits)


def _straightened(model: TransformationModel, task: Task) -> Monotone:
    """The transform, without its knots far out in the tails, so that no outlier is multiplied."""
    transform, law, values = model.transform, model.form.law, model.sample.cells.ends
    rows = task.random_rows(ROWS_FOR_THE_TAIL, "tail")
    errors = (transform.values[:, None] - model.centre[rows]) / model.scale[rows]
    tail = np.minimum(*(np.exp(log(errors)).mean(axis=1) for log in (law.log_cdf, law.log_sf)))
    values = values[np.isfinite(values)]
    ends = np.r_[transform.knots[tail * len(task) > ROWS_BEYOND_THE_CURVE], values]
    first = max(int(np.searchsorted(transform.knots, ends.min())) - 1, 0)
    kept = slice(first, max(int(np.searchsorted(transform.knots, ends.max())) + 1, first + 2))
    if len(transform.knots[kept]) < 2:
        return transform
    return Monotone(transform.knots[kept], transform.values[kept], transform.slopes[kept])
