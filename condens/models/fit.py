"""A fitted model as users hold it, with the verbs that every model shares."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import Any

from condens.evaluation.conformal import Conformal
from condens.models.model import Model
from condens.models.predict import predict
from condens.reports import Report
from condens.state import stored


@stored("fit")
class Fit:
    """A fitted model. It is immutable: a verb that would change it returns a new fit."""

    _model: Model
    # After conformalize(), one for each column of the response.
    _conformal: tuple[Conformal, ...] | None = None

    @property
    def nobs(self) -> int:
        """The number of training rows."""
        return self._model.nobs

    def __repr__(self) -> str:
        return repr(self._brief())

    def _repr_html_(self) -> str:
        return self._brief().to_html()

    def _brief(self) -> Report:
        return Report(replace(self._model.brief(), compact=True))

    def predict(
        self,
        newdata: Any = None,
        type: str = "density",
        *,
        at: Any = None,
        level: float = 0.9,
        margin: str | int | None = None,
        out_of_sample: bool = False,
    ) -> Any:
        """Predict each row's distribution, or something computed from it."""
        return predict(
            self._model,
            newdata,
            type,
            at=at,
            level=level,
            margin=margin,
            out_of_sample=out_of_sample,
            conformal=self._conformal,
        )

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """Draw the fit with matplotlib. `condens.models.plotting.plot` lists the kinds."""
        from condens.models.plotting import plot

        return plot(self, kind, **options)

    def save(self, path: str | PathLike[str], *, data: bool = True) -> None:
        """Write the fit to one file for `condens.load`, with its training rows unless not `data`."""
        from condens.storage import save

        save(self, path, data=data)
