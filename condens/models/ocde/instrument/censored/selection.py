"""The choice of a transformation model's link, error law and stiffness, by likelihood."""

from collections.abc import Sequence

from condens.models.ocde.instrument.censored.curve import LinkCurve
from condens.models.ocde.instrument.censored.error_laws import LAWS, NORMAL, ErrorLaw
from condens.models.ocde.instrument.censored.transformation_model import (
    Form,
    Sample,
    TransformationModel,
)

# The links and laws of bent curves are compared at the first stiffness.
STIFFNESSES = (4.0, 20.0, 1.0, 0.25)
# Many forms fit the seen range alike, and differ beyond it. One that is not classical must gain
# this many nats, for its link and again for its law.
CLASSICAL_LINKS = ("the response", "its log")
NATS_FOR_THE_UNUSUAL = 1.0
ROWS_FOR_A_BEND = 20


def charged(model: TransformationModel) -> float:
    """The cost by which forms are compared."""
    unusual = (model.form.curve.name not in CLASSICAL_LINKS) + (model.form.law is not NORMAL)
    return model.cost + NATS_FOR_THE_UNUSUAL * unusual


def best_model(
    curves: Sequence[LinkCurve], sample: Sample, laws: Sequence[ErrorLaw] = LAWS
) -> TransformationModel:
    """Try each straight curve with each law; then bend the best link, and the log."""
    by_link = {}
    for curve in curves:
        normal = TransformationModel.fit(Form(curve, NORMAL), sample)
        by_link[curve.name] = with_best_law(normal, laws)
    straight = min(by_link.values(), key=charged)
    if len(sample.weights) < ROWS_FOR_A_BEND:
        return straight
    first, *others = STIFFNESSES
    bent = [
        model.varied(curve=model.form.curve.bendable(sample.cells), stiffness=first)
        for name, model in by_link.items()
        if model is straight or name == "its log"
    ]
    best = with_best_law(min(bent, key=charged), laws)
    return min(straight, best, *(best.varied(stiffness=each) for each in others), key=charged)


def with_best_law(
    model: TransformationModel, laws: Sequence[ErrorLaw] = LAWS
) -> TransformationModel:
    others = [model.varied(law=law) for law in laws if law is not model.form.law]
    return min([model, *others], key=charged)
