"""The arguments of `ocde`, and their checks."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any, Self

import numpy as np

from condens.errors import InputError, check_choice
from condens.formula import Frame
from condens.formula.quoting import in_python
from condens.models.ocde.instrument.supplied.spec import InstrumentSpec, as_instrument_spec
from condens.models.ocde.instrument.supplied.tree import TreeInstrument
from condens.models.ocde.response_detection import MOST_ATOMS, Atoms
from condens.models.options import Options
from condens.state import stored


@stored("ocde_options")
class OcdeOptions(Options):
    """The arguments of `ocde`, where they are described. An open end of `support` is infinite."""

    method: str
    debias: bool
    smooth: bool
    instrument: InstrumentSpec | None
    classifier: Any
    atoms: Atoms
    support: tuple[float, float] | None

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
        if options.is_published:
            options._check_published(frame)
        return options

    def _check_switch(self, name: str, value: Any) -> None:
        """Check one of the published method's switches."""
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}.")
        if value and not self.is_published:
            raise InputError(f'{name} belongs to the paper\'s recipe. Add method="published".')

    def _check_published(self, frame: Frame) -> None:
        instrument_choices = [self.debias, self.instrument is not None, self.support is not None]
        refused = {
            "a factor response": bool(frame.design.response.levels),
            "a censored or truncated response": bool(frame.design.response.censoring),
            "atoms": isinstance(self.atoms, tuple),
            "a CADET instrument": isinstance(self.instrument, TreeInstrument),
            "an unbounded support": self.support is not None and np.isinf(self.support).any(),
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


def _checked_support(support: Any) -> tuple[float, float] | None:
    if support is None:
        return None
    ends = list(islice(support, 3)) if np.iterable(support) else []
    if len(ends) == 2:
        lower, upper = ends
        lower = -np.inf if lower is None else lower
        upper = np.inf if upper is None else upper
        if _is_number(lower) and _is_number(upper) and lower < upper:
            return float(lower), float(upper)
    raise InputError(
        f"support must be a lower and a higher number, not {support!r}.\nTry (0, 1) or (0, None)."
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
