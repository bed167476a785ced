"""Exponential smoothing against its definition, a general optimiser and statsforecast."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.integrate import trapezoid

import forepanel as fp

WORDS = {"A": "additive", "M": "multiplicative", "N": "none"}
FORMS = [
    form
    for form in itertools.product("AM", ["N", "A", "Ad"], "NAM")
    if (form[0], form[2]) != ("A", "M")
]


def frame(*series, start=0):
    parts = (
        pd.DataFrame({"unique_id": f"s{i:03}", "ds": start + np.arange(len(y)), "y": y})
        for i, y in enumerate(series)
    )
    return pd.concat(parts, ignore_index=True)


def gappy(y):
    return fp.ForecastFrame.from_frame(frame(y), gaps="missing")


def fixed(form, m=4, **options):
    error, trend, season = form
    return fp.ETSForecaster(
        error=WORDS[error],
        trend=WORDS[trend[0]],
        damped=trend == "Ad",
        seasonal=WORDS[season],
        season_length=m,
        **options,
    )


def recursion(form, weights, level, slope, season, n, value_of):
    """The textbook equations. `value_of(t, forecast)` supplies each value."""
    alpha, beta, gamma, phi = weights
    beta, slope = (0, 0) if form[1] == "N" else (beta, slope)
    gamma, season = (0, [0]) if form[2] == "N" else (gamma, list(season))
    phi = phi if form[1] == "Ad" else 1
    rows = []
    for t in range(n):
        base, s = level + phi * slope, season.pop(0)
        forecast = base * s if form[2] == "M" else base + s
        y = value_of(t, forecast)
        error = 0 if np.isnan(y) else y - forecast
        u, v = (error / s, error / base) if form[2] == "M" else (error, error)
        level, slope = base + alpha * u, phi * slope + beta * u
        season.append(s + gamma * v)
        rows.append((forecast, y))
    return np.transpose(rows)


def cycle(form):
    return [1.2, 0.9, 0.8, 1.1] if form[2] == "M" else [20, -10, -20, 10]


def simulated(form, n, seed=0, weights=(0.4, 0.05, 0.2, 0.9)):
    z = np.random.default_rng(seed).normal(size=n)
    noisy = lambda t, mean: mean + z[t] * (0.03 * mean if form[0] == "M" else 3)  # noqa: E731
    return recursion(form, weights, 200, 3, cycle(form), n, noisy)[1]


def log_likelihood(form, forecast, y):
    size = np.abs(forecast) if form[0] == "M" else 1
    sigma = np.sqrt(np.nanmean(((y - forecast) / size) ** 2))
    return np.nansum(stats.norm.logpdf(y, forecast, sigma * size))


@pytest.mark.parametrize("form", FORMS, ids="".join)
def test_each_form_follows_the_equations_and_peaks_the_likelihood(form):
    y = simulated(form, 48)
    y[[9, 30, 31]] = np.nan
    model = fixed(form).fit(gappy(y))
    row = model.summary().iloc[0]
    fitted = model.fitted_values().set_index("ds")["fitted"].reindex(range(48)).to_numpy()
    assert row["model"] == f"ETS({','.join(form)})"
    assert row["log_likelihood"] == pytest.approx(log_likelihood(form, fitted, y))
    k = 3 + {"N": 0, "A": 2, "Ad": 3}[form[1]] + 4 * (form[2] != "N")
    assert row["aicc"] == pytest.approx(-2 * row["log_likelihood"] + 2 * k * 45 / (44 - k))

    padded = np.append(y, [np.nan] * 6)

    def forecasts(weights, states):
        return recursion(form, weights, *states[:2], states[2:], 54, lambda t, _: padded[t])[0]

    weights = row[["alpha", "beta", "gamma", "phi"]].to_numpy(float)
    states = optimize.least_squares(
        lambda x: np.nan_to_num(forecasts(weights, x)[:48] - fitted), [200, 3, *cycle(form)]
    ).x
    ours = np.append(fitted, model.forecast(6).mean)
    seen = ~np.isnan(ours)
    np.testing.assert_allclose(ours[seen], forecasts(weights, states)[seen], rtol=1e-5)

    def loss(x):
        weights = x[0], 1e-4 + x[1] * (x[0] - 1e-4), 1e-4 + x[2] * (0.9999 - x[0]), x[3]
        return -log_likelihood(form, forecasts(weights, x[4:])[:48], y)

    bounds = [(1e-4, 0.9999), (0, 1), (0, 1), (0.8, 0.98)] + [(None, None)] * 6
    best = optimize.minimize(
        loss, [0.4, 0.1, 0.3, 0.9, *states], bounds=bounds, options={"maxiter": 25}
    )
    assert row["log_likelihood"] > -best.fun - 0.05


def test_the_weights_of_a_long_series_are_recovered():
    form = ("A", "Ad", "A")
    y = simulated(form, 20_000) - 1000
    row = fp.ETSForecaster(season_length=4).fit(frame(y)).summary().iloc[0]
    assert row["model"] == "ETS(A,Ad,A)"
    found = row[["alpha", "beta", "gamma", "phi"]].to_numpy(float)
    np.testing.assert_allclose(found, [0.4, 0.05, 0.2, 0.9], atol=0.025)
    assert row["sigma"] == pytest.approx(3, rel=0.02)


def test_the_lowest_aicc_wins():
    df = frame(*(simulated(form, 80, seed) for seed, form in enumerate(FORMS)))
    each = [fixed(form).fit(df).summary()["aicc"] for form in FORMS]
    chosen = fp.ETSForecaster(season_length=4, multistep_check=False).fit(df).summary()["aicc"]
    # A form that is fitted alone tries more starts, and may find a higher peak.
    excess = chosen - np.min(each, axis=0)
    assert abs(excess.median()) < 0.01
    assert excess.abs().max() < 4


def test_additive_variance_follows_the_formula():
    form, weights = ("A", "Ad", "A"), {"alpha": 0.5, "beta": 0.1, "gamma": 0.3, "phi": 0.9}
    y = simulated(form, 60)
    model = fixed(form, **weights).fit(frame(y))
    row = model.summary().iloc[0]
    assert row[list(weights)].to_dict() == weights
    j = np.arange(1, 12)
    effects = 0.5 + 0.1 * np.cumsum(0.9**j) + 0.3 * (j % 4 == 0)
    sd = row["sigma"] * np.sqrt(np.cumsum([1, *effects**2]))
    forecast = model.forecast(12)
    upper = forecast.quantiles([stats.norm.cdf(1)])[0, :, 0]
    np.testing.assert_allclose(upper - forecast.mean[0], sd)
    np.testing.assert_allclose(forecast.draws(20_000)[0].std(axis=1), sd, rtol=0.03)


@pytest.mark.parametrize(("season", "m"), [("N", 1), ("A", 4), ("M", 4), ("M", 28)])
def test_relative_errors_give_one_skewed_distribution(season, m):
    rng = np.random.default_rng(1)
    y = 50 * np.exp(np.cumsum(rng.normal(0, 0.15, 84))) * np.tile([1.1, 1, 0.9, 1], 21)
    forecast = fixed(("M", "N", season), m).fit(frame(y)).forecast(8)
    draws, levels = forecast.draws(20_000)[0], [0.05, 0.25, 0.5, 0.75, 0.95]
    quantiles = forecast.quantiles(levels)[0]
    below = (draws[..., None] <= quantiles[:, None]).mean(axis=1)
    np.testing.assert_allclose(below, np.broadcast_to(levels, below.shape), atol=0.03)
    np.testing.assert_array_equal(quantiles[:, 2], forecast.median[0])
    np.testing.assert_allclose(draws.mean(axis=1), forecast.mean[0], rtol=0.02)
    assert forecast.median[0, -1] < forecast.mean[0, -1]
    grid = np.linspace(quantiles[:, 0], quantiles[:, -1], 40)
    density = np.exp([forecast.log_density([row])[0] for row in grid])
    np.testing.assert_allclose(trapezoid(density, grid, axis=0), 0.9, atol=0.03)


@pytest.mark.parametrize("factor", [1e-30, 7.3, 1e30])
def test_units_change_nothing(factor):
    df = frame(*(simulated(form, 60) for form in FORMS))
    model = fp.ETSForecaster(season_length=4)
    expected = model.fit(df).forecast(6).quantiles([0.1, 0.9])
    scaled = model.fit(df.assign(y=df["y"] * factor)).forecast(6).quantiles([0.1, 0.9])
    np.testing.assert_allclose(scaled / factor, expected, rtol=1e-4)


@pytest.mark.parametrize("m", [7, 12, 24, 52, 168])
def test_a_season_keeps_its_phase_after_missing_first_values(m):
    rng = np.random.default_rng(m)
    truth = np.tile(rng.uniform(50, 150, m), 8)
    y = truth[: 6 * m + 3] + rng.normal(0, 0.5, 6 * m + 3)
    y[:2] = np.nan
    model = fp.ETSForecaster(season_length=m).fit(gappy(y))
    assert ("adjusted" in model.summary()["model"][0]) == (m > 24)
    assert np.abs(model.forecast(m).mean[0] - truth[3 : m + 3]).mean() < 1.5


def test_a_phase_that_is_never_seen_stays_in_range():
    y = np.tile([10, 14, np.nan, 12, 18, np.nan, np.nan], 20)
    y += np.random.default_rng(0).normal(0, 0.3, 140)
    mean = fp.ETSForecaster(season_length=7).fit(gappy(y)).forecast(7).mean[0]
    np.testing.assert_allclose(mean[[2, 3, 5, 6]], [10, 14, 12, 18], atol=0.3)
    assert 9 < mean.min() < mean.max() < 19


def test_a_multiplicative_form_turns_additive_at_a_zero():
    form = ("M", "N", "M")
    y = simulated(form, 80)
    model = fixed(form).fit(frame(y)).advance(frame([0] * 9 + [-5, *y[-30:]], start=80))
    assert model.summary()["model"][0] == "ETS(A,N,A)"
    np.testing.assert_allclose(model.forecast(4).mean[0], y[-4:], rtol=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"error": "additive", "seasonal": "multiplicative"}, "unstable"),
        ({"trend": "none", "damped": True}, "need a trend"),
        ({"damped": False, "phi": 0.9}, "needs a damped trend"),
        ({"seasonal": "none", "gamma": 0.1}, "needs a season"),
        ({"alpha": 0.1, "beta": 0.2}, "at most `alpha`"),
        ({"alpha": 0.8, "gamma": 0.3}, "at most 1 - `alpha`"),
        ({"error": "multiplicative"}, "positive values"),
        ({"seasonal": "additive", "season_length": 12}, "two cycles"),
        ({"seasonal": "additive", "season_length": 1}, "set `season_length`"),
        ({"gamma": 0.1, "season_length": 52}, "at most 24"),
    ],
)
def test_impossible_forms_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fp.ETSForecaster(**options).fit(frame(np.arange(20.0)))


def test_the_likelihood_is_at_least_statsforecasts(peer, real_data):
    def fit(series, forms):
        from statsforecast.models import AutoETS

        return [
            AutoETS(12, model=e + t[0] + s, damped=t == "Ad").fit(y).model_["fitted"]
            for y, (e, t, s) in zip(series, forms, strict=True)
        ]

    series = [part.to_numpy(float) for _, part in real_data("m3_monthly").groupby("unique_id")["y"]]
    series, forms = series[::12][:105], FORMS * 7
    theirs = peer("statsforecast", fit, series, forms)
    gains = [
        fixed(form, 12).fit(frame(y)).summary()["log_likelihood"][0] - log_likelihood(form, f, y)
        for y, form, f in zip(series, forms, theirs, strict=True)
    ]
    assert np.mean(np.array(gains) > -0.01) >= 0.95


def test_the_multistep_check_helps_on_hourly_data(real_data):
    series = [part.to_numpy(float) for _, part in real_data("m4_hourly").groupby("unique_id")["y"]]
    series = series[::8]
    scales = [np.abs(y[24:-48] - y[:-72]).mean() for y in series]

    def mase(**options):
        model = fp.ETSForecaster(season_length=24, **options).fit(frame(*(y[:-48] for y in series)))
        errors = model.forecast(48).median - [y[-48:] for y in series]
        return np.mean(np.abs(errors).mean(axis=1) / scales)

    assert mase() < 0.9 * mase(multistep_check=False)
