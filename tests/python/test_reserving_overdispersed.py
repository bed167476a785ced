"""The ODP and Clark models, against published values and slow, obvious references."""

import datetime as dt
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.typing import NDArray

import forepanel as fp
from forepanel import _core, reserving

Floats = NDArray[np.float64]

ODP, BAYES = "england_verrall_odp", "clark_growth_curve"
MODELS = [ODP, "clark", BAYES]
CLARK_PREMIUM = 1e7 + 4e5 * np.arange(10)
SMALL = [[40, 95, 130, 141, 150], [55, 100, 150, 170], [38, 104, 128], [61, 118], [47]]
SMALL_PREMIUM = [200, 210, 220, 230, 240]


def square(rows: Any) -> Floats:
    width = max(map(len, rows))
    return np.array([[*row, *[np.nan] * (width - len(row))] for row in rows], dtype=float)


def fit(name: str, rows: Any, premium: Any = None, step_months: int = 12, **options: Any) -> Any:
    exposure = None if premium is None else np.array(premium, dtype=float)
    return _core.fit_reserve(name, options, square(rows), exposure, step_months=step_months)


def read(data_dir: Path, name: str) -> Floats:
    table = pd.read_csv(data_dir / "reserving" / f"{name}.csv")
    table["lag"] = table["development"] - table["origin"]
    return np.array(table.pivot_table("values", "origin", "lag"), dtype=float)


def total_reserve(fitted: Any) -> float:
    reserves = fitted.reserves()
    return float(reserves["ultimate"][-1] - reserves["latest"][-1])


def growth(family: str, age: Any, omega: Any, theta: Any) -> Any:
    power = (age / theta) ** omega
    return power / (1 + power) if family == "loglogistic" else -np.expm1(-power)


def assert_moments(draws: Floats, values: Floats, log_weights: Floats) -> None:
    """The draws have the mean and spread of `values` under a density known on a grid."""
    weights = np.exp(log_weights - log_weights.max())
    values = np.broadcast_to(values, weights.shape)
    mean = np.average(values, weights=weights)
    sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    assert draws.mean() == pytest.approx(mean, abs=0.04 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.04)


def test_odp_matches_england_and_verrall(data_dir: Path) -> None:
    fitted = fit(ODP, read(data_dir, "genins"), CLARK_PREMIUM)
    found = fitted.diagnostics()
    assert found["phi"] == pytest.approx(52_601.4, abs=0.05)
    assert found["analytic_reserve"] == pytest.approx(18_680_856, abs=1)
    assert found["analytic_se"] == pytest.approx(2_945_646, abs=1)
    assert total_reserve(fitted) == pytest.approx(18.84e6, rel=0.01)
    assert fitted.reserves()["se"][-1] == pytest.approx(2.99e6, rel=0.03)
    assert found["min_ess_bulk"] > 4000
    assert found["divergences"] is None


@pytest.mark.parametrize("rows", [SMALL, [[1, 90, 95], [2, 60], [1]]])
def test_odp_estimate_is_the_chain_ladder(rows: Any) -> None:
    found = fit(ODP, rows, iter_sampling=500).diagnostics()
    expected = total_reserve(fit("chain_ladder", rows))
    assert found["analytic_reserve"] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("increments", [[[30, 2], [1, 9]], [[1, 0.01], [0.002, 0.3]]])
def test_odp_posterior_matches_quadrature(increments: Any) -> None:
    """With so few counts, the priors matter and both rejection envelopes are used."""
    x, premium = np.array(increments, dtype=float), np.array([50.0, 20.0])
    fitted = fit(ODP, x.cumsum(axis=1), premium, iter_sampling=10_000)
    phi = fitted.diagnostics()["phi"]
    axis = np.linspace(-16, 12, 85)
    c, alpha, beta = np.meshgrid(axis, axis, axis, indexing="ij", sparse=True)
    density = -(c**2 + alpha**2 + beta**2) / 20
    for (w, d), loss in np.ndenumerate(x):
        log_mean = np.log(premium[w]) + c + w * alpha + d * beta
        density = density + (loss * log_mean - np.exp(log_mean)) / phi
    for name, values in {"c": c, "alpha[2]": alpha, "beta[2]": beta}.items():
        assert_moments(fitted.parameters()[name], values, density)


@pytest.mark.parametrize(
    ("options", "changed", "expected", "sd"),
    [
        ({"max_age": 240}, True, (1.434294, 48.6249, 65_029, 28_987_633), 4_885_707),
        (
            {"growth_curve": "weibull", "max_age": 1e6},
            True,
            (1.296906, 48.8845, 63_444, 21_214_761),
            None,
        ),
        (
            {"method": "cape_cod", "max_age": 240},
            True,
            (1.447634, 48.0205, 61_577, 29_707_484),
            3_422_547,
        ),
        ({}, False, (1.435535, 48.5033, 64_401, 19_686_573), None),
    ],
)
def test_clark_matches_his_paper(
    data_dir: Path, options: Any, changed: bool, expected: Any, sd: float | None
) -> None:
    losses = read(data_dir, "genins")
    if changed:
        losses[0, 3] = 2_182_708
    fitted = fit("clark", losses, CLARK_PREMIUM, **{"method": "ldf", **options})
    p = fitted.parameters()
    found = (p["omega"][0], p["theta"][0], fitted.diagnostics()["phi"], total_reserve(fitted))
    assert found == pytest.approx(expected, rel=1e-5)
    assert sd is None or fitted.reserves()["se"][-1] == pytest.approx(sd, rel=1e-4)
    assert "elr" not in p or p["elr"][0] == pytest.approx(0.5978, abs=5e-5)


@pytest.mark.parametrize("family", ["loglogistic", "weibull"])
@pytest.mark.parametrize("method", ["cape_cod", "ldf"])
def test_clark_recovers_an_exact_quarterly_curve_through_a_hole(family: str, method: str) -> None:
    lags = 3.0 * np.arange(1, 17)
    curve = np.minimum(lags / 12, 1) * growth(family, np.maximum(lags - 6, lags / 2), 1.3, 20)
    premium = np.array([100, 120, 90, 150])
    losses = square([0.7 * p * curve[: 16 - 4 * w] for w, p in enumerate(premium)])
    losses[0, 5] = np.nan
    fitted = fit("clark", losses, premium, 3, growth_curve=family, method=method, n_draws=10)
    assert fitted.parameters()["omega"] == pytest.approx([1.3])
    assert fitted.parameters()["theta"] == pytest.approx([20])
    np.testing.assert_allclose(fitted.predict()[:, :-1], [0.7 * premium * curve[-1]] * 10)


@pytest.mark.parametrize("method", ["cape_cod", "ldf"])
def test_clark_draws_agree_with_its_analytic_errors(method: str) -> None:
    fitted = fit("clark", SMALL, SMALL_PREMIUM, method=method)
    draws, reserves = fitted.predict(), fitted.reserves()
    np.testing.assert_allclose(draws.mean(axis=0), reserves["ultimate"], rtol=0.02)
    np.testing.assert_allclose(draws.std(axis=0), reserves["se"], rtol=0.06, atol=1e-9)
    assert fitted.diagnostics()["n_redrawn"] == 0


@pytest.mark.parametrize("family", ["loglogistic", "weibull"])
def test_bayesian_clark_matches_quadrature(family: str) -> None:
    rows, premium = [[10, 50, 55], [30, 45], [12]], [100, 110, 120]
    # Six cells leave a narrow neck at a large omega, which needs a short step.
    fitted = fit(BAYES, rows, premium, growth_curve=family, iter_sampling=8000, target_accept=0.98)
    phi = fitted.diagnostics()["phi"]
    assert phi == fit("clark", rows, premium, growth_curve=family).diagnostics()["phi"]
    logelr, omega, theta = np.meshgrid(
        np.linspace(-2, 8, 80),
        np.exp(np.linspace(-2, 2.4, 45)),
        np.exp(np.linspace(0.5, 8.5, 70)),
        indexing="ij",
        sparse=True,
    )
    density = -((logelr + 0.4) ** 2) / 20 - 2 * np.log(omega / 1.5) ** 2
    density = density - np.log(theta / 48) ** 2 / 2
    for row, exposure in zip(rows, premium, strict=True):
        for d, loss in enumerate(np.diff(row, prepend=0)):
            ends = [growth(family, max(12 * k - 6, 0), omega, theta) for k in (d, d + 1)]
            mean = exposure * np.exp(logelr) * (ends[1] - ends[0]) + 1e-300
            density = density + (loss * np.log(mean) - mean) / phi
    draws = fitted.parameters()
    assert_moments(draws["logelr"], logelr, density)
    assert_moments(np.log(draws["omega"]), np.log(omega), density)
    assert_moments(np.log(draws["theta"]), np.log(theta), density)


@pytest.mark.parametrize("name", MODELS)
def test_views_agree_on_a_triangle_with_holes(name: str) -> None:
    losses = square(SMALL)
    losses[1, 0] = np.nan
    fitted = fit(name, losses, SMALL_PREMIUM)
    reserves, draws = fitted.reserves(), fitted.predict()
    np.testing.assert_array_equal(reserves["projected"][:, -1], reserves["ultimate"][:-1])
    np.testing.assert_array_equal(reserves["latest"], [150, 170, 128, 118, 47, 613])
    assert (np.diff(reserves["projected"][2:]) > 0).all()
    assert (draws[:, 0] == 150).all()
    np.testing.assert_allclose(draws[:, :-1].sum(axis=1), draws[:, -1])
    assert len(fitted.training_cells()) == 13

    outcomes = fitted.predict_at([(4, 1, np.nan, 47.0, False)])[:, 0]
    assert outcomes.mean() == pytest.approx(reserves["projected"][4, 1], rel=0.02)
    counts = (outcomes - 47) / fitted.diagnostics()["phi"]
    np.testing.assert_allclose(counts, counts.round(), atol=1e-9)
    with pytest.raises(fp.ForepanelError, match="no predictive density"):
        fitted.training_log_lik()


@pytest.mark.parametrize("name", MODELS)
def test_the_seed_alone_sets_the_draws_in_any_currency(name: str) -> None:
    options = {"n_draws": 2000} if name == "clark" else {"iter_sampling": 500}
    first, again, other = (fit(name, SMALL, SMALL_PREMIUM, seed=s, **options) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.predict(), again.predict())
    assert (first.predict() != other.predict()).any()
    scaled = fit(name, square(SMALL) * 1e9, np.multiply(SMALL_PREMIUM, 1e9), seed=1, **options)
    assert total_reserve(scaled) == pytest.approx(total_reserve(first) * 1e9, rel=0.03)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "rows",
    [
        [[1, 90, 95], [2, 60], [1]],
        [[5, 9, 11, 11, 11, 11], [4, 9, 10, 10, 10], [6, 9, 12, 12], [3, 8, 9], [5, 8], [0]],
    ],
)
def test_thin_or_settled_data_gives_finite_draws(name: str, rows: Any) -> None:
    fitted = fit(name, rows, [100] * len(rows))
    assert np.isfinite(fitted.predict()).all()
    assert (fitted.predict() >= fitted.reserves()["latest"]).all()


@pytest.mark.parametrize(("name", "options"), [(ODP, {}), ("clark", {"method": "ldf"})])
def test_a_triangle_without_premium_can_be_fitted(name: str, options: Any) -> None:
    rows = [
        (dt.date(2001 + w, 1, 1), 12 * (d + 1), dt.date(2001 + w + d, 12, 31), "paid_loss", loss)
        for w, row in enumerate(SMALL)
        for d, loss in enumerate(row)
    ]
    table = pd.DataFrame(rows, columns=["origin_period", "dev_lag", "eval_date", "field", "value"])
    triangle = reserving.Triangle.from_long(table, measure="cumulative")
    total = reserving.fit(name, triangle, **options).predict()[:, -1].mean()
    assert total == pytest.approx(
        fit(name, SMALL, SMALL_PREMIUM, **options).predict()[:, -1].mean(), rel=0.01
    )


def test_clark_counts_the_draws_that_it_repeats() -> None:
    fitted = fit("clark", [*SMALL[:4], [0.01]], method="ldf")
    assert fitted.diagnostics()["n_redrawn"] > 1000
    assert np.isfinite(fitted.predict()).all()


def test_an_exact_odp_fit_draws_its_means() -> None:
    fitted = fit(ODP, [[10, 15, 18], [20, 30], [40]])
    assert fitted.diagnostics()["phi"] == 0
    np.testing.assert_allclose(np.unique(fitted.predict(), axis=0), [[18, 36, 72, 126]])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("rows", "premium", "message"),
    [
        ([[100, 130, 120], [90, 140], [80]], [1, 1, 1], "origin 2001 at 36 months falls by 10"),
        ([[100, 130], [90]], [1, 1], "more informative cells than the model's 3 parameters"),
        ([[0, 0, 0], [0, 0], [0]], [1, 1, 1], "every loss is zero"),
        (SMALL, [1, 1, 0, 1, 1], "positive premium, but origin 2003 has 0"),
    ],
)
def test_shared_refusals(name: str, rows: Any, premium: Any, message: str) -> None:
    with pytest.raises(fp.ForepanelError, match=message):
        fit(name, rows, premium)


@pytest.mark.parametrize(
    ("name", "rows", "options", "message"),
    [
        (ODP, [[0, 0, 0], [5, 9], [4, 6], [3]], {}, "development at 36 months"),
        (ODP, [[0, 5, 7], [0, 9, 12], [0, 6], [3]], {}, "too many increments are zero"),
        ("clark", SMALL, {}, "needs premium"),
        ("clark", [*SMALL[:4], [0]], {"method": "ldf"}, "origin 2005 at 12 months has none"),
        ("clark", SMALL, {"method": "ldf", "max_age": 48}, "the triangle reaches 60"),
        ("clark", [[1, 9, 25, 49], [1, 9, 26], [1, 8], [1]], {"method": "ldf"}, "never slow"),
    ],
)
def test_own_refusals(name: str, rows: Any, options: Any, message: str) -> None:
    with pytest.raises(fp.ForepanelError, match=message):
        fit(name, rows, **options)


@pytest.mark.parametrize("name", MODELS)
def test_raa_is_refused(data_dir: Path, name: str) -> None:
    with pytest.raises(fp.ForepanelError, match="at 84 months falls by 103"):
        _core.fit_reserve(name, {}, read(data_dir, "raa"), np.ones(10))
