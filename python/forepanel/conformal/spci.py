"""Sequential predictive conformal inference."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from forepanel.conformal._arrays import Floats
from forepanel.conformal.fitted import OnlineForecaster
from forepanel.conformal.method import ConformalMethod
from forepanel.conformal.regressors import QRFQuantileRegressor, QuantileRegressor
from forepanel.errors import OptionError

if TYPE_CHECKING:
    from forepanel._option_types import SequentialPredictiveConformalInferenceOptions


class SPCIForecaster(OnlineForecaster):
    """A calibration that predicts the quantiles of each residual from the latest known ones."""

    method_: SequentialPredictiveConformalInference

    @property
    def residuals_(self) -> Floats:
        """The signed residuals (series, windows, horizon) seen so far."""
        return self.scores_

    @property
    def steps_since_refit_(self) -> int:
        """The most residuals of one series and step that its regressor has not been trained on."""
        return int(self._state.attribute("steps_since_refit").max())

    def _method_state(self) -> dict[str, Any]:
        options = self.method_._keywords()
        n_series, horizon = self._state.attribute("steps_since_refit").shape
        return {
            "window_size": options["window_size"],
            "n_observations": self.n_observations_,
            "n_regressors": n_series * horizon,
            "regressor_class": type(options["regressor"]).__name__,
            "refit_every": options["refit_every"],
            "steps_since_refit": self.steps_since_refit_,
            "residuals_shape": (n_series, self.n_observations_ + self.n_pending_, horizon),
        }


class SequentialPredictiveConformalInference(
    ConformalMethod[SPCIForecaster], fitted=SPCIForecaster
):
    """Bounds from a quantile regression of each residual on earlier ones (Xu and Xie 2023).

    Each series and step has its own regressor, which sees the residuals known at the origin and
    the target step's ``X``. It suits errors with a pattern, but coverage is not guaranteed.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:

        def __init__(
            self, **options: Unpack[SequentialPredictiveConformalInferenceOptions]
        ) -> None: ...

    def _as_callback(self, name: str, value: Any) -> Callable[..., ArrayLike] | None:
        if name != "regressor" or type(value) is QRFQuantileRegressor or isinstance(value, Mapping):
            return None
        has_methods = all(callable(getattr(value, m, None)) for m in ("fit", "predict_quantile"))
        if isinstance(value, type) or not has_methods:
            raise OptionError(
                "`regressor` must be an object with fit(X, y) and predict_quantile(X, q), "
                f"not {value!r}"
            )
        return _CellRegressors(value)

    def _keywords(self) -> dict[str, Any]:
        options = super()._keywords()
        if "regressor" not in self._callbacks:
            forest = options["regressor"] or {"random_state": options["seed"]}
            options["regressor"] = QRFQuantileRegressor(**forest)
        return options


class _CellRegressors:
    """A copy of the user's regressor for each cell, trained again when its rows change."""

    def __init__(self, prototype: Any) -> None:
        self._prototype = prototype
        self._trained: dict[bytes, tuple[int, Any]] = {}

    def __call__(self, X: Floats, y: Floats, query: Floats, levels: Floats, cell: Floats) -> Any:
        rows = hash((X.tobytes(), y.tobytes()))
        seen, regressor = self._trained.get(cell.tobytes(), (None, None))
        if regressor is None or seen != rows:
            regressor = copy.deepcopy(self._prototype)
            regressor.fit(X, y)
            self._trained[cell.tobytes()] = rows, regressor
        if hasattr(regressor, "predict_quantiles"):
            return np.ravel(regressor.predict_quantiles(query, levels))
        return np.ravel(QuantileRegressor.predict_quantiles(regressor, query, levels))
