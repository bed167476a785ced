"""Weights for calibration scores, which `WeightedSplitForecaster.adapt` takes."""

from __future__ import annotations

import copy
import inspect
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, Unpack, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core
from forepanel._options import with_options
from forepanel.conformal._arrays import Floats, as_features, as_floats
from forepanel.errors import CalibrationError, OptionError

if TYPE_CHECKING:
    from forepanel._option_types import DensityRatioOptions

__all__ = [
    "DensityRatio",
    "DensityRatioEstimator",
    "PrecomputedWeights",
    "UniformWeights",
    "WeightFunction",
]


class WeightFunction(ABC):
    """Gives each calibration score, and each later forecast, a weight.

    ``adapt`` takes a copy, and calls `fit_source`, then `fit_target` if it has ``target_X``, then
    the two methods that a subclass must implement.

    Attributes
    ----------
    CONSUMES_TARGET_X : bool
        The weights depend on the target's features.
    source_X_ : array of shape (series, windows, horizon, features) or None
    shape_ : tuple or None
        (series, windows, horizon) of the calibration.
    valid_ : array of shape (series, windows, horizon) or None
        Where there is a score.
    is_adapted_ : bool
        `fit_target` has learned something, so forecasts with ``X`` get weights of their own.
    """

    CONSUMES_TARGET_X: ClassVar[bool] = False
    source_X_: Floats | None = None
    shape_: tuple[int, ...] | None = None
    valid_: NDArray[np.bool_] | None = None
    is_adapted_: bool = False

    def fit_source(
        self, X: ArrayLike | None, shape: tuple[int, ...], *, valid: ArrayLike | None = None
    ) -> None:
        """Take note of the calibration's features and shape, and of where it has scores."""
        if valid is not None and np.shape(valid) != tuple(shape):
            raise OptionError(f"`valid` must have shape {tuple(shape)}, not {np.shape(valid)}")
        self.source_X_, self.shape_, self.is_adapted_ = as_features(X), tuple(shape), False
        self.valid_ = None if valid is None else np.asarray(valid, dtype=bool)

    def fit_target(self, X: ArrayLike | None) -> None:  # noqa: B027
        """Learn from the target's features (series, n, horizon, features). Optional."""

    @abstractmethod
    def calibration_weights(self) -> Floats:
        """Finite, non-negative weights (series, windows, horizon)."""

    @abstractmethod
    def test_weights(self, X: ArrayLike | None) -> Floats:
        """The weights (series, n, horizon) of forecasts; without `X`, of one typical window."""

    def _shape(self) -> tuple[int, ...]:
        if self.shape_ is None:
            raise CalibrationError("these weights know no calibration yet; pass them to adapt()")
        return self.shape_

    def _alike(self, X: ArrayLike | None, weight: float = 1) -> Floats:
        n_series, _, horizon = self._shape()
        return np.full((n_series, 1, horizon) if X is None else np.shape(X)[:3], float(weight))

    def _copy(self) -> Self:
        # The built-in ones replace their arrays but never write to them, so these can be shared.
        return copy.copy(self) if type(self).__module__ == __name__ else copy.deepcopy(self)


class UniformWeights(WeightFunction):
    """Equal weights, which give split conformal prediction."""

    def calibration_weights(self) -> Floats:
        return np.ones(self._shape())

    def test_weights(self, X: ArrayLike | None) -> Floats:
        return self._alike(X)


class PrecomputedWeights(WeightFunction):
    """Weights that you computed, on a scale on which a new forecast weighs 1.

    Parameters
    ----------
    weights : array of shape (series, windows, horizon)
        Finite and not negative.
    """

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = as_floats(weights, "weights")
        _core.check_weights(self.weights)

    def calibration_weights(self) -> Floats:
        return self.weights

    def test_weights(self, X: ArrayLike | None) -> Floats:
        return self._alike(X)


@runtime_checkable
class DensityRatioEstimator(Protocol):
    """A classifier in the manner of scikit-learn."""

    def fit(self, X: Any, y: Any, /) -> Any:
        """Learn labels 0 and 1 (rows,) from features (rows, features)."""

    def predict_proba(self, X: Any, /) -> Any:
        """The probabilities (rows, 2) of the two labels."""


class DensityRatio(WeightFunction):
    """Weights from the odds of a classifier that tells the target's features from the source's."""

    CONSUMES_TARGET_X = True
    cv: int
    clip_quantile: float | None
    standardize: bool
    seed: int

    @with_options("DensityRatioOptions", _core.describe_density_ratio())
    def __init__(
        self, estimator: DensityRatioEstimator, **options: Unpack[DensityRatioOptions]
    ) -> None:
        """Check the options.

        Parameters
        ----------
        estimator : DensityRatioEstimator
            Only copies of it are trained.
        {options}
        """
        if inspect.isclass(estimator) or not isinstance(estimator, DensityRatioEstimator):
            raise OptionError("`estimator` must be an object with fit() and predict_proba()")
        self.estimator = estimator
        checked = _core.density_ratio_options(dict(options))
        self._option_names = tuple(checked)
        vars(self).update(checked)

    def fit_target(self, X: ArrayLike | None) -> None:
        if self.source_X_ is None or X is None:
            raise OptionError("DensityRatio needs `X` when calibrating, and `target_X` in adapt()")
        options = {name: getattr(self, name) for name in self._option_names}
        valid = np.ones(self._shape(), dtype=bool) if self.valid_ is None else self.valid_
        source, target = self.source_X_[valid], _rows(X, "target_X")
        rows, folds, self.mean_, self.scale_, self._prior_odds = _core.classifier_rows(
            options, source, target
        )
        labels = np.repeat([0, 1], [len(source), len(target)])
        source = rows[: len(source)]

        self.estimator_ = self._trained(rows, labels)
        chances = np.empty(len(source)) if len(folds) else _chances(self.estimator_, source)
        for fold in np.unique(folds):
            held_out = folds[: len(source)] == fold
            model = self._trained(rows[folds != fold], labels[folds != fold])
            chances[held_out] = _chances(model, source[held_out])

        self.clip_value_ = _core.odds_cap(options, chances)
        self.calibration_weights_ = np.zeros(valid.shape)
        self.calibration_weights_[valid] = _core.capped_odds(chances, self.clip_value_)
        self.is_adapted_ = True

    def calibration_weights(self) -> Floats:
        return self.calibration_weights_ if self.is_adapted_ else np.ones(self._shape())

    def test_weights(self, X: ArrayLike | None) -> Floats:
        if not self.is_adapted_:
            return self._alike(X)
        if X is None:
            return self._alike(X, min(self._prior_odds, self.clip_value_))
        rows = _rows(X, "X")
        is_known = ~np.isnan(rows).any(axis=1)
        known = _core.standardized(rows[is_known], self.mean_, self.scale_)
        weights = np.full(len(rows), np.nan)
        if len(known):
            chances = _chances(self.estimator_, known)
            weights[is_known] = _core.capped_odds(chances, self.clip_value_)
        return weights.reshape(np.shape(X)[:3])

    def _trained(self, rows: Floats, labels: NDArray[Any]) -> DensityRatioEstimator:
        model = copy.deepcopy(self.estimator)
        model.fit(rows, labels)
        return model


def _rows(X: ArrayLike, name: str) -> Floats:
    features = as_floats(X, name)
    if features.ndim != 4 or features.shape[3] == 0:
        raise OptionError(
            f"`{name}` must have shape (series, n, horizon, features), not {features.shape}"
        )
    return features.reshape(-1, features.shape[3])


def _chances(model: DensityRatioEstimator, rows: Floats) -> Floats:
    """The probability that each row is from the target."""
    both = as_floats(model.predict_proba(rows), "predict_proba")
    if both.shape != (len(rows), 2):
        raise OptionError(f"`predict_proba` must give shape {len(rows), 2}, not {both.shape}")
    return cast(Floats, np.ascontiguousarray(both[:, 1], dtype=np.float64))
