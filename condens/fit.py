"""A fitted model as users hold it, with the verbs that every model shares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from condens.errors import InputError, check_count
from condens.evaluation.calibration import calibration
from condens.evaluation.conformalize import conformalize
from condens.evaluation.fresh_rows import fresh_rows
from condens.evaluation.importance import importance
from condens.evaluation.residuals import residuals
from condens.evaluation.score import rule_options, score
from condens.evaluation.summary import summarize
from condens.formula import RowArguments
from condens.formula.tables import is_partitioned
from condens.metrics.conformal import Conformal
from condens.models.base import Model
from condens.models.cadet import tree_report
from condens.models.cadet.coefficients import coefficient_table
from condens.models.cadet.estimates import leaf_table
from condens.models.cadet.options import check_prune
from condens.models.cadet.tree import Cadet
from condens.models.row_report import row_fields
from condens.models.update import update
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

    @property
    def nobs(self) -> int:
        """The number of training rows."""
        return self._model.nobs

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if name in vars(TreeFit) and not hasattr(type(self), name) and not name.startswith("_"):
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
        conformal = (("Intervals", "conformalized"),) if self._conformal else ()
        return Report(
            replace(
                brief,
                fields=(*brief.fields, *row_fields(self._model.design.roles), *conformal),
                compact=True,
            )
        )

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

        Returns
        -------
        DataFrame, Series or Distribution
            One row for each row of `newdata`, in its order and with its index. For a Dask
            DataFrame it is a lazy Dask object.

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
        compute = predict_partitions if is_partitioned(newdata) else predict
        return compute(
            self._model,
            newdata,
            type=type,
            at=at,
            level=level,
            margin=margin,
            out_of_sample=out_of_sample,
            conformal=self._conformal,
        )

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
        """Fit again with some arguments changed. The result is not conformalized.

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
        return replace(self, _model=update(self._model, formula, data, changes), _conformal=None)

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

        return plot(self._model, kind, **options)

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


@stored("tree_fit")
class TreeFit(Fit):
    """A fitted CADET tree."""

    _model: Cadet

    @property
    def loglik(self) -> float:
        """The log-likelihood of the training rows at the leaves' estimates."""
        return self._model.loglik

    @property
    def aic(self) -> float:
        """Akaike's criterion. A split counts as one parameter, and a shrunk coefficient as less."""
        return 2 * self._model.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the root's size as the sample size."""
        return (
            self._model.n_parameters * math.log(self._model.subtree.leaves.n[0]) - 2 * self.loglik
        )

    def leaves(self, newdata: Any = None) -> pd.DataFrame:
        """Each leaf's rule, size, parameters, mean, quantiles and standard errors, by its id.

        These describe the leaf's fit, without the one row of the root's that `predict` adds on a
        boundary. The standard errors take the tree as given. In a constant leaf, a parameter that
        is shared, floored or on a boundary has none, and is taken as known.

        With bars or `monotone`, they describe a row at the leaf's mean linear predictor, and the
        errors are as in `coefficients`. An offset on the log scale then adds each leaf's total
        `exposure`, and for counts its `events`.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Rows that did not shape the tree. Every number is then the plain MLE from these rows
            alone, in each leaf's own family, so the errors are honest. `shrink` and `monotone` do
            not apply. A leaf with too few of the rows, or with no MLE, has NaN estimates.

        Returns
        -------
        DataFrame
            Indexed by node id. The standard error of a column `a` is `a_se`.

        Warns
        -----
        CondensWarning
            If `newdata` evidently holds training rows.

        See Also
        --------
        coefficients : The leaves' regressions.
        explain : The splits that lead one row to its leaf.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data)
        >>> tree.leaves()["rule"].tolist()
        ['x < 29.5', 'x >= 29.5']
        >>> tree.leaves({"x": [3, 7], "y": [0.5, 2.5]})["mean"].tolist()
        [1.5, nan]
        """
        return leaf_table(self._model.subtree, fresh_rows(self._model, newdata))

    def coefficients(self, newdata: Any = None) -> pd.DataFrame:
        """Each leaf's regression coefficients on the link's scale, with their standard errors.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Rows that did not shape the tree. Every coefficient and parameter is then the plain MLE
            from these rows alone, so the errors are honest. `shrink` and `monotone` do not apply.
            An estimate is NaN if its leaf has too few of the rows, if it has no MLE, or if the rows
            cannot show it, as when they lack a factor's reference level. A row is left out if a
            regressor has a new level, or is missing where it never was in training.

        Returns
        -------
        DataFrame
            The columns `node`, `term`, `estimate` and `se`. The leaves come as they print, each
            with "(Intercept)" and R's names of its terms. Common terms come last, with node 0.

        Warns
        -----
        CondensWarning
            If `newdata` evidently holds training rows, or if some of its rows are left out.

        See Also
        --------
        leaves : Each leaf's rule, size and other parameters.

        Notes
        -----
        `se` is that of the plain MLE in the same leaves. It inverts the observed information of
        all coefficients and parameters together. An estimate that `shrink` or `monotone` has moved
        varies less than that, but may be biased. Without `newdata`, the errors take the tree as
        given, and so are too small for the differences that chose its splits. A slope that
        `monotone` holds, at 0 or at the parent's, has no `se`, and the others take it as known.

        For an uncensored Gaussian or lognormal the variance is multiplied by n / (n - p), as in R's
        lm. With `groups`, `time` or sampling weights it is a clustered sandwich, multiplied by
        (n - 1) / (n - p) and for G equal clusters by G / (G - 1), as in Stata. `se` is NaN under
        separation, with too few rows or clusters, and after ``save(data=False)``.

        A column that is aliased with earlier ones is NaN, and they absorb its effect, as in R.
        Common terms count as the latest. If that changes what they mean, as in a leaf that has
        several levels but not the reference, they still give the fitted values, but have no `se`.
        A shrunk leaf with no more rows than coefficients keeps them all.

        After ``save(data=False)`` a fit cannot tell which columns were aliased. Each then has the
        coefficient that `predict` uses, so the table may differ, but gives the same fitted values.
        From `newdata`, a coefficient that would absorb an aliased column's is then NaN.

        Family "ordinal" has the slopes of MASS's polr. Its first threshold is 0, so polr's are
        the thresholds in `leaves` less the intercept. A constant leaf has an intercept alone.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [1.2, 1.9, 3.4, 3.8, 5.3, 5.9]}
        >>> cadet("y ~ x | 1", data, shrink=False).coefficients().round(2)
           node         term  estimate    se
        0     1  (Intercept)      0.17  0.25
        1     1            x      0.97  0.07
        """
        return coefficient_table(self._model.subtree, fresh_rows(self._model, newdata))

    def cp_table(self) -> pd.DataFrame:
        """The subtrees that pruning chooses among, from the root alone to the whole tree.

        Returns
        -------
        pandas.DataFrame
            `cp` is a complexity penalty, in nats a split, that gives the subtree. `training` and
            `cv` are log losses, and `se` is the standard error of the difference between `cv` and
            the lowest `cv`. `chosen` marks this fit's size.

        See Also
        --------
        prune : The fit at one of these sizes.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data)
        >>> tree.cp_table()[["leaves", "chosen"]]
           leaves  chosen
        0       1   False
        1       2    True
        """
        return self._model.cp_table()

    def prune(self, cp: float | str | None = "cv", *, leaves: int | None = None) -> TreeFit:
        """Return the fit at another size of the tree as it was grown, smaller or larger.

        The result is not conformalized.

        Parameters
        ----------
        cp : float, str or None
            The complexity penalty in nats a split, as in `cp_table`, or "cv", "aic", "bic" or None.
        leaves : int, optional
            Instead of `cp`: take the largest subtree with at most this many leaves.

        Returns
        -------
        TreeFit

        See Also
        --------
        cp_table : The sizes to choose among.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data)
        >>> tree.prune(leaves=1).leaves()["rule"].tolist()
        ['all rows']
        """
        if leaves is not None:
            if cp != "cv":
                raise InputError("Give prune() either cp or leaves, not both.")
            check_count("leaves", leaves, 1)
            path = self._model.path
            cp = float(path.penalties[path.sizes <= leaves][-1])
        check_prune(cp, self._model.design.roles)
        return replace(self, _model=self._model.pruned(cp), _conformal=None)

    def explain(self, row: Any) -> Report:
        """Show the splits that take one row to its leaf, and the distribution after each.

        Parameters
        ----------
        row : DataFrame, Series, dict or label
            A table of one row, a Series, a dict, or the index label of a training row.

        Returns
        -------
        Report
            Its ``tables["path"]`` has a line for each node that the row passes.

        See Also
        --------
        leaves : Every leaf's rule and estimates.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data)
        >>> tree.explain({"x": 40}).tables["path"]["split"].tolist()
        ['all rows', 'x >= 29.5']
        """
        model = self._model
        if isinstance(row, pd.Series | Mapping):
            row = {name: v if np.ndim(v) else [v] for name, v in row.items()}
        if isinstance(row, Mapping) or hasattr(row, "columns"):
            frame = Predictions.of(model, row, response=False).frame
        else:
            frame = model.rows.take(model.rows.index.isin([row]))
        if len(frame) != 1:
            raise InputError(
                f"explain() takes one row, and this gives {len(frame):,}.\n"
                "Pass data.iloc[i], a dict of values, or the index label of one training row."
            )
        return Report(tree_report.explanation(model.subtree, frame))


def unwrapped(value: Any) -> Any:
    """The model inside a fit, which is all that the layers below know. Other values pass."""
    return value._model if isinstance(value, Fit) else value
