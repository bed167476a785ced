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
    """Forecasts cannot be compared. ``details`` holds a ``reason``, ``count`` and ``first``."""


class NoForecastsError(AlignmentError):
    """There is nothing to align."""


class MixedTaskError(AlignmentError):
    """Forecasts name different tasks."""


class MixedAsOfError(AlignmentError):
    """Forecasts have different cutoffs."""


class MixedSegmentSchemaError(AlignmentError):
    """Forecasts identify their cohorts by different columns."""


class MixedEstimatorError(AlignmentError):
    """The plain CRPS stands beside the fair one."""


class MixedLevelsError(AlignmentError):
    """Pinball losses were averaged over different levels."""


class DuplicateCellError(AlignmentError):
    """One model covers a cell twice."""


class DisagreeingMeasureError(AlignmentError):
    """Outcomes are on different measures, such as cumulative and incremental."""


class DisagreeingObservedValueError(AlignmentError):
    """One cell has two outcomes."""


class DisagreeingEvalDateError(AlignmentError):
    """One cell has two outcome dates."""


class DisagreeingPremiumError(AlignmentError):
    """One cell has two exposures."""


class DisagreeingTrainOriginsError(AlignmentError):
    """One cohort has two training windows."""


class DisagreeingScaleError(AlignmentError):
    """One window has two scales."""


class DisagreeingExclusionCountsError(AlignmentError):
    """One cohort has two counts of excluded cells."""


class InconsistentAbsenceError(AlignmentError):
    """A reason that describes a whole model is given for only some of its cohorts."""


class EmptyIntersectionError(AlignmentError):
    """The members of a score share no cell."""


class CalibratedAfterCutoffError(AlignmentError):
    """A forecast was calibrated on outcomes later than its cutoff."""


class TooFewMembersError(AlignmentError):
    """A stack needs at least two models."""


class DifferingMembersError(AlignmentError):
    """A stack's weights and its evaluation have different models."""


class WeightsAfterCutoffError(AlignmentError):
    """A stack's weights would be fitted on outcomes later than a cutoff that it is scored at."""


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
    "corrupt_file": SavedStateError,
    "io": FileError,
}
_REFUSALS = {refusal.__name__: refusal for refusal in AlignmentError.__subclasses__()}


def from_core(
    code: str, message: str, indices: list[int], ids: list[str], details: dict[str, Any]
) -> BaseException:
    """Build the Python exception for an error of the core, which calls this."""
    if code == "cancelled":
        return KeyboardInterrupt()
    if code == "misaligned":
        name = details.get("reason", "").title().replace("_", "") + "Error"
        return _REFUSALS.get(name, AlignmentError)(message, ids, indices, details)
    return _CLASSES[code](message, ids, indices, details)
