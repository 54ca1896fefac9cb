"""A fitted tree as users hold it, with the verbs that only a tree has."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, check_count
from condens.evaluation.fresh_rows import fresh_rows
from condens.fit.base import Fit
from condens.models.cadet import tree_report
from condens.models.cadet.coefficients import coefficient_table
from condens.models.cadet.estimates import leaf_table
from condens.models.cadet.options import check_prune
from condens.models.cadet.tree import Cadet
from condens.prediction.predictions import Predictions
from condens.prediction.sql import to_sql
from condens.reports import Report
from condens.state import stored


@stored("tree_fit")
class TreeFit(Fit):
    """A fitted CADET tree, as `cadet` returns it. It has every method of `Fit`, and these too.

    See Also
    --------
    Fit : What every fitted model can do.

    Examples
    --------
    >>> from condens import TreeFit, cadet
    >>> isinstance(cadet("y ~ 1", {"y": [1.0, 2.0, 6.0]}), TreeFit)
    True
    """

    _model: Cadet

    @property
    def loglik(self) -> float:
        """The log-likelihood of the training rows at the leaves' estimates.

        Returns
        -------
        float

        See Also
        --------
        aic, bic : The same, with a penalty for the tree's size.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> round(cadet("y ~ x", data, family="gaussian").loglik, 1)
        -73.0
        """
        return self._model.loglik

    @property
    def aic(self) -> float:
        """Akaike's criterion. A split counts as one parameter, and a shrunk coefficient as less.

        Returns
        -------
        float
            -2 `loglik` + 2 k, for k parameters. Lower is better.

        See Also
        --------
        bic : A heavier penalty.
        cp_table : Cross-validated losses, which allow for the search among splits.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> round(cadet("y ~ x", data, family="gaussian").aic, 1)
        155.9
        """
        return 2 * self._model.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the root's size as the sample size.

        Returns
        -------
        float
            -2 `loglik` + k log(n), with the k parameters counted as in `aic`. Lower is better.

        See Also
        --------
        aic : A lighter penalty.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> round(cadet("y ~ x", data, family="gaussian").bic, 1)
        166.4
        """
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
            Indexed by node id. The standard error of a column `a` is `a_se`. The table's
            ``attrs["footnote"]`` says which rules a missing value or a new level meets.

        Warns
        -----
        CondensWarning
            If `newdata` evidently holds training rows.

        See Also
        --------
        coefficients : The leaves' regressions.
        explain : The splits that lead one row to its leaf.
        to_sql : The rules for a database, with the routes of missing values.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data)
        >>> tree.leaves()["rule"].tolist()
        ['x < 29.5', 'x >= 29.5']
        >>> tree.leaves().attrs["footnote"]
        'A missing value meets only the conditions on x in leaf 2.'
        >>> tree.leaves({"x": [3, 7], "y": [0.5, 2.5]})["mean"].tolist()
        [1.5, nan]
        """
        subtree = self._model.subtree
        table = leaf_table(subtree, fresh_rows(self._model, newdata))
        table.attrs["footnote"] = subtree.rules().rules_footnote()
        return table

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

        The result is not conformalized or bootstrapped.

        Parameters
        ----------
        cp : float, str or None, default "cv"
            The complexity penalty in nats a split, as in `cp_table`, or "cv", "aic", "bic" or None.
        leaves : int, optional
            Instead of `cp`: take the largest subtree with at most this many leaves.

        Returns
        -------
        TreeFit
            A new fit. This one is unchanged.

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
        return TreeFit(self._model.pruned(cp))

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

    def to_sql(self, type: str = "node", *, at: Any = None, margin: str | int | None = None) -> str:
        """Write the tree as one CASE expression of standard SQL, which agrees with `predict`.

        It reads columns with the names and types of the training table's. NULL, NaN and new levels
        go where `predict` sends them.

        Parameters
        ----------
        type : str, default "node"
            "node" for the id of each row's leaf. Or a type of `predict` that has one value a row:
            "mean", "variance", "median" or "mode"; or with `at`, "quantile", "tail_mean", "cdf",
            "survival", "hazard", "limited_mean", "density" or "log_density".
        at : float or str, optional
            One quantile level, or one value of the response. The "density" at a level of a factor
            is that level's probability.
        margin : str or int, optional
            The column of a vector response that is wanted.

        Returns
        -------
        str
            An expression, to stand after SELECT. Names and levels are quoted.

        Raises
        ------
        InputError
            If SQL cannot compute a term that the tree uses, such as a Python function; or if the
            value varies within a leaf by a function that SQL lacks, as a normal CDF does.

        See Also
        --------
        leaves : The same rules in words, with each leaf's estimates.
        Fit.predict : The same values in Python.

        Examples
        --------
        >>> from condens import cadet
        >>> data = {"x": range(60), "y": [0, 1, 2] * 10 + [20, 21, 22] * 10}
        >>> tree = cadet("y ~ x", data, family="gaussian")
        >>> print(tree.to_sql())
        CASE
          WHEN "x" BETWEEN 29.5e0 AND 1e308 THEN 3
          ELSE 2
        END
        >>> import sqlite3
        >>> query = f"SELECT {tree.to_sql('mean')} FROM (SELECT 40 AS x)"
        >>> sqlite3.connect(":memory:").execute(query).fetchall()
        [(21.0,)]
        """
        return to_sql(self._model, type, at, margin)
