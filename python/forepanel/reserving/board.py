"""`compare`: reserving models on the losses that they did not see."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from forepanel import _core
from forepanel.errors import OptionError
from forepanel.reserving._layouts import as_names
from forepanel.reserving.gallery import describe_model, known_at, make_request
from forepanel.reserving.triangle import Period, Triangle
from forepanel.scoring.panel import ForecastPanel


def compare(
    triangle: Triangle,
    models: Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    *,
    as_of: Period | None = None,
    loss_field: str | None = None,
    premium_field: str | None = None,
    reported_field: str | None = None,
    fair: bool = False,
    progress: Callable[[str, float], None] | None = None,
    **options: Any,
) -> ForecastPanel:
    """Fit models to every cohort at a cutoff, and align their scores on the next diagonal.

    Parameters
    ----------
    triangle : Triangle
        With the valuations both before and after the cutoff.
    models : sequence of str, or mapping, optional
        Names, or each name with its own options. Default: all with draws that the fields allow.
    as_of : date, str or int, optional
        Default: the last valuation but one or, if earlier, the end of the youngest origin.
    loss_field, premium_field, reported_field : str, optional
        As for `fit`, but every model fits the same losses: by default the paid ones.
    fair : bool
        Use the CRPS estimator that does not favour the model with more draws.
    progress : callable, optional
        Called with the stage and the share that is done.
    **options
        Each goes to the models that take it.

    Returns
    -------
    ForecastPanel
        For `leaderboard`, with the scores ``crps`` and ``elpd``. Its ``absences`` say why a model
        lacks a cohort, and ``dropped`` which cells that cost the others.
    """
    known_at(triangle, as_of)
    fields = {
        "loss_field": loss_field,
        "premium_field": premium_field,
        "reported_field": reported_field,
    }
    if models is None:
        models = _core.comparable_models(triangle._core, [name or "" for name in fields.values()])
    own = models if isinstance(models, Mapping) else {}
    names = list(models) if isinstance(models, Mapping) else as_names(models)
    taken = {name: {o["name"] for o in describe_model(name)["options"]} for name in names}
    if unused := [key for key in options if not any(key in keys for keys in taken.values())]:
        raise OptionError(f"`{unused[0]}` is not an option of {', '.join(names)}")
    requests = [
        make_request(
            name,
            fields,
            {key: options[key] for key in options.keys() & taken[name]} | dict(own.get(name, {})),
        )
        for name in names
    ]
    cutoff = None if as_of is None else _core.valuation_date(str(as_of))
    panel = _core.compare_reserve_models(triangle._core, requests, cutoff, fair, progress)
    return ForecastPanel(panel, triangle._labels, triangle._integer_segments)
