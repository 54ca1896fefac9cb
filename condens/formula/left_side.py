"""The left side of a formula, read from a table as observations."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from condens.arrays import Vector
from condens.errors import InputError
from condens.formula.censoring import Surv
from condens.formula.evaluate import Evaluator
from condens.formula.level_matching import Unseen
from condens.formula.syntax import Node
from condens.formula.terms import response_terms
from condens.formula.trials import Trials
from condens.formula.variables import Response, is_missing
from condens.observations import Observations


@dataclass(frozen=True)
class LeftSide:
    """`responses` are the expressions that are modelled, which `surv` may censor.

    With `trials`, the one response is the number of successes.
    """

    responses: tuple[Node, ...]
    surv: Surv | None
    trials: Trials | None = None

    @classmethod
    def of(cls, left: Node | None, trials: bool = False) -> LeftSide:
        """With `trials`, a pair of responses are successes and failures."""
        surv = Surv.of(left)
        responses = response_terms(left) if surv is None else (surv.time,)
        if trials and len(responses) == 2:
            return cls(responses[:1], None, Trials(*responses))
        return cls(responses, surv)

    @property
    def parts(self) -> tuple[Node, ...]:
        """Every expression that it reads."""
        if self.trials is not None:
            return self.trials.successes, self.trials.failures
        return self.responses if self.surv is None else self.surv.parts

    def missing(self, table: pd.DataFrame, evaluator: Evaluator) -> Vector:
        """Which training rows lack a response."""
        if self.trials is not None:
            return np.isnan(self.trials.observed(table, evaluator))
        if self.surv is not None:
            return np.isnan(
                self.surv.read(table, evaluator, self.surv.event_code(table, evaluator)).y
            )
        missing = np.zeros(len(table), bool)
        for term in self.responses:
            column, *others = evaluator.columns(term, table, strict=True)
            if others:
                raise InputError(f'"{term.label}" gives several responses. List them in cbind().')
            missing |= is_missing(column)
        return missing

    def observations(
        self, response: Response, table: pd.DataFrame, evaluator: Evaluator, unseen: Unseen
    ) -> Observations:
        """The rows' responses, with no weights or exposures."""
        if self.trials is not None:
            return response.observations(self.trials.observed(table, evaluator), None, None)
        if self.surv is None:
            columns = [evaluator.columns(term, table, strict=True)[0] for term in self.responses]
            return response.observations(response.encode(columns, unseen), None, None)
        y, bounds, entry = self.surv.read(table, evaluator, response.event_code)
        observations = response.observations(y, None, None)
        return replace(observations, bounds=bounds, entry=entry, is_censored=True)
