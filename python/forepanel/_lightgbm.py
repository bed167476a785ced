"""Grows the core's boosted trees with LightGBM. The core imports this on the first fit."""

from __future__ import annotations

import os

import numpy as np
from numpy.typing import NDArray

from forepanel.errors import UnsupportedCapability

# OpenMP's threads do not survive a fork, and a child that asks for them hangs.
_IMPORTED_BY = os.getpid()

# Histograms are built faster by row, but only those by column are the same on any thread count.
_ROWS_FOR_THREADS = 150_000


def train(
    features: NDArray[np.float32],
    targets: NDArray[np.float32],
    weights: NDArray[np.float32] | None,
    *,
    n_estimators: int,
    learning_rate: float,
    max_depth: int,
    min_samples_leaf: int,
    min_gain: float,
    threads: int,
) -> str:
    """LightGBM's text for a regression."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:  # The latter if its OpenMP library is missing.
        raise UnsupportedCapability(
            f"lag_boost needs LightGBM to fit ({error}); "
            "install it with: pip install 'forepanel[boost]'"
        ) from error

    is_large = len(targets) >= _ROWS_FOR_THREADS
    settings = {
        "objective": "regression",
        "learning_rate": learning_rate,
        "max_depth": max_depth,
        "num_leaves": 2**max_depth,
        "min_data_in_leaf": min_samples_leaf,
        "min_gain_to_split": min_gain,
        "bin_construct_sample_cnt": 20_000,  # Ample for 255 bins, and a tenth of the sorting.
        "feature_pre_filter": False,
        "is_enable_sparse": False,
        "enable_bundle": False,
        "metric": "None",
        "deterministic": True,
        "force_col_wise" if is_large else "force_row_wise": True,
        "num_threads": threads if is_large and os.getpid() == _IMPORTED_BY else 1,
        "verbosity": -1,
    }
    rows = lightgbm.Dataset(features, targets, weight=weights)
    booster = lightgbm.train(settings, rows, n_estimators, keep_training_booster=True)
    return str(booster.model_to_string())
