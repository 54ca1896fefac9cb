"""The check of the kinds that only a single tree has."""

from condens.errors import InputError
from condens.models.base import Model
from condens.models.cadet.tree import Cadet


def single_tree(model: Model, kind: str) -> Cadet:
    if not isinstance(model, Cadet):
        raise InputError(
            f'kind="{kind}" needs a single tree, and this is a fitted {model.title}.\n'
            "Fit one with cadet(), or leave out kind=."
        )
    return model
