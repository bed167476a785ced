"""The offline methods against conformalforecast, on random ragged inputs."""

import importlib

import numpy as np
import pytest


def results(library, cases):
    import importlib
    import warnings

    cf = importlib.import_module(library)

    class Discriminant:
        def fit(self, X, y):
            self.direction = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
            return self

        def predict_proba(self, X):
            p = 1 / (1 + np.exp(-X @ self.direction))
            return np.column_stack([1 - p, p])

    def run(points, pairs, truths, X, weights, series, alpha):
        found = {}

        def keep(name, fitted, forecasts, **extra):
            found[f"{name}: thresholds"] = fitted.score_quantile_
            found[f"{name}: counts"] = fitted.n_calibration_samples_
            found[f"{name}: bounds"] = fitted.interval(forecasts[:, -3:], **extra)

        skewed = {"symmetric": False, "alpha_lo": 0.4 * alpha, "alpha_hi": 1 - 0.6 * alpha}
        for name, options in {"symmetric": {}, "skewed": skewed}.items():
            split = cf.SplitConformal(alpha=alpha, **options)
            keep(f"split, {name}", split.fit(points, truths), points)
            cqr = cf.ConformalizedQuantileRegression(alpha=alpha, **options)
            keep(f"CQR, {name}", cqr.fit(pairs, truths), pairs)

        for pooling in ("per_series", "global"):
            for scale in ("mad", "std", "iqr"):
                name = f"{pooling}, {scale}"
                method = cf.WeightedSplit(alpha=alpha, pooling=pooling, scale_estimator=scale)
                fitted = method.fit(points, truths, X=X)
                keep(name, fitted, points)
                moved = fitted.adapt(target_series=series)
                keep(f"{name}, moved", moved, points)
                found[f"{name}: ratio"] = moved.scale_ratio_
                found[f"{name}: base"] = moved.base_quantile_
            weighted = moved.adapt(weighting=cf.PrecomputedWeights(weights=weights))
            keep(f"{pooling}, weighted", weighted, points)
            summary = weighted.calibration_.diagnostics["weight_summary"]
            found[f"{pooling}: weights"] = np.array(list(summary.values()))

        target_X = X[~np.isnan(truths)].reshape(1, -1, 1, 2) + 0.2
        for clip in (None, 0.9):
            ratio = cf.DensityRatio(estimator=Discriminant(), cv=0, clip_quantile=clip)
            fitted = cf.WeightedSplit(alpha=alpha).fit(points, truths, X=X)
            shifted = fitted.adapt(weighting=ratio, target_X=target_X)
            keep(f"density ratio, {clip}", shifted, points, X=X[:, -3:])
        return found

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [run(**case) for case in cases]


def random_case(seed, dtype):
    rng = np.random.default_rng(seed)
    shape = n_series, n_windows, _ = rng.integers(1, 6), rng.integers(80, 130), rng.integers(1, 5)
    points = rng.normal(size=shape)
    truths = points + rng.standard_t(4, shape) * rng.lognormal(size=(n_series, 1, 1))
    if seed % 3 == 0:
        points, truths = points.round(1), truths.round(1)
    pairs = points[..., None] + rng.uniform(-0.5, 6, (*shape, 2)) * [-1, 1]
    X = rng.normal(size=(*shape, 2))
    absent = np.arange(n_windows) < rng.integers(0, 35, (n_series, 1))
    absent[:, :-3] |= rng.random((n_series, n_windows - 3)) < 0.05
    for array in (points, pairs, truths, X):
        array[absent] = np.nan
    series = rng.normal(size=(n_series, 50)).cumsum(axis=1)
    series[0, :11] = np.nan
    arrays = {"points": points, "pairs": pairs, "truths": truths, "series": series}
    return {name: array.astype(dtype) for name, array in arrays.items()} | {
        "X": X,
        "weights": rng.uniform(0.2, 3, shape),
        "alpha": float(rng.choice([0.1, 0.18, 0.25, 0.5])),
    }


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-5)])
def test_offline_methods_equal_the_peer(peer, dtype, tolerance):
    cases = [random_case(seed, dtype) for seed in range(25)]
    expected = peer("conformalforecast", results, "conformalforecast", cases)
    for seed, ours in enumerate(results("forepanel", cases)):
        for name, theirs in expected[seed].items():
            if name.startswith("CQR") and name.endswith("bounds"):  # The peer lets them cross.
                crossed = theirs[..., 0] > theirs[..., 1]
                theirs[crossed] = theirs[crossed].mean(axis=-1, keepdims=True)
            np.testing.assert_allclose(
                ours[name], theirs, rtol=tolerance, atol=tolerance, err_msg=f"{name}, seed {seed}"
            )


def test_the_peers_imports_work_with_our_name(peer):
    def exported(modules):
        import importlib

        return [importlib.import_module(f"conformalforecast{name}").__all__ for name in modules]

    modules = [".methods", ".nonconformity", ".quantile_regressors", ".weighting"]
    for module, names in zip(modules, peer("conformalforecast", exported, modules), strict=True):
        assert set(names) <= set(dir(importlib.import_module(f"forepanel{module}"))), module
