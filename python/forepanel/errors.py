"""The errors that forepanel raises, and the one place that maps the core's codes to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


class ForepanelError(Exception):
    """Base of every error that forepanel raises on purpose.

    Attributes
    ----------
    series : tuple
        The ids of all the series at fault, where they are known.
    series_indices : tuple of int
        Their positions in the panel, ascending.
    details : dict
        Further facts for programs, such as ``reason``.
    """

    def __init__(
        self,
        message: str,
        series: Sequence[Any] = (),
        series_indices: Sequence[int] = (),
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.series = tuple(series)
        self.series_indices = tuple(series_indices)
        self.details = details or {}


class OptionError(ForepanelError, ValueError):
    """An option, shape or range is wrong."""


class DataError(ForepanelError, ValueError):
    """The data cannot be used as it is."""


class SeriesError(DataError):
    """A model cannot be fitted to some series; ``series`` holds their ids."""


class AlignmentError(ForepanelError, ValueError):
    """Forecasts cannot be compared with each other."""


class NotFittedError(ForepanelError, ValueError):
    """A forecaster was used before ``fit``."""


class SavedStateError(ForepanelError, ValueError):
    """A saved file is damaged, foreign or from a newer release."""


class FileError(ForepanelError, OSError):
    """A file cannot be read or written."""


class ConformalForecastError(ForepanelError):
    """Base of the errors of conformal calibration."""


class UnsupportedCapability(ConformalForecastError):
    """A forecaster, a forecast or this build lacks what was asked of it."""


class CalibrationError(ConformalForecastError):
    """A calibration is missing, or cannot be used in this way."""


class InsufficientCalibrationSamples(CalibrationError):
    """Some series have too few calibration errors for the requested coverage."""

    @property
    def series_ids(self) -> tuple[Any, ...] | None:
        """The ids of the series at fault, if they are known."""
        return self.series or None

    @property
    def required(self) -> int | None:
        """The windows that each series needs."""
        return self.details.get("required")

    @property
    def available(self) -> tuple[int, ...]:
        """The windows that each series at fault has."""
        return tuple(self.details.get("available", ()))


_CLASSES: dict[str, type[ForepanelError]] = {
    "invalid_argument": OptionError,
    "invalid_data": DataError,
    "too_short": SeriesError,
    "fit_failed": SeriesError,
    "unsupported": UnsupportedCapability,
    "calibration": CalibrationError,
    "insufficient_samples": InsufficientCalibrationSamples,
    "misaligned": AlignmentError,
    "corrupt_file": SavedStateError,
    "io": FileError,
}


def from_core(
    code: str, message: str, indices: list[int], ids: list[str], details: dict[str, Any]
) -> BaseException:
    """Build the Python exception for an error of the core, which calls this."""
    if code == "cancelled":
        return KeyboardInterrupt()
    return _CLASSES[code](message, ids, indices, details)
