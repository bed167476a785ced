"""PID control and AcMCP, against published values and slow, obvious references."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

pytestmark = pytest.mark.filterwarnings("ignore:.*(overlap|biased)")


def residuals(n_windows, horizon, step=1, seed=0):
    """Of naive forecasts of a random walk with drift, whose noise triples half way."""
    n = n_windows * step + horizon
    noise = np.random.default_rng(seed).normal(0.3, np.where(np.arange(n) < n / 2, 1, 3))
    y = noise.cumsum()
    return np.stack([y[t + 1 : t + 1 + horizon] - y[t] for t in range(0, n_windows * step, step)])


def issued(method, r, step=1):
    zeros = np.zeros_like(r[None])
    return method.fit(zeros, r[None], step_size=step).calibration_intervals(zeros)[0]


def controller(scores, alpha, delay, scorecasts=None, *, integrate=True, clip=True):
    """The threshold of every window."""
    floor = math.ceil(1 / alpha)
    d = np.zeros(len(scores)) if scorecasts is None else scorecasts
    start = scores[:floor] - np.where(np.isnan(d[:floor]), scores[:floor].mean(), d[:floor])
    p, gain = start.max(), np.abs(scores[:floor]).max()
    thresholds, errors = np.full(len(scores), np.nan), []
    for t in range(floor + delay - 1, len(scores)):
        known = scores[: t - delay + 1]
        if not np.isnan(thresholds[t - delay]):
            errors.append((known[-1] > thresholds[t - delay]) - alpha)
            p += 0.1 / math.sqrt(delay) * np.ptp(known[-100:]) * errors[-1]
        n = max(len(errors), 1)
        angle = integrate * sum(errors) * math.log(n) / (n * 0.5444596)
        integral = gain * math.tan(angle) if abs(angle) < math.pi / 2 else angle * math.inf
        thresholds[t] = known.max() if clip and integral == math.inf else p + integral + d[t]
    return thresholds


def two_sided(r, delay, scorecasts=None):
    lower = -controller(-r, 0.05, delay, None if scorecasts is None else -scorecasts)
    bounds = np.stack([lower, controller(r, 0.05, delay, scorecasts)], axis=-1)
    return np.where(bounds[:, :1] > bounds[:, 1:], bounds.mean(axis=1, keepdims=True), bounds)


def test_the_reference_thresholds_on_m4_hourly(data_dir):
    frame = pd.read_csv(data_dir / "m4_hourly_panel.csv")
    y = frame.loc[frame["unique_id"] == "H1", "y"].to_numpy(float)[None, :-96]
    naive = fp.CallableAdapter(lambda history: history[:, -24:], 24, 1, train=y)
    fitted = fp.ConformalPID(alpha=0.1).calibrate_cv(naive, n_windows=168, step_size=1)
    assert fitted.score_quantile_[0, [0, 23]] == pytest.approx([51.0544, 78.2714], abs=5e-5)
    np.testing.assert_allclose(fitted.score_quantile_, fitted.tracked_quantile_ + fitted.integral_)


@pytest.mark.parametrize("step", [1, 2, 5])
@pytest.mark.parametrize(
    ("integrate", "unbounded"), [(True, "clip"), (True, "inf"), (False, "clip")]
)
def test_bounds_equal_the_reference(step, integrate, unbounded):
    r = residuals(300, 5, step)
    r[10:18] *= 50  # Saturates the integral.
    bounds = issued(fp.ConformalPID(alpha=0.1, integrate=integrate, unbounded=unbounded), r, step)
    for h in range(5):
        expected = controller(
            np.abs(r[:, h]), 0.1, h // step + 1, integrate=integrate, clip=unbounded == "clip"
        )
        np.testing.assert_allclose(bounds[:, h, 1], np.maximum(expected, 0), rtol=1e-9)
    assert np.isinf(bounds).any() == (unbounded == "inf")


def test_each_end_has_its_own_controller_and_floor():
    r = residuals(300, 3)
    method = fp.ConformalPID(alpha=0.1, symmetric=False)
    bounds = issued(method, r)
    for h in range(3):
        np.testing.assert_allclose(bounds[:, h], two_sided(r[:, h], h + 1), rtol=1e-9)
    with pytest.raises(fp.InsufficientCalibrationSamples, match="each tail, needs 20"):
        issued(method, r[:19])


def mean_plus_lead(scores, ahead):
    return np.average(scores, weights=np.arange(1, len(scores) + 1)) + ahead / 10


@pytest.mark.parametrize("symmetric", [True, False])
def test_a_scorecaster_sees_the_last_known_scores_in_order(symmetric):
    r = residuals(150, 3)
    method = fp.ConformalPID(alpha=0.1, symmetric=symmetric, scorecaster=mean_plus_lead)
    bounds = issued(pickle.loads(pickle.dumps(method)), r)
    for h, scores in enumerate((np.abs(r) if symmetric else r).T):
        known = [scores[: t - h][-100:] for t in range(h + 1, 150)]
        d = np.array([np.nan] * (h + 1) + [mean_plus_lead(part, h + 1) for part in known])
        if symmetric:
            expected = np.maximum(controller(scores, 0.1, h + 1, d), 0)[:, None] * [-1, 1]
        else:
            expected = two_sided(scores, h + 1, d)
        np.testing.assert_allclose(bounds[:, h], expected, rtol=1e-9)


@pytest.mark.parametrize("result", [np.nan, np.inf, [1, 2]])
def test_a_scorecaster_must_return_one_finite_number(result):
    with pytest.raises(ValueError, match="one finite number"):
        issued(fp.ConformalPID(alpha=0.1, scorecaster=lambda *_: result), residuals(20, 1))


def residual_forecasts(r, step):
    forecasts = np.full(r.shape, np.nan)
    for t, h in np.ndindex(r.shape):
        known, first = r[: max(t - h // step, 0)], max(h - 24, 0)
        if len(known) == 0:
            continue
        forecasts[t, h] = known[:, h].mean()
        if h > 0 and len(known) >= 2 * (h - first + 1):
            design = np.column_stack([np.ones(len(known)), known[:, first:h]])
            beta = np.linalg.lstsq(design, known[:, h], rcond=None)[0]
            forecasts[t, h] = (forecasts[t, h] + np.r_[1, forecasts[t, first:h]] @ beta) / 2
    return forecasts


@pytest.mark.parametrize(("horizon", "step"), [(4, 1), (4, 2), (27, 3)])
def test_acmcp_equals_least_squares_refitted_at_every_origin(horizon, step):
    r = residuals(90, horizon, step)
    bounds, forecasts = issued(fp.AcMCP(alpha=0.1), r, step), residual_forecasts(r, step)
    for h in range(horizon):
        expected = two_sided(r[:, h], h // step + 1, forecasts[:, h])
        np.testing.assert_allclose(bounds[:, h], expected, rtol=1e-7, atol=1e-7)


def test_acmcp_removes_a_bias_even_if_the_steps_are_collinear():
    r = (100 + np.random.default_rng(0).normal(size=(1, 60, 1))) * [1, 0.3, 0.7, 1.1]
    fitted = fp.AcMCP(alpha=0.1, KI=1).fit(np.zeros_like(r), r, step_size=1)
    np.testing.assert_allclose(fitted.residual_forecast_, r.mean(axis=1))
    assert np.abs(fitted.score_quantile_ - r.mean(axis=1)[..., None]).max() < 5
    state = fp.evaluate_calibration(fitted).method_state
    assert state["integral"].shape == (1, 4, 2)
    assert state["KI"].shape == state["residual_forecast"].shape == (1, 4)


def test_the_gain_waits_for_a_first_error():
    r = np.r_[np.zeros(30), 4, 9].reshape(1, -1, 1)
    assert fp.ConformalPID(alpha=0.1).fit(np.zeros_like(r), r).KI_.item() == 4
    assert fp.ConformalPID(alpha=0.1, KI=2).fit(np.zeros_like(r), r).KI_.item() == 2


@pytest.mark.parametrize("option", ["lr", "Csat", "KI", "unbounded", "scorecaster"])
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=option):
        fp.ConformalPID(alpha=0.1, **{option: 0})
