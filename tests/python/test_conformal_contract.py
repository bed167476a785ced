"""What holds for every conformal method. Registering a method enrols it."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forepanel as fp
from forepanel.conformal.method import METHODS

pytestmark = pytest.mark.filterwarnings("ignore:.*(overlap|biased)")
every_method = pytest.mark.parametrize("name", sorted(METHODS))

HORIZON, N_CALIBRATION, N_STREAMED = 4, 40, 16
#: Smaller settings, for the methods that have these options.
CHEAP = {"window_size": 4, "refit_every": 3, "regressor": {"n_estimators": 5}}


def make(name, alpha=0.2, **options):
    cheap = {key: CHEAP[key] for key in CHEAP if key in inspect.signature(METHODS[name]).parameters}
    return METHODS[name](alpha=alpha, **cheap | options)


def forecasts(method, points, spread=1.0):
    """The points, or quantile pairs round them for a method that wants those."""
    return points[..., None] + [-spread, spread] if method.CONSUMES_QUANTILES else points


def walks(seed, step):
    """Random walks of three sizes. One starts late and one has holes."""
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(3, (N_CALIBRATION + N_STREAMED) * step + 2 * HORIZON)).cumsum(axis=1)
    y[1, : 5 * step] = y[2, 7::29] = np.nan
    return y * [[1], [50], [0.01]]


def windows(method, y, origins, unit=1.0):
    """Naive forecasts and their truths. An origin is the position of its first truth."""
    points = np.repeat(y[:, np.subtract(origins, 1), None], HORIZON, axis=-1)
    truths = np.stack([y[:, origin : origin + HORIZON] for origin in origins], axis=1)
    return forecasts(method, points, unit), truths


def calibrated(method, y, step, unit=1.0):
    """A fit, and the origins that follow its last truth."""
    origins = 1 + step * np.arange(N_CALIBRATION)
    fitted = method.fit(*windows(method, y, origins, unit), step_size=step)
    return fitted, origins[-1] + HORIZON + step * np.arange(N_STREAMED)


def streamed(method, y, step, unit=1.0, between=lambda fitted: fitted):
    fitted, origins = calibrated(method, y, step, unit)
    intervals = []
    for origin in origins:
        intervals.append(fitted.issue(windows(method, y, [origin], unit)[0]))
        fitted = between(fitted)
        fitted.observe(y[:, origin : origin + step])
    return np.concatenate(intervals, axis=1), origins


def replayed(method, y, step):
    """As `evaluate` does it, which is handed all truths at once."""
    fitted, origins = calibrated(method, y, step)
    predictions, truths = windows(method, y, origins)
    spacing = fp._core.Spacing.every(step)
    return fitted._state.replay(fp._core.Windows(predictions, truths, None, spacing)), origins


def in_calibration(method, y, step):
    fitted, _ = calibrated(method, y, step)
    origins = 1 + step * np.arange(N_CALIBRATION)
    return fitted.calibration_intervals(fitted.predictions_calibration_), origins


@every_method
@settings(max_examples=12, deadline=None)
@given(seed=st.integers(0, 2**32), step=st.integers(1, HORIZON + 1), back=st.integers(2, 15))
def test_no_interval_depends_on_data_after_its_origin(name, seed, step, back):
    method, y = make(name), walks(seed, step)
    for run in [streamed, replayed, *[in_calibration] * method.IS_ONLINE]:
        before, origins = run(method, y, step)
        changed = y.copy()
        changed[:, origins[-back] :] *= np.random.default_rng(seed).uniform(-99, 99)
        after, _ = run(method, changed, step)
        np.testing.assert_array_equal(after[:, : 1 - back], before[:, : 1 - back], run.__name__)


@every_method
def test_only_an_online_method_responds_to_what_it_has_seen(name):
    method, y = make(name), walks(0, 1)[:1]
    before, origins = streamed(method, y, 1)
    y[:, origins[0] :] *= 100
    after, _ = streamed(method, y, 1)
    assert np.allclose(np.diff(after[:, -1]), np.diff(before[:, -1])) != method.IS_ONLINE


@every_method
@pytest.mark.parametrize("step", [1, 3, HORIZON + 1])
def test_a_stream_saved_at_every_origin_equals_an_unbroken_one_and_a_replay(name, step, tmp_path):
    def through_a_file(fitted):
        fitted.save(tmp_path / "stream.fpl")
        return fp.load(tmp_path / "stream.fpl")

    method, y = make(name), walks(1, step)
    unbroken, _ = streamed(method, y, step)
    assert np.isfinite(unbroken[:2]).all()
    assert not (np.diff(unbroken) < 0).any()
    for between in [
        through_a_file,
        lambda f: pickle.loads(pickle.dumps(f)),
        lambda f: f.model_copy(),
    ]:
        np.testing.assert_array_equal(streamed(method, y, step, between=between)[0], unbroken)
    np.testing.assert_array_equal(replayed(method, y, step)[0], unbroken)


@every_method
@pytest.mark.parametrize("unit", [2.0**-40, 2.0**40])  # Powers of two add no rounding.
def test_units_change_nothing(name, unit):
    method, y = make(name), walks(2, 2)
    scaled, _ = streamed(method, unit * y, 2, unit)
    np.testing.assert_allclose(scaled / unit, streamed(method, y, 2)[0], rtol=1e-9)


@every_method
def test_other_series_change_nothing(name):
    method, y = make(name), walks(3, 2)
    together, _ = streamed(method, y, 2)
    for row in range(len(y)):
        np.testing.assert_array_equal(streamed(method, y[[row]], 2)[0], together[[row]])


@every_method
def test_a_perfect_forecast_gets_finite_bounds_that_cover(name):
    intervals, _ = streamed(make(name), np.full((1, 200), 7.0), 1)
    assert np.isfinite(intervals).all()
    assert ((intervals[..., 0] <= 7) & (intervals[..., 1] >= 7)).all()


#: Coverage that a method without a guarantee may lack.
SHORTFALL = {"SequentialPredictiveConformalInference": 0.1}
NOISE = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy": lambda rng, shape: rng.standard_t(2, shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape),
}


@every_method
@pytest.mark.parametrize(("noise", "alpha"), [("normal", 0.1), ("heavy", 0.2), ("skewed", 0.05)])
def test_exchangeable_errors_are_covered_as_stated(name, noise, alpha):
    """9,000 intervals, whose coverage has a standard error of about half a point."""
    method, n_fit, n_test = make(name, alpha), 200, 60
    y = NOISE[noise](np.random.default_rng(4), (50, n_fit + n_test + 2))
    truths = np.lib.stride_tricks.sliding_window_view(y, 3, axis=1)
    points = forecasts(method, np.zeros(truths.shape))
    fitted = method.fit(points[:, : n_fit - 2], truths[:, : n_fit - 2], step_size=1)
    intervals = []
    for t in range(n_fit, n_fit + n_test):
        intervals.append(fitted.issue(points[:, :1]))
        fitted.observe(y[:, t : t + 1])
    lower, upper = np.moveaxis(np.concatenate(intervals, axis=1), -1, 0)
    coverage = np.mean((lower <= truths[:, n_fit:]) & (truths[:, n_fit:] <= upper))
    assert -SHORTFALL.get(name, 0.02) < coverage - (1 - alpha) < 0.02


@every_method
def test_threads_that_share_a_calibration_take_turns(name):
    method, y = make(name), walks(0, HORIZON)
    shared, origins = calibrated(method, y, HORIZON)
    alone, window = shared.model_copy(), windows(method, y, origins[:1])
    states = set()
    for _ in range(40):
        alone.update(*window)
        states.add(alone.interval(window[0]).tobytes())

    def update_and_look(_):
        shared.update(*window)
        return [each.interval(window[0]) for each in (shared, pickle.loads(pickle.dumps(shared)))]

    with ThreadPoolExecutor(4) as pool:
        seen = [bounds for pair in pool.map(update_and_look, range(40)) for bounds in pair]
    assert {bounds.tobytes() for bounds in seen} <= states
    assert pickle.dumps(shared) == pickle.dumps(alone)
