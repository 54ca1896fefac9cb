"""What the families for a vector response share."""

from condens.arrays import Array
from condens.families.base import CompositeFamily, Family
from condens.observations import Observations


class VectorFamily(CompositeFamily):
    """A family with as many dimensions as the response has columns, whose `names` it keeps."""

    def __init__(self, names: tuple[str, ...] = ("y1", "y2")) -> None:
        self.names = tuple(names)

    def for_sample(self, sample: Observations) -> Family:
        return type(self)(sample.names) if sample.is_vector else self

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def closed(y: Array) -> Array:
    """Shares that sum to exactly 1, from shares that were rounded."""
    return y / y.sum(-1, keepdims=True)
