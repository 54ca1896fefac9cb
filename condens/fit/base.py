"""A fitted model as users hold it, with the verbs that every model shares."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from condens.evaluation.calibration import calibration
from condens.evaluation.conformalize import conformalize
from condens.evaluation.importance import importance
from condens.evaluation.residuals import residuals
from condens.evaluation.score import rule_options, score
from condens.evaluation.summary import summarize
from condens.formula import RowArguments
from condens.formula.tables import is_partitioned
from condens.metrics.conformal import Conformal
from condens.models.base import Model
from condens.models.row_report import row_fields
from condens.models.update import update
from condens.prediction.bootstrap import Bootstrap
from condens.prediction.confidence import predict_with_limits
from condens.prediction.default_grid import with_saved_grids
from condens.prediction.partitions import predict_partitions
from condens.prediction.predict import DEFAULT_LEVEL, predict
from condens.prediction.predictions import Predictions
from condens.prediction.simulate import simulate
from condens.reports import Report
from condens.state import stored
from condens.storage import files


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
    _bootstrap: Bootstrap | None = None

    @property
    def nobs(self) -> int:
        """The number of training rows."""
        return self._model.nobs

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            is_a_tree_s = any(name in vars(kind) for kind in Fit.__subclasses__())
            if is_a_tree_s and not hasattr(type(self), name) and not name.startswith("_"):
                raise AttributeError(
                    f'Only a single tree has "{name}", and this fit is not one.\n'
                    "Fit one with cadet(), or examine this fit with summary(), score(), "
                    "importance() and plot()."
                )
            return object.__getattribute__(self, name)  # which raises the usual error

    def __repr__(self) -> str:
        return repr(self._brief())

    def _repr_html_(self) -> str:
        return self._brief().to_html()

    def _brief(self) -> Report:
        brief = self._model.brief()
        roles = self._model.design.roles
        fields = [*brief.fields, *row_fields(roles)]
        if self._conformal:
            fields.append(("Intervals", "conformalized"))
        if self._bootstrap:
            fields.append(("Bootstrap", self._bootstrap.describe(roles)))
        return Report(replace(brief, fields=tuple(fields), compact=True))

    def summary(self, *, brief: bool = False) -> Report:
        """Describe the model, score it out of sample, and say what is wrong with it.

        Parameters
        ----------
        brief : bool
            Give only what ``print(fit)`` shows, such as the tree, for export in another format.

        Returns
        -------
        Report
            It prints, and has `to_html`, `to_latex`, `to_markdown`, `tables` and `notes`.

        See Also
        --------
        calibration : The same check of quantiles, by group or on new rows.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> list(fit.summary().tables)
        ['leaves', 'fit', 'calibration']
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
        conf: float | None = None,
    ) -> Any:
        """Predict each row's distribution, or something computed from it.

        Parameters
        ----------
        type : str
            "density", "log_density", "cdf", "survival", "hazard" or "limited_mean", which is
            E min(Y, point): rows by the points of `at`. "quantile" or "tail_mean", the mean beyond
            that quantile: rows by the levels of `at`.
            "interval": the central one, as `lower` and `upper`. "hdr": the
            highest-density region, as a list of intervals. "mean", "variance", "median", "mode".
            "parameters" and "node", where the model has them. "distribution": an object with
            scipy's `pdf`, `logpdf`, `cdf`, `sf`, `ppf`, `mean`, `var` and `rvs`.
        at : array-like or str, optional
            A grid that all rows share; for a vector response, a table of points. "observed" pairs
            each row with its own response instead, and gives a Series.
        level : float
            The probability of an interval or region.
        out_of_sample : bool
            Predict each training row from a fit that did not see it.
        conf : float, optional
            After `bootstrap`, the confidence of pointwise limits, such as 0.95.

        Returns
        -------
        DataFrame, Series, Distribution or dict
            One row for each row of `newdata`, in its order and with its index. For a Dask
            DataFrame it is a lazy Dask object. With `conf`, it is a dict of three such results:
            "estimate", "lower" and "upper".

        Warns
        -----
        CondensWarning
            If a censored fit's figure depends on where no response was seen, such as beyond the
            last event.

        See Also
        --------
        simulate : Draws from the same distributions.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> fit.predict({"y": [3.0]}, "quantile", at=[0.5, 0.9]).round(2)
           0.5   0.9
        0  3.0  4.81
        """
        options: dict[str, Any] = {
            "type": type,
            "at": at,
            "level": level,
            "margin": margin,
            "out_of_sample": out_of_sample,
            "conformal": self._conformal,
        }
        if conf is not None:
            return predict_with_limits(self._model, newdata, self._bootstrap, conf, **options)
        compute = predict_partitions if is_partitioned(newdata) else predict
        return compute(self._model, newdata, **options)

    def bootstrap(
        self,
        n: int = 200,
        *,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Return the same fit with refits to resampled rows inside, which give confidence limits.

        Whole groups are resampled if the fit has `groups`, and else blocks of `time` if it has
        that. Rows keep their weights. The limits show how much an estimate varies, not its bias.

        Parameters
        ----------
        n : int
            The number of refits. Each takes about as long as the fit did.
        seed : int
            Fixes the resamples. The result is the same for any `n_jobs`.
        n_jobs : int, optional
            The number of refits at a time; -1 for all cores. By default, the fit's own `n_jobs`.
        progress : bool, optional
            Whether to show a progress bar. By default, as for the fit.

        Returns
        -------
        Fit
            Its `predict` takes ``conf=``, its plots draw bands, and `save` keeps the refits.

        See Also
        --------
        conformalize : Intervals for a new response, rather than for an estimate.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": range(100)}).bootstrap(50)
        >>> median = fit.predict({"y": [0]}, "median", conf=0.9)
        >>> bool(40 < median["lower"][0] < median["estimate"][0] < median["upper"][0] < 60)
        True
        """
        refits = Bootstrap.of(self._model, n, seed=seed, n_jobs=n_jobs, progress=progress)
        return replace(self, _bootstrap=refits)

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
        rule : str
            "log", "crps", "brier", "cde", "pinball" or "interval" (of the interval at `level`, by
            default 0.9). Censored rows take "log"; and unless they are intervals, "brier" and
            "crps", which are then weighted by the inverse probability of being uncensored.
        at : array-like, optional
            The quantile levels of "pinball" or the thresholds of "brier", which the loss is
            averaged over; or the horizon at which the integral of "crps" stops.
        per_row : bool
            Return a Series of each row's loss instead.
        weights : str or array-like, optional
            A column's name or a vector. By default, the column that weighted the training rows,
            if `newdata` has it.
        out_of_sample : bool
            Without `newdata`, score each training row by a fit that did not see it.

        Returns
        -------
        float, or a Series with `per_row`

        See Also
        --------
        condens.compare : Differences between fits, with their standard errors.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> round(fit.score({"y": [3.0]}), 3)
        1.266
        """
        options = rule_options(rule, at, level)
        predictions = Predictions.to_judge(
            self._model, newdata, out_of_sample=out_of_sample, margin=margin, weights=weights
        )
        return score(predictions, rule, options, per_row=per_row, conformal=self._conformal)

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

        Under censoring the shares are Kaplan-Meier or Turnbull estimates, and NaN where hidden.

        Parameters
        ----------
        by : str or array-like, optional
            A column's name or a vector, for a line for each group. Numbers with more than eight
            values are cut at their quartiles.
        weights, out_of_sample
            As in `score`.

        Returns
        -------
        Report
            Its ``tables["calibration"]`` has a line for each group.

        See Also
        --------
        residuals : The same check, row by row.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> fit.calibration({"y": [0.0, 4.0]}).tables["calibration"]["50%"].tolist()
        [0.5]
        """
        predictions = Predictions.to_judge(
            self._model, newdata, out_of_sample=out_of_sample, margin=margin, weights=weights
        )
        return Report(calibration(predictions, by, training=newdata is None))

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
        type : str
            "quantile", or "pit" for the probability integral transform, which is then uniform.
        out_of_sample : bool
            As in `score`.
        seed : int
            Places each row that lies on a point mass, or is censored, within its range.

        Returns
        -------
        Series, or a DataFrame for a vector response
            A row outside its distribution's support has a quantile residual of -38.5 or 38.5.

        See Also
        --------
        calibration : A table and tests of the same.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> fit.residuals({"y": [1.0, 5.0]}).round(2).tolist()
        [-1.41, 1.41]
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
        repeats, seed : int
            The number of shuffles of each predictor, and their seed.

        Returns
        -------
        DataFrame
            `importance` and its standard error `se`, indexed by predictor, largest first. The
            error is that of a mean over rows; it takes the fit as given.

        See Also
        --------
        score : The loss that rises.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data)
        >>> tree.importance().index.tolist()
        ['x']
        """
        return importance(
            self._model, newdata, rule, repeats=repeats, margin=margin, weights=weights, seed=seed
        )

    def conformalize(
        self,
        data: Any,
        *,
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
        weight_type: str = "auto",
        subset: Any = None,
        folds: None = None,
    ) -> Self:
        """Return a fit whose intervals and highest-density regions cover as often as they claim.

        The coverage is at least `level` on average over rows like those of `data`, at any sample
        size and however wrong the model. It need not hold for each value of the predictors.

        Parameters
        ----------
        data : DataFrame or dict
            Rows that were not used in fitting, with their response, which cannot be a Surv().
        weights, groups, time, weight_type, subset
            As for `cadet`. By default, the fit's own columns of weights, groups and times. A group
            counts as one row. A predicted row takes its own weight, or else the largest.
        folds
            Refused, since nothing is fitted.

        Returns
        -------
        Fit
            Only its "interval" and "hdr" predictions, and its interval score, differ.

        See Also
        --------
        calibration : Whether the plain intervals cover.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> wider = fit.conformalize({"y": [-1.0, 2.5, 6.5]})
        >>> wider.predict({"y": [3.0]}, "interval", level=0.75).round(2)
           lower  upper
        0   -1.0    7.0
        """
        rows = RowArguments(weights, groups, time, folds, subset, weight_type)
        return replace(self, _conformal=conformalize(self._model, data, rows))

    def simulate(self, newdata: Any = None, nsim: int = 1, *, seed: int = 0) -> pd.DataFrame:
        """Draw `nsim` responses for each row, as the columns sim_1, sim_2, ...

        The same `seed` gives the same draws from this fit, and independent ones from any other.
        A vector response's columns have its names as a second level.

        Returns
        -------
        DataFrame
            One row for each row of `newdata`.

        See Also
        --------
        predict : Densities, quantiles and moments of the same distributions.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> fit.simulate(nsim=2).columns.tolist()
        ['sim_1', 'sim_2']
        """
        return simulate(self._model, newdata, nsim, seed)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Self:
        """Fit again with some arguments changed. The result is not conformalized or bootstrapped.

        Parameters
        ----------
        formula : str, optional
            As in R, "." stands for that side of the old formula: ``". ~ . - x"``.
        data : DataFrame or dict, optional
            Other training rows.
        **changes
            Arguments of the function that made this fit, such as ``family="gamma"``.

        Returns
        -------
        Fit
            A new fit of the same kind.

        See Also
        --------
        condens.compare : Rank the new fit against the old.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> fit.update(family="poisson").predict(type="parameters").columns.tolist()
        ['lambda']
        """
        changes = {name: unwrapped(value) for name, value in changes.items()}
        return type(self)(update(self._model, formula, data, changes))

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """Draw the fit with matplotlib.

        Parameters
        ----------
        kind : str, optional
            "tree", "quantiles", "density", "survival", "cdf", "heatmap", "diagnostics", "pit",
            "qq", "worm", "pruning", "importance", "parameters", "contour", "simplex" or
            "unexplained".
        **options
            `ax`, and the kind's own, which docs/plots.md lists.

        Returns
        -------
        matplotlib Axes, or the Figure if there are several panels
            Its `figure` attribute is the figure in both cases.

        See Also
        --------
        predict : The numbers that the plots draw.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> from matplotlib.figure import Figure
        >>> fit.plot("density", ax=Figure().subplots()).get_xlabel()
        'y'
        """
        from condens.plots.registry import plot  # which loads matplotlib

        return plot(self._model, kind, self._bootstrap, **options)

    def save(self, path: str | PathLike[str], *, data: bool = True) -> None:
        """Write the fit to one file, which holds no code.

        Parameters
        ----------
        path : str or path
            The file. An old one stays whole if the writing fails.
        data : bool
            Whether to keep the training rows. Without them, verbs need `newdata`. Most OCDE fits
            predict from some of their rows, which they keep all the same, as their summary says.

        See Also
        --------
        condens.load : Read the file, with an example of both.
        """
        fit = replace(self, _model=with_saved_grids(self._model)) if data is False else self
        files.save(fit, path, data=data)


def unwrapped(value: Any) -> Any:
    """The model inside a fit, which is all that the layers below know. Other values pass."""
    return value._model if isinstance(value, Fit) else value
