"""The verbs that only a single tree has."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condens.errors import InputError, check_count
from condens.models.cadet import estimates, tree_report
from condens.models.cadet.tree import Cadet, check_prune
from condens.models.fit import Fit
from condens.reports import Report
from condens.state import stored


@stored("tree_fit")
class TreeFit(Fit):
    """A fitted CADET tree."""

    _model: Cadet

    @property
    def loglik(self) -> float:
        """The log-likelihood of the training rows at the leaves' MLEs."""
        return self._model.loglik

    @property
    def aic(self) -> float:
        """Akaike's criterion. Each split counts as one parameter."""
        return 2 * self._model.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the sum of the weights as the sample size."""
        return self._model.n_parameters * math.log(self._model.leaves.n[0]) - 2 * self.loglik

    def leaves(self) -> pd.DataFrame:
        """Each leaf's rule, size, parameters, mean, quantiles and standard errors, by its id.

        These describe the leaf's MLE, without the one row of the root's that `predict` adds on a
        boundary. The standard errors take the tree as given. A parameter that is shared,
        floored or on a boundary has none.
        """
        model = self._model
        nodes, rules = tree_report.leaf_order(model), tree_report.rules_of(model, None)
        own = pd.DataFrame({"rule": map(rules.rule, nodes), "n": model.leaves.n[nodes]})
        errors = estimates.errors(model, nodes).add_suffix("_se")
        # A response may have a level called "n".
        values = estimates.estimates(model, nodes).rename(columns={c: f"P({c})" for c in own})
        table = pd.concat([own, values, errors], axis=1)
        return table.set_axis(pd.Index(model.tree.ids[nodes], name="node"))

    def cp_table(self) -> pd.DataFrame:
        """The subtrees that pruning chooses among, from the root alone to the whole tree.

        Returns
        -------
        pandas.DataFrame
            `cp` is a price of a split, in nats, that gives the subtree. `training` and `cv` are
            log losses, and `se` is the standard error of the difference between `cv` and the
            lowest `cv`. `chosen` marks this fit's size.
        """
        model = self._model
        subtrees, grown, curve = model.subtrees, model.grown, model.validated
        leaves = self._ladder_sizes()
        return pd.DataFrame(
            {
                "cp": subtrees.ladder,
                "leaves": leaves,
                "training": (grown.cost[0] - subtrees.along_ladder(grown.gain)) / grown.sums[0, 0],
                "cv": curve.loss,
                "se": curve.se,
                "chosen": leaves == model.tree.is_leaf.sum(),
            }
        )

    def _ladder_sizes(self) -> np.ndarray:
        return 1 + self._model.subtrees.along_ladder(~self._model.grown.tree.is_leaf).astype(int)

    def prune(self, cp: float | str | None = "cv", *, leaves: int | None = None) -> TreeFit:
        """Return the fit at another size of the tree as it was grown, smaller or larger.

        The result is not conformalized.

        Parameters
        ----------
        cp
            The price of a split in nats, as in `cp_table`, or "cv", "aic", "bic" or None.
        leaves
            Instead of `cp`: take the largest subtree with at most this many leaves.
        """
        if leaves is not None:
            if cp != "cv":
                raise InputError("Give prune() either cp or leaves, not both.")
            check_count("leaves", leaves, 1)
            cp = float(self._model.subtrees.ladder[self._ladder_sizes() <= leaves][-1])
        check_prune(cp)
        return replace(self, _model=self._model.pruned(cp), _conformal=None)

    def explain(self, row: Any) -> Report:
        """Show the splits that take one row to its leaf, and the distribution after each.

        Parameters
        ----------
        row
            A table of one row, a Series, a dict, or the index label of a training row.
        """
        model = self._model
        if isinstance(row, pd.Series | Mapping):
            row = {name: v if np.ndim(v) else [v] for name, v in row.items()}
        if isinstance(row, Mapping) or hasattr(row, "columns"):
            frame = model.design.frame(row)
        else:
            frame = model.rows.take(model.rows.index.isin([row]))
        if len(frame) != 1:
            raise InputError(
                f"explain() takes one row, and this gives {len(frame):,}.\n"
                "Pass data.iloc[i], a dict of values, or the index label of one training row."
            )
        return Report(tree_report.explanation(model, frame))
