"""Names for the array shapes that the package passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[Any] | slice  # positions, a mask or a slice
