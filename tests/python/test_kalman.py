"""The structural models, against a dense Gaussian reference and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag, null_space
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

import forepanel as fp

NAMES = [
    "observation_variance",
    "level_process_variance",
    "trend_process_variance",
    "seasonal_process_variance",
]


def frame(y, start=0):
    df = pd.DataFrame({"unique_id": "a", "ds": start + np.arange(len(y)), "y": y})
    return fp.ForecastFrame.from_frame(df, gaps="missing")


def structure(n, m, has_slope=True):
    """The effects of the first state on n values, and the covariance that each variance adds."""
    blocks, reads, parts = [[[1, 1], [0, 1]]], [1, 0], [1, 2]
    for j in range(1, m // 2 + 1):
        cos, sin = np.cos(2 * np.pi * j / m), np.sin(2 * np.pi * j / m)
        blocks.append([[-1]] if 2 * j == m else [[cos, sin], [-sin, cos]])
        reads += [1, 0][: len(blocks[-1])]
        parts += [3] * len(blocks[-1])
    effects = np.array([reads @ np.linalg.matrix_power(block_diag(*blocks), t) for t in range(n)])
    covariances = np.array([np.eye(n), *np.zeros((3, n, n))])
    for t in range(1, n):
        for part, effect in zip(parts, effects[: n - t].T, strict=True):
            covariances[part, t:, t:] += np.outer(effect, effect)
    return effects if has_slope else np.delete(effects, 1, axis=1), covariances


def sample(n, m, variances=(1, 0.3, 0.01, 0.02), seed=0):
    rng = np.random.default_rng(seed)
    effects, covariances = structure(n, m)
    errors = np.linalg.cholesky(np.tensordot(variances, covariances, 1)) @ rng.normal(size=n)
    return 50 + effects @ rng.normal(size=effects.shape[1]) + errors


def reference_forecast(y, horizon, effects, covariance):
    """Universal kriging."""
    seen = np.flatnonzero(~np.isnan(y))
    ahead = len(y) + np.arange(horizon)
    zeros = np.zeros((effects.shape[1],) * 2)
    system = np.block([[covariance[np.ix_(seen, seen)], effects[seen]], [effects[seen].T, zeros]])
    right = np.vstack([covariance[np.ix_(seen, ahead)], effects[ahead].T])
    weights = np.linalg.solve(system, right)
    return y[seen] @ weights[: len(seen)], covariance[np.ix_(ahead, ahead)] - weights.T @ right


@pytest.mark.parametrize("has_slope", [True, False])
@pytest.mark.parametrize("m", [1, 2, 4, 7])
@pytest.mark.parametrize("gaps", [[], [1, 3, 10, 17, 18, 38]])
def test_fixed_variances_give_the_exact_distribution(has_slope, m, gaps):
    y = sample(40, m)
    y[gaps] = np.nan
    variances = [1, 0.05, 0.005 * has_slope, 0.02]
    options = {name: v for name, v in zip(NAMES, variances, strict=True) if v}
    model = fp.model("kalman" if has_slope else "local_level", season_length=m, **options)
    forecast = model.fit(frame(y)).forecast(9)

    effects, covariances = structure(49, m, has_slope)
    mean, covariance = reference_forecast(y, 9, effects, np.tensordot(variances, covariances, 1))
    sd = np.sqrt(np.diag(covariance))
    np.testing.assert_allclose(forecast.mean[0], mean, rtol=1e-8)
    np.testing.assert_allclose(forecast.quantiles([0.975])[0, :, 0], mean + 1.959964 * sd)
    drawn = np.cov(forecast.draws(20_000)[0])
    np.testing.assert_allclose(drawn / np.outer(sd, sd), covariance / np.outer(sd, sd), atol=0.04)

    advanced = model.fit(frame(y[:30])).advance(frame(y[30:], 30)).forecast(9)
    np.testing.assert_allclose(advanced.quantiles([0.1]), forecast.quantiles([0.1]))


@pytest.mark.parametrize("has_slope", [True, False])
@pytest.mark.parametrize("m", [1, 4, 5])
@pytest.mark.parametrize("gaps", [[], [2, 20, 21]])
def test_no_variances_are_more_likely(has_slope, m, gaps):
    y = sample(50, m, (1, 0.3, 0.01 * has_slope, 0.05), seed=m)
    y[gaps] = np.nan
    seen = ~np.isnan(y)
    effects, covariances = structure(50, m, has_slope)
    contrasts = null_space(effects[seen].T)
    covariances = contrasts.T @ covariances[:, seen][:, :, seen] @ contrasts

    def loss(roots):
        covariance = np.tensordot(roots**2 * [1, 1, has_slope, 1], covariances, 1)
        z = y[seen] @ contrasts
        return (np.linalg.slogdet(covariance)[1] + z @ np.linalg.solve(covariance, z)) / 2

    model = fp.model("kalman" if has_slope else "local_level", season_length=m).fit(frame(y))
    found = model.summary().iloc[0].reindex(NAMES, fill_value=0).to_numpy(float)
    assert loss(np.sqrt(found)) < minimize(loss, [1, 0.5, 0.1, 0.2]).fun + 2e-3


def test_the_likelihood_is_that_of_the_differences():
    y = sample(40, 4)
    summary = fp.KalmanForecaster(season_length=4).fit(frame(y)).summary().iloc[0]
    changes = np.diff(np.eye(40)[4:] - np.eye(40)[:-4], axis=0)
    covariance = np.tensordot(summary[NAMES].to_numpy(float), structure(40, 4)[1], 1)
    expected = multivariate_normal(cov=changes @ covariance @ changes.T).logpdf(changes @ y)
    assert summary["log_likelihood"] == pytest.approx(expected)


def test_statsmodels_finds_nothing_more_likely(peer):
    def compare(series, ours):
        from statsmodels.tsa.statespace.structural import UnobservedComponents

        gains = []
        for y, variances in zip(series, ours, strict=True):
            form = {"freq_seasonal": [{"period": 7}], "use_exact_diffuse": True}
            model = UnobservedComponents(y, "lltrend", **form)
            gains.append(model.loglike(variances) - model.fit(disp=False).llf)
        return np.array(gains)

    series = [sample(80, 7, seed=seed) for seed in range(3)]
    fits = [fp.KalmanForecaster(season_length=7).fit(frame(y)) for y in series]
    ours = [fit.summary()[NAMES].to_numpy()[0] for fit in fits]
    assert (peer("statsforecast", compare, series, ours) > -1e-3).all()


def test_a_slope_that_follows_a_wave_is_held_fixed():
    t = np.arange(528)
    y = 100 + 10 * np.sin(2 * np.pi * t / 24) + 5 * np.sin(2 * np.pi * t / 37)
    y += np.random.default_rng(0).normal(0, 0.05, len(t))
    checked, free = (
        fp.KalmanForecaster(season_length=24, multistep_check=check).fit(frame(y[:-48]))
        for check in (True, False)
    )
    assert checked.summary()[NAMES[2]][0] == 0 < free.summary()[NAMES[2]][0]
    assert np.abs(checked.forecast(48).mean - y[-48:]).max() < 15
    assert np.abs(free.forecast(48).mean - y[-48:]).max() > 30


def test_one_variance_may_be_fixed():
    y = sample(100, 1)
    free = fp.KalmanForecaster().fit(frame(y)).summary()
    fixed = fp.KalmanForecaster(observation_variance=free[NAMES[0]][0]).fit(frame(y)).summary()
    np.testing.assert_allclose(fixed[NAMES], free[NAMES], rtol=0.05, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_do_not_matter(unit):
    y = sample(60, 4)
    plain, scaled = (
        fp.KalmanForecaster(season_length=4).fit(frame(values)).forecast(4).quantiles([0.1, 0.9])
        for values in (y, y * unit)
    )
    np.testing.assert_allclose(scaled / unit, plain, rtol=1e-4)


def test_a_phase_that_is_never_seen_gets_wide_bounds():
    y = 20 + np.tile([5, -5, np.nan, 2], 30) + np.random.default_rng(0).normal(0, 0.1, 120)
    forecast = fp.KalmanForecaster(season_length=4).fit(frame(y)).forecast(4)
    widths = np.diff(forecast.quantiles([0.1, 0.9])[0])[:, 0]
    np.testing.assert_allclose(forecast.mean[0], [25, 15, 20.6, 22], atol=0.3)
    assert widths[[0, 1, 3]].max() < 0.5
    assert 10 < widths[2] < 30


def test_a_long_series_with_a_long_season():
    rng = np.random.default_rng(0)
    cycle = rng.normal(0, 5, 168)
    y = np.tile(cycle, 60) + rng.normal(size=168 * 60)
    model = fp.KalmanForecaster(season_length=168).fit(frame(y))
    np.testing.assert_allclose(model.forecast(168).mean[0], cycle, atol=0.6)
    assert model.summary()["observation_variance"][0] == pytest.approx(1, abs=0.05)


def test_a_short_series_goes_without_a_season():
    summary = fp.KalmanForecaster(season_length=12).fit(frame(sample(25, 12))).summary()
    assert summary["model"][0] == "Local linear trend"


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="cannot all be 0"):
        fp.LocalLevelKalmanForecaster(0, 0)
    with pytest.raises(ValueError, match="at most 400"):
        fp.KalmanForecaster(season_length=401).fit(frame(np.arange(900.0)))
    with pytest.raises(fp.SeriesError, match="fewer than 3 values"):
        fp.KalmanForecaster().fit(frame([1, np.nan, np.nan, 2]))
