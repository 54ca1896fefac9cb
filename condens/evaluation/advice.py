"""What the tests of a model found, as a report's notes with what to try next."""

from condens.evaluation import balance
from condens.metrics.calibration_tests import Finding
from condens.models.base import MISFITS, Model


def notes_with_advice(model: Model, findings: list[Finding]) -> tuple[str, ...]:
    """Write each finding as a note, with the model's advice unless that was given already."""
    notes = []
    given = set()
    for finding in findings:
        advice = _advice(model, finding)
        if advice and advice not in given:
            notes.append(f"{finding.sentence}\n{advice}")
        else:
            notes.append(finding.sentence)
        given.add(advice)
    return tuple(notes)


def _advice(model: Model, finding: Finding) -> str:
    if finding.misfit in balance.ADVICE:
        return balance.ADVICE[finding.misfit]
    censoring = model.design.response.censoring
    if censoring == "interval" and finding.misfit == "outlier":
        return "Check its values."  # there is no CRPS to judge by
    advice = _models_advice(model, finding)
    if censoring and "conformalize()" in advice:
        return MISFITS["wrong shape"]
    return advice


def _models_advice(model: Model, finding: Finding) -> str:
    # A model's own advice may look at its training rows.
    if model.training is None:
        return MISFITS[finding.misfit]
    return model.reworded(model.suggest(finding.misfit))
