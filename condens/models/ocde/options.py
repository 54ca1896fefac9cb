"""The arguments of `ocde`, and their checks."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from condens.errors import InputError, check_choice
from condens.formula import Frame
from condens.formula.quoting import in_python
from condens.models.ocde.instrument.supplied.spec import InstrumentSpec, as_instrument_spec
from condens.models.ocde.instrument.supplied.tree import TreeInstrument
from condens.models.ocde.response_detection import MOST_ATOMS, Atoms
from condens.models.options import Options
from condens.state import stored

# Each end is a number, or the name of a column.
Support: TypeAlias = tuple[float | str, float | str]


@stored("ocde_options")
class OcdeOptions(Options):
    """The arguments of `ocde`, where they are described. An open end of `support` is infinite."""

    method: str
    debias: bool
    smooth: bool
    instrument: InstrumentSpec | None
    classifier: Any
    atoms: Atoms
    support: Support | None

    @property
    def limit_columns(self) -> list[str]:
        return [end for end in self.support or () if isinstance(end, str)]

    @property
    def fixed_support(self) -> tuple[float, float] | None:
        """The support that all rows share, which is open where an end is a column."""
        if self.support is None:
            return None
        lower, upper = self.support
        return -np.inf if isinstance(lower, str) else lower, np.inf if isinstance(
            upper, str
        ) else upper

    @property
    def is_published(self) -> bool:
        return self.method == "published"

    def with_default_method(self) -> Self:
        """These options with the learned instrument and the built-in classifiers."""
        return replace(
            self, method="conditional", debias=False, smooth=False, instrument=None, classifier=None
        )

    def _checked(self, frame: Frame) -> Self:
        check_choice("method", self.method, ("conditional", "published"))
        self._check_switch("debias", self.debias)
        self._check_switch("smooth", self.smooth)
        if frame.design.regression is not None:
            without_bars = replace(frame.design, regression=None).written_out()
            raise InputError(
                'ocde() takes no "|" in its formula, since it has no leaves for a regression.\n'
                f"Use cadet() or cadet_forest() for that, or give ocde() {in_python(without_bars)}."
            )
        if frame.design.offset is not None:
            raise InputError(
                "ocde() takes no offset, since it has no mean for "
                f"{frame.design.offset} to shift.\n"
                'Make it a predictor, or use cadet() with family="poisson" or "negative_binomial".'
            )
        _check_classifier(self.classifier)
        options = replace(
            self,
            instrument=as_instrument_spec(self.instrument),
            atoms=_checked_atoms(self.atoms),
            support=_checked_support(self.support),
        )
        if isinstance(options.atoms, tuple) and options.response == "discrete":
            raise InputError("Every value of a discrete response has mass. Leave out atoms=.")
        if frame.design.smooth_terms:
            options._check_can_be_smooth()
        if options.limit_columns:
            options._check_limits(frame)
        if options.is_published:
            options._check_published(frame)
        return options

    def _check_switch(self, name: str, value: Any) -> None:
        """Check one of the published method's switches."""
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}.")
        if value and not self.is_published:
            raise InputError(f'{name} belongs to the paper\'s recipe. Add method="published".')

    def _check_can_be_smooth(self) -> None:
        refused = {
            "a CADET instrument": isinstance(self.instrument, TreeInstrument),
            "classifier=": self.classifier is not None,
            'method="published"': self.is_published,
        }
        for what, found in refused.items():
            if found:
                raise InputError(
                    f"s() asks for smooth curves, which {what} cannot ensure. Leave one out."
                )

    def _check_limits(self, frame: Frame) -> None:
        refused = {
            "Surv(), whose bounds can hold the limits": bool(frame.design.response.censoring),
            "a response of several columns": frame.observations.is_vector,
            "a factor response": bool(frame.design.response.levels),
            "instrument=": self.instrument is not None,
            'method="published"': self.is_published,
        }
        for what, found in refused.items():
            if found:
                raise InputError(f"A column in support= cannot be combined with {what}.")

    def _check_published(self, frame: Frame) -> None:
        instrument_choices = [self.debias, self.instrument is not None, self.support is not None]
        refused = {
            "a factor response": bool(frame.design.response.levels),
            "a censored or truncated response": bool(frame.design.response.censoring),
            "atoms": isinstance(self.atoms, tuple),
            "a CADET instrument": isinstance(self.instrument, TreeInstrument),
            "an unbounded support": np.isinf(self.fixed_support or ()).any(),
            "more than one of debias, support and instrument": instrument_choices.count(True) > 1,
        }
        for what, found in refused.items():
            if found:
                raise InputError(f'method="published" cannot take {what}. Use the default method.')


def _check_classifier(classifier: Any) -> None:
    if classifier is None:
        return
    usable = all(callable(getattr(classifier, name, None)) for name in ("fit", "predict_proba"))
    if isinstance(classifier, type) or not usable:
        raise InputError(
            "classifier must be an object with fit(X, y) and predict_proba(X), such as\n"
            f"sklearn.neural_network.MLPClassifier(), not {classifier!r:.60}."
        )


def _checked_atoms(atoms: Any) -> Atoms:
    if atoms is None or (isinstance(atoms, str) and atoms == "auto"):
        return atoms
    listed: list[Any] = list(islice(atoms, MOST_ATOMS + 1)) if np.iterable(atoms) else [atoms]
    if not all(_is_number(atom) and np.isfinite(atom) for atom in listed):
        raise InputError(f'atoms must be "auto", None or numbers, such as [0], not {atoms!r}.')
    if len(listed) > MOST_ATOMS:
        raise InputError(f'atoms takes at most {MOST_ATOMS} values. Try response="discrete".')
    return tuple(sorted({float(atom) for atom in listed})) or None


def _checked_support(support: Any) -> Support | None:
    if support is None:
        return None
    ends = list(islice(support, 3)) if np.iterable(support) and not isinstance(support, str) else []
    if len(ends) == 2:
        lower, upper = (
            open_end if end is None else float(end) if _is_number(end) else end
            for end, open_end in zip(ends, (-np.inf, np.inf), strict=True)
        )
        if _is_number(lower) and _is_number(upper):
            if lower < upper:
                return lower, upper
        elif all(isinstance(end, str | float) for end in (lower, upper)):
            return lower, upper
    raise InputError(
        f"support must be a lower and a higher number, not {support!r:.60}.\n"
        'Try (0, 1) or (0, None), or name a column, as in (0, "limit").'
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
