"""The arguments that every model takes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, Self

from condens.errors import check_choice, check_count
from condens.formula import Frame
from condens.limits import check_fold_count
from condens.parallel import check_workers
from condens.state import field_values, frozen

RESPONSE_KINDS = ("auto", "continuous", "discrete")


@frozen
class Options(ABC):
    """A model's arguments, checked and in a form that can be saved. Each model adds its own.

    `folds` is their number, or None for the model's default. A user's own folds are in the frame.
    """

    folds: int | None
    response: str
    seed: int
    n_jobs: int | None
    progress: bool | None

    @classmethod
    def of(cls, frame: Frame, **arguments: Any) -> Self:
        """Check the arguments of a model's function, as the user gave them for these rows."""
        given = cls(**arguments)
        check_choice("response", given.response, RESPONSE_KINDS)
        check_count("seed", given.seed, 0)
        check_workers(given.n_jobs, given.progress)
        if given.folds is not None:
            check_count("folds", given.folds, 2)
            check_fold_count(given.folds, len(frame))
        return given._checked(frame)

    @abstractmethod
    def _checked(self, frame: Frame) -> Self:
        """Refuse a bad value among the model's own arguments; return them in their kept form."""

    def arguments(self) -> dict[str, Any]:
        """The options by name, with the model's own first."""
        values = field_values(self)
        common = {field.name: values.pop(field.name) for field in fields(Options)}
        return values | common

    def changed(self, frame: Frame, **changes: Any) -> Self:
        return self.of(frame, **(self.arguments() | changes))

    @property
    def asks_for_discrete(self) -> bool:
        """Whether these options make the response discrete, whatever its values."""
        return self.response == "discrete"
