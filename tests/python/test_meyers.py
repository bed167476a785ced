"""Meyers' CSR and CCL, and through them the NUTS sampler, its diagnostics and its gates."""

import os
import subprocess
import sys
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel import _core

LINKS = {"meyers_csr": "gamma", "meyers_ccl": "rho"}
QUICK = {"chains": 2, "iter_warmup": 200, "iter_sampling": 300}
each_model = pytest.mark.parametrize("model", LINKS)


def staircase(n):
    return np.add.outer(np.arange(n), np.arange(n)) < n


def with_holes(n):
    """The first diagonals were never recorded, nor was one later cell."""
    known = staircase(n) & (np.add.outer(np.arange(n), np.arange(n)) >= 2)
    known[2, 1] = False
    return known


def smooth(known, seed=0):
    rng = np.random.default_rng(seed)
    n_origins, n_steps = known.shape
    premium = rng.uniform(900, 1500, n_origins)
    curve = 0.7 * (1 - np.exp(-0.6 * np.arange(1, n_steps + 1)))
    noise = rng.normal(0, 0.1 / np.arange(1, n_steps + 1), known.shape)
    return np.where(known, premium[:, None] * curve * np.exp(noise), np.nan), premium


def fit(model, losses, premium, **options):
    return _core.fit_reserve(model, QUICK | options, losses, premium)


def block(draws, name):
    return np.column_stack([column for key, column in draws.items() if key.startswith(f"{name}[")])


def means_of(model, draws, losses, premium):
    """mu (draw, origin, step), straight from the model's definition."""
    alpha, beta, link = block(draws, "alpha"), block(draws, "beta"), draws[LINKS[model]][:, None]
    mu = np.empty((len(alpha), *losses.shape))
    for w in range(len(premium)):
        level = (np.log(premium[w]) + draws["logelr"] + alpha[:, w])[:, None]
        mu[:, w] = level + beta * ((1 - link) ** w if model == "meyers_csr" else 1)
        if model == "meyers_ccl" and w > 0:
            mu[:, w] += link * np.nan_to_num(np.log(losses[w - 1]) - mu[:, w - 1])
    return mu


def log_lik_of(model, draws, losses, premium, cells):
    w, d, value = (np.array([cell[k] for cell in cells]) for k in range(3))
    sigma = block(draws, "sigma")[:, d]
    z = (np.log(value) - means_of(model, draws, losses, premium)[:, w, d]) / sigma
    return -0.5 * z**2 - np.log(np.sqrt(2 * np.pi) * sigma * value)


@pytest.fixture(scope="module")
def insurer(data_dir):
    """Each model's fit to Meyers' illustrative insurer, with the full square."""
    rows = pd.read_csv(data_dir / "reserving" / "comauto_pos.csv.gz").query("GRCODE == 353")
    premium = rows["EarnedPremNet_C"].to_numpy(float)[::10].copy()
    fields = [rows["CumPaidLoss_C"], rows["IncurLoss_C"] - rows["BulkLoss_C"]]
    fits = {}
    for model, field in zip(LINKS, fields, strict=True):
        square = field.to_numpy(float).reshape(10, 10)
        losses = np.where(staircase(10), square, np.nan)
        fits[model] = _core.fit_reserve(model, {}, losses, premium), square
    return fits


@pytest.mark.parametrize(
    ("model", "total", "se", "percentile", "logelr", "link"),
    [
        ("meyers_csr", 37597, 2401, 86.26, (-0.3956, 0.0246), (0.0446, 0.0282)),
        ("meyers_ccl", 39193, 1859, 73.24, (-0.3945, 0.0150), (0.1709, 0.2071)),
    ],
)
def test_illustrative_insurer(insurer, model, total, se, percentile, logelr, link):
    fitted, square = insurer[model]
    reserves, draws = fitted.reserves(), fitted.parameters()
    assert reserves["ultimate"][-1] == pytest.approx(total, rel=0.005)
    assert reserves["se"][-1] == pytest.approx(se, rel=0.05)
    below = fitted.predict()[:, -1] <= square[:, -1].sum()
    assert 100 * below.mean() == pytest.approx(percentile, abs=2)
    for name, (mean, sd) in {"logelr": logelr, LINKS[model]: link}.items():
        assert draws[name].mean() == pytest.approx(mean, abs=0.07 * sd)
        assert draws[name].std() == pytest.approx(sd, rel=0.1)


def test_csr_by_origin_and_on_the_next_diagonal(insurer):
    fitted, square = insurer["meyers_csr"]
    reserves = fitted.reserves()
    estimates = [3912, 2566, 4139, 4292, 3516, 3332, 4971, 3323, 3756, 3790]
    errors = [0, 113, 189, 215, 192, 235, 426, 407, 742, 1416]
    np.testing.assert_allclose(reserves["ultimate"][:-1], estimates, rtol=0.015)
    np.testing.assert_allclose(reserves["se"][:-1], errors, rtol=0.12)
    cells = [(w, 10 - w, square[w, 10 - w], square[w, 9 - w], False) for w in range(1, 10)]
    elpd = np.log(np.exp(fitted.log_lik_at(cells)).mean(axis=0)).sum()
    assert elpd == pytest.approx(-62.1, abs=0.2)


# Posterior means, with their Monte Carlo errors, from ibnr 0.7.6 with Stan.
STAN = {
    "meyers_csr": {
        "logelr": (-0.39635, 0.00055),
        "gamma": (0.04540, 0.00039),
        "alpha[10]": (0.05892, 0.00399),
        "beta[1]": (-1.38158, 0.00211),
        "sigma[1]": (0.28479, 0.00137),
        "sigma[5]": (0.07130, 0.00049),
        "sigma[10]": (0.01985, 0.00026),
    },
    "meyers_ccl": {
        "logelr": (-0.39485, 0.00029),
        "rho": (0.17313, 0.00289),
        "alpha[10]": (0.17085, 0.00339),
        "beta[1]": (-0.59526, 0.00148),
        "sigma[1]": (0.26172, 0.00141),
        "sigma[5]": (0.04408, 0.00042),
        "sigma[10]": (0.01298, 0.00019),
    },
}


@each_model
def test_posterior_agrees_with_stan(insurer, model):
    fitted = insurer[model][0]
    draws, ess = fitted.parameters(), fitted.diagnostics()["min_ess_bulk"]
    for name, (mean, error) in STAN[model].items():
        both = np.hypot(error, draws[name].std() / np.sqrt(ess))
        assert draws[name].mean() == pytest.approx(mean, abs=3.5 * both), name


def prior_draw(model, known, rng):
    """Parameters from the prior, and a full square from them."""
    n = len(known)
    logelr = rng.normal(-0.4, np.sqrt(10))
    alpha, beta = rng.normal(0, np.sqrt(10), (2, n))
    alpha[0] = beta[-1] = 0
    sigma = np.sqrt(np.cumsum(rng.uniform(1e-5, 1, n))[::-1])
    noise = rng.normal(0, sigma, (n, n))
    logs = logelr + alpha[:, None] + noise
    if model == "meyers_csr":
        link = rng.normal(0, 0.05)
        logs += beta * (1 - link) ** np.arange(n)[:, None]
    else:
        link = 2 * rng.beta(2, 2) - 1
        carried = known[:-1] | (np.arange(n) == n - 1)
        logs += beta
        logs[1:] += link * noise[:-1] * carried
    truth = {"logelr": logelr, LINKS[model]: link, f"alpha[{n}]": alpha[-1], "beta[1]": beta[0]}
    return truth | {"sigma[1]": sigma[0], f"sigma[{n}]": sigma[-1]}, np.exp(logs)


@each_model
def test_simulation_based_calibration(model):
    """Talts et al. (2018): under a right sampler, the truth's rank among the draws is uniform."""
    rng = np.random.default_rng(1)
    known, premium, ranks = with_holes(6), np.ones(6), []
    for seed in range(300):
        truth, square = prior_draw(model, known, rng)
        losses = np.where(known, square, np.nan)
        fitted = fit(model, losses, premium, chains=1, iter_warmup=100, seed=seed)
        draws, cells = fitted.parameters(), fitted.training_cells()
        row = [np.mean(draws[name] < value) for name, value in truth.items()]
        row.append(np.mean(fitted.predict()[:, -1] < square[:, -1].sum()))
        row.append(np.mean(fitted.predict_at([(3, 3, 1, 1, False)]) < square[3, 3]))
        ranks.append(row)
    assert len(cells) == known.sum()
    expected = (np.arange(len(ranks))[:, None] + 0.5) / len(ranks)
    distance = np.abs(np.sort(ranks, axis=0) - expected).max(axis=0)
    assert (distance < 1.95 / np.sqrt(len(ranks))).all()  # Kolmogorov's 0.1% limit.
    np.testing.assert_allclose(np.var(ranks, axis=0), 1 / 12, rtol=0.17)


@each_model
@pytest.mark.parametrize("known", [staircase(7), with_holes(7), with_holes(14)[:, :9]])
def test_agreement_gate(model, known):
    losses, premium = smooth(known)
    fitted = fit(model, losses, premium)
    cells, draws, own = fitted.training_cells(), fitted.parameters(), fitted.training_log_lik()
    assert np.abs(fitted.log_lik_at(cells) - own).max() < 1e-5
    assert np.abs(log_lik_of(model, draws, losses, premium, cells) - own).max() < 1e-5
    for name in ["logelr", LINKS[model], "alpha[3]", "beta[2]", "sigma[4]"]:
        moved = draws | {name: 1.01 * draws[name]}
        assert np.abs(log_lik_of(model, moved, losses, premium, cells) - own).max() > 1e-3, name


@each_model
@pytest.mark.parametrize("known", [with_holes(7), with_holes(14)[:, :9]])
def test_gradient_is_the_densitys(model, known):
    """With a wrong gradient no step is small enough, so short trajectories go nowhere."""
    report = fit(model, *smooth(known), target_accept=0.99, max_treedepth=7).diagnostics()
    assert report["refits"] == report["divergences"] == 0
    assert report["depth_limit_hits"] < 10


@each_model
def test_projections_are_the_means_of_the_outcomes(model):
    losses, premium = smooth(staircase(10))
    fitted = fit(model, losses, premium, iter_sampling=1500)
    projected, ultimates = fitted.reserves()["projected"], fitted.predict()
    np.testing.assert_array_equal(projected[staircase(10)], losses[staircase(10)])
    assert (ultimates[:, 0] == losses[0, -1]).all()
    np.testing.assert_allclose(ultimates[:, :-1].sum(axis=1), ultimates[:, -1])
    cells = [(w, 10 - w, 1, 1, False) for w in range(1, 10)]
    outcomes = fitted.predict_at(cells)
    np.testing.assert_allclose(outcomes.mean(axis=0), [projected[c[:2]] for c in cells], rtol=0.01)
    np.testing.assert_array_equal(fitted.predict_at(cells[2:3]), outcomes[:, 2:3])


def test_draws_follow_the_seed_and_not_the_threads():
    script = """
import numpy as np
from forepanel import _core
losses = np.array([[5, 8, 9], [6, 9, np.nan], [4, np.nan, np.nan]])
for seed in (3, 4):
    options = {"iter_sampling": 200, "seed": seed}
    print(_core.fit_reserve("meyers_ccl", options, losses, np.full(3, 10.0)).predict().sum())
"""
    one, four = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"FOREPANEL_THREADS": threads}
        ).split()
        for threads in "14"
    )
    assert one == four
    assert one[0] != one[1]


def normal_scores(x):
    ranks = pd.Series(x.ravel()).rank().to_numpy()
    return np.vectorize(NormalDist().inv_cdf)((ranks - 0.375) / (x.size + 0.25)).reshape(x.shape)


def rhat_and_ess(x):
    """Of split chains (half, draw), by the formulas of Vehtari et al. (2021)."""
    n = x.shape[1]
    centred = x - x.mean(axis=1, keepdims=True)
    covariance = np.mean([np.correlate(c, c, "full")[n - 1 :] / n for c in centred], axis=0)
    within, pooled = covariance[0] * n / (n - 1), covariance[0] + x.mean(axis=1).var(ddof=1)
    rho = np.r_[1, 1 - (within - covariance[1:]) / pooled]
    pairs = rho[::2] + rho[1::2]
    end = np.argmax(np.r_[pairs, 0] <= 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(np.r_[rho, 0][2 * end], 0)
    return np.sqrt(pooled / within), x.size / time


def test_diagnostics_follow_their_definitions():
    fitted = fit("meyers_csr", *smooth(staircase(5)), seed=5)
    report = fitted.diagnostics()
    rows = []
    for column in fitted.parameters().values():
        if (x := column.reshape(4, -1)).any():
            rhat, bulk = rhat_and_ess(normal_scores(x))
            folded = rhat_and_ess(normal_scores(np.abs(x - np.median(x))))[0]
            tail = min(rhat_and_ess(1.0 * (x <= q))[1] for q in np.quantile(x, [0.05, 0.95]))
            rows.append((-max(rhat, folded), bulk, tail))
    found = [-report["max_rhat"], report["min_ess_bulk"], report["min_ess_tail"]]
    np.testing.assert_allclose(found, np.min(rows, axis=0), rtol=1e-6)
    totals = fitted.predict()[:, -1].reshape(4, -1)
    error = totals.std() / np.sqrt(rhat_and_ess(totals)[1])
    assert report["mcse_total"] == pytest.approx(error, rel=0.01)
    assert (report["sampler"], report["seed"], report["n_draws"]) == ("nuts", 5, 600)


def test_a_missed_gate_is_refitted_and_then_fails():
    data = smooth(staircase(8))
    report = fit("meyers_csr", *data, max_treedepth=1).diagnostics()
    assert report["refits"] >= 1
    assert report["max_rhat"] <= 1.05
    assert report["min_ess_bulk"] >= 100
    assert report["n_draws"] == 600
    with pytest.raises(fp.SeriesError, match=r"did not converge.*`iter_sampling`"):
        fit("meyers_csr", *data, chains=1, iter_sampling=100, max_treedepth=1, target_accept=0.999)


@each_model
def test_refusals_name_their_cause(model):
    losses, premium = smooth(staircase(6))

    def changed(where, value):
        copy = losses.copy()
        copy[where] = value
        return copy

    for given, message in [
        ((changed((2, 1), 0), premium), "positive losses, but origin 2003 at 24 months is 0"),
        ((changed((2, 1), -4), premium), "origin 2003 at 24 months is -4"),
        ((changed((2, 1), np.inf), premium), "origin 2003 at 24 months is inf"),
        ((changed(3, np.nan), premium), "no known losses tie origin 2004"),
        ((changed((0, 5), np.nan), premium), "at 72 months"),
        ((losses, None), "needs premium"),
        ((losses, premium * [1, 1, 0, 1, 1, 1]), "origin 2003 has 0"),
        (smooth(staircase(2)), "at least 4 known cells"),
        (smooth(staircase(121)), "at most 120"),
    ]:
        with pytest.raises(fp.ForepanelError, match=message):
            fit(model, *given)
    with pytest.raises(fp.ForepanelError, match="no density to 0, the loss of origin 2006 at 24"):
        fit(model, losses, premium).log_lik_at([(5, 1, 0, 1, False)])
