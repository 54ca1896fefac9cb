"""Names for the array shapes that the package passes around, and blocks of their rows."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[Any] | slice  # positions, a mask or a slice


def blocks(length: int, size: int) -> list[slice]:
    """Cut `length` rows into runs of at most `size`, to bound the memory of a computation."""
    return [slice(start, start + size) for start in range(0, length, size)]
