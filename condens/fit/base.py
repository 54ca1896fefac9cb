"""A fitted model as users hold it, with the verbs that every model shares."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from condens.effects.table import effects
from condens.errors import InputError
from condens.evaluation.calibration import calibration
from condens.evaluation.conformalize import conformalize
from condens.evaluation.importance import importance
from condens.evaluation.residuals import residuals
from condens.evaluation.score import rule_options, score
from condens.evaluation.summary import summarize
from condens.families import Family
from condens.formula import RowArguments
from condens.formula.tables import is_partitioned
from condens.metrics.conformal import Conformal
from condens.models.base import Model
from condens.models.cadet.family_argument import family_argument
from condens.models.row_report import row_fields
from condens.models.update import update
from condens.prediction.bootstrap import DEFAULT_CONF, Bootstrap
from condens.prediction.confidence import predict_with_limits
from condens.prediction.default_grid import with_saved_grids
from condens.prediction.partitions import predict_partitions
from condens.prediction.predict import DEFAULT_LEVEL, predict
from condens.prediction.predictions import Predictions, refuse_new_weights
from condens.prediction.simulate import simulate
from condens.reports import Report
from condens.state import stored
from condens.storage import files


@stored("fit")
class Fit:
    """A fitted model. It is immutable: a verb that would change it returns a new fit.

    `cadet`, `cadet_forest`, `ocde` and `load` make one; there is no need to call this class.

    Wherever a verb takes `newdata`, that is a pandas or polars DataFrame or a dict, matched by
    column name, and None means the training rows. `margin` names one column of a vector response.

    See Also
    --------
    TreeFit : What a single tree adds.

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
        """The number of training rows.

        Returns
        -------
        int
            It leaves out the rows that were dropped, and takes no account of weights.

        See Also
        --------
        summary : How many rows were dropped, and why.

        Examples
        --------
        >>> from condens import cadet
        >>> cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]}).nobs
        5
        """
        return self._model.nobs

    @property
    def formula(self) -> str:
        """The formula that was fitted.

        Returns
        -------
        str
            As it was given; after `update`, with the changes made.

        See Also
        --------
        update : Fit again with another formula.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> fit.formula, fit.update("log(y) ~ .").formula
        ('y ~ 1', 'log(y) ~ 1')
        """
        return self._model.design.formula

    @property
    def family(self) -> str | Family | list[str | Family] | None:
        """The family of a tree or forest, in the form that ``family=`` takes.

        Returns
        -------
        str, Family, list or None
            The family's name, or the `Family` itself if it has options; a list if several were
            given. After ``family="auto"``, those that the leaves chose, the commonest first. None
            for `ocde`, which assumes no family.

        See Also
        --------
        predict : With ``type="parameters"``, each row's parameters.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"y": [1.0, 2.0, 3.0, 4.0, 5.0]}
        >>> cadet("y ~ 1", data).family
        'gaussian'
        >>> cadet("y ~ 1", data, ["gamma", "lognormal"]).family
        ['gamma', 'lognormal']
        """
        return family_argument(self._model)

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

    def _check_has_rows(self, newdata: Any) -> None:
        if newdata is None and self._model.is_sampled:
            raise InputError(f"This fit holds only {self._model.sample_label}. Pass newdata.")

    def _brief(self) -> Report:
        brief = self._model.brief()
        roles = self._model.design.roles
        fields = [*brief.fields, *row_fields(roles)]
        if self._conformal:
            by = self._conformal[0].by
            within = "" if by is None else f" within each value of {by.column}"
            fields.append(("Intervals", f"conformalized{within}"))
        if self._bootstrap:
            fields.append(("Bootstrap", self._bootstrap.describe(roles)))
        return Report(replace(brief, fields=tuple(fields), compact=True))

    def summary(self, newdata: Any = None, *, weights: Any = None, brief: bool = False) -> Report:
        """Describe the model, score it out of sample, and say what is wrong with it.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Rows with their response, on which to score and check the model. By default, each
            training row is predicted from a fit that did not see it.
        weights : str or array-like, optional
            The weights of `newdata`: a column's name or a vector. By default, the column that
            weighted the training rows, if `newdata` has it.
        brief : bool
            Give only what ``print(fit)`` shows, such as the tree, for export in another format.

        Returns
        -------
        Report
            It prints, and has `to_html`, `to_latex`, `to_markdown`, `tables` and `notes`.

        See Also
        --------
        calibration : The same checks, by group and in bands of the prediction.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> list(fit.summary().tables)
        ['leaves', 'fit', 'calibration']
        >>> fit.summary({"y": [2.5, 4.5]}).tables["fit"].round(2)
              score  new rows
        0  Log loss      1.58
        1      CRPS      0.66
        """
        if newdata is None:
            refuse_new_weights(weights)
            return self._brief() if brief else Report(summarize(self._model, self._conformal))
        if brief:
            raise InputError("brief=True shows no scores, so it needs no newdata. Leave one out.")
        new = Predictions.to_judge(self._model, newdata, weights=weights)
        return Report(summarize(self._model, self._conformal, new))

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
        newdata : DataFrame or dict, optional
            The rows to predict: a pandas, polars or Dask DataFrame, or a dict of columns. By
            default, the training rows.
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
        margin : str or int, optional
            One column of a vector response, by name or position.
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
        if not out_of_sample:
            self._check_has_rows(newdata)
        if conf is not None:
            return predict_with_limits(self._model, newdata, self._bootstrap, conf, **options)
        compute = predict_partitions if is_partitioned(newdata) else predict
        return compute(self._model, newdata, **options)

    def effects(
        self,
        x: str,
        type: str = "mean",
        *,
        at: Any = None,
        values: Any = None,
        contrast: bool = False,
        by: Any = None,
        newdata: Any = None,
        conf: float = DEFAULT_CONF,
        margin: str | int | None = None,
    ) -> pd.DataFrame:
        """Set a column to each value in every row, and read a figure off the average distribution.

        For a factor, or a number with up to 10 values, a doubly robust correction undoes the
        model's shrinkage and gives the limits. For any other number this is the model's partial
        dependence, which has limits only after `bootstrap`. A contrast is causal if `x` was
        randomised or the formula has every confounder, and no other predictor is affected by `x`.

        Parameters
        ----------
        x : str
            A column that the formula reads.
        type : str, default "mean"
            "mean", "median", "quantile", "cdf", "survival", "density", "limited_mean",
            "tail_mean", "variance" or "hazard". The probability of a level is its "density".
        at : array-like, optional
            Quantile levels or values of the response, as in `predict`.
        values : array-like, optional
            What to set `x` to. By default all its values if they are few, and else seven quantiles.
        contrast : bool, default False
            Give each later value's difference from the first.
        by : str or array-like, optional
            A column's name or a vector, for an average within each subgroup.
        newdata : DataFrame or dict, optional
            The rows to average over, in place of the training rows. The correction needs their
            response and their own `x`.
        conf : float, default 0.95
            The confidence of the limits.
        margin : str or int, optional
            One column of a vector response.

        Returns
        -------
        DataFrame
            The columns `by` if given, `x`, "at" if the type takes it, "estimate", "se", "lower"
            and "upper". ``plot("effects", ...)`` draws it, from the same arguments.

        Warns
        -----
        CondensWarning
            If the groups do not overlap, if a value has too few rows, or if a factor's effect
            cannot be corrected.

        See Also
        --------
        bootstrap : Limits for a continuous `x`.
        importance : How much each predictor adds to the predictions.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"arm": ["control"] * 30 + ["drug"] * 30, "y": [1, 2, 3] * 10 + [3, 4, 5] * 10}
        >>> cadet("y ~ arm", data).effects("arm", contrast=True).round(1)
            arm  estimate   se  lower  upper
        0  drug       2.0  0.2    1.6    2.5
        """
        found = effects(
            self._model,
            self._bootstrap,
            x,
            type,
            at=at,
            values=values,
            contrast=contrast,
            by=by,
            newdata=newdata,
            conf=conf,
            margin=margin,
        )
        return found.table()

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
        newdata : DataFrame or dict, optional
            Rows with their response. By default, the training rows.
        rule : str
            "log", "crps", "brier", "cde", "pinball" or "interval". Censored rows take "log"; and
            unless they are intervals, "brier" and "crps", which are then weighted by the inverse
            probability of being uncensored.
        per_row : bool
            Return a Series of each row's loss instead.
        at : array-like, optional
            What the loss is averaged over: the quantile levels of "pinball", or the thresholds of
            "brier", which for a factor are its levels. For "crps", the horizon at which its
            integral stops.
        level : float, optional
            The probability of the interval that "interval" scores; by default 0.9.
        margin : str or int, optional
            One column of a vector response, by name or position.
        weights : str or array-like, optional
            The weights of `newdata`: a column's name or a vector. By default, the column that
            weighted the training rows, if `newdata` has it.
        out_of_sample : bool
            Without `newdata`, predict each training row from a fit that did not see it.

        Returns
        -------
        float or Series
            The weighted mean of the rows' losses; with `per_row`, each row's.

        See Also
        --------
        condens.compare : Differences between fits, with their standard errors.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> round(fit.score({"y": [3.0]}), 3)
        1.266
        >>> fit.score({"y": [4.0]}, "brier", at=3)
        0.25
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
        at: Any = None,
        margin: str | int | None = None,
        weights: Any = None,
        out_of_sample: bool = True,
    ) -> Report:
        """Check predicted quantiles and means against what happened, with notes on what is off.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Rows with their response. By default, the training rows.
        by : str or array-like, optional
            A column's name or a vector, for a line for each group. Numbers with more than eight
            values are cut at their quartiles.
        at : float or array-like, optional
            The levels of the quantiles to check, between 0 and 1. By default, seven from 0.01 to
            0.99. A factor takes them only if it is ordered.
        margin : str or int, optional
            One column of a vector response, by name or position.
        weights : str or array-like, optional
            The weights of `newdata`: a column's name or a vector. By default, the column that
            weighted the training rows, if `newdata` has it.
        out_of_sample : bool
            Without `newdata`, predict each training row from a fit that did not see it.

        Returns
        -------
        Report
            Of its `tables`, "calibration" has the share of rows below each predicted quantile; or
            for a factor, how often the likeliest level was right. Under censoring the shares are
            Kaplan-Meier or Turnbull estimates, and NaN where hidden.

            "balance" has the `observed` and `expected` total or mean, and their `ratio` or
            `difference`, in all rows and in each group. "bands" has the same in bands of the
            prediction, if that varies. Angles and interval-censored rows have neither.

        See Also
        --------
        residuals : The check of quantiles, row by row.

        Examples
        --------
        >>> from condens import cadet
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> report = fit.calibration({"y": [0.5, 4.0]}, at=[0.5, 0.9])
        >>> report.tables["calibration"]
             n  50%  90%
        0  2.0  0.5  1.0
        >>> report.tables["balance"][["observed", "expected", "ratio"]]
           observed  expected  ratio
        0      2.25       3.0   0.75
        """
        predictions = Predictions.to_judge(
            self._model, newdata, out_of_sample=out_of_sample, margin=margin, weights=weights
        )
        return Report(calibration(predictions, by, training=newdata is None, at=at))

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
        newdata : DataFrame or dict, optional
            Rows with their response. By default, the training rows.
        type : str
            "quantile", or "pit" for the probability integral transform, which is then uniform.
        margin : str or int, optional
            One column of a vector response, by name or position.
        out_of_sample : bool
            Without `newdata`, predict each training row from a fit that did not see it.
        seed : int
            Places each row that lies on a point mass, or is censored, within its range.

        Returns
        -------
        Series or DataFrame
            A vector response has a column for each of its own. A row outside its distribution's
            support has a quantile residual of -38.5 or 38.5.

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
        newdata : DataFrame or dict, optional
            Rows with their response. By default, the training rows.
        rule : str
            The scoring rule that gives the loss, as in `score`.
        repeats : int
            The number of shuffles of each predictor.
        margin : str or int, optional
            One column of a vector response, by name or position.
        weights : str or array-like, optional
            The weights of `newdata`: a column's name or a vector. By default, the column that
            weighted the training rows, if `newdata` has it.
        seed : int
            Fixes the shuffles.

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
        by: str | None = None,
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
        weight_type: str = "auto",
        subset: Any = None,
        folds: None = None,
    ) -> Self:
        """Return a fit whose intervals and highest-density regions cover as often as they claim.

        The coverage is at least `level` on average over rows like those of `data`, at any sample
        size and however wrong the model. It need not hold for each value of the predictors, but
        it does for each value of `by`.

        Parameters
        ----------
        data : DataFrame or dict
            Rows that were not used in fitting, with their response, which cannot be a Surv().
        by : str, optional
            The name of a column, each of whose values is conformalized on its own rows. Predicted
            rows need that column. A value with too few rows, or none, gets the whole line and a
            warning.
        weights : str or array-like, optional
            A column's name or a vector; by default, the fit's own column. A predicted row takes its
            own weight, or else the largest.
        groups : str or array-like, optional
            Each row's subject or site; by default, the fit's own column. A group counts as one row.
        time : str or array-like, optional
            Each row's time; by default, the fit's own column. Without groups, a time counts as one
            row.
        weight_type : str
            "frequency", "sampling" or "auto", as for `cadet`.
        subset : str or array-like, optional
            A condition or a boolean vector that picks the rows of `data` to use.
        folds : None
            Refused if given, since nothing is fitted.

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
        >>> held = {"y": [2.5, 3.2, 3.5, -1.0, 2.5, 6.5], "site": list("aaabbb")}
        >>> by_site = fit.conformalize(held, by="site")
        >>> by_site.predict({"site": ["a", "b"]}, "interval", level=0.75).round(2)
           lower  upper
        0    2.5    3.5
        1   -1.0    7.0
        """
        rows = RowArguments(weights, groups, time, folds, subset, weight_type)
        return replace(self, _conformal=conformalize(self._model, data, rows, by))

    def simulate(self, newdata: Any = None, nsim: int = 1, *, seed: int = 0) -> pd.DataFrame:
        """Draw `nsim` responses for each row, as the columns sim_1, sim_2, ...

        A vector response's columns have its names as a second level.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            The rows to draw for. By default, the training rows.
        nsim : int
            The number of draws for each row.
        seed : int
            The same seed gives the same draws from this fit, and independent ones from any other.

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
        self._check_has_rows(newdata)
        return simulate(self._model, newdata, nsim, seed)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Self:
        """Fit again with some arguments changed. The result is not conformalized or bootstrapped.

        Parameters
        ----------
        formula : str, optional
            As in R, "." stands for that side of the old formula: ``". ~ . - x"``.
        data : DataFrame or dict, optional
            Other training rows.
        **changes : dict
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
            By default, one that suits the fit.

            - "tree": a tree's splits, with each leaf's distribution, rate or regression.
            - "quantiles": quantile curves against the predictor ``x=``.
            - "mean": the mean or rate against ``x=``, over the means of groups of rows.
            - "probabilities": the stacked probabilities of a factor's levels against ``x=``.
            - "parameters": the family's parameters against ``x=``.
            - "heatmap": the density as colour, over ``x=`` and the response.
            - "density", "cdf", "survival": the whole distribution of some rows.
            - "effects": the table of `effects`, from the same arguments.
            - "diagnostics", or its panels "pit", "qq" and "worm": residuals out of sample.
            - "pruning": a tree's cross-validated loss at each size.
            - "importance": the table of `importance`.
            - "contour", "simplex": the joint density of two responses, or of three shares.
            - "unexplained": where `ocde` gains over its instrument.
        **options : dict
            `ax`, the matplotlib Axes to draw in; and the kind's own, which docs/plots.md lists.
            Curves take ``by=`` for one in each group, and after `bootstrap` they have bands.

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

        Returns
        -------
        None

        See Also
        --------
        condens.load : Read the file.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from condens import cadet, load
        >>> fit = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]})
        >>> with TemporaryDirectory() as folder:
        ...     fit.save(f"{folder}/fit.condens")
        ...     load(f"{folder}/fit.condens").nobs
        5
        """
        fit = replace(self, _model=with_saved_grids(self._model)) if data is False else self
        files.save(fit, path, data=data)


def unwrapped(value: Any) -> Any:
    """The model inside a fit, which is all that the layers below know. Other values pass."""
    return value._model if isinstance(value, Fit) else value
