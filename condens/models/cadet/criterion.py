"""Families laid out for the grower: the one place where `families` and `trees` meet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Measure
from condens.distributions.leaves import Leaves
from condens.distributions.parametric import measure_of
from condens.errors import InputError
from condens.families import Family
from condens.families.registry import is_built_in
from condens.families.sample import Sample
from condens.families.scalar import declare_to_numba
from condens.families.terms import Term
from condens.state import stored
from condens.trees.objective import LANES, Objective


@stored("criterion")
class Criterion:
    """The families that compete for each node, with the distinct terms that they are made of.

    Attributes
    ----------
    widths
        Each term's number of statistics.
    n_shared
        For each term, 1 if it estimated a parameter that all leaves share, and otherwise 0.
    """

    families: tuple[Family, ...]
    terms: tuple[Term, ...]
    widths: tuple[int, ...]
    n_shared: tuple[int, ...]
    measure: Measure

    @classmethod
    def of(cls, families: Sequence[Family], sample: Sample) -> Criterion:
        distinct = {term.key: term for family in families for term in family.terms()}
        terms = tuple(term.calibrated(sample) for term in distinct.values())
        seen = [(term, term.select(sample)[1]) for term in terms]
        return cls(
            tuple(families),
            terms,
            tuple(term.statistics(own.take(slice(1))).shape[1] for term, own in seen),
            tuple(int(term.family.shared_range(own) is not None) for term, own in seen),
            measure_of(families[0].support, len(sample.levels)),
        )

    def given_leaves(self, sample: Sample, leaves: Vector) -> Criterion:
        """Estimate the shared parameters again, with each row in its leaf."""
        pairs = zip(self.terms, self.n_shared, strict=True)
        terms = (term.calibrated(sample, leaves) if shared else term for term, shared in pairs)
        return replace(self, terms=tuple(terms))

    @cached_property
    def members(self) -> list[list[int]]:
        """The terms of each family."""
        position = {term.key: i for i, term in enumerate(self.terms)}
        return [[position[term.key] for term in family.terms()] for family in self.families]

    @cached_property
    def _layout(self) -> tuple[list[int], list[list[int]], int, int]:
        """Each term's columns of weight and of statistics; the summed and the total width."""
        weight_columns, columns, width = [], [], 1
        for term, count in zip(self.terms, self.widths, strict=True):
            own_weight = term.part == "nonzero"
            weight_columns.append(width * own_weight)
            start, width = width + own_weight, width + own_weight + count - term.family.maxima
            columns.append(list(range(start, width)))
        width = n_summed = -(-width // LANES) * LANES
        for term, own in zip(self.terms, columns, strict=True):
            own += range(width, width := width + term.family.maxima)
        return weight_columns, columns, n_summed, width

    @property
    def n_summed(self) -> int:
        return self._layout[2]

    def statistics(self, sample: Sample) -> Matrix:
        """Every row's weight and statistics, the summed ones multiplied by the weight."""
        weight_columns, columns, n_summed, width = self._layout
        out = np.zeros((len(sample.y), width))
        out[:, n_summed:] = -np.inf
        for term, weight_column, own in zip(self.terms, weight_columns, columns, strict=True):
            rows, seen = term.select(sample)
            values = term.statistics(seen)
            if not np.abs(values).max() < 1e290:
                raise InputError(
                    f"{', '.join(seen.names)} is too extreme for the statistics of family "
                    f'"{term.family.label}".\nRescale it, or model its log.'
                )
            out[rows, weight_column] = seen.weights
            for j, column in enumerate(own):
                out[rows, column] = values[:, j] * (seen.weights if column < n_summed else 1)
        return out

    def combine(self, sums: Matrix, groups: Vector, members: Vector, count: int) -> Matrix:
        """The statistics of `count` groups, each pair naming a group and a row of `sums` in it."""
        from scipy import sparse

        belongs = sparse.csr_array((np.ones(len(groups)), (groups, members)), (count, len(sums)))
        out = np.full((count, sums.shape[1]), -np.inf)
        out[:, : self.n_summed] = belongs @ sums[:, : self.n_summed]
        for column in range(self.n_summed, sums.shape[1]):
            np.maximum.at(out[:, column], groups, sums[members, column])
        return out

    @cached_property
    def objective(self) -> Objective:
        weight_columns, columns, n_summed, _ = self._layout
        constants = [np.asarray(term.constants) for term in self.terms]
        names = [term.family.parameters for term in self.terms]
        lengths = [
            [len(a), len(b), len(c)] for a, b, c in zip(columns, constants, names, strict=True)
        ]
        # Without paying for its shared parameter, a family would always beat one that it contains.
        shared = [sum(self.n_shared[term] for term in own) for own in self.members]
        longest = max(map(len, self.members))
        return Objective(
            addresses=np.array([_address(term.family) for term in self.terms], np.int64),
            weight_column=np.array(weight_columns, np.int64),
            columns=np.concatenate(columns).astype(np.int64),
            constants=np.concatenate(constants),
            offsets=np.cumsum([[0, 0, 0], *lengths], 0, np.int64),
            members=np.array([m + [-1] * (longest - len(m)) for m in self.members], np.int64),
            penalties=np.add([family.n_free for family in self.families], shared) / 2,
            n_summed=n_summed,
        )

    def leaves(self, sums: Matrix) -> Leaves:
        """Fit each row of sums, of which the first is the root's."""
        from condens.trees.grower import solve

        solved, offsets = solve(self.objective, sums), self.objective.offsets[:, 2]
        if not np.isfinite(solved.cost).all():
            raise InputError(
                f'family "{self.families[0].label}" has no finite likelihood on some of the rows.\n'
                "Rescale the response or try another family; test your own with families.check."
            )
        # A term with no rows, as in a leaf of zeros alone, has no say: any valid values will do.
        values = solved.parameters
        values = np.where(np.isnan(values), np.nan_to_num(values[0], nan=1), values)
        parameters = np.zeros((len(sums), max(len(family.parameters) for family in self.families)))
        for k in np.unique(solved.chosen):
            own = np.concatenate([np.arange(offsets[t], offsets[t + 1]) for t in self.members[k]])
            parameters[solved.chosen == k, : len(own)] = values[solved.chosen == k][:, own]
        return Leaves(
            self.families, self.measure, solved.chosen, parameters, sums[:, 0], solved.cost
        )


def _address(family: Family) -> int:
    from numba.core.errors import NumbaError

    from condens.trees.machine import address_of

    declare_to_numba()
    try:
        # Caching a user's family would write files beside their script.
        return address_of(family.fit, on_disk=is_built_in(family.fit))
    except (NumbaError, TypeError) as error:
        raise InputError(
            f'numba cannot compile the fit() of family "{family.name}". Make it a @staticmethod '
            "of\n(means, constants, out) that uses only arithmetic, loops and the math module."
        ) from error
