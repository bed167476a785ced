"""ARIMA against dense Gaussian algebra, published figures and statsmodels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import multivariate_normal, norm

import forepanel as fp

#: Monthly airline passengers, 1949 to 1960 (Box and Jenkins 1976, series G).
AIRLINE = np.fromstring(
    """112 118 132 129 121 135 148 148 136 119 104 118 115 126 141 135 125 149 170 170 158 133 114
    140 145 150 178 163 172 178 199 199 184 162 146 166 171 180 193 181 183 218 230 242 209 191 172
    194 196 196 236 235 229 243 264 272 237 211 180 201 204 188 235 227 234 264 302 293 259 229 203
    229 242 233 267 269 270 315 364 347 312 274 237 278 284 277 317 313 318 374 413 405 355 306 271
    306 315 301 356 348 355 422 465 467 404 347 305 336 340 318 362 348 363 435 491 505 404 359 310
    337 360 342 406 396 420 472 548 559 463 407 362 405 417 391 419 461 472 535 622 606 508 461 390
    432""",
    sep=" ",
)


def frame_of(y, **columns):
    df = pd.DataFrame({"unique_id": "a", "ds": np.arange(len(y)), "y": y, **columns})
    return fp.ForecastFrame.from_frame(df, gaps="missing", known_future_covariates=list(columns))


def simulate(n, ar=(1,), ma=(1,), seed=0):
    return lfilter(ma, ar, np.random.default_rng(seed).normal(size=n + 50))[50:]


def polynomial(row, plain, seasonal, sign, m):
    factors = []
    for name, lag in ((plain, 1), (seasonal, m)):
        terms = [row[f"{name}{i}"] for i in range(1, 6) if f"{name}{i}" in row]
        factors.append(np.zeros(lag * len(terms) + 1))
        factors[-1][::lag] = [1, *(sign * np.array(terms))]
    return np.convolve(*factors)


def test_the_airline_model_has_its_published_coefficients():
    model = fp.ArimaForecaster(p=0, d=1, q=1, D=1, Q=1, season_length=12)
    row = model.fit(frame_of(np.log(AIRLINE))).summary().iloc[0]
    assert row["model"] == "ARIMA(0,1,1)(0,1,1)[12]"
    np.testing.assert_allclose([row["ma1"], row["sma1"]], [-0.4018, -0.5569], atol=3e-4)
    assert row["log_likelihood"] == pytest.approx(244.70, abs=0.01)


def test_the_search_finds_the_airline_model():
    model = fp.AutoARIMAForecaster(season_length=12).fit(frame_of(np.log(AIRLINE)))
    assert model.summary()["model"][0] == "ARIMA(0,1,1)(0,1,1)[12]"


@pytest.mark.parametrize("gaps", [[], [20, 33, 34, 78], list(range(25, 55))])
@pytest.mark.parametrize(
    "orders",
    [
        {"p": 2, "q": 1},
        {"p": 0, "q": 3},
        {"p": 3, "d": 1, "constant": True},
        {"p": 1, "q": 1, "P": 1, "Q": 2},
        {"p": 1, "q": 1, "D": 1, "Q": 1, "constant": True},
        {"p": 0, "d": 1, "P": 1, "D": 1},
    ],
)
def test_likelihood_and_forecast_equal_dense_gaussian_algebra(orders, gaps):
    n, m, horizon = 80, 4, 30
    differences = np.ones(1)
    for lag in [1] * orders.get("d", 0) + [m] * orders.get("D", 0):
        differences = np.convolve(differences, [1, *[0] * (lag - 1), -1])
    y = 10 + simulate(n, np.convolve([1, -0.5], differences), [1, 0.3, 0, 0, -0.4])
    y[gaps] = np.nan
    model = fp.ArimaForecaster(season_length=m, **orders).fit(frame_of(y))
    row = model.summary().iloc[0]

    head, size = len(differences) - 1, n + horizon
    ar, ma = polynomial(row, "ar", "sar", -1, m), polynomial(row, "ma", "sma", 1, m)
    psi = lfilter(ma, ar, np.eye(1, 100_000)[0])
    stationary = toeplitz([psi[k:] @ psi[: len(psi) - k] for k in range(size - head)])
    undo = lfilter([1], differences, np.eye(size), axis=0)
    trend = row.get("mean", 0) + row.get("drift", 0) * np.arange(size)
    mean = trend + undo[:, :head] @ lfilter(differences, [1], y - trend[:n])[:head]
    cov = undo[:, head:] @ stationary @ undo[:, head:].T
    seen = head + np.flatnonzero(~np.isnan(y[head:]))
    errors, past = y[seen] - mean[seen], cov[np.ix_(seen, seen)]
    variance = errors @ np.linalg.solve(past, errors) / len(seen)
    expected = multivariate_normal(cov=variance * past).logpdf(errors)
    assert row["log_likelihood"] == pytest.approx(expected, abs=1e-3)

    weights = np.linalg.solve(past, cov[seen, n:]).T
    ahead = row["sigma"] ** 2 * (cov[n:, n:] - weights @ cov[seen, n:])
    forecast = model.forecast(horizon)
    np.testing.assert_allclose(forecast.mean[0], mean[n:] + weights @ errors, atol=1e-3)
    sd = forecast.quantiles([norm.cdf(1)])[0, :, 0] - forecast.mean[0]
    np.testing.assert_allclose(sd, np.sqrt(np.diag(ahead)), rtol=1e-4)
    totals = forecast.draws(2000)[0].sum(axis=0)
    assert totals.std() == pytest.approx(np.sqrt(ahead.sum()), rel=0.06)


def test_gaps_do_not_bias_the_coefficients():
    y = simulate(3000, [1, -0.3])
    y[1:-1][np.random.default_rng(1).random(2998) < 0.4] = np.nan
    row = fp.ArimaForecaster().fit(frame_of(y)).summary().iloc[0]
    np.testing.assert_allclose([row["ar1"], row["sigma"]], [0.3, 1], atol=0.06)


@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_units_change_nothing(factor):
    model = fp.AutoARIMAForecaster(season_length=12)
    expected = model.fit(frame_of(AIRLINE)).forecast(12).quantiles([0.1, 0.9])
    scaled = model.fit(frame_of(factor * AIRLINE)).forecast(12).quantiles([0.1, 0.9])
    np.testing.assert_allclose(scaled / factor, expected, rtol=1e-5)


@pytest.mark.parametrize(("m", "n_notes"), [(52, 0), (168, 0), (500, 1)])
def test_long_seasons_are_followed(m, n_notes):
    season = np.random.default_rng(1).normal(0, 10, m)
    model = fp.AutoARIMAForecaster(season_length=m)
    model.fit(frame_of(np.tile(season, 5) + simulate(5 * m, [1, -0.5])))
    assert np.abs(model.forecast(m).mean[0] - season).mean() < 1.3
    assert len(model.notes_) == n_notes


@pytest.fixture
def promoted():
    rng = np.random.default_rng(2)
    promo, price = rng.random(307) < 0.2, rng.normal(1e4, 1e3, 307)
    y = 100 + 20 * promo - 0.004 * price + simulate(307, [1, -1], [1, -0.4])
    dates = pd.date_range("2024-01-01", periods=307)
    columns = {"promo": 1.0 * promo, "price": price, "twin": 2.0 * promo}
    return pd.DataFrame({"unique_id": "shop", "ds": dates, "y": y, **columns})


def known(df):
    return fp.ForecastFrame.from_frame(df, known_future_covariates=["promo", "price", "twin"])


@pytest.mark.parametrize(("name", "orders"), [("arima", {"d": 1, "q": 1}), ("auto_arima", {})])
def test_regressors_are_estimated_and_used(promoted, name, orders):
    model = fp.model(name, extra_regressors=["promo", "price", "twin"], **orders)
    row = model.fit(known(promoted[:290])).summary().iloc[0]
    slopes = [row["beta_promo"], row["beta_price"], row["beta_twin"]]
    np.testing.assert_allclose(slopes, [20, -0.004, 0], rtol=0.05)
    assert model.fitted_values()["residual"].std() == pytest.approx(1, abs=0.15)

    model = pickle.loads(pickle.dumps(model)).advance(promoted[290:300])
    future = promoted[300:].drop(columns="y")
    table = model.predict(7, known_future=future)
    assert np.abs(table["forecast"].to_numpy() - promoted["y"][300:]).max() < 5
    raised = model.predict(7, known_future=future.assign(promo=future["promo"] + 1))
    np.testing.assert_allclose(raised["forecast"] - table["forecast"], row["beta_promo"])
    with pytest.raises(fp.DataError, match=r"shop.*'promo'.*2024-11-01"):
        model.predict(7, known_future=future[:5])


def test_bad_input_is_refused(promoted):
    holed = promoted.assign(price=promoted["price"].where(promoted.index != 3))
    with pytest.raises(fp.DataError, match=r"price.*2024-01-04"):
        fp.ArimaForecaster(extra_regressors=["price"]).fit(known(holed))
    with pytest.raises(ValueError, match="'cost', which is not a known-future"):
        fp.ArimaForecaster(extra_regressors=["cost"]).fit(known(promoted))
    with pytest.raises(ValueError, match="add up to at most 1"):
        fp.ArimaForecaster(d=2, constant=True).fit(frame_of(AIRLINE))
    with pytest.raises(ValueError, match="need a season"):
        fp.ArimaForecaster(Q=1, season_length=1).fit(frame_of(AIRLINE))
    with pytest.raises(fp.SeriesError, match="not missing"):
        fp.ArimaForecaster(p=3).fit(frame_of([1, *[np.nan] * 9, 2]))


def test_short_and_gappy_series_get_finite_forecasts():
    rng = np.random.default_rng(0)
    for n in range(3, 60):
        y = rng.poisson(rng.choice([0.2, 30]), n) + rng.choice([0, 1]) * np.arange(n, dtype=float)
        y[rng.permutation(n)[: rng.integers(n - 2)]] = np.nan
        model = fp.AutoARIMAForecaster(season_length=4).fit(frame_of(y))
        assert np.isfinite(model.forecast(8).quantiles([0.1, 0.9])).all()


def test_likelihood_is_no_lower_than_that_of_statsmodels(peer):
    def likelihoods(series):
        from statsmodels.tsa.arima.model import ARIMA

        form = {"order": (1, 0, 1), "seasonal_order": (1, 0, 1, 4), "trend": "n"}
        return [float(ARIMA(np.diff(y), **form).fit().llf) for y in series]

    series = [simulate(80, [1, -1.5, 0.5], [1, 0, 0, 0, 0.5], seed) for seed in range(6)]
    model = fp.ArimaForecaster(p=1, d=1, q=1, P=1, Q=1, season_length=4)
    ours = [model.fit(frame_of(y)).summary()["log_likelihood"][0] for y in series]
    assert (np.subtract(ours, peer("statsforecast", likelihoods, series)) > -0.01).all()
