"""Quantile regressors, as SPCI uses them."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from forepanel import _core
from forepanel._options import OPTION_SETS, describe, parameters
from forepanel.conformal._arrays import Floats, as_floats
from forepanel.conformal._config import Config
from forepanel.errors import NotFittedError, OptionError

if TYPE_CHECKING:
    from forepanel._option_types import QRFQuantileRegressorOptions

_OPTIONS = OPTION_SETS["QRFQuantileRegressorOptions"] = _core.QuantileForest.describe()


class QuantileRegressor(ABC):
    """What SPCI needs of a regressor. Any object with `fit` and `predict_quantile` serves."""

    @abstractmethod
    def fit(self, X: ArrayLike, y: ArrayLike) -> object:
        """Learn, in place, from features (rows, features) and targets (rows,)."""

    @abstractmethod
    def predict_quantile(self, X: ArrayLike, q: float) -> Floats:
        """The quantile (rows,) of the target at level `q`."""

    def predict_quantiles(self, X: ArrayLike, qs: ArrayLike) -> Floats:
        """The quantiles (rows, levels). Override this if one pass can answer all levels."""
        return np.column_stack([self.predict_quantile(X, float(q)) for q in np.ravel(qs)])


class QRFQuantileRegressor(Config, QuantileRegressor):
    """A quantile regression forest (Meinshausen 2006).

    Each tree is grown on a bootstrap sample, and all training rows in a query's leaf share its
    vote. A NaN feature counts as lower than any number.

    Parameters
    ----------
    {options}
    """

    __doc__ = inspect.cleandoc(__doc__ or "").replace("{options}", describe(_OPTIONS))
    __signature__: ClassVar[inspect.Signature] = inspect.Signature(parameters(_OPTIONS))

    n_estimators: int
    min_samples_leaf: int
    random_state: int
    max_depth: int | None
    _forest: _core.QuantileForest | None = None
    _training: tuple[Floats, Floats] | None = None

    def __init__(self, **options: Unpack[QRFQuantileRegressorOptions]) -> None:
        vars(self).update(_core.QuantileForest.checked(dict(options)))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the trees, in place, on features (rows, features) and targets (rows,)."""
        training = _doubles(X, "X", 2), _doubles(y, "y", 1)
        forest = _core.QuantileForest.fit(self._keywords(), *training)
        vars(self).update(_forest=forest, _training=training)
        return self

    def predict_quantile(self, X: ArrayLike, q: float) -> Floats:
        """The quantile (rows,) of the target at level `q`."""
        return self._quantiles(X, _doubles([q], "q", 1))[:, 0]

    def predict_quantiles(self, X: ArrayLike, qs: ArrayLike) -> Floats:
        """The quantiles (rows, levels), which never cross."""
        return self._quantiles(X, _doubles(np.ravel(qs), "qs", 1))

    def _quantiles(self, X: ArrayLike, levels: Floats) -> Floats:
        if self._forest is None:
            raise NotFittedError("this QRFQuantileRegressor has no trees yet; call fit() first")
        return cast(Floats, self._forest.quantiles(_doubles(X, "X", 2), levels))

    def _keywords(self) -> dict[str, Any]:
        return {option["name"]: getattr(self, option["name"]) for option in _OPTIONS}

    def __reduce__(self) -> tuple[Any, ...]:
        return self.model_validate, (self._keywords(),), {**vars(self), "_forest": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The same rows and seed give the same trees, and take far less room.
        vars(self).update(state)
        if self._training is not None:
            QRFQuantileRegressor.fit(self, *self._training)


def _doubles(values: ArrayLike, name: str, rank: int) -> Floats:
    array = np.array(as_floats(values, name), dtype=np.float64)
    if array.ndim != rank:
        axes = "(rows, features)" if rank == 2 else "(n,)"
        raise OptionError(f"`{name}` must have shape {axes}, not {array.shape}")
    return array
