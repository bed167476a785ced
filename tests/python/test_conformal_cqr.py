import pickle

import numpy as np
import pytest

import forepanel as fp

CQR = fp.ConformalizedQuantileRegression
SKEWED = {"symmetric": False, "alpha_lo": 0.02, "alpha_hi": 0.92}


def pairs_around(points, half_width):
    return np.stack([points - half_width, points + half_width], axis=-1)


class LastValue(fp.ForecasterAdapter, fp.SupportsQuantiles):
    """Its quantile at level q is the last value plus q - 0.5."""

    def predict(self, history, *, X=None):
        return np.repeat(history[:, None, -1:], self.horizon, axis=2)

    def predict_quantiles(self, history, quantiles):
        return self.predict(history) + np.array(quantiles)[:, None] - 0.5


def test_one_threshold_moves_both_ends():
    truths = np.arange(1.0, 20).reshape(1, 19, 1)  # The 18th of 19 scores is 18 - 2.
    for options in ({}, SKEWED):
        fitted = CQR(alpha=0.1, **options).fit(pairs_around(0 * truths, 2), truths)
        assert fitted.score_quantile_.tolist() == [[16]]
        assert fitted.interval([[[[1, 5]]]]).tolist() == [[[[-15, 21]]]]


def test_wide_quantiles_shrink_and_crossed_bounds_collapse():
    truths = np.zeros((1, 10, 1))
    fitted = CQR(alpha=0.1).fit(pairs_around(truths, 3), truths)
    assert fitted.interval([[[[0, 10]], [[0, 2]]]]).tolist() == [[[[3, 7]], [[1, 1]]]]


@pytest.mark.parametrize("half_width", [0.2, 4])
def test_covers_whether_the_quantiles_were_narrow_or_wide(half_width):
    truths = np.random.default_rng(0).standard_t(4, (500, 59, 4))
    pairs = pairs_around(np.zeros_like(truths), half_width)
    bounds = CQR(alpha=0.1).fit(pairs[:, :39], truths[:, :39]).interval(pairs[:, 39:])
    covered = (bounds[..., 0] <= truths[:, 39:]) & (truths[:, 39:] <= bounds[..., 1])
    assert covered.mean() == pytest.approx(0.9, abs=0.007)


def test_levels_and_their_checks():
    assert CQR(alpha=0.1).quantile_levels == (0.05, 0.95)
    assert CQR(alpha=0.1, alpha_lo=0.05, alpha_hi=0.95).quantile_levels == (0.05, 0.95)
    assert CQR(alpha=0.1, **SKEWED).quantile_levels == (0.02, 0.92)
    with pytest.raises(ValueError, match="only with `symmetric=False`"):
        CQR(alpha=0.1, alpha_lo=0.02, alpha_hi=0.92)
    with pytest.raises(ValueError, match=r"below 0\.5"):
        CQR(alpha=0.7, symmetric=False, alpha_lo=0.6, alpha_hi=0.9)
    with pytest.raises(ValueError, match="'quantile' score"):
        CQR(alpha=0.1, score=fp.AbsoluteResidual())
    with pytest.raises(ValueError, match=r"horizon, 2\)"):
        CQR(alpha=0.1).fit(np.zeros((1, 10, 2)), np.zeros((1, 10, 2)))


def test_an_adapter_is_asked_for_the_levels():
    values = np.random.default_rng(1).normal(size=(3, 60)).cumsum(axis=1)
    histories = [values[:, :end] for end in range(10, 58, 2)]
    truths = np.stack([values[:, end : end + 2] for end in range(10, 58, 2)], axis=1)
    adapter = LastValue(horizon=2, n_series=3)
    fitted = CQR(alpha=0.1, **SKEWED).calibrate(adapter, histories, truths)

    shifts = np.array([-0.48, 0.42])
    pairs = adapter.predict_batch(histories)[..., None] + shifts
    np.testing.assert_allclose(fitted.quantile_predictions_calibration_, pairs)
    result = fitted.predict(values)
    margins = fitted.score_quantile_[:, None, :, None] * [-1, 1]
    np.testing.assert_allclose(result.interval, result.point[..., None] + shifts + margins)
    assert fp.evaluate(fitted, histories, truths).marginal_coverage >= 0.9

    points_only = fp.CallableAdapter(lambda history: history[:, -2:], 2, 3)
    with pytest.raises(fp.UnsupportedCapability, match="SupportsQuantiles"):
        CQR(alpha=0.1).calibrate(points_only, histories, truths)


@pytest.mark.parametrize("aligned", [False, True])
def test_a_built_in_model_is_backtested(ragged_df, aligned):
    model = fp.SeasonalNaiveForecaster(season_length=7).fit(ragged_df)
    fitted = CQR(alpha=0.2).calibrate_cv(model, 12, step_size=3, horizon=3, aligned=aligned)
    assert fitted.predictions_calibration_.shape == (6, 12, 3, 2)
    assert fp.evaluate_calibration(fitted).coverage_per_cell.min() >= 0.8
    interval = fitted.predict().interval
    assert (interval[..., 0] < interval[..., 1]).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict().interval, interval)


def test_a_short_series_borrows_in_its_own_units():
    truths = np.random.default_rng(2).normal(size=(40, 30, 2))
    pairs = pairs_around(np.zeros_like(truths), 0.5)
    truths[0, :-4] = np.nan
    method = CQR(alpha=0.1, on_insufficient="pool")
    before = method.fit(pairs, truths)
    truths[0], pairs[0] = truths[0] * 100, pairs[0] * 100
    assert before.pooled_.tolist() == [True] + [False] * 39
    after = method.fit(pairs, truths)
    np.testing.assert_allclose(after.score_quantile_[0], 100 * before.score_quantile_[0])
