"""What the default method asks of an instrument, whether learned or supplied."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from condens.arrays import Vector
from condens.distributions.monotone import Monotone
from condens.formula import Frame
from condens.learners.inputs import Inputs
from condens.models.ocde import defaults
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.response import ResponseSpec


class Instrument(ABC):
    """A known distribution for each row. `transform` takes a response to its centre's scale."""

    transform: Monotone

    @property
    @abstractmethod
    def label(self) -> str:
        """What it is, for reports."""

    @property
    def keeps_rows(self) -> bool:
        """Whether it holds training rows, in order to predict."""
        return False

    @abstractmethod
    def predict(
        self, frame: Frame, inputs: Inputs, response_spec: ResponseSpec
    ) -> InstrumentPrediction:
        """`inputs` are the rows of `frame` encoded for the learners, with any earlier responses."""


@dataclass(frozen=True)
class InstrumentFit:
    """An instrument, with what fitting it found of the training rows.

    Attributes
    ----------
    held_out
        Each row's prediction from fits that did not see it.
    relevance
        How much each input matters, from 0 to 1; None if the instrument does not use the inputs.
    """

    instrument: Instrument
    held_out: InstrumentPrediction
    relevance: Vector | None


def odds_can_place_modes(rows: int, predictors: int) -> bool:
    """Whether the odds will try a mixture density network, which gives each row its own modes.

    An instrument then keeps to one mode, since modes common to all rows would be wrong for most.
    """
    return predictors > 0 and rows >= defaults.ROWS_FOR_MIXTURE_DENSITY
