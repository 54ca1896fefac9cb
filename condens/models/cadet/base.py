"""What a tree and a forest have in common as models."""

from __future__ import annotations

from condens.arrays import Matrix, Vector
from condens.families.advice import alternative
from condens.families.offers import is_auto
from condens.formula import Frame
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.problem import routing_matrix, sample_of
from condens.models.model import Model
from condens.state import stored

OVERFITTING = ("overfit", "overconfident")


@stored("tree_model")
class TreeModel(Model):
    """`level_bins` holds, for each predictor that is a factor, the bin of each of its levels."""

    criterion: Criterion
    level_bins: tuple[Vector | None, ...]

    def matrix(self, frame: Frame) -> Matrix:
        return routing_matrix(frame.columns, self.level_bins, len(frame))

    def suggest(self, symptom: str) -> str:
        if symptom in OVERFITTING:
            return "Try a larger min_leaf."
        if symptom in ("no gain", "underconfident", "outlier"):
            return super().suggest(symptom)
        if symptom == "too narrow" and not self.measure.discrete:
            return f"Try a larger min_leaf. {super().suggest(symptom)}"
        if is_auto(self.options["family"]):
            return "Compare with ocde(), which assumes no family."
        offset = self.rows.exposure is not None
        other = alternative(self.criterion.families, sample_of(self.rows), symptom, offset)
        if other is None:
            return super().suggest(symptom)
        return f'Compare with fit.update(family="{other}").'
