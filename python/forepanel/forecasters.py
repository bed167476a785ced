"""One class for each model in the core's registry. ``make stubs`` writes their signatures."""

from __future__ import annotations

import inspect
from typing import Any

from forepanel import _core
from forepanel._forecaster import CLASSES, Forecaster
from forepanel._lanes import LaneForecaster
from forepanel._neural import NeuralForecaster
from forepanel._options import Option, describe, parameters
from forepanel._regression import RegressionForecaster

_BASES = {
    "piecewise_linear": RegressionForecaster,
    "neural_panel": NeuralForecaster,
    "lane_neural_panel": LaneForecaster,
}


def list_models() -> list[str]:
    """The names of all models."""
    return list(CLASSES)


def model(name: str, **options: Any) -> Forecaster:
    """The unfitted forecaster called `name`, one of `list_models`."""
    if name not in CLASSES:
        _core.make_model(name, {})  # The core names the mistake.
    return CLASSES[name](**options)


def _option_property(option: Option) -> property:
    return property(lambda self: self.get_params()[option["name"]], doc=option["help"])


def _define(name: str, class_name: str, summary: str, options: list[Option]) -> type[Forecaster]:
    # A per-series model has a few options in a customary order; a shared one has dozens.
    positional = not _core.make_model(name, {}).is_shared
    namespace = {
        "__doc__": f"{summary}\n\nParameters\n----------\n{describe(options)}"
        if options
        else summary,
        "__module__": __name__,
        "__signature__": inspect.Signature(parameters(options, positional=positional)),
        "model_name": name,
    }
    namespace |= {option["name"]: _option_property(option) for option in options}
    return type(class_name, (_BASES.get(name, Forecaster),), namespace)


CLASSES.update((entry[0], _define(*entry)) for entry in _core.registered_models())
globals().update((cls.__name__, cls) for cls in CLASSES.values())

__all__ = ["Forecaster", "list_models", "model"]
__all__ += [cls.__name__ for cls in CLASSES.values()]
