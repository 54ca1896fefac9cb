"""Refits of a model to resampled rows, and the confidence limits that they give."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from condens.arrays import Array
from condens.errors import InputError, check_count, warn, warning_once
from condens.formula.roles import Roles
from condens.limits import MOST_REFITS, check_at_most
from condens.models.base import Model
from condens.models.training_rows import without_rows
from condens.parallel import check_workers, run
from condens.seeds import stream
from condens.state import stored

DEFAULT_CONF = 0.95
# Fewer independent units than this cannot show how much an estimate varies.
FEW_UNITS = 10
# If more than this fraction of the resamples cannot be fitted, the others do not stand for them.
MOST_FAILED = 0.1


@stored("bootstrap")
class Bootstrap:
    """A model's refits, which hold no training rows.

    Attributes
    ----------
    units
        The effective number of independent rows, groups or blocks of time that were resampled.
    """

    refits: tuple[Model, ...]
    units: float

    @classmethod
    def of(
        cls, model: Model, n: int, *, seed: int, n_jobs: int | None, progress: bool | None
    ) -> Bootstrap:
        """Compute `Fit.bootstrap`. By default the workers and the bar are those of the fit."""
        check_count("n", n, 2)
        check_at_most("n", n, MOST_REFITS)
        check_count("seed", seed, 0)
        check_workers(n_jobs, progress)
        if model.training is None:
            raise InputError(
                "This fit was saved with data=False, so it has no rows to resample.\n"
                "Call bootstrap() before save(), which keeps the refits."
            )
        model.check_can_refit()
        units = model.training.resampling.effective_clusters
        _check_units(units, model.design.roles)
        options = model.options
        # The workers share out the refits, so each refit takes only one.
        serial = replace(model, options=replace(options, n_jobs=None))
        results = run(
            partial(_refit, serial, seed, {}),
            range(n),
            n_jobs=options.n_jobs if n_jobs is None else n_jobs,
            progress=options.progress if progress is None else progress,
            label="Bootstrap",
        )
        _check_failures([each for each in results if isinstance(each, InputError)], n)
        return cls(tuple(each for each in results if isinstance(each, Model)), units)

    def describe(self, roles: Roles) -> str:
        return f"{len(self.refits):,} refits to resampled {_unit(roles)}"

    def replicates(self, statistic: Callable[[Model], Array]) -> Array:
        """The statistic of each refit, along a new first axis."""
        return np.array([statistic(refit) for refit in self.refits], float)

    def limits(
        self, statistic: Callable[[Model], Array], estimate: Array, conf: float
    ) -> tuple[Array, Array]:
        """Pointwise confidence limits of a statistic, whose value for the fit is `estimate`."""
        return self.percentiles(self.replicates(statistic), estimate, conf)

    def percentiles(self, replicates: Array, estimate: Array, conf: float) -> tuple[Array, Array]:
        """The expanded percentile interval, stretched if need be to hold the estimate.

        The limits are order statistics, so each is a value that the statistic can take. They are
        NaN where any replicate is.
        """
        ordered = np.sort(replicates, axis=0)
        rank = self._rank(conf)
        lower = np.minimum(ordered[rank - 1], estimate)
        upper = np.maximum(ordered[-rank], estimate)
        unknown = np.isnan(ordered[-1])
        return np.where(unknown, np.nan, lower), np.where(unknown, np.nan, upper)

    def _rank(self, conf: float) -> int:
        """The rank of the lower limit among the replicates.

        Plain percentiles act like a normal interval whose variance has the divisor n. The tail is
        made thinner so that they act like Student's, with n - 1.
        """
        count, tail = len(self.refits), (1 - conf) / 2
        needed = math.ceil(round(1 / tail, 6)) - 1
        if count < needed:
            warn(
                f"conf={conf:g} needs at least {needed:,} refits, and this fit has {count:,}, so "
                f"the limits are too narrow.\nUse bootstrap(n={5 * (needed + 1)}).",
                topic="few refits",
            )
        df = max(self.units - 1, 1)
        expanded = special.ndtr(math.sqrt((df + 1) / df) * special.stdtrit(df, tail))
        return max(int((count + 1) * expanded), 1)


def required(bootstrap: Bootstrap | None) -> Bootstrap:
    """Refuse ``conf=`` on a fit that has no refits."""
    if bootstrap is None:
        raise InputError(
            "conf= needs refits to resampled rows, and this fit has none.\n"
            "Use the fit that fit.bootstrap() returns."
        )
    return bootstrap


def _refit(
    model: Model, seed: int, warnings_given: dict[str, object], number: int
) -> Model | InputError:
    rows = model.rows
    resample = rows.training_part(rows.resampling.bootstrap(stream(seed, "bootstrap", number)))
    try:
        with warning_once(warnings_given):
            refit = model.refit_on_part(resample)
    except InputError as error:
        return error
    # A copy has only what a file would hold, and so none of the folds' fits.
    return copy.copy(without_rows(refit))


def _unit(roles: Roles) -> str:
    if roles.has("groups"):
        return "groups"
    return "blocks of time" if roles.has("time") else "rows"


def _check_units(units: float, roles: Roles) -> None:
    if round(units) < FEW_UNITS:
        warn(
            f"The data are worth only {units:.0f} independent {_unit(roles)} of equal weight, so "
            f"bootstrap limits will be too narrow.\nThey need {FEW_UNITS} or more."
        )


def _check_failures(errors: list[InputError], n: int) -> None:
    if not errors:
        return
    cause = str(errors[0]).partition("\n")[0]
    message = f"{len(errors):,} of {n:,} resamples could not be fitted. In the first: {cause}\n"
    if len(errors) > MOST_FAILED * n:
        raise InputError(message + "The fit rests on too few rows. Try a simpler model.")
    warn(message + "They are left out, so the limits may be too narrow.")
