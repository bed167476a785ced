"""Which differences on a panel are more than luck."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from forepanel import _core
from forepanel._options import with_options
from forepanel.scoring.panel import ForecastPanel, _core_of

if TYPE_CHECKING:
    from forepanel._option_types import ConfidenceSetOptions, PairedTestOptions


@with_options("PairedTestOptions", _core.paired_test_options())
def diebold_mariano(panel: ForecastPanel, score: str, **options: Unpack[PairedTestOptions]) -> Any:
    """Test each pair of a score's members for equal accuracy.

    Parameters
    ----------
    panel : ForecastPanel
        From `align_panel`.
    score : str
        Such as ``"mase"`` or ``"crps"``.
    {options}

    Returns
    -------
    DataFrame
        A row for each pair: the ``difference`` of totals (``model`` minus ``other``), its ``se``,
        ``p_value``, ``p_holm`` and, where that is below `alpha`, the ``better`` model. Where the
        test cannot tell, these are null, and ``status`` and ``detail`` say why.
    """
    table = _core.diebold_mariano(_core_of(panel), score, _with_text_groups(options))
    return panel._frame(table)


@with_options("ConfidenceSetOptions", _core.confidence_set_options())
def model_confidence_set(
    panel: ForecastPanel, score: str, **options: Unpack[ConfidenceSetOptions]
) -> Any:
    """Find the members of a score that cannot be told from the best.

    Parameters
    ----------
    panel : ForecastPanel
        From `align_panel`.
    score : str
        Such as ``"mase"`` or ``"crps"``.
    {options}

    Returns
    -------
    DataFrame
        A row for each member: its score ``per_cell``, ``p_value`` and ``in_set``. Where the test
        cannot tell, the p-value is null, the model stays, and ``status`` and ``detail`` say why.
    """
    table = _core.model_confidence_set(_core_of(panel), score, _with_text_groups(options))
    return panel._frame(table)


def _with_text_groups(options: Mapping[str, Any]) -> dict[str, Any]:
    """The core holds ids as text."""
    groups = options.get("groups")
    if not isinstance(groups, Mapping):
        return dict(options)
    return {**options, "groups": {_as_id(key): str(label) for key, label in groups.items()}}


def _as_id(key: Any) -> str:
    return "\x1f".join(map(str, key)) if isinstance(key, tuple) else str(key)
