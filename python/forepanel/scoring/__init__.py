"""Aligned panels and the leaderboard."""

from forepanel.scoring.cells import HoldoutCells
from forepanel.scoring.forecast import Absence, CohortForecast
from forepanel.scoring.panel import SCORE_DIRECTION, ForecastPanel, align_panel, leaderboard

__all__ = [
    "SCORE_DIRECTION",
    "Absence",
    "CohortForecast",
    "ForecastPanel",
    "HoldoutCells",
    "align_panel",
    "leaderboard",
]
