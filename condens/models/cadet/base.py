"""What a tree and a forest have in common as models."""

from __future__ import annotations

from typing import Self

from condens.arrays import Matrix, Vector
from condens.families.advice import alternative
from condens.families.candidates import is_auto
from condens.formula import Frame
from condens.models.base import Model
from condens.models.cadet.criterion import NodeCriterion
from condens.models.cadet.options import CadetOptions
from condens.models.cadet.problem import routing_matrix
from condens.state import frozen

OVERFITTING = ("overfit", "overconfident")


@frozen
class TreeModel(Model):
    """`level_bins` holds, for each predictor that is a factor, the bin of each of its levels."""

    options: CadetOptions
    criterion: NodeCriterion
    level_bins: tuple[Vector | None, ...]

    def matrix(self, frame: Frame) -> Matrix:
        return routing_matrix(frame, self.level_bins)

    def refit_on_part(self, part: Frame) -> Self:
        return self.refit(part, family=self.criterion.families, progress=False)

    @property
    def _simpler(self) -> str:
        """How to fit the training rows less closely."""
        ways = ["a larger min_leaf"] if self._has_splits else []
        if self.design.regressors:
            ways.append("fewer terms in the regression" if self.options.shrink else "shrink=True")
        return f"Try {', or '.join(ways or ['more rows'])}"

    @property
    def _has_splits(self) -> bool:
        return self.design.regression is None or self.design.n_split > 0

    def _other_family(self, misfit: str) -> str | None:
        return alternative(self.criterion.families, self.rows.observations, misfit)

    def suggest(self, misfit: str) -> str:
        if misfit in OVERFITTING:
            return f"{self._simpler}."
        if misfit == "no gain" and not self._has_splits:
            return 'These terms may say little about the response. Try splits after the last "|".'
        if misfit in ("no gain", "underconfident", "outlier"):
            return super().suggest(misfit)
        if misfit == "too narrow" and not self.measure.discrete:
            other = self._other_family(misfit)
            heavier = "" if other in (None, "auto") else f', or fit.update(family="{other}")'
            return f"{self._simpler}{heavier}. {super().suggest(misfit)}"
        if is_auto(self.options.family):
            return "Compare with ocde(), which assumes no family."
        other = self._other_family(misfit)
        if other is None:
            return super().suggest(misfit)
        return f'Compare with fit.update(family="{other}").'
