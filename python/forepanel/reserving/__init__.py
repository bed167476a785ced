"""Loss reserving: triangles, the models that complete them, and held-out cells."""

from forepanel.reserving.board import compare
from forepanel.reserving.fits import PERCENTILES, ReserveBook, ReserveFit, SkewWarning
from forepanel.reserving.gallery import describe_model, fit, fit_all, list_models
from forepanel.reserving.holdout import (
    CellIndex,
    DeltaCellIndex,
    DiagonalCells,
    index_into,
    next_diagonal,
    training_index,
)
from forepanel.reserving.triangle import Triangle

__all__ = [
    "PERCENTILES",
    "CellIndex",
    "DeltaCellIndex",
    "DiagonalCells",
    "ReserveBook",
    "ReserveFit",
    "SkewWarning",
    "Triangle",
    "compare",
    "describe_model",
    "fit",
    "fit_all",
    "index_into",
    "list_models",
    "next_diagonal",
    "training_index",
]
