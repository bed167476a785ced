import pickle

import numpy as np
import pytest
from scipy import stats

import forepanel as fp


class Logistic:
    """Logistic regression by Newton's method."""

    def fit(self, X, y):
        design = np.column_stack([np.ones(len(X)), X])
        self.beta = np.zeros(design.shape[1])
        for _ in range(8):
            p = self.predict_proba(X)[:, 1]
            self.beta += np.linalg.solve(design.T * p * (1 - p) @ design, design.T @ (y - p))

    def predict_proba(self, X):
        p = 1 / (1 + np.exp(-self.beta[0] - X @ self.beta[1:]))
        return np.column_stack([1 - p, p])


def errors(shape=(4, 80, 3), seed=0):
    """Forecasts of zero, and truths of which the first series has only three quarters."""
    truths = np.random.default_rng(seed).normal(size=shape)
    truths[0, : shape[1] // 4] = np.nan
    return np.zeros(shape), truths


def shifted(rng, shape, centre):
    """Features, and errors that grow with them."""
    X = rng.normal(centre, 1, (*shape, 1))
    return X, rng.normal(size=shape) * np.exp(0.8 * X[..., 0])


def coverage(bounds, truths):
    return ((bounds[..., 0] <= truths) & (truths <= bounds[..., 1])).mean()


def test_equals_split_conformal_under_equal_weights():
    points, truths = errors()
    expected = fp.SplitConformal(alpha=0.1).fit(points, truths).interval(points)
    fitted = fp.WeightedSplit(alpha=0.1).fit(points, truths)
    np.testing.assert_array_equal(fitted.interval(points), expected)
    for weighting in (fp.UniformWeights(), fp.PrecomputedWeights(np.ones(points.shape))):
        np.testing.assert_array_equal(fitted.adapt(weighting=weighting).interval(points), expected)


@pytest.mark.parametrize("alpha", [0.05, 0.2, 0.5, 0.8])
def test_weighted_thresholds_match_a_sort(alpha):
    points, truths = errors((30, 120, 2))
    truths = truths.round(1)
    # Weights that favour the small errors, or the large ones, with ties and zeros.
    tilt = np.linspace(-1.5, 0.5, 30)[:, None, None]
    weights = 3 * np.exp(tilt * np.abs(np.nan_to_num(truths)))
    weights[:, ::7] = 0
    fitted = fp.WeightedSplit(alpha=alpha).fit(points, truths)
    found = fitted.adapt(weighting=fp.PrecomputedWeights(weights)).score_quantile_
    for (s, h), threshold in np.ndenumerate(found):
        known = ~np.isnan(truths[s, :, h])
        scores, own = np.abs(truths[s, known, h]), weights[s, known, h]
        order = np.argsort(scores)
        reached = own[order].cumsum() >= (1 - alpha) * (own.sum() + 1) - 1e-9 * own.sum()
        assert threshold == scores[order][reached][0]


@pytest.mark.filterwarnings("ignore:.*intervals are infinite")
@pytest.mark.parametrize("n_target", [5, 300])
def test_a_density_ratio_restores_coverage_under_covariate_shift(n_target):
    rng = np.random.default_rng(0)
    X, truths = shifted(rng, (60, 300, 2), 0)
    target_X, _ = shifted(rng, (60, n_target, 2), 1)
    new_X, new_truths = shifted(rng, (60, 200, 2), 1)
    fitted = fp.WeightedSplit(alpha=0.1).fit(np.zeros_like(truths), truths, X=X)
    adapted = fitted.adapt(weighting=fp.DensityRatio(Logistic()), target_X=target_X)

    points = np.zeros_like(new_truths)
    assert coverage(fitted.interval(points), new_truths) < 0.77
    assert 0.89 < coverage(adapted.interval(points, X=new_X), new_truths) < 0.93
    assert 0.87 < coverage(adapted.interval(points), new_truths) < 0.93


def test_no_row_is_weighted_by_a_classifier_that_saw_it():
    class Memory:
        def fit(self, X, y):
            self.seen = X[:, 0]

        def predict_proba(self, X):
            p = np.where(np.isin(X[:, 0], self.seen), 0.2, 0.5)
            return np.column_stack([1 - p, p])

    points, truths = errors()
    fitted = fp.WeightedSplit(alpha=0.1).fit(points, truths, X=truths[..., None])
    target_X = np.random.default_rng(1).normal(size=(4, 5, 3, 1))
    for cv, odds in ((5, 1), (0, 0.25)):
        given = fp.DensityRatio(Memory(), cv=cv)
        diagnostics = fitted.adapt(weighting=given, target_X=target_X).calibration_.diagnostics
        assert diagnostics["weight_summary"] == {"min": odds, "median": odds, "max": odds}
        assert diagnostics["path"] == "adapt"
        assert not given.is_adapted_
        assert not hasattr(given.estimator, "seen")


@pytest.fixture
def adapted():
    rng = np.random.default_rng(0)
    X, truths = shifted(rng, (3, 200, 2), 0)
    fitted = fp.WeightedSplit(alpha=0.1, scale_estimator="std").fit(0 * truths, truths, X=X)
    return fitted.adapt(weighting=fp.DensityRatio(Logistic()), target_X=X + 0.5)


def test_a_forecast_that_outweighs_the_calibration_is_unbounded(adapted):
    X = np.zeros((3, 1, 2, 1))
    X[1, 0, 0] = 30
    with pytest.warns(UserWarning, match="1 intervals are infinite"):
        bounds = adapted.interval(np.zeros((3, 1, 2)), X=X)
    assert np.isinf(bounds).sum() == 2
    assert bounds[1, 0, 0].tolist() == [-np.inf, np.inf]
    X[1, 0, 0] = np.nan
    with pytest.raises(ValueError, match="row 1 has no valid weight"):
        adapted.interval(np.zeros((3, 1, 2)), X=X)


def test_adapting_again_keeps_the_weights_and_never_compounds(adapted):
    series = np.random.default_rng(1).normal(size=(3, 50))
    once = adapted.adapt(target_series=series)
    twice = once.adapt(target_series=9 * series).adapt(target_series=series)
    np.testing.assert_array_equal(twice.score_quantile_, once.score_quantile_)
    np.testing.assert_allclose(
        once.score_quantile_, adapted.score_quantile_ * once.scale_ratio_[:, None]
    )
    assert adapted.scale_ratio_ is None


def test_saving_keeps_the_bounds_and_pickling_the_classifier_too(adapted, tmp_path):
    points, X = np.zeros((3, 1, 2)), np.ones((3, 1, 2, 1))
    restored = pickle.loads(pickle.dumps(adapted))
    np.testing.assert_array_equal(restored.interval(points, X=X), adapted.interval(points, X=X))
    adapted.save(tmp_path / "a.fpl")
    loaded = fp.load(tmp_path / "a.fpl")
    np.testing.assert_array_equal(loaded.interval(points), adapted.interval(points))
    with pytest.raises(fp.CalibrationError, match="holds no weighting"):
        loaded.interval(points, X=X)


@pytest.mark.parametrize("pooling", ["per_series", "global"])
@pytest.mark.parametrize("light", [False, True])
def test_weights_that_leave_too_few_scores(pooling, light):
    points, truths = errors()
    weights = np.full(points.shape, 1e-3)
    weights[:, -1] = 1e-3 if light else 1e3
    options = {"alpha": 0.1, "pooling": pooling, "scale_estimator": "mad"}
    weighting = fp.PrecomputedWeights(weights)
    with pytest.raises(fp.InsufficientCalibrationSamples) as caught:
        fp.WeightedSplit(**options).fit(points, truths).adapt(weighting=weighting)
    assert (list(caught.value.series_indices), caught.value.required) == ([0, 1, 2, 3], 10)
    lenient = fp.WeightedSplit(**options, on_insufficient="inf").fit(points, truths)
    assert np.isinf(lenient.adapt(weighting=weighting).score_quantile_).all()


@pytest.mark.parametrize(
    ("estimator", "reference"),
    [
        ("mad", lambda d: 1.4826 * stats.median_abs_deviation(d)),
        ("std", np.std),
        ("iqr", stats.iqr),
    ],
)
def test_scales_come_from_first_differences(estimator, reference):
    fitted = fp.WeightedSplit(alpha=0.1, scale_estimator=estimator).fit(*errors())
    series = np.random.default_rng(1).normal(size=(4, 41)).cumsum(axis=1)
    series[1, :9] = np.nan
    expected = [reference(np.diff(row[~np.isnan(row)])) for row in series]
    np.testing.assert_allclose(fitted.adapt(target_series=series).target_scales_, expected)
    series[2] = 5
    with pytest.raises(ValueError, match="scale of zero") as caught:
        fitted.adapt(target_series=series)
    assert list(caught.value.series_indices) == [2]


def test_global_pooling_serves_new_series_of_any_scale():
    rng = np.random.default_rng(0)
    truths = rng.normal(size=(200, 8, 12)) * rng.lognormal(0, 2, (200, 1, 1))
    method = fp.WeightedSplit(alpha=0.1, pooling="global", scale_estimator="std")
    fitted = method.fit(np.zeros_like(truths), truths)
    new = rng.normal(size=(70, 220)) * rng.lognormal(3, 2, (70, 1))
    adapted = fitted.adapt(target_series=new[:, :100])
    future = new[:, 100:].reshape(70, 10, 12)
    assert coverage(adapted.interval(0 * future), future) == pytest.approx(0.9, abs=0.02)
    assert adapted.issue(0 * future[:, :1]).shape == (70, 1, 12, 2)
    adapted.update(0 * future[:, :1], future[:, :1])


def test_a_built_in_model_names_series_and_is_saved_along(ragged_df, tmp_path):
    model = fp.SeasonalNaiveForecaster(season_length=7).fit(ragged_df)
    fitted = fp.WeightedSplit(alpha=0.2, scale_estimator="mad").calibrate_cv(model, 10, horizon=2)
    train = fitted.forecaster_.train
    adapted = fitted.adapt(target_series=100 * train)
    adapted.save(tmp_path / "a.fpl")
    bounds = adapted.predict(train[:, :-2]).interval
    np.testing.assert_array_equal(
        fp.load(tmp_path / "a.fpl").predict(train[:, :-2]).interval, bounds
    )
    report = fp.evaluate(adapted, [train[:, :-2]], train[:, None, -2:])
    np.testing.assert_array_equal(report.intervals, bounds)
    with pytest.raises(ValueError, match="s3"):
        fitted.adapt(target_series=train * np.array([1, 1, 1, 0, 1, 1])[:, None])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs `weighting`"),
        ({"target_X": np.ones((4, 2, 3, 1))}, "unused"),
        ({"target_series": np.ones((4, 9))}, "unused"),
        ({"weighting": fp.DensityRatio(Logistic())}, "unused"),
        (
            {"weighting": fp.DensityRatio(Logistic()), "target_X": np.ones((4, 2, 3, 1))},
            "needs `X`",
        ),
        ({"weighting": fp.PrecomputedWeights(np.ones((4, 9, 3)))}, r"\(4, 80, 3\)"),
        ({"weighting": np.ones((4, 80, 3))}, "WeightFunction"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fp.WeightedSplit(alpha=0.1).fit(*errors()).adapt(**arguments)


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="scale_estimator"):
        fp.WeightedSplit(alpha=0.1, pooling="global")
    with pytest.raises(ValueError, match="clip_quantile"):
        fp.DensityRatio(Logistic(), clip_quantile=0)
    for bad in (-1, np.nan, np.inf):
        with pytest.raises(ValueError, match="finite and not negative"):
            fp.PrecomputedWeights(np.full((1, 2, 1), bad))
