"""Mack, the chain ladder, Bornhuetter-Ferguson and Cape Cod."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel import _core

NAN = np.nan


def fit(name, losses, premium=None, **options):
    premium = None if premium is None else np.array(premium, float)
    return _core.fit_reserve(name, options, np.array(losses, float, order="C"), premium)


def reserve_of(fitted):
    reserves = fitted.reserves()
    return reserves["ultimate"] - reserves["latest"]


def random_triangle(seed, n=7):
    rng = np.random.default_rng(seed)
    losses = np.cumsum(rng.gamma(8, 100 * 0.6 ** np.arange(n), (n, n)), axis=1)
    return np.where(np.add.outer(range(n), range(n)) < n, losses, NAN)


@pytest.mark.parametrize(
    ("name", "factors", "reserves", "errors", "log_linear"),
    [
        (
            "genins",
            [3.4906, 1.7473, 1.0177],
            [94_634, 4_625_811, 18_680_856],
            [75_535, 1_363_155, 2_447_095],
            2_441_364,
        ),
        ("raa", [2.9994, 1.6235, 1.0092], [154, 16_339, 52_135], [206, 24_566, 26_909], 26_881),
    ],
)
def test_macks_published_examples(data_dir, name, factors, reserves, errors, log_linear):
    df = pd.read_csv(data_dir / "reserving" / f"{name}.csv")
    losses = df.assign(lag=df["development"] - df["origin"]).pivot(
        index="origin", columns="lag", values="values"
    )
    fitted = fit("mack", losses)
    found = [fitted.parameters()[f"factor_{lag}"][0] for lag in (12, 24, 108)]
    np.testing.assert_allclose(found, factors, atol=5e-5)
    np.testing.assert_allclose(reserve_of(fitted)[[1, 9, 10]], reserves, atol=0.51)
    np.testing.assert_allclose(fitted.reserves()["se"][[1, 9, 10]], errors, atol=0.51)
    assert fit("mack", losses, sigma_rule="log_linear").reserves()["se"][-1] == pytest.approx(
        log_linear, abs=0.51
    )


def test_meyers_400_results(data_dir):
    folder = data_dir / "reserving"
    published = pd.read_csv(folder / "meyers_results.csv").query("model == 'mack'")
    clrd = pd.read_csv(folder / "clrd.csv.gz")
    clrd = clrd.assign(paid=clrd["CumPaidLoss"], reported=clrd["IncurLoss"] - clrd["BulkLoss"])
    cohorts = clrd.groupby(["LOB", "GRCODE"])
    assert len(published) == 400
    for row in published.itertuples():
        cells = cohorts.get_group((row.LOB, row.GRCODE))
        losses = np.full((10, 10), NAN)
        losses[cells["AccidentYear"] - 1988, cells["DevelopmentLag"] - 1] = cells[row.field].clip(1)
        reserves = fit("mack", losses).reserves()
        np.testing.assert_allclose(
            [reserves["ultimate"][-1], reserves["se"][-1]], [row.estimate, row.se], atol=1
        )


@pytest.mark.parametrize("seed", range(3))
def test_errors_follow_macks_closed_form(seed):
    losses = random_triangle(seed)
    n = len(losses)
    volume = np.array([losses[: n - 1 - d, d].sum() for d in range(n - 1)])
    f = np.nansum(losses[:, 1:], axis=0) / volume
    squares = np.nansum((losses[:, 1:] - f * losses[:, :-1]) ** 2 / losses[:, :-1], axis=0)
    variance = list(squares[:-1] / np.arange(n - 2, 0, -1))
    variance.append(min(variance[-1] ** 2 / variance[-2], *variance[-2:]))
    weight = variance / f**2
    for d in range(n - 1):
        losses[n - 1 - d :, d + 1] = losses[n - 1 - d :, d] * f[d]
    ultimate = losses[:, -1]
    own = [
        ultimate[w] ** 2 * (weight * (1 / losses[w, :-1] + 1 / volume))[n - 1 - w :].sum()
        for w in range(n)
    ]
    shared = sum(
        2 * ultimate[v] * ultimate[v + 1 :].sum() * (weight / volume)[n - 1 - v :].sum()
        for v in range(n)
    )

    reserves = fit("mack", random_triangle(seed)).reserves()
    np.testing.assert_allclose(reserves["projected"], losses)
    np.testing.assert_allclose(reserves["se"] ** 2, [*own, sum(own) + shared])


@pytest.mark.parametrize("process", ["gamma", "lognormal", "normal"])
def test_draws_have_the_stated_mean_and_error(process):
    fitted = fit("mack", random_triangle(0), process=process, tail=1.1)
    draws, reserves = fitted.predict(), fitted.reserves()
    np.testing.assert_allclose(draws.mean(axis=0), reserves["ultimate"], rtol=0.01)
    np.testing.assert_allclose(draws.std(axis=0), reserves["se"], rtol=0.04, atol=1e-6)
    next_cell = fitted.predict_at([(6, 1, NAN, reserves["latest"][6], False)])
    assert next_cell.mean() == pytest.approx(reserves["projected"][6, 1], rel=0.01)


def test_a_real_zero_counts_in_the_factor():
    assert fit("chain_ladder", [[0, 40], [100, 150]]).parameters()["factor_12"] == 1.9


def test_recoveries_and_settled_columns():
    losses = random_triangle(1)
    losses[:4, 3] = 0.9 * losses[:4, 2]
    losses[:, 4:] = losses[:, 3:4] + 0 * losses[:, 4:]
    fitted = fit("mack", losses)
    assert fitted.parameters()["factor_36"] == pytest.approx(0.9)
    assert np.isfinite(fitted.reserves()["se"]).all()
    assert np.isfinite(fitted.predict()).all()


def test_a_selected_factor_is_used_and_recorded():
    fitted = fit("mack", [[100, 110], [200, NAN]], factors={12: 1.25})
    assert reserve_of(fitted)[-1] == 50
    assert fitted.diagnostics()["factors"] == {"12": 1.25}


def test_views_agree_on_a_triangle_with_holes():
    losses = random_triangle(2)
    losses[1, 2] = losses[3, 0] = losses[0, 1] = NAN
    reserves = fit("chain_ladder", losses).reserves()
    np.testing.assert_array_equal(reserves["ultimate"][:-1], reserves["projected"][:, -1])
    assert reserves["ultimate"][-1] == pytest.approx(reserves["ultimate"][:-1].sum())
    with pytest.raises(fp.DataError, match="origin 2001 at 24 months is unknown"):
        fit("mack", losses)


def test_an_open_origin_at_zero_keeps_the_estimate_only():
    losses = random_triangle(0)
    losses[-1, 0] = 0
    fitted = fit("mack", losses)
    assert reserve_of(fitted)[-1] > 0
    assert np.isnan(fitted.reserves()["se"]).all()
    with pytest.raises(fp.UnsupportedCapability, match="origin 2007 at 12 months is 0"):
        fitted.predict()


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([[1], [2]], {}, "two ages"),
        ([[-1, 2], [3, NAN]], {}, "negative"),
        ([[0, 2], [3, NAN]], {}, "no losses at its start"),
        ([[0, 2], [1, 2], [3, NAN]], {}, "only one of its origins"),
        ([[1, NAN], [1, 2]], {}, "no run-off triangle"),
        ([[1, 2], [3, NAN]], {"factors": {24: 1.1}}, "step from 24 months"),
        ([[1, 2], [3, NAN]], {"exclude": ["1999:12"]}, "fits 0 origins"),
    ],
)
def test_refusals(losses, options, message):
    with pytest.raises(fp.DataError, match=message):
        fit("mack", losses, **options)


@pytest.mark.parametrize("slip", [{"tail": 0.05}, {"expected_loss_ratio": 70}])
def test_a_percentage_is_not_taken_for_a_factor(slip):
    with pytest.raises(fp.OptionError, match=next(iter(slip))):
        fit("bornhuetter_ferguson", [[1, 2]], [3], **({"expected_loss_ratio": 0.7} | slip))


def test_expected_loss_methods_by_hand():
    losses, premium = [[50, 100], [80, NAN]], [200, 400]
    assert list(
        reserve_of(fit("bornhuetter_ferguson", losses, premium, expected_loss_ratio=0.7))
    ) == [0, 140, 140]
    np.testing.assert_allclose(reserve_of(fit("cape_cod", losses, premium)), [0, 90, 90])


def chainladder_ultimates(losses, premium):
    import chainladder as cl
    import numpy as np
    import pandas as pd

    w, d = np.nonzero(~np.isnan(losses))
    rows = pd.DataFrame({"o": 2001 + w, "d": 2001 + w + d, "loss": losses[w, d], "p": premium[w]})
    both = cl.Triangle(rows, origin="o", development="d", columns=["loss", "p"], cumulative=True)
    developed = cl.Development(n_periods=4, drop=[("2004", 12)]).fit_transform(both["loss"])
    developed = cl.TailConstant(1.05).fit_transform(developed)
    methods = [cl.Chainladder(), cl.BornhuetterFerguson(apriori=0.7), cl.CapeCod(decay=0.8)]
    fits = [method.fit(developed, sample_weight=both["p"].latest_diagonal) for method in methods]
    return np.array([fitted.ultimate_.values.ravel() for fitted in fits])


def test_selections_and_expected_losses_match_chainladder(peer):
    losses, premium = random_triangle(3), np.linspace(2500, 3100, 7)
    options = {"n_periods": 4, "exclude": ["2004:12"], "tail": 1.05}
    ours = [
        fit("chain_ladder", losses, **options),
        fit("bornhuetter_ferguson", losses, premium, expected_loss_ratio=0.7, **options),
        fit("cape_cod", losses, premium, decay=0.8, **options),
    ]
    theirs = peer("chainladder", chainladder_ultimates, losses, premium)
    np.testing.assert_allclose([one.reserves()["ultimate"][:-1] for one in ours], theirs)
