"""What all settings share: they are frozen, and check their own ranges."""

from msgspec import Struct


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    def _require_between(self, low: float, high: float, *names: str) -> None:
        for name in names:
            if not low <= (value := getattr(self, name)) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {value}")

    def _require_positive(self, *names: str) -> None:
        for name in names:
            if not (value := getattr(self, name)) > 0:
                raise ValueError(f"{name} must be above 0, not {value}")
