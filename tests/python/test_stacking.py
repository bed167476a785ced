"""Stacking: the weights against general optimisers, the stack as a forecast, and the refusals."""

import numpy as np
import polars as pl
import pytest

import forepanel as fp
from forepanel import errors

N_SERIES, HORIZON, N_DRAWS = 20, 5, 40
CENTRES = {"high": 1.5, "low": -1.5, "off": 9.0}


def outcomes(cutoff):
    rng = np.random.default_rng(cutoff)
    series, step = np.indices((N_SERIES, HORIZON)).reshape(2, -1)
    y = rng.choice([1.5, -1.5], series.size, p=[0.7, 0.3]) + rng.normal(size=series.size)
    return pl.DataFrame({"unique_id": series, "cutoff": cutoff, "ds": cutoff + step + 1, "y": y})


def arrays(model, table):
    rng = np.random.default_rng([table["cutoff"][0], *model.encode()])
    means = CENTRES[model] + rng.normal(0, 0.1, (N_DRAWS, len(table)))
    log_density = -((table["y"].to_numpy() - means) ** 2 + np.log(2 * np.pi)) / 2
    return {"draws": means + rng.normal(size=means.shape), "log_density": log_density}


def forecasts(cutoff, models=tuple(CENTRES), cells=None, **keywords):
    table = outcomes(cutoff)
    cells = cells or fp.HoldoutCells(table)
    return [
        fp.CohortForecast(model, cells, **{"keep": True} | arrays(model, table) | keywords)
        for model in models
    ]


def stacked(score="elpd", **keywords):
    later = forecasts(10, **keywords)
    result = fp.stack(fp.align_panel(forecasts(0, **keywords)), later, score=score)
    return result, fp.align_panel([*later, result.forecast])


def every(axis, cutoff):
    return np.array([arrays(model, outcomes(cutoff))[axis] for model in CENTRES])


def weights_of(result):
    return np.array(list(result.weights.values()))


def test_weights_match_general_optimisers(peer):
    def reference(densities, draws, y):
        from scipy.optimize import linprog, minimize

        def best(loss):
            whole = {"type": "eq", "fun": lambda w: w.sum() - 1}
            return minimize(loss, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=whole, tol=1e-13)

        misses = np.abs(draws - y).mean((1, 2))
        gaps = np.array([[np.abs(a[:, None] - b).mean() for a in draws] for b in draws])
        n = len(y)
        rows = np.hstack([np.quantile(draws, 0.5, axis=1).T, np.eye(n), -np.eye(n)])
        rows = np.vstack([rows, np.r_[np.ones(3), np.zeros(2 * n)]])
        return {
            "elpd": best(lambda w: -np.log(w @ densities).mean()).x,
            "crps": best(lambda w: w @ misses - w @ gaps @ w / 2).x,
            "pinball_0.5": linprog(np.r_[0, 0, 0, np.ones(2 * n)], None, None, rows, [*y, 1]).x[:3],
        }

    densities = np.exp(every("log_density", 0)).mean(1)
    expected = peer(
        "statsforecast", reference, densities, every("draws", 0), outcomes(0)["y"].to_numpy()
    )
    for score, weights in expected.items():
        np.testing.assert_allclose(weights_of(stacked(score)[0]), weights, atol=1e-4, err_msg=score)


@pytest.mark.parametrize("score", ["elpd", "crps", "pinball_0.5"])
def test_the_stack_is_an_ordinary_forecast_and_beats_its_members(score):
    result, panel = stacked(score)
    board = fp.leaderboard(panel).sort(score, descending=score == "elpd")
    assert board["model"][0] == ("stacked_mle" if score == "elpd" else f"stacked_{score}")
    assert board[f"n_cells_{score}"].to_list() == [100] * 4
    assert sum(result.weights.values()) == pytest.approx(1)
    assert result.n_cells_weight_fit == 100


def test_the_stack_mixes_densities_and_apportions_draws():
    result, panel = stacked()
    weights = weights_of(result)
    assert result.weights["off"] == 0
    own = panel.pointwise.filter(model="stacked_mle").sort("unique_id", "ds")
    densities = np.exp(every("log_density", 10)).mean(1)
    np.testing.assert_allclose(own["elpd"], np.log(weights @ densities))
    counts = np.round(weights * N_DRAWS).astype(int)  # Of two members, the largest remainder.
    picks = [(2 * np.arange(k) + 1) * N_DRAWS // (2 * k) for k in counts[:2]]
    pooled = np.vstack([draws[at] for draws, at in zip(every("draws", 10), picks, strict=False)])
    crps = [fp.scores.crps(y, pooled[:, i]) for i, y in enumerate(outcomes(10)["y"])]
    np.testing.assert_allclose(own["crps"], crps)


def test_models_without_a_density_stack_on_the_crps():
    board = fp.leaderboard(stacked("crps", log_density=None)[1])
    assert set(board["crps_status"]) == {"scored"}
    with pytest.raises(errors.TooFewMembersError):
        stacked("elpd", log_density=None)


def test_given_quantiles_are_averaged():
    def side(cutoff):
        table = outcomes(cutoff)
        y = table["y"].to_numpy()
        return [
            fp.CohortForecast(name, fp.HoldoutCells(table), quantiles={0.9: y + bias}, keep=True)
            for name, bias in [("a", 1), ("b", -3)]
        ]

    result = fp.stack(fp.align_panel(side(0)), side(10), score="pinball_0.9", model="both")
    assert result.weights == pytest.approx({"a": 0.75, "b": 0.25}, abs=1e-4)
    board = fp.leaderboard(fp.align_panel([result.forecast]))
    assert board["pinball_0.9_per_cell"][0] < 1e-4


def test_a_cohort_that_a_member_lacks_is_refused():
    later = forecasts(10, ["high", "low"])
    later += forecasts(10, ["off"], where=outcomes(10)["unique_id"] != 3)
    result = fp.stack(fp.align_panel(forecasts(0)), later)
    absences = fp.align_panel([*later, result.forecast]).absences.filter(model="stacked_mle")
    assert set(absences.select("unique_id", "reason").rows()) == {(3, "scoring_refused")}
    assert set(absences.filter(axis="density")["detail"]) == {"a member lacks this cohort"}


def test_parts_in_any_order_give_the_same_stack():
    def in_parts(cutoff):
        table = outcomes(cutoff)
        return [
            fp.CohortForecast(
                model,
                fp.HoldoutCells(table[rows]),
                **{axis: values[:, rows] for axis, values in arrays(model, table).items()},
                keep=True,
            )
            for model in reversed(CENTRES)
            for rows in (np.arange(99, 49, -1), np.arange(50))
        ]

    later = in_parts(10)
    result = fp.stack(fp.align_panel(in_parts(0)), later, score="crps")
    whole, panel = stacked("crps")
    assert result.weights == whole.weights
    assert fp.leaderboard(fp.align_panel([*later, result.forecast])).equals(fp.leaderboard(panel))


def test_zero_densities_are_floored_and_counted():
    cells = fp.HoldoutCells(outcomes(0))
    densities = {"high": np.zeros((1, 100)), "low": np.full((1, 100), -np.inf)}
    densities["high"][0, :2] = -np.inf
    densities["low"][0, 0] = -2000
    panel = fp.align_panel(
        fp.CohortForecast(m, cells, log_density=d, exact=True) for m, d in densities.items()
    )
    result = fp.stack(panel, forecasts(10, list(densities)))
    assert result.n_floored_neg_inf == 101
    assert result.weights["low"] == pytest.approx(1 / 99, abs=1e-6)


REFUSALS = {
    errors.DifferingMembersError: lambda: forecasts(10, ["high", "low"]),
    errors.MixedTaskError: lambda: forecasts(10, task="other"),
    errors.WeightsAfterCutoffError: lambda: forecasts(HORIZON - 1),
    errors.NoForecastsError: list,
    errors.DisagreeingMeasureError: lambda: forecasts(
        10, cells=fp.HoldoutCells(outcomes(10), measure="difference")
    ),
    errors.MixedSegmentSchemaError: lambda: forecasts(
        10, cells=fp.HoldoutCells(outcomes(10).rename({"unique_id": "shop"}), id_col="shop")
    ),
}


@pytest.mark.parametrize("error", REFUSALS)
def test_refusals(error):
    with pytest.raises(error):
        fp.stack(fp.align_panel(forecasts(0)), REFUSALS[error]())


def test_what_must_be_kept():
    let_go = fp.align_panel(forecasts(0, keep=False))
    assert fp.stack(let_go, forecasts(HORIZON)).weights["high"] > 0.5
    with pytest.raises(fp.OptionError, match="keep=True"):
        fp.stack(let_go, forecasts(10), score="crps")
    with pytest.raises(fp.OptionError, match="keep=True"):
        fp.stack(let_go, forecasts(10, keep=False))
    with pytest.raises(fp.OptionError, match="must be elpd"):
        fp.stack(let_go, forecasts(10), score="squared_error")


def test_triangles_stack_and_cluster_by_a_segment():
    rng = np.random.default_rng(0)

    def side(year):
        company, line, origin = np.indices((6, 2, 3)).reshape(3, -1)
        y = rng.normal(size=36)
        table = pl.DataFrame(
            {"company": company, "line": line, "origin_period": year - origin, "value": y}
        ).with_columns(dev_lag=24 + 12 * origin, field=pl.lit("paid"), eval_date=year + 1)
        cells = fp.HoldoutCells.from_diagonal(
            table,
            as_of=year,
            measure="incremental",
            train_origins=range(year - 5, year + 1),
            segments=["company", "line"],
        )
        absent = fp.Absence("no_cell_sampler")
        densities = {"near": -((y[None] - 0.1) ** 2) / 2, "far": -((y[None] - 3) ** 2) / 2}
        return [
            fp.CohortForecast(m, cells, log_density=d, draws_absence=absent, exact=True, keep=True)
            for m, d in densities.items()
        ]

    earlier, later = fp.align_panel(side(2000)), side(2001)
    panel = fp.align_panel([*later, fp.stack(earlier, later).forecast])
    assert fp.leaderboard(panel)["n_cells_elpd"].to_list() == [36] * 3
    for options, df in [({}, 11), ({"segment": "company"}, 5)]:
        row = fp.diebold_mariano(earlier, "elpd", **options).row(0, named=True)
        assert (row["cluster"], row["df"], row["better"]) == ("cohort", df, "near")
    assert fp.model_confidence_set(earlier, "elpd")["in_set"].to_list() == [False, True]
