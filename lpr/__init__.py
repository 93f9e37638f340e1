"""Licence-plate recognition for edge boxes."""

from lpr.runtime.errors import BackendError, DataError, ImageError, LprError, ModelError
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Candidate, Plate, Row

__all__ = [
    "BackendError",
    "Candidate",
    "DataError",
    "ImageError",
    "LprError",
    "ModelError",
    "Plate",
    "PlateReader",
    "Row",
]
