"""Split conformal on arrays, against slow and obvious references."""

import copy
import inspect
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forepanel as fp


def quantile(scores, alpha):
    scores = np.sort(scores[~np.isnan(scores)])
    rank = math.ceil((1 - alpha) * (len(scores) + 1) - 1e-9)
    return scores[rank - 1]


def per_cell(scores, alpha):
    return np.apply_along_axis(quantile, 1, scores, alpha)


def errors(shape, seed=0, dtype=float):
    rng = np.random.default_rng(seed)
    predictions = rng.normal(50, 10, shape)
    return predictions.astype(dtype), (predictions + rng.standard_t(4, shape)).astype(dtype)


def fit_errors(values, **options):
    truths = np.asarray(values, float).reshape(1, -1, 1)
    return fp.SplitConformal(**options).fit(np.zeros_like(truths), truths)


@given(st.integers(0, 2**32), st.floats(0.06, 0.9), st.sampled_from([np.float32, np.float64]))
def test_bounds_equal_the_sorted_reference_in_the_precision_of_the_input(seed, alpha, dtype):
    p, y = errors((3, 60, 4), seed, dtype)
    rng = np.random.default_rng(seed)
    p[0, :20] = y[rng.random(y.shape) < 0.1] = np.nan
    fitted = fp.SplitConformal(alpha=alpha).fit(p, y)
    q = per_cell(np.abs(y - p), alpha)
    expected = np.stack([p - q[:, None], p + q[:, None]], axis=-1)
    np.testing.assert_array_equal(fitted.score_quantile_, q, strict=True)
    np.testing.assert_array_equal(fitted.interval(p), expected, strict=True)
    assert (fitted.n_calibration_samples_ == np.isfinite(y - p).sum(axis=1).min(axis=1)).all()


def test_each_tail_has_its_own_quantile_and_floor():
    p, y = errors((3, 80, 2))
    method = fp.SplitConformal(alpha=0.1, symmetric=False, alpha_lo=0.02, alpha_hi=0.92)
    fitted = method.fit(p, y)
    expected = np.stack([-per_cell(p - y, 0.02), per_cell(y - p, 0.08)], axis=-1)
    np.testing.assert_array_equal(fitted.score_quantile_, expected)
    np.testing.assert_array_equal(fitted.interval(p), fitted.score_fn_.invert(p, expected))
    np.testing.assert_array_equal(fitted.score_fn_.score(p, y), y - p)
    with pytest.raises(fp.InsufficientCalibrationSamples, match=r"alpha_lo=0\.02` needs 50"):
        method.fit(p[:, :49], y[:, :49])
    with pytest.warns(UserWarning, match="biased"):
        method.fit(p, y + 100)


def test_crossed_quantile_bounds_collapse_to_their_midpoint():
    pair = np.array([1.0, 5.0]).reshape(1, 1, 1, 2)
    assert fp.QuantileScore().score(pair, [[[2]]]).item() == -1
    assert fp.QuantileScore().invert(pair, [[-3]]).ravel().tolist() == [3, 3]


def test_exchangeable_errors_are_covered_as_stated():
    p, y = errors((2000, 39, 3))
    bounds = fp.SplitConformal(alpha=0.1).fit(p[:, :19], y[:, :19]).interval(p[:, 19:])
    covered = (bounds[..., 0] <= y[:, 19:]) & (y[:, 19:] <= bounds[..., 1])
    assert covered.mean() == pytest.approx(0.9, abs=0.005)


def test_the_rank_is_not_interpolated_and_forgives_rounding():
    assert fit_errors(range(1, 11), alpha=0.2).score_quantile_.item() == 9
    assert fit_errors(range(1, 11), alpha=1 - 0.9).score_quantile_.item() == 10
    assert fit_errors(range(1, 150), alpha=0.18).score_quantile_.item() == 123


def test_too_few_errors_never_give_the_sample_maximum():
    with pytest.raises(fp.InsufficientCalibrationSamples, match=r"needs 20 .* has 5"):
        fit_errors(range(5), alpha=0.05)
    fitted = fit_errors(range(5), alpha=0.05, on_insufficient="inf")
    assert fitted.interval([[[1]]]).ravel().tolist() == [-np.inf, np.inf]
    report = fp.evaluate_calibration(fitted)
    assert (report.marginal_coverage, report.n_unbounded) == (1, 5)
    assert report.mean_interval_width == report.mean_winkler_score == np.inf
    with pytest.raises(fp.InsufficientCalibrationSamples, match="no series has enough"):
        fit_errors(range(5), alpha=0.05, on_insufficient="pool")


def test_the_error_lists_every_short_series_and_survives_pickling():
    p, y = errors((4, 12, 2))
    y[1, :5] = y[3, :3, 1] = np.nan
    with pytest.raises(fp.CalibrationError) as caught:
        fp.SplitConformal(alpha=0.1).fit(p, y)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.series_indices, error.required, error.available) == ((1, 3), 10, (7, 9))
    assert error.series_ids is None


@pytest.mark.filterwarnings("ignore:the calibration windows overlap")
@pytest.mark.parametrize("step", [None, 1, 2])
def test_pooling_scales_each_donor_score_by_windows_known_at_its_origin(step):
    p, y = errors((6, 30, 3))
    y[0, :-3] = y[1, :-1] = np.nan
    fitted = fp.SplitConformal(alpha=0.1, on_insufficient="pool").fit(p, y, step_size=step)
    r, lag = np.abs(y - p), math.ceil(3 / (step or 3))
    for series, m in [(0, 3), (1, 1)]:
        ratios = [
            r[donor, t] / r[donor, t - lag - m + 1 : t - lag + 1].mean()
            for donor in range(2, 6)
            for t in range(lag + m - 1, 30)
        ]
        expected = np.nanmean(r[series]) * per_cell(np.array([ratios]), 0.1)[0]
        np.testing.assert_allclose(fitted.score_quantile_[series], expected)
    np.testing.assert_array_equal(fitted.score_quantile_[2:], per_cell(r[2:], 0.1))
    assert fitted.pooled_.tolist() == [True, True, False, False, False, False]


def test_pooling_beats_a_scale_of_differences_on_m4(real_data):
    values = np.stack(
        [y.to_numpy()[-744:] for _, y in real_data("m4_hourly").groupby("unique_id").y]
    )
    days = values.reshape(414, 31, 24)
    p, y = days[:, :-5].copy(), days[:, 1:-4].copy()
    p[::2, :-3] = y[::2, :-3] = np.nan
    forecasts, truths = days[:, -5:-1], days[:, -4:]
    errors = np.abs(np.diff(days, axis=1)).mean(axis=(1, 2))

    def measure(method):
        lower, upper = np.moveaxis(method.fit(p, y).interval(forecasts), -1, 0)
        outside = np.maximum(0, np.maximum(lower - truths, truths - upper))
        winkler = (upper - lower + 20 * outside).mean(axis=(1, 2)) / errors
        return (outside[::2] == 0).mean(), winkler[::2].mean()

    coverage, winkler = measure(fp.SplitConformal(alpha=0.1, on_insufficient="pool"))
    _, other = measure(fp.WeightedSplit(alpha=0.1, pooling="global", scale_estimator="mad"))
    assert 0.9 < coverage < 0.93
    assert winkler < 7.5 < other / 2


def test_pooled_bounds_follow_the_scale_of_the_borrower():
    p, y = errors((5, 30, 2))
    y[0, :-3] = np.nan
    p[1], y[1] = 1000 * p[0], 1000 * y[0]
    tails = {"symmetric": False, "alpha_lo": 0.05, "alpha_hi": 0.95}
    for options in ({}, tails):
        fitted = fp.SplitConformal(alpha=0.1, on_insufficient="pool", **options).fit(p, y)
        np.testing.assert_allclose(fitted.score_quantile_[1], 1000 * fitted.score_quantile_[0])


def test_a_borrower_without_errors_is_scaled_by_its_differences():
    train = np.random.default_rng(0).normal(size=(4, 80)).cumsum(axis=1)
    train[0, :-4] = np.nan
    naive = fp.CallableAdapter(lambda h: np.repeat(h[:, -1:], 4, axis=1), 4, 4, train)
    method = fp.SplitConformal(alpha=0.2, on_insufficient="pool")
    fitted = method.calibrate_cv(naive, 10, step_size=4)
    steps = np.diff(train)
    mad = np.nanmedian(np.abs(steps - np.nanmedian(steps, axis=1, keepdims=True)), axis=1)
    r = np.abs(fitted.truths_calibration_ - fitted.predictions_calibration_)
    ratios = (r / mad[:, None, None]).reshape(1, -1, 4)
    np.testing.assert_allclose(fitted.score_quantile_[0], mad[0] * per_cell(ratios, 0.2)[0])

    train[0, -4:] = 7
    with pytest.raises(fp.InsufficientCalibrationSamples, match="neither errors nor changes"):
        method.calibrate_cv(fp.CallableAdapter(naive.predict_fn, 4, 4, train), 10, step_size=4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0},
        {"alpha": 150},
        {"alpha": math.nan},
        {"alpha": 0.1, "gamma": 1},
        {"alpha": 0.1, "alpha_lo": 0.05},
        {"alpha": 0.1, "symmetric": False},
        {"alpha": 0.1, "symmetric": False, "alpha_lo": 0.05, "alpha_hi": 0.9},
        {"alpha": 0.1, "score": fp.QuantileScore()},
        {"alpha": 0.1, "score": "absolute"},
        {"alpha": 0.1, "on_insufficient": "max"},
    ],
)
def test_bad_options_are_refused_on_construction(options):
    with pytest.raises(ValueError, match=r"`|no option"):
        fp.SplitConformal(**options)


def test_bad_arrays_are_refused():
    p, y = errors((2, 20, 3))
    method = fp.SplitConformal(alpha=0.1)
    fitted = method.fit(p, y)
    for call in (
        lambda: method.fit(p[0], y[0]),
        lambda: method.fit(p, y[:, 1:]),
        lambda: method.fit(p[:0], y[:0]),
        lambda: method.fit(p, y * np.inf),
        lambda: method.fit(p, y, X=p),
        lambda: method.fit(p, y, step_size=0),
        lambda: method.fit(p.astype(str), y),
        lambda: fitted.interval(p[:1]),
        lambda: fitted.interval(p[..., :2]),
        lambda: fitted.update(p, y),
        lambda: fitted.observe(y),
    ):
        with pytest.raises(fp.OptionError):
            call()
    with pytest.raises(fp.InsufficientCalibrationSamples):
        method.fit(p[:, :0], y[:, :0])
    with pytest.raises(fp.CalibrationError, match="needs a forecaster"):
        fitted.predict(p[:, 0])


def test_a_method_is_immutable_and_round_trips():
    method = fp.SplitConformal(alpha=0.2, score=fp.AbsoluteResidual(), on_insufficient="pool")
    assert method.model_dump()["score"] == {"kind": "absolute"}
    assert fp.SplitConformal.model_validate_json(method.model_dump_json()) == method
    assert pickle.loads(pickle.dumps(method)) == copy.deepcopy(method) == method
    assert method.model_copy(update={"alpha": 0.3}).alpha == 0.3
    assert "alpha_lo" in inspect.signature(fp.SplitConformal).parameters
    with pytest.raises(AttributeError, match="immutable"):
        method.alpha = 0.5


def test_a_fit_survives_saving_and_updates_change_nothing(tmp_path):
    p, y = errors((4, 30, 3), dtype=np.float32)
    y[0, :-2] = np.nan
    fitted = fp.SplitConformal(alpha=0.1, on_insufficient="pool").fit(p, y)
    expected = fitted.interval(p)
    fitted.update(p[:, :1], 100 * y[:, :1])
    np.testing.assert_array_equal(fitted.issue(p[:, :1]), expected[:, :1])
    fitted.observe(100 * y[:, 0])
    fitted.save(tmp_path / "split.fpl")
    copies = fp.load(tmp_path / "split.fpl"), pickle.loads(pickle.dumps(fitted)), copy.copy(fitted)
    for restored in copies:
        assert restored.method_ == fitted.method_
        np.testing.assert_array_equal(restored.interval(p), expected, strict=True)
        np.testing.assert_array_equal(restored.truths_calibration_, y, strict=True)
        np.testing.assert_array_equal(restored.pooled_, fitted.pooled_)


@pytest.mark.parametrize("n_series", [2, 1100])
def test_changing_the_inputs_later_changes_no_result(n_series):
    p, y = errors((n_series, 100, 10))
    fitted = fp.SplitConformal(alpha=0.1).fit(p, y)
    expected, truths = fitted.interval(p[:, :1]), y.copy()
    assert np.shares_memory(fitted.truths_calibration_, y) == (n_series > 2)
    assert not fitted.truths_calibration_.flags.writeable
    y *= -1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).interval(p[:, :1]), expected)
    if n_series == 2:
        np.testing.assert_array_equal(fitted.truths_calibration_, truths)
    else:
        with pytest.raises(fp.CalibrationError, match="changed after the fit"):
            fp.evaluate_calibration(fitted)
