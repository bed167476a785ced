"""Weighted split conformal prediction, and moving it to a target."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from forepanel import _core
from forepanel.adapters.base import naming
from forepanel.conformal._arrays import Floats, as_floats, shaped
from forepanel.conformal.fitted import ConformalForecaster
from forepanel.conformal.method import ConformalMethod
from forepanel.errors import CalibrationError, OptionError
from forepanel.weighting import UniformWeights, WeightFunction

if TYPE_CHECKING:
    from forepanel._option_types import WeightedSplitOptions


class SupportsTransfer(ConformalForecaster, ABC):
    """A calibration that can be moved to a target for which there are no errors yet."""

    @abstractmethod
    def adapt(
        self,
        *,
        weighting: WeightFunction | None = None,
        target_X: ArrayLike | None = None,
        target_series: ArrayLike | None = None,
    ) -> Self:
        """A new calibration for the target, always rebuilt from the source's scores.

        What is not given stays as the last `adapt` left it.

        Parameters
        ----------
        weighting : WeightFunction, optional
            A copy becomes ``weighting_``.
        target_X : array of shape (series, n, horizon, features), optional
            The target's features, for a weighting such as `DensityRatio`.
        target_series : array of shape (series, time), optional
            The target's values, padded on the left with NaN. Their scales set the widths.

        Raises
        ------
        ValueError
            Without an argument, or with one that would go unused.
        InsufficientCalibrationSamples
            If the weights leave too few scores, unless ``on_insufficient`` is ``"inf"``.
        """


class WeightedSplitForecaster(SupportsTransfer):
    """A calibrated `WeightedSplit`.

    Attributes
    ----------
    weighting_ : WeightFunction or None
        The weights in force. A saved file holds only their effect, so after loading this is None
        unless they were uniform; pickling keeps them.
    """

    _adapted: _core.Transfer | None = None
    _weighs_forecasts = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.weighting_: WeightFunction | None = UniformWeights()
        self.weighting_.fit_source(None, self._state.shape())

    @property
    def score_quantile_(self) -> Floats:
        """The half-widths (series, horizon) of forecasts that come without ``X``."""
        return cast(Floats, (self._adapted or self._state).thresholds())

    @property
    def base_quantile_(self) -> Floats:
        """The half-widths before scaling: (series, horizon), or (1, horizon) if pooled."""
        return cast(Floats, self._transfer().base())

    @property
    def scale_ratio_(self) -> Floats | None:
        """What multiplies each series' `base_quantile_`, if anything does."""
        return cast("Floats | None", self._transfer().ratios())

    @property
    def source_scales_(self) -> Floats | None:
        """The scale of each series' calibration truths, if there is a ``scale_estimator``."""
        return cast("Floats | None", self._state.attribute("scales"))

    @property
    def target_scales_(self) -> Floats | None:
        """The scale of each of the ``target_series``, if they were given."""
        return None if self._adapted is None else cast(Floats, self._adapted.target_scales())

    @property
    def scores_(self) -> Floats:
        """The absolute errors (series, windows, horizon) of the calibration."""
        return cast(Floats, self._state.scores())

    @property
    def X_calibration_(self) -> Floats | None:
        """The features of the calibration windows, read-only."""
        return cast("Floats | None", self._state.windows().features)

    def adapt(
        self,
        *,
        weighting: WeightFunction | None = None,
        target_X: ArrayLike | None = None,
        target_series: ArrayLike | None = None,
    ) -> Self:
        if weighting is None and target_X is None and target_series is None:
            raise OptionError("adapt() needs `weighting`, `target_X` or `target_series`")
        known = None if self.forecaster_ is None else self.forecaster_.series_ids
        ids = () if known is None else known
        names = [str(name) for name in ids]
        scales = self.target_scales_
        if target_series is not None:
            is_global = self.method_._keywords()["pooling"] == "global"
            with naming(() if is_global else ids):
                history = as_floats(target_series, "target_series")
                scales = _core.Transfer.scales_of(self._state, history, names)

        weighting = self._fitted_weighting(weighting, target_X)
        weights, typical = None, 1.0
        if type(weighting) is not UniformWeights:
            weights = as_floats(weighting.calibration_weights(), "weights")
            typical = float(np.max(weighting.test_weights(None)))
        adapted = self.model_copy()
        with naming(ids):
            adapted._adapted = _core.Transfer.make(self._state, weights, typical, scales, names)
        adapted.weighting_, adapted._path = weighting, "adapt"
        adapted._weighs_forecasts = weighting.is_adapted_
        return adapted

    def interval(self, predictions: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        """Put bounds (series, n, horizon, 2) around forecasts (series, n, horizon).

        With `X`, a weighting that learned from ``target_X`` gives each forecast its own weight,
        unless pooling is global. One that outweighs the calibration gets infinite bounds, and
        there is a warning.
        """
        if self._adapted is None:
            return super().interval(predictions, X=X)
        forecasts, weights = as_floats(predictions, "predictions"), None
        is_global = self.method_._keywords()["pooling"] == "global"
        if X is not None and self._weighs_forecasts and not is_global:
            weights = as_floats(self._weighting().test_weights(X), "test_weights")
        intervals, n_too_heavy = self._adapted.interval(forecasts, weights)
        if n_too_heavy:
            warnings.warn(
                f"{n_too_heavy} intervals are infinite, as the calibration has too few windows "
                "with features like theirs; use more windows or a lower coverage",
                stacklevel=2,
            )
        return cast(Floats, intervals)

    def issue(self, prediction: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        return self.interval(shaped(prediction, self._window_shape(), "prediction"), X=X)

    def update(
        self, prediction: ArrayLike, truth: ArrayLike, *, X: ArrayLike | None = None
    ) -> None:
        shaped(prediction, self._window_shape(), "prediction")
        shaped(truth, self._window_shape(), "truth")

    def observe(self, y: ArrayLike) -> None:
        values = as_floats(y, "y")
        shaped(values, (self._window_shape()[0], values.shape[-1]), "y")

    def calibration_intervals(
        self, predictions: ArrayLike, *, X: ArrayLike | None = None
    ) -> Floats:
        return self.interval(predictions, X=X)

    def _window_shape(self) -> tuple[int, ...]:
        n_series, _, horizon = self._state.shape()
        scales = self.target_scales_
        return n_series if scales is None else len(scales), 1, horizon

    def _transfer(self) -> _core.Transfer:
        return self._adapted or _core.Transfer.make(self._state, None, 1.0, None, [])

    def _weighting(self) -> WeightFunction:
        if self.weighting_ is None:
            raise CalibrationError(
                "a saved file holds no weighting, as loading runs no code; pass `weighting` to "
                "adapt() again, or pickle the calibration"
            )
        return self.weighting_

    def _fitted_weighting(
        self, given: WeightFunction | None, target_X: ArrayLike | None
    ) -> WeightFunction:
        weighting = self._weighting() if given is None else given
        if not isinstance(weighting, WeightFunction):
            raise OptionError(f"`weighting` must be a WeightFunction, not {weighting!r}")
        if given is None and target_X is None:
            return weighting
        name = type(weighting).__name__
        if target_X is not None and not weighting.CONSUMES_TARGET_X:
            raise OptionError(f"{name} would leave `target_X` unused; use DensityRatio")
        if target_X is None and weighting.CONSUMES_TARGET_X:
            raise OptionError(f"{name} would go unused without `target_X`")
        weighting, windows = weighting._copy(), self._state.windows()
        valid = np.isfinite(windows.predictions) & np.isfinite(windows.truths)
        weighting.fit_source(windows.features, valid.shape, valid=valid)
        if target_X is not None:
            weighting.fit_target(as_floats(target_X, "target_X"))
        return weighting

    def _diagnostics(self) -> dict[str, Any]:
        found = {
            "score_quantile": self.score_quantile_,
            "pooling": self.method_._keywords()["pooling"],
            **super()._diagnostics(),
        }
        if self._adapted is not None:
            summary = zip(("min", "median", "max"), self._adapted.weight_summary(), strict=True)
            found.update(scale_ratio=self.scale_ratio_, weight_summary=dict(summary))
        return found

    def _to_saved(self) -> _core.Saved:
        saved = super()._to_saved()
        if self._adapted is not None:
            self._adapted.save_to(saved)
            saved.labels = saved.labels | {
                "is_uniform": type(self.weighting_) is UniformWeights,
                "weighs_forecasts": self._weighs_forecasts,
            }
        return saved

    def _restore(self, saved: _core.Saved) -> None:
        if self._path == "adapt":
            self._adapted = _core.Transfer.load_from(saved)
            self._weighs_forecasts = bool(saved.labels.get("weighs_forecasts"))
            if not saved.labels.get("is_uniform"):
                self.weighting_ = None

    def __reduce__(self) -> Any:
        return *super().__reduce__(), {"weighting_": self.weighting_}


class WeightedSplit(ConformalMethod[WeightedSplitForecaster], fitted=WeightedSplitForecaster):
    """Split conformal prediction that ``adapt`` can move to other features or other series.

    See Tibshirani et al. (2019). Without ``adapt`` or pooling it equals `SplitConformal`.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[WeightedSplitOptions]) -> None: ...
