"""The columns and tables that show a tree's regressions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from condens.arrays import Matrix, Vector
from condens.formula import Frame
from condens.models.cadet import wording
from condens.models.cadet.coefficients import (
    confounded_slopes,
    leaf_coefficients,
    node_coefficients,
)
from condens.models.cadet.leading_terms import regression_leaves, strongest, term_names
from condens.models.cadet.problem import routing_matrix
from condens.models.cadet.regression.errors import is_least_squares
from condens.models.cadet.regression.estimators import Estimator
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.regression_wording import (
    error_remarks,
    estimation_remarks,
    intercept_remark,
    linear_predictor,
    ratio_name,
)
from condens.models.cadet.subtree import Subtree
from condens.reports.content import Column, Style, Table
from condens.resampling import Resampling

# A table with a line for each node has columns for at most this many slopes.
MOST_SLOPE_COLUMNS = 3
# A table of coefficients has at most this many lines, and a printed tree's common terms this many.
MOST_LINES, MOST_BRIEF_LINES = 48, 10
# explain() names this many terms, and sums the rest.
MOST_CONTRIBUTIONS = 12
# Nodes' slopes that are within this fraction of each other differ only by rounding.
SAME_SLOPE = 1e-9


@dataclass(frozen=True)
class RegressionTables:
    """Those of a tree whose formula has bars. A term is a position in `names`."""

    subtree: Subtree

    @property
    def _leaves(self) -> RegressionLeaves:
        return regression_leaves(self.subtree)

    @cached_property
    def names(self) -> list[str]:
        return term_names(self.subtree)

    @property
    def _local(self) -> range:
        return range(1, self._leaves.regressors.n_local)

    @property
    def _common(self) -> range:
        return range(self._leaves.regressors.n_local, len(self.names))

    @cached_property
    def _estimates_and_errors(self) -> tuple[Matrix, Matrix]:
        """Each is nodes by terms, and is filled in for the leaves."""
        estimates, errors = leaf_coefficients(self.subtree)
        return _without_rounding(estimates), errors

    @cached_property
    def _of_nodes(self) -> Matrix:
        coefficients = _without_rounding(node_coefficients(self.subtree))
        return np.where(self._is_confounded, np.nan, coefficients)

    @cached_property
    def _is_confounded(self) -> Matrix:
        return confounded_slopes(self.subtree)

    @property
    def shows_every_slope(self) -> bool:
        """Whether `slope_columns` holds each node's whole equation."""
        return len(self._local) <= MOST_SLOPE_COLUMNS

    def slope_columns(self, nodes: Vector) -> list[Column]:
        """The printed tree's coefficients, as ratios if the link gives them."""
        coefficients, columns = self._of_nodes[nodes], []
        for term in self._chosen(self._local, MOST_SLOPE_COLUMNS):
            name, values = self.names[term], coefficients[:, term]
            if ratio_name(self.subtree):
                name, values = f"{name} ratio" if term else "exp(intercept)", _exp(values)
            columns.append(Column(name, values.tolist()))
        return columns

    def slope_remarks(self) -> list[str]:
        """What `slope_columns` holds."""
        remarks = []
        if ratio := ratio_name(self.subtree):
            if self.shows_every_slope:
                remarks.append(intercept_remark(self.subtree))
            if self._local:
                remarks.append(f"{ratio.capitalize()}s are exp(coefficient).")
        if np.isnan(self._of_nodes[:, 0]).any():
            remarks.append("Inner nodes lack the coefficients that absorb a common term in leaves.")
        return [*remarks, self._selection_remark(self._local, MOST_SLOPE_COLUMNS)]

    def of_root(self, title: str) -> Table:
        """A tree with no splits, as a GLM's summary."""
        slopes = range(1, len(self.names))
        terms = [0, *strongest(self.subtree, slopes, MOST_LINES)]
        is_tested = self._leaves.estimator[0] == Estimator.MLE
        is_tested &= not self._leaves.regressors.is_monotone
        columns = self._coefficient_columns(np.zeros(len(terms), int), np.array(terms), is_tested)
        remarks = [*self._remarks(slopes, MOST_LINES), *self._estimation_remarks]
        return Table("coefficients", title, tuple(columns), wording.joined(remarks))

    def of_leaves(self) -> Table:
        """A line for each coefficient of each leaf; or if those are too many, for each leaf."""
        nodes, ids = self.subtree.leaf_order, self.subtree.tree.ids
        most = MOST_LINES // len(nodes) - 1
        if most >= min(len(self._local), MOST_SLOPE_COLUMNS):
            terms = self._chosen(self._local, most)
            lines = nodes.repeat(len(terms))
            columns = self._coefficient_columns(lines, np.tile(terms, len(nodes)))
            remarks, terms_from = self._remarks(self._local, most), None
        else:
            estimates, errors = (each[nodes] for each in self._estimates_and_errors)
            lines, terms_from = nodes, 1
            columns = [
                Column(
                    self.names[term], estimates[:, term].tolist(), errors=_errors(errors[:, term])
                )
                for term in self._chosen(self._local, MOST_SLOPE_COLUMNS)
            ]
            remarks = [self._selection_remark(self._local, MOST_SLOPE_COLUMNS)]
            if self._local and (ratio := ratio_name(self.subtree)):
                remarks.insert(0, f"The exponential of a slope is its {ratio}.")
        labels = Column("node", [str(each) for each in ids[lines]], "text")
        footnote = wording.joined([*remarks, *self._estimation_remarks])
        return Table(
            "coefficients", "Coefficients", (labels, *columns), footnote, terms_from=terms_from
        )

    def of_common_terms(self, most: int) -> list[Table]:
        if not self._common:
            return []
        terms = np.array(strongest(self.subtree, self._common, most))
        columns = self._coefficient_columns(self.subtree.leaf_order[:1].repeat(len(terms)), terms)
        remarks = self._selection_remark(self._common, most)
        return [Table("common", "Common to all leaves", tuple(columns), remarks)]

    def of_row(self, frame: Frame, leaf: int) -> Table:
        """How the terms of a frame's one row add up in its leaf."""
        subtree, leaves = self.subtree, self._leaves
        values = np.append(
            1, routing_matrix(frame, subtree.level_bins)[0, subtree.design.n_split :]
        )
        coefficients = leaves.coefficients[leaf]
        products = values * coefficients
        # The terms that set this row farthest from the average one.
        distances = np.abs(coefficients[1:] * (values[1:] - leaves.regressors.centre))
        terms = [0, *(1 + np.sort(np.argsort(-distances, kind="stable")[:MOST_CONTRIBUTIONS]))]
        lines = [(self.names[j], values[j], coefficients[j], products[j]) for j in terms]
        if len(rest := np.delete(products, terms)):
            lines.append((f"{len(rest):,} more", np.nan, np.nan, rest.sum()))
        if subtree.design.offset:
            offset = float(np.log(frame.observations.exposure[0]))
            lines.append((f"offset({subtree.design.offset})", offset, 1, offset))
        lines.append(("total", np.nan, np.nan, sum(line[-1] for line in lines)))
        names, row_values, slopes, parts = zip(*lines, strict=True)
        columns = (
            Column("term", names, "text"),
            Column("value", row_values, "coefficient"),
            Column("coefficient", slopes, "coefficient"),
            Column("product", parts),
        )
        remarks = [f"The total is {linear_predictor(leaves.location, subtree.design)}."]
        missing = [
            subtree.design.predictors[j].name
            for j, column in enumerate(frame.columns)
            if np.isnan(column[0])
        ]
        if set(missing) & set(subtree.design.regressors):
            remarks.append("A missing regressor has its training mean.")
        if np.isnan(self._estimates_and_errors[0][leaf]).any():
            remarks.append("Aliased columns have the coefficients that predict() uses.")
        title = f"The regression in leaf {subtree.tree.ids[leaf]}"
        return Table("regression", title, columns, wording.joined(remarks))

    def _chosen(self, slopes: range, most: int) -> list[int]:
        """The whole equation; or its strongest slopes, beside which an intercept says nothing."""
        return [0, *slopes] if len(slopes) <= most else strongest(self.subtree, slopes, most)

    def _selection_remark(self, slopes: range, most: int) -> str:
        if len(slopes) <= most:
            return ""
        why = (
            "matter most"
            if self.subtree.n_leaves == 1 or slopes == self._common
            else "matter or differ most"
        )
        return f"Of {len(slopes):,} slopes, these {most} {why}. coefficients() lists all."

    def _remarks(self, slopes: range, most: int) -> list[str]:
        has_ratios = slopes and ratio_name(self.subtree)
        on_ratios = "A ratio is exp(estimate), for one unit of its term." if has_ratios else ""
        return [on_ratios, self._selection_remark(slopes, most)]

    @property
    def _estimation_remarks(self) -> list[str]:
        return estimation_remarks(self.subtree, self.subtree.leaf_order) + error_remarks(
            self.subtree
        )

    def _coefficient_columns(
        self, nodes: Vector, terms: Vector, is_tested: bool = False
    ) -> list[Column]:
        """Estimates with 95% intervals, which are those of the ratios if the link gives any."""
        estimates, errors = (each[nodes, terms] for each in self._estimates_and_errors)
        has_errors, df = np.isfinite(errors).any(), self._degrees_of_freedom(nodes, terms)
        columns = [
            Column("term", [self.names[term] for term in terms], "text"),
            Column("estimate", estimates.tolist(), "coefficient", _errors(errors)),
        ]
        if is_tested and has_errors:
            p_values = 2 * special.stdtr(df, -np.abs(estimates / errors))
            columns.append(Column("p", p_values.tolist(), "p-value"))
        reach = special.stdtrit(df, 0.975) * errors
        shown = {"2.5%": estimates - reach, "97.5%": estimates + reach} if has_errors else {}
        style: Style = "coefficient"
        if (ratio := ratio_name(self.subtree)) and terms.any():
            logs, style = {ratio: estimates} | shown, "ratio"
            is_ratio = (terms > 0) & ~self._is_confounded[nodes, terms]
            shown = {name: np.where(is_ratio, _exp(each), np.nan) for name, each in logs.items()}
        return columns + [Column(name, each.tolist(), style) for name, each in shown.items()]

    def _degrees_of_freedom(self, nodes: Vector, terms: Vector) -> Vector:
        """Those of the residuals of least squares, or the clusters less one; or else infinite.

        A local term has those of its own leaf, and a common one those of all rows.
        """
        frame, leaves, order = self.subtree.training, self._leaves, self.subtree.leaf_order
        if frame is None:
            return np.full(len(nodes), np.inf)
        of_leaves, of_all = np.full(len(self.subtree.tree), np.inf), np.inf
        if is_least_squares(leaves.location, frame.observations):
            is_estimated = ~np.isnan(self._estimates_and_errors[0]) & ~self.subtree.is_held
            local, common = np.hsplit(is_estimated, [self._common.start])
            of_leaves = leaves.n * (1 - common[order[0]].sum() / leaves.n[0]) - local.sum(axis=1)
            of_all = of_leaves[order].sum()
        if frame.sampling.is_dependent:
            routes = self.subtree.route(frame)
            for leaf in np.unique(nodes):
                n_clusters = _n_clusters(frame.resampling.take(np.flatnonzero(routes == leaf)))
                of_leaves[leaf] = min(of_leaves[leaf], n_clusters - 1)
            of_all = min(of_all, _n_clusters(frame.resampling) - 1)
        return np.where(terms < self._common.start, of_leaves[nodes], of_all)


def total_columns(subtree: Subtree, nodes: Vector) -> list[Column]:
    """For rates, each node's exposure and events; and for a binomial its trials and successes."""
    frame, design = subtree.training, subtree.design
    is_rate = design.offset and regression_leaves(subtree).location.ratio == "rate ratio"
    if frame is None or design.response.censoring or not (is_rate or design.response.trials):
        return []
    observations = frame.observations
    headings = ("exposure", "events") if is_rate else ("trials", "successes")
    return [
        Column(heading, subtree.totals(frame, values)[nodes].tolist(), "count")
        for heading, values in zip(headings, (observations.exposure, observations.y), strict=True)
    ]


def other_parameters(subtree: Subtree, nodes: Vector) -> pd.DataFrame:
    """The parameters that each node estimates beside its coefficients."""
    leaves = regression_leaves(subtree)
    location, names = leaves.location, list(leaves.location.others)
    linked = leaves.values[nodes, leaves.regressors.n_columns :]
    values = {names[j]: location.links[j].inverse(linked[:, j]) for j in location.free}
    if location.ratio == "hazard ratio":
        values = {f"{name} / first": each for name, each in values.items()}  # as they are fitted
    return pd.DataFrame(values, index=range(len(nodes)))


def _without_rounding(coefficients: Matrix) -> Matrix:
    """Make a slope that all nodes share one number, or it prints with digits to tell them apart."""
    largest = np.fmax.reduce(coefficients, axis=0)
    is_same = np.isclose(coefficients, largest, rtol=SAME_SLOPE, atol=0)
    is_same[:, 0] = False  # intercepts may be huge, and really that close
    return np.where(is_same, largest, coefficients)


def _n_clusters(resampling: Resampling) -> int:
    return len(resampling.independent_terms()[0])


def _errors(errors: Vector) -> list[float] | None:
    return errors.tolist() if np.isfinite(errors).any() else None


@np.errstate(over="ignore")
def _exp(values: Vector) -> Vector:
    return np.exp(values)
