"""Names for the arrays that pass between stages."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Grey = NDArray[Any]
"""A picture: uint8, height x width."""
Quads = NDArray[Any]
"""Text regions: float32, n x 4 x 2, clockwise from the top left. (0, 0) is the picture's corner."""
