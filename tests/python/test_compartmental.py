"""The compartmental model, against its formulas written out in NumPy."""

import numpy as np
import polars as pl
import pytest

import forepanel as fp
from forepanel import _core, reserving

VARIANTS = ["gaussian", "lognormal"]
QUICK = {"chains": 2, "iter_warmup": 300, "iter_sampling": 500}
SPREAD = {"ker": 0.1, "kp": 0.1, "RLR": 0.2, "RRF": 0.1}
PLANTED = {"ker": 2.6, "kp": 0.85, "RLR": 0.8, "RRF": 0.85}
N = 8


def fit(paid, premium, reported, **options):
    return _core.fit_reserve("compartmental", QUICK | options, paid, premium, reported)


def curves(t, terms):
    ker, kp, rlr, rrf = (terms[name] for name in SPREAD)
    outstanding = rlr * ker * (np.exp(-kp * t) - np.exp(-ker * t)) / (ker - kp)
    return outstanding, rrf * (rlr * (1 - np.exp(-ker * t)) - outstanding)


def planted(variant):
    """Paid, premium and reported of a run-off triangle, and the true ultimates."""
    random = np.random.default_rng(5)
    premium = np.linspace(9_000, 12_000, N)
    outstanding, paid = (premium[:, None] * c for c in curves(np.arange(1.0, N + 1), PLANTED))
    noise = random.normal(size=(2, N, N))
    if variant == "gaussian":
        outstanding, paid = outstanding + 60 * noise[0], paid + 30 * noise[1]
    else:
        outstanding = outstanding * np.exp(0.2 * noise[0])
        paid = np.cumsum(np.diff(paid, prepend=0) * np.exp(0.2 * noise[1]), axis=1)
    known = np.where(np.add.outer(range(N), range(N)) < N, paid, np.nan)
    return (known, premium, known + outstanding), paid[:, -1]


def log_density(draws, variant, premium, cell):
    """The log density of a cell's amount under each draw."""
    w, d, value, before, is_outstanding = cell
    terms = {}
    for name, spread in SPREAD.items():
        effect = draws.get(f"u_{name}_ay[{w + 1}]", 0) + draws.get(f"u_{name}_dev[{d + 1}]", 0)
        terms[name] = draws[name] * np.exp(spread * effect)
    mean = premium[w] * curves(d + 1, terms)[0 if is_outstanding else 1]
    sigma = draws["sigma_os" if is_outstanding else "sigma_paid"]
    constant = -np.log(sigma * np.sqrt(2 * np.pi))
    if variant == "gaussian":
        return constant - 0.5 * ((value - mean) / sigma) ** 2
    if not is_outstanding:
        value, mean = value - before, mean - premium[w] * curves(d, terms)[1]
    return constant - 0.5 * (np.log(value / mean) / sigma) ** 2 - np.log(value)


@pytest.fixture(scope="module", params=VARIANTS)
def case(request):
    data, ultimates = planted(request.param)
    return request.param, data, ultimates, fit(*data, variant=request.param)


def test_planted_parameters_are_recovered(case):
    variant, _, ultimates, fitted = case
    sigmas = (60, 30) if variant == "gaussian" else (0.2, 0.2)
    draws = fitted.parameters()
    for name, truth in (PLANTED | {"sigma_os": sigmas[0], "sigma_paid": sigmas[1]}).items():
        assert abs(draws[name].mean() - truth) < 3.5 * draws[name].std() < 0.6 * truth, name
    reserves = fitted.reserves()
    assert abs(reserves["ultimate"][-1] - ultimates.sum()) < 3 * reserves["se"][-1]


def test_the_scorer_agrees_with_the_fit_and_with_the_formulas(case):
    variant, (_, premium, _), _, fitted = case
    cells, draws = fitted.training_cells(), fitted.parameters()
    assert len(cells) == N * (N + 1)
    assert sum(cell[4] for cell in cells) == len(cells) // 2

    def by_formula(draws):
        return np.transpose([log_density(draws, variant, premium, cell) for cell in cells])

    own = fitted.training_log_lik()
    np.testing.assert_allclose(fitted.log_lik_at(cells), own, atol=1e-8)
    np.testing.assert_allclose(by_formula(draws), own, atol=1e-7)
    assert np.abs(by_formula(draws | {"kp": 1.01 * draws["kp"]}) - own).max() > 1e-3


def test_the_held_out_density_is_that_of_the_draws(case):
    _, (paid, _, _), _, fitted = case
    before = paid[N - 1, 0]
    outcomes = fitted.predict_at([(N - 1, 1, np.nan, before, False)])[:, 0]
    amounts = np.linspace(before + 1, 2 * outcomes.max(), 1500)
    log_lik = fitted.log_lik_at([(N - 1, 1, amount, before, False) for amount in amounts])
    cdf = np.cumsum(np.exp(log_lik).mean(axis=0)) * (amounts[1] - amounts[0])
    assert cdf[-1] == pytest.approx(1, abs=1e-3)
    levels = [0.1, 0.5, 0.9]
    reached = np.interp(np.quantile(outcomes, levels), amounts, cdf)
    np.testing.assert_allclose(reached, levels, atol=0.06)


def test_views_agree(case):
    _, (paid, _, _), _, fitted = case
    draws, reserves = fitted.predict(), fitted.reserves()
    assert (draws[:, 0] == paid[0, -1]).all()
    np.testing.assert_allclose(draws[:, :-1].sum(axis=1), draws[:, -1])
    np.testing.assert_allclose(reserves["projected"][:, -1], draws[:, :-1].mean(axis=0))
    assert np.isfinite(reserves["projected"]).all()


def prior_draws(variant, n_origins, n_steps, n=150_000):
    random = np.random.default_rng(0)
    prior = {"rho_ay": random.uniform(-1, 1, n)}
    for name, centre in zip(SPREAD, [3, 1, 0.7, 0.8], strict=True):
        prior[name] = centre * np.exp(SPREAD[name] * random.normal(size=n))
    if variant == "gaussian":  # The prior of log sigma is flat wherever the likelihood is.
        sigmas = np.exp(random.uniform(np.log(30), np.log(1000), (2, n)))
        scales, levels = {"RLR": 0.2, "RRF": 0.1}, {"ay": n_origins}
    else:
        sigmas = 0.2 * np.exp(0.2 * random.normal(size=(2, n)))
        scales = {"ker": 0.3, "kp": 0.3, "RLR": 0.7, "RRF": 0.5}
        levels = {"ay": n_origins, "dev": n_steps}
    prior["sigma_os"], prior["sigma_paid"] = sigmas
    for kind, count in levels.items():
        z = {name: random.normal(size=(count, n)) for name in scales}
        if kind == "ay":
            z["RRF"] = prior["rho_ay"] * z["RLR"] + np.sqrt(1 - prior["rho_ay"] ** 2) * z["RRF"]
        for name, scale in scales.items():
            sd = prior[f"sd_{name}_{kind}"] = scale * np.abs(random.standard_t(10, n))
            prior |= {f"u_{name}_{kind}[{i + 1}]": sd * z[name][i] for i in range(count)}
    return prior


@pytest.mark.parametrize(
    ("variant", "paid", "outstanding"),
    [
        ("gaussian", [[420, 430, 760], [150, 560, 440]], [[480, 60, 130], [230, 220, -60]]),
        ("lognormal", [[420, 760]], [[480, 120]]),
    ],
)
def test_the_posterior_is_the_prior_weighted_by_the_likelihood(variant, paid, outstanding):
    paid, premium = np.array(paid, float), np.full(len(paid), 1e3)
    fitted = fit(paid, premium, paid + outstanding, variant=variant, iter_sampling=3000)
    prior = prior_draws(variant, *paid.shape)
    cells = fitted.training_cells()
    weights = np.exp(sum(log_density(prior, variant, premium, cell) for cell in cells))
    assert set(fitted.parameters()) == set(prior)
    for name, draws in fitted.parameters().items():
        mean = np.average(prior[name], weights=weights)
        sd = np.sqrt(np.average((prior[name] - mean) ** 2, weights=weights))
        assert draws.mean() == pytest.approx(mean, abs=0.08 * sd), name
        assert draws.std() == pytest.approx(sd, rel=0.12), name


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_triangle_is_fitted_and_scored_on_its_next_diagonal(variant):
    (paid, premium, reported), _ = planted(variant)
    w, d = np.nonzero(np.isfinite(paid))
    fields = {
        "paid_loss": paid[w, d],
        "reported_loss": reported[w, d],
        "earned_premium": premium[w],
    }
    rows = pl.DataFrame({"origin_period": 2001 + w, "dev_lag": 12 * (d + 1), **fields})
    triangle = reserving.Triangle.from_long(rows, fields=list(fields), measure="cumulative")
    fitted = reserving.fit("compartmental", triangle, as_of=2007, variant=variant, **QUICK)
    training = reserving.training_index(fitted.contract)
    assert isinstance(training, reserving.DeltaCellIndex)
    assert np.bincount(training.delta).tolist() == [28, 28]
    assert fitted.agreement() < 1e-8
    held_out = reserving.next_diagonal(triangle, as_of=2007, fields=["paid_loss"])
    log_lik = fitted.log_lik_at(held_out)
    assert log_lik.shape == fitted.predict_at(held_out).shape == (1000, 6)
    assert np.median(log_lik) > -8


def test_lognormal_leaves_out_and_counts_what_is_not_positive():
    (paid, premium, reported), _ = planted("lognormal")
    reported[0, -2:] = paid[0, -2:] - [0, 5]
    paid[1, 6] = paid[1, 5] - 1
    fitted = fit(paid, premium, reported, variant="lognormal")
    notes = fitted.diagnostics()
    assert (notes["dropped_outstanding"], notes["dropped_paid"]) == (2, 1)
    assert len(fitted.training_cells()) == N * (N + 1) - 3
    recovery = [(1, 7, paid[1, 6] - 2, paid[1, 6], False)]
    with pytest.raises(fp.ForepanelError, match="2002 at 96 months has a paid increment of -2"):
        fitted.log_lik_at(recovery)
    assert (fitted.predict_at(recovery) > paid[1, 6]).all()


def test_the_seed_fixes_the_draws():
    data, _ = planted("gaussian")
    first, again, other = (fit(*data, seed=seed, iter_sampling=200).predict() for seed in [1, 1, 2])
    np.testing.assert_array_equal(first, again)
    assert (first[:, -1] != other[:, -1]).all()


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("which", "place", "value", "message"),
    [
        ([2], (1, 2), np.nan, "2002 at 36 months has a paid loss but no reported one"),
        ([2], (7, 1), 5.0, "2008 at 24 months has a reported loss but no paid one"),
        ([0, 2], (1, 2), np.nan, "2002 at 36 months is unknown, but a later age is known"),
        ([0], (1, 2), np.inf, "2002 at 36 months is infinite"),
        ([1], 3, 0.0, "positive premium, but origin 2004 has 0"),
    ],
)
def test_refusals_name_the_cell(variant, which, place, value, message):
    data, _ = planted(variant)
    for i in which:
        data[i][place] = value
    with pytest.raises(fp.ForepanelError, match=message):
        fit(*data, variant=variant)


def test_triangles_that_cannot_be_fitted_are_refused():
    (paid, premium, reported), _ = planted("gaussian")
    with pytest.raises(fp.ForepanelError, match="needs reported losses"):
        fit(paid, premium, None)
    with pytest.raises(fp.ForepanelError, match="nothing has been paid"):
        fit(0 * paid, premium, reported)
    with pytest.raises(fp.ForepanelError, match="nothing is outstanding"):
        fit(paid, premium, paid)
    for unit in [1e-3, 1e3]:
        with pytest.raises(fp.ForepanelError, match="check their units"):
            fit(paid, unit * premium, reported)
    with pytest.raises(fp.ForepanelError, match="3 cells and the gaussian variant needs 5"):
        fit(paid[-2:, :2].copy(), premium[-2:], reported[-2:, :2].copy())
