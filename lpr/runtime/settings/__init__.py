"""The thresholds of reading and tracking, as plain data that can be pickled or stored.

Stages take these as arguments and hold no policy of their own. Settings are frozen:
`msgspec.structs.replace` makes a changed copy, and `msgspec.convert` makes them from a file's dict.
"""

from lpr.runtime.settings.delivery import DeliverySettings, ReceiverSettings
from lpr.runtime.settings.reading import (
    AcceptanceSettings,
    CropEvidence,
    DecoderSettings,
    PlateEvidence,
    ReaderSettings,
    WholeEvidence,
)
from lpr.runtime.settings.watching import CameraSettings, HealthSettings, TrackerSettings

__all__ = [
    "AcceptanceSettings",
    "CameraSettings",
    "CropEvidence",
    "DecoderSettings",
    "DeliverySettings",
    "HealthSettings",
    "PlateEvidence",
    "ReaderSettings",
    "ReceiverSettings",
    "TrackerSettings",
    "WholeEvidence",
]
