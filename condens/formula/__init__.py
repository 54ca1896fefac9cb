"""R formulas: text and a table become a model frame, which is replayed on new data."""

from condens.formula.design import Design
from condens.formula.frame import Frame
from condens.formula.regression import MatrixColumn, Regression
from condens.formula.roles import RowArguments
from condens.formula.scope import caller_scope
from condens.formula.training import model_frame
from condens.formula.update import updated_formula
from condens.formula.variables import Predictor, Response

__all__ = [
    "Design",
    "Frame",
    "MatrixColumn",
    "Predictor",
    "Regression",
    "Response",
    "RowArguments",
    "caller_scope",
    "model_frame",
    "updated_formula",
]
