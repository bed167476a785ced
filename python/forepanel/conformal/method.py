"""What all conformal methods share: their options and the three ways to calibrate."""

from __future__ import annotations

import inspect
import warnings
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from forepanel import _core
from forepanel._options import OPTION_SETS, Option, describe, parameters
from forepanel.adapters.base import (
    ForecasterAdapter,
    SupportsCrossValidation,
    SupportsCrossValidationQuantiles,
    SupportsQuantiles,
    naming,
)
from forepanel.adapters.model import as_adapter
from forepanel.conformal._arrays import Floats, as_count, as_features, as_floats, shaped
from forepanel.conformal._config import Config, plain
from forepanel.conformal.scores import ScoreFunction
from forepanel.errors import UnsupportedCapability

if TYPE_CHECKING:
    from forepanel._forecaster import Forecaster
    from forepanel.conformal.fitted import ConformalForecaster

Fitted = TypeVar("Fitted", bound="ConformalForecaster")

METHODS: dict[str, type[ConformalMethod[Any]]] = {}
"""The class of each method, by its name in the core."""


@dataclass(frozen=True)
class _Callback:
    """An option as the user gave it, and as the core calls it."""

    name: str
    given: Any
    function: Callable[..., ArrayLike]

    def __call__(self, *arrays: Floats) -> Floats:
        return as_floats(np.atleast_1d(self.function(*arrays)), f"{self.name}'s result")


class ConformalMethod(Config, Generic[Fitted]):
    """Immutable options of a conformal method. Calibrating returns a new, fitted object.

    A subclass that names its ``fitted`` class stands for the core's method of the same name,
    which supplies its signature, attributes, flags and the ``{options}`` of its docstring.
    """

    IS_ONLINE: ClassVar[bool]
    CONSUMES_QUANTILES: ClassVar[bool]
    REQUIRED_CAPABILITIES: ClassVar[tuple[type, ...]]
    __signature__: ClassVar[inspect.Signature]
    _name: ClassVar[str]
    _fitted_class: ClassVar[type[ConformalForecaster]]
    _object_options: ClassVar[dict[str, str]] = {}
    """The Python types of the options that take an object, which the core sees as a mapping."""

    alpha: float
    _method: _core.Method
    _callbacks: dict[str, _Callback]

    def __init_subclass__(cls, fitted: type[ConformalForecaster] | None = None) -> None:
        super().__init_subclass__()
        if fitted is None:
            return
        cls._name, cls._fitted_class = cls.__name__, fitted
        cls.IS_ONLINE, cls.CONSUMES_QUANTILES, options = _core.describe_method(cls._name)
        cls.REQUIRED_CAPABILITIES = (SupportsQuantiles,) if cls.CONSUMES_QUANTILES else ()
        types = {"score": "ScoreFunction | None", **cls._object_options}
        OPTION_SETS[f"{cls._name}Options"] = _with_types(options, dict.fromkeys(types, "Any"))
        options = _with_types(options, types)
        cls.__signature__ = inspect.Signature(parameters(options))
        cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("{options}", describe(options))
        for option in options:
            setattr(cls, option["name"], _option_property(option))
        METHODS[cls._name] = cls

    def __init__(self, **options: Any) -> None:
        callbacks = {
            name: _Callback(name, value, function)
            for name, value in options.items()
            if value is not None and (function := self._as_callback(name, value)) is not None
        }
        core = _core.make_method(self._name, plain(options | dict.fromkeys(callbacks, "callback")))
        if callbacks:
            # The collector cannot see a cycle that runs through the core, so its hold is weak.
            core = core.with_callbacks({name: weakref.proxy(c) for name, c in callbacks.items()})
        vars(self).update(_method=core, _callbacks=callbacks)
        for message in self._method.warnings():
            warnings.warn(message, stacklevel=2)

    def _as_callback(self, name: str, value: Any) -> Callable[..., ArrayLike] | None:
        """What the core calls, with arrays, if the option `name` holds the user's own code."""
        return None

    @property
    def quantile_levels(self) -> tuple[float, float]:
        """The levels of the lower and the upper bound."""
        low, high = self._method.quantile_levels()
        return low, high

    def fit(
        self,
        predictions: ArrayLike,
        truths: ArrayLike,
        *,
        X: ArrayLike | None = None,
        step_size: int | None = None,
    ) -> Fitted:
        """Calibrate on forecasts that were already made.

        Parameters
        ----------
        predictions, truths : array of shape (series, windows, horizon)
            Oldest window first; NaN marks what is absent. A method that consumes quantiles takes
            pairs, on a last axis of 2.
        X : array of shape (series, windows, horizon, features), optional
            For the methods that use features.
        step_size : int, optional
            The distance between origins. Default: at least the horizon.

        Raises
        ------
        InsufficientCalibrationSamples
            If a series has too few windows and ``on_insufficient`` is ``"raise"``.
        """
        arrays = as_floats(predictions, "predictions"), as_floats(truths, "truths"), as_features(X)
        return self._fit(_core.Windows(*arrays, _spacing(step_size)))

    def calibrate(
        self,
        forecaster: ForecasterAdapter | Forecaster,
        histories: Sequence[ArrayLike],
        truths: ArrayLike,
        *,
        X: ArrayLike | None = None,
        step_size: int | None = None,
    ) -> Fitted:
        """Forecast from each history, and calibrate on the errors.

        Parameters
        ----------
        forecaster : ForecasterAdapter or Forecaster
            It should not have been trained on the truths.
        histories : list of arrays of shape (series, time)
            One for each window, oldest first, padded on the left with NaN.
        truths : array of shape (series, windows, horizon)
            What followed each history.
        X : array of shape (series, windows, horizon, features), optional
            Passed to the forecaster and to the method.
        step_size : int, optional
            The distance between origins. Default: read from the histories and truths.
        """
        truths = as_floats(truths, "truths")
        adapter = as_adapter(forecaster, truths.shape[-1])
        return self._calibrate(adapter, histories, truths, X, step_size, "loop")

    def calibrate_cv(
        self,
        forecaster: ForecasterAdapter | Forecaster,
        n_windows: int,
        *,
        step_size: int | Literal["auto"] = "auto",
        refit: bool | int = False,
        aligned: bool = False,
        X: ArrayLike | None = None,
        horizon: int | None = None,
    ) -> Fitted:
        """Calibrate on a rolling-origin backtest of the forecaster's training data.

        Parameters
        ----------
        forecaster : ForecasterAdapter or Forecaster
            A fitted built-in model, or an adapter that supports cross-validation.
        n_windows : int
            Cutoffs, counted back from each series' end. A young series gets those it can supply.
        step_size : int or "auto"
            The distance between cutoffs. "auto" spreads them over half of the shortest series,
            at most one horizon apart; it is 1 if the adapter does not tell its training data.
        refit : bool or int
            Refit at every cutoff, or at every `refit`-th. Default: only at the first.
        aligned : bool
            Give each distinct cutoff time its own window, instead of ordering windows by age.
        X : array of shape (series, windows, horizon, features), optional
            Features of the backtest's windows, for the methods that use them.
        horizon : int, optional
            For a built-in model. Default: its own horizon, or else one season.
        """
        adapter = as_adapter(forecaster, horizon)
        pairs = self.CONSUMES_QUANTILES
        self._require(
            adapter, SupportsCrossValidationQuantiles if pairs else SupportsCrossValidation
        )
        n_windows = as_count(n_windows, "n_windows")
        if not isinstance(refit, bool):
            refit = as_count(refit, "refit")
        features = as_features(X)
        step = adapter._auto_step(n_windows) if step_size == "auto" else step_size
        spacing = _spacing(as_count(step, "step_size"))
        spacing.is_aligned = bool(aligned)

        source: Any = adapter
        if pairs:
            levels = self.quantile_levels
            cubes = source.cross_validate_quantiles(n_windows, step, levels, refit, aligned=aligned)
        else:
            cubes = source.cross_validate(n_windows, step, refit, aligned=aligned)
        predictions, truths = as_floats(cubes[0], "predictions"), as_floats(cubes[1], "truths")
        shaped(truths, (adapter.n_series, *truths.shape[1:2], adapter.horizon), "truths")
        if aligned and truths.shape[1] > 4 * n_windows:
            warnings.warn(
                f"aligning {n_windows} windows took {truths.shape[1]} columns, mostly NaN, as the "
                "series end at different times; aligned=False takes less memory",
                stacklevel=2,
            )
        windows = _core.Windows(predictions, truths, features, spacing)
        return self._fit(windows, adapter, "cross_validation")

    def _keywords(self) -> dict[str, Any]:
        options = dict(self._method.options())
        options.update({name: callback.given for name, callback in self._callbacks.items()})
        if options["score"] is not None:
            options["score"] = ScoreFunction.from_kind(options["score"]["kind"])
        return options

    def _require(self, adapter: ForecasterAdapter, *others: type) -> None:
        for capability in (*self.REQUIRED_CAPABILITIES, *others):
            if not adapter.supports(capability):
                raise UnsupportedCapability(
                    f"this calibration of {self._name} needs {capability.__name__}, which "
                    f"{type(adapter).__name__} lacks; use another forecaster, or pass forecasts "
                    "that you made yourself to fit()"
                )

    def _forecast(
        self, adapter: ForecasterAdapter, histories: list[Floats], X: Floats | None
    ) -> Floats:
        """The points or quantile pairs that this method calibrates."""
        size, horizon = adapter.n_series, adapter.horizon
        if not self.CONSUMES_QUANTILES:
            points = adapter.predict_batch(histories, X=X)
            return shaped(points, (size, len(histories), horizon), "predict_batch")
        source = cast(SupportsQuantiles, adapter)
        pairs = []
        for i, history in enumerate(histories):
            extra: dict[str, Any] = {} if X is None else {"X": X[:, i : i + 1]}
            pair = source.predict_quantiles(history, self.quantile_levels, **extra)
            pairs.append(shaped(pair, (size, 2, horizon), "predict_quantiles").swapaxes(1, 2))
        return np.ascontiguousarray(np.stack(pairs, axis=1))

    def _windows(
        self,
        adapter: ForecasterAdapter,
        histories: Sequence[ArrayLike],
        truths: ArrayLike,
        X: ArrayLike | None,
        step_size: int | None,
    ) -> _core.Windows:
        """Check all inputs, and only then forecast."""
        self._require(adapter)
        matrices, features = adapter._checked(histories, X)
        truths = shaped(truths, (adapter.n_series, len(matrices), adapter.horizon), "truths")
        if step_size is None:
            spacing = _core.Spacing.infer([matrix.shape[1] for matrix in matrices], truths)
        else:
            spacing = _spacing(step_size)
        return _core.Windows(self._forecast(adapter, matrices, features), truths, features, spacing)

    def _calibrate(
        self,
        adapter: ForecasterAdapter,
        histories: Sequence[ArrayLike],
        truths: ArrayLike,
        X: ArrayLike | None,
        step_size: int | None,
        path: str,
    ) -> Fitted:
        histories = list(histories)
        windows = self._windows(adapter, histories, truths, X, step_size)
        return self._fit(windows, adapter, path, histories[-1])

    def _fit(
        self,
        windows: _core.Windows,
        adapter: ForecasterAdapter | None = None,
        path: str | None = None,
        history: ArrayLike | None = None,
    ) -> Fitted:
        def past_values() -> Floats | None:
            if history is not None:
                return as_floats(history, "history")
            return None if adapter is None else adapter.train

        ids = () if adapter is None or adapter.series_ids is None else adapter.series_ids
        with naming(ids):
            core = _core.calibrate(self._method, windows, [str(name) for name in ids], past_values)
        for message in core.warnings():
            warnings.warn(message, stacklevel=4 if history is not None else 3)
        return cast(Fitted, self._fitted_class(self, core, adapter, path))


def _spacing(step_size: int | None) -> _core.Spacing:
    return _core.Spacing.every(None if step_size is None else as_count(step_size, "step_size"))


def _with_types(options: list[Option], types: dict[str, str]) -> list[Option]:
    return [{**option, "type": types.get(option["name"], option["type"])} for option in options]


def _option_property(option: Option) -> property:
    return property(lambda self: self._keywords()[option["name"]], doc=option["help"])
