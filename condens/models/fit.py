"""A fitted model as users hold it, with the verbs that every model shares."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import Any, Self

import pandas as pd

from condens.evaluation.conformal import Conformal
from condens.models.model import Model
from condens.models.verbs import partitions
from condens.models.verbs.calibration import calibration
from condens.models.verbs.conformalize import conformalize
from condens.models.verbs.forecast import Forecast
from condens.models.verbs.importance import importance
from condens.models.verbs.predict import DEFAULT_LEVEL, predict
from condens.models.verbs.residuals import residuals
from condens.models.verbs.score import rule_options, score
from condens.models.verbs.simulate import simulate
from condens.models.verbs.summary import summarize
from condens.models.verbs.update import update
from condens.reports import Report
from condens.state import stored


@stored("fit")
class Fit:
    """A fitted model. It is immutable: a verb that would change it returns a new fit.

    Wherever a verb takes `newdata`, that is a pandas or polars DataFrame or a dict, matched by
    column name, and None means the training rows. `margin` names one column of a vector response.

    Examples
    --------
    >>> from condens import cadet
    >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
    >>> fit.predict({"y": [3.0]}, "interval", level=0.8).round(2)
       lower  upper
    0   1.19   4.81
    >>> round(fit.score({"y": [3.0]}, "crps"), 3)
    0.33
    """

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
        brief = self._model.brief()
        conformal = (("Intervals", "conformalized"),) if self._conformal else ()
        return Report(replace(brief, fields=brief.fields + conformal, compact=True))

    def summary(self, *, brief: bool = False) -> Report:
        """Describe the model, score it out of sample, and say what is wrong with it.

        Parameters
        ----------
        brief
            Give only what ``print(fit)`` shows, such as the tree, for export in another format.

        Returns
        -------
        Report
            It prints, and has `to_html`, `to_latex`, `to_markdown`, `tables` and `notes`.
        """
        return self._brief() if brief else Report(summarize(self._model, self._conformal))

    def predict(
        self,
        newdata: Any = None,
        type: str = "density",
        *,
        at: Any = None,
        level: float = DEFAULT_LEVEL,
        margin: str | int | None = None,
        out_of_sample: bool = False,
    ) -> Any:
        """Predict each row's distribution, or something computed from it.

        Parameters
        ----------
        type
            "density", "log_density" or "cdf": rows by the points of `at`. "quantile": rows by the
            levels of `at`. "interval": the central one, as `lower` and `upper`. "hdr": the
            highest-density region, as a list of intervals. "mean", "variance", "median", "mode".
            "parameters" and "node", where the model has them. "distribution": an object with
            scipy's `pdf`, `logpdf`, `cdf`, `sf`, `ppf`, `mean`, `var` and `rvs`.
        at
            A grid that all rows share; for a vector response, a table of points. "observed" pairs
            each row with its own response instead, and gives a Series.
        level
            The probability of an interval or region.
        out_of_sample
            Predict each training row from a fit that did not see it.

        Returns
        -------
        DataFrame, Series or Distribution
            One row for each row of `newdata`, in its order and with its index. For a Dask
            DataFrame it is a lazy Dask object.
        """
        options: dict[str, Any] = {
            "type": type,
            "at": at,
            "level": level,
            "margin": margin,
            "out_of_sample": out_of_sample,
        }
        if partitions.is_partitioned(newdata):
            return partitions.predict(self, newdata, **options)
        return predict(self._model, newdata, conformal=self._conformal, **options)

    def score(
        self,
        newdata: Any = None,
        rule: str = "log",
        *,
        per_row: bool = False,
        at: Any = None,
        level: float | None = None,
        margin: str | int | None = None,
        weights: Any = None,
        out_of_sample: bool = True,
    ) -> Any:
        """Return the mean loss under a proper scoring rule. Lower is better.

        Parameters
        ----------
        rule
            "log", "crps", "cde", "pinball" (averaged over the quantile levels `at`) or "interval"
            (of the interval at `level`, by default 0.9).
        per_row
            Return a Series of each row's loss instead.
        weights
            A column's name or a vector. By default, the column that weighted the training rows,
            if `newdata` has it.
        out_of_sample
            Without `newdata`, score each training row by a fit that did not see it.
        """
        options = rule_options(rule, at, level)
        forecast = Forecast.to_judge(
            self._model, newdata, out_of_sample=out_of_sample, margin=margin, weights=weights
        )
        return score(forecast, rule, options, per_row=per_row, conformal=self._conformal)

    def calibration(
        self,
        newdata: Any = None,
        *,
        by: Any = None,
        margin: str | int | None = None,
        weights: Any = None,
        out_of_sample: bool = True,
    ) -> Report:
        """Report the share of rows below each predicted quantile, with notes on what is off.

        Parameters
        ----------
        by
            A column's name or a vector, for a line for each group. Numbers with more than eight
            values are cut at their quartiles.
        weights, out_of_sample
            As in `score`.
        """
        forecast = Forecast.to_judge(
            self._model, newdata, out_of_sample=out_of_sample, margin=margin, weights=weights
        )
        return Report(calibration(forecast, by, training=newdata is None))

    def residuals(
        self,
        newdata: Any = None,
        type: str = "quantile",
        *,
        margin: str | int | None = None,
        out_of_sample: bool = True,
        seed: int = 0,
    ) -> Any:
        """Return randomised quantile residuals, which are standard normal under a right model.

        Parameters
        ----------
        type
            "quantile", or "pit" for the probability integral transform, which is then uniform.
        out_of_sample
            As in `score`.
        seed
            Places each row that lies on a point mass within that mass.

        Returns
        -------
        Series, or a DataFrame for a vector response
            A row outside its distribution's support has a quantile residual of -38.5 or 38.5.
        """
        return residuals(
            self._model, newdata, type, margin=margin, out_of_sample=out_of_sample, seed=seed
        )

    def importance(
        self,
        newdata: Any = None,
        rule: str = "log",
        *,
        repeats: int = 3,
        margin: str | int | None = None,
        weights: Any = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Return the rise in the mean loss when each predictor is shuffled among the rows.

        Without `newdata`, each training row is scored by a fit that did not see it.

        Parameters
        ----------
        rule, weights
            As in `score`.
        repeats, seed
            The number of shuffles of each predictor, and their seed.

        Returns
        -------
        DataFrame
            `importance` and its standard error `se`, indexed by predictor, largest first. The
            error is that of a mean over rows; it takes the fit as given.
        """
        return importance(
            self._model, newdata, rule, repeats=repeats, margin=margin, weights=weights, seed=seed
        )

    def conformalize(self, data: Any, *, weights: Any = None) -> Self:
        """Return a fit whose intervals and highest-density regions cover as often as they claim.

        The coverage is at least `level` on average over rows like those of `data`, at any sample
        size and however wrong the model. It need not hold for each value of the predictors.

        Parameters
        ----------
        data
            Rows that were not used in fitting, with their response.
        weights
            As in `score`.
        """
        return replace(self, _conformal=conformalize(self._model, data, weights))

    def simulate(self, newdata: Any = None, nsim: int = 1, *, seed: int = 0) -> pd.DataFrame:
        """Draw `nsim` responses for each row, as the columns sim_1, sim_2, ...

        The same `seed` gives the same draws. A vector response's columns have its names as a
        second level.
        """
        return simulate(self._model, newdata, nsim, seed)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Self:
        """Fit again with some arguments changed. The result is not conformalized.

        Parameters
        ----------
        formula
            As in R, "." stands for that side of the old formula: ``". ~ . - x"``.
        data
            Other training rows.
        **changes
            Arguments of the function that made this fit, such as ``family="gamma"``.
        """
        return replace(self, _model=update(self._model, formula, data, changes), _conformal=None)

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """Draw the fit with matplotlib. `condens.models.plotting.plot` lists the kinds."""
        from condens.models.plotting import plot

        return plot(self, kind, **options)

    def save(self, path: str | PathLike[str], *, data: bool = True) -> None:
        """Write one file for `condens.load`. With ``data=False`` it has no training rows."""
        from condens.storage import save

        save(self, path, data=data)
