"""Families laid out for the grower: the one place where `families` and `trees` meet."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Measure
from condens.errors import InputError
from condens.families import Family
from condens.families.registry import is_built_in
from condens.families.scalar import declare_to_numba
from condens.families.sufficient import SufficientStatistics, Term
from condens.models.cadet.leaves import Leaves
from condens.observations import Observations
from condens.state import frozen, stored
from condens.trees.nodes import Tree
from condens.trees.objective import LANES, Objective

# Sums over any number of rows must stay within the range of floats.
LARGEST_STATISTIC = 1e290
# The steps from so few responses to their statistics reuse the same small pieces of memory. Large
# ones come new from the system each time, which in a Dask worker costs more than the arithmetic.
ROWS_AT_ONCE = 8000


@dataclass(frozen=True)
class SumsLayout:
    """Where the terms' statistics are in a node's row of sums.

    Column 0 is the node's weight. The statistics that are summed follow, padded with zeros to a
    multiple of `LANES`, and those that combine by maximum come last.

    Attributes
    ----------
    size_column
        The column of what `min_leaf` counts: 0, or one that counts rows whatever their weight.
    weight_columns
        For each term, the column of its weight: 0, unless it models only some of the rows.
    columns
        For each term, the columns of its statistics.
    """

    size_column: int
    weight_columns: list[int]
    columns: list[list[int]]
    n_summed: int
    width: int

    @classmethod
    def of(cls, terms: Sequence[Term], widths: Sequence[int], counts_rows: bool) -> SumsLayout:
        size_column = 1 if counts_rows else 0
        weight_columns, columns, used = [], [], size_column + 1
        for term, width in zip(terms, widths, strict=True):
            if term.has_own_rows:
                weight_columns.append(used)
                used += 1
            else:
                weight_columns.append(0)
            n_sums = width - term.family.maxima
            columns.append(list(range(used, used + n_sums)))
            used += n_sums
        n_summed = math.ceil(used / LANES) * LANES
        used = n_summed
        for term, own in zip(terms, columns, strict=True):
            own.extend(range(used, used + term.family.maxima))
            used += term.family.maxima
        return cls(size_column, weight_columns, columns, n_summed, used)


@frozen
class NodeCriterion(ABC):
    """The families that compete for each node, and how a node's row of sums gives its fit.

    `counts_rows` says whether a node's size is its number of rows, as with sampling weights, and
    not its weight.
    """

    families: tuple[Family, ...]
    measure: Measure
    counts_rows: bool

    @property
    @abstractmethod
    def layout(self) -> SumsLayout: ...

    @abstractmethod
    def leaves(self, sums: Matrix, tied: Vector | None = None) -> Leaves:
        """Fit each row of sums, of which the first is the root's. `tied` is as in `Grown`."""

    @abstractmethod
    def n_shared_by(self, families: Sequence[int]) -> int:
        """How many parameters the families at these positions estimate for all leaves at once."""

    @abstractmethod
    def for_tree(self, sample: Observations, tree: Tree, x: Matrix) -> tuple[Self, Matrix]:
        """Estimate the shared parameters with each row in its leaf, and give every node's sums.

        `x` is the sample's routing matrix.
        """

    @property
    def has_shared(self) -> bool:
        return self.n_shared_by(range(len(self.families))) > 0

    def needs_rows(self) -> bool:
        """Whether a subtree must be fitted again by `for_tree`."""
        return self.has_shared

    def pooled(self, sums: Matrix) -> Matrix:
        """The sums to fit, from the averages of a forest's leaves."""
        return sums

    def combine(self, sums: Matrix, groups: Vector, members: Vector, count: int) -> Matrix:
        """The statistics of `count` groups, each pair naming a group and a row of `sums` in it."""
        from scipy import sparse

        n_summed = self.layout.n_summed
        belongs = sparse.csr_array((np.ones(len(groups)), (groups, members)), (count, len(sums)))
        out = np.full((count, sums.shape[1]), -np.inf)
        out[:, :n_summed] = belongs @ sums[:, :n_summed]
        for column in range(n_summed, sums.shape[1]):
            np.maximum.at(out[:, column], groups, sums[members, column])
        return out


@stored("criterion")
class Criterion(NodeCriterion):
    """Families with sufficient statistics, and the distinct terms that they are made of.

    Attributes
    ----------
    widths
        Each term's number of statistics.
    n_shared
        For each term, 1 if it estimated a parameter that all leaves share, and otherwise 0.
    """

    terms: tuple[Term, ...]
    widths: tuple[int, ...]
    n_shared: tuple[int, ...]

    @classmethod
    def of(
        cls, families: Sequence[Family], sample: Observations, counts_rows: bool = False
    ) -> Criterion:
        distinct = {term.key: term for family in families for term in family.terms()}
        terms = tuple(term.with_constants(sample) for term in distinct.values())
        widths, n_shared = [], []
        for term in terms:
            _, own = term.select(sample)
            widths.append(term.statistics(own.take(slice(1))).shape[1])
            n_shared.append(0 if term.family.shared_range(own) is None else 1)
        measure = replace(families[0].support.measure, levels=len(sample.levels))
        return cls(tuple(families), measure, counts_rows, terms, tuple(widths), tuple(n_shared))

    def n_shared_by(self, families: Sequence[int]) -> int:
        terms = {term for family in families for term in self.members[family]}
        return sum(self.n_shared[term] for term in terms)

    def for_tree(self, sample: Observations, tree: Tree, x: Matrix) -> tuple[Criterion, Matrix]:
        leaves = tree.route(x)
        terms = tuple(
            term.with_constants(sample, leaves) if shared else term
            for term, shared in zip(self.terms, self.n_shared, strict=True)
        )
        criterion, (rows, nodes) = replace(self, terms=terms), tree.paths(leaves)
        return criterion, criterion.combine(criterion.statistics(sample), nodes, rows, len(tree))

    @cached_property
    def members(self) -> list[list[int]]:
        """The terms of each family."""
        position = {term.key: i for i, term in enumerate(self.terms)}
        return [[position[term.key] for term in family.terms()] for family in self.families]

    @cached_property
    def layout(self) -> SumsLayout:
        return SumsLayout.of(self.terms, self.widths, self.counts_rows)

    def statistics(self, sample: Observations) -> Matrix:
        """Every row's weight and statistics, the summed ones multiplied by the weight."""
        out = np.zeros((len(sample), self.layout.width))
        for rows in blocks(len(sample), ROWS_AT_ONCE):
            self._write_statistics(sample.take(rows), out[rows])
        return out

    def _write_statistics(self, sample: Observations, out: Matrix) -> None:
        layout = self.layout
        out[:, layout.n_summed :] = -np.inf
        if self.counts_rows:
            out[:, layout.size_column] = 1
        for k, term in enumerate(self.terms):
            rows, own = term.select(sample)
            values = term.statistics(own)
            if not np.abs(values).max(initial=0) < LARGEST_STATISTIC:
                raise InputError(
                    f"{', '.join(own.names)} is too extreme for the statistics of family "
                    f'"{term.family.label}".\nRescale it, or model its log.'
                )
            weights = own.given_weights
            out[rows, layout.weight_columns[k]] = 1 if weights is None else weights
            for column, statistic in zip(layout.columns[k], values.T, strict=True):
                is_weighted = weights is not None and column < layout.n_summed
                out[rows, column] = statistic * weights if is_weighted else statistic

    @cached_property
    def objective(self) -> Objective:
        constants = [np.asarray(term.constants) for term in self.terms]
        lengths = [
            [width, len(own), len(term.family.parameters)]
            for term, width, own in zip(self.terms, self.widths, constants, strict=True)
        ]
        members = np.full((len(self.families), max(map(len, self.members))), -1, np.int64)
        for k, own_terms in enumerate(self.members):
            members[k, : len(own_terms)] = own_terms
        # Without paying for its shared parameter, a family would always beat one that it contains.
        n_parameters = [
            family.n_free + sum(self.n_shared[term] for term in own_terms)
            for family, own_terms in zip(self.families, self.members, strict=True)
        ]
        return Objective(
            addresses=np.array([_address(term.family) for term in self.terms], np.int64),
            weight_column=np.array(self.layout.weight_columns, np.int64),
            columns=np.concatenate(self.layout.columns).astype(np.int64),
            constants=np.concatenate(constants),
            offsets=np.cumsum([[0, 0, 0], *lengths], 0, np.int64),
            members=members,
            penalties=np.array(n_parameters) / 2,
            n_summed=self.layout.n_summed,
        )

    def leaves(self, sums: Matrix, tied: Vector | None = None) -> Leaves:
        from condens.trees.grower import solve

        solved, starts = solve(self.objective, sums), self.objective.offsets[:, 2]
        if not np.isfinite(solved.cost).all():
            raise InputError(
                f'family "{self.families[0].label}" has no finite likelihood on some of the rows.\n'
                "Rescale the response or try another family; test your own with families.check."
            )
        # A term with no rows, as in a leaf of zeros alone, has no say: any valid values will do.
        of_root = np.nan_to_num(solved.parameters[0], nan=1)
        by_term = np.where(np.isnan(solved.parameters), of_root, solved.parameters)
        parameters = np.zeros((len(sums), max(len(family.parameters) for family in self.families)))
        for k in np.unique(solved.chosen):
            nodes = solved.chosen == k
            own = np.concatenate([np.arange(starts[t], starts[t + 1]) for t in self.members[k]])
            parameters[nodes, : len(own)] = by_term[nodes][:, own]
        sizes = sums[:, self.layout.size_column]
        tied = np.zeros(len(sums), bool) if tied is None else tied
        return Leaves(
            self.families,
            self.measure,
            solved.chosen,
            parameters,
            sizes,
            solved.cost,
            tied,
            np.zeros_like(tied),
        )


def _address(family: SufficientStatistics) -> int:
    from numba.core.errors import NumbaError

    from condens.trees.intrinsics import address_of

    declare_to_numba()
    try:
        # Caching a user's family would write files beside their script.
        return address_of(family.fit, on_disk=is_built_in(family.fit))
    except (NumbaError, TypeError) as error:
        raise InputError(
            f'numba cannot compile the fit() of family "{family.name}". Make it a @staticmethod '
            "of\n(means, constants, out) that uses only arithmetic, loops and the math module."
        ) from error
