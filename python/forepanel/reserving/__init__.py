"""Loss reserving: triangles, the models that complete them, and held-out cells."""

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
    "CellIndex",
    "DeltaCellIndex",
    "DiagonalCells",
    "Triangle",
    "index_into",
    "next_diagonal",
    "training_index",
]
