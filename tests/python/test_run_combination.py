"""The combination: its weights, its honest backtests, its bounds, and what the job chooses."""

import numpy as np
import polars as pl
import pytest

import forepanel as fp

QUICK = ["naive", "seasonal_naive", "theta"]


def long(values, prefix="s"):
    n_series, length = values.shape
    ids = np.repeat([f"{prefix}{i:04}" for i in range(n_series)], length)
    return pl.DataFrame(
        {"unique_id": ids, "ds": np.tile(range(length), n_series), "y": values.ravel()}
    )


def seasonal(rng, n_series, length, period=6):
    shapes = rng.normal(0, 20, (n_series, period))
    return (
        200
        + np.tile(shapes, length // period + 1)[:, :length]
        + rng.normal(size=(n_series, length))
    )


def coverage(rows, level):
    return (
        100
        * rows["y"].is_between(rows[f"forecast-lo-{level}"], rows[f"forecast-hi-{level}"]).mean()
    )


def held_out(df, horizon, **options):
    run = fp.forecast(df.filter(pl.col("ds") <= df["ds"].max() - horizon), horizon, **options)
    return run, run.forecast.join(df, on=["unique_id", "ds"])


def test_each_series_leans_on_the_model_that_suits_it():
    rng = np.random.default_rng(0)
    walks = 500 + rng.normal(0, 5, (30, 150)).cumsum(axis=1)
    df = pl.concat([long(walks, "walk"), long(seasonal(rng, 30, 150), "wave")])
    run = fp.forecast(df, 3, season_length=6, models=QUICK[:2])
    is_walk = pl.col("unique_id").str.starts_with("walk")
    assert run.weights.filter(is_walk)["naive"].mean() > 0.7
    assert run.weights.filter(~is_walk)["seasonal_naive"].min() > 0.99
    scores = dict(run.leaderboard.select("model", "score").rows())
    assert scores["combination"] < 0.9 * min(scores["naive"], scores["seasonal_naive"])


def test_a_backtest_of_the_combination_sees_nothing_after_its_cutoff():
    df = long(seasonal(np.random.default_rng(1), 12, 120))
    options = {"models": [*QUICK, "pooled_smoothing"], "save_backtests": True}
    before = fp.forecast(df, 4, **options).backtests
    cutoff = before["cutoff"].unique().sort()[12]
    changed = df.with_columns(
        y=pl.when(pl.col("ds") > cutoff).then(100 * pl.col("y")).otherwise("y")
    )
    after = fp.forecast(changed, 4, **options).backtests
    early = pl.col("cutoff") <= cutoff
    assert before.filter(early).drop("y").equals(after.filter(early).drop("y"))
    assert not before["combination-hi-80"].equals(after["combination-hi-80"])


def test_the_boards_and_the_scores_agree_with_the_backtests():
    df = long(seasonal(np.random.default_rng(2), 8, 90))
    run = fp.forecast(df, 4, models=QUICK, level=[50, 90], season_length=6)
    rows = run.backtests
    board = run.leaderboard.filter(model="combination").row(0, named=True)
    assert board["mae"] == pytest.approx((rows["y"] - rows["combination-median"]).abs().mean())
    by_step = (
        rows.group_by(step=pl.col("ds") - pl.col("cutoff"))
        .agg(
            coverage_50=pl.col("y").is_between("combination-lo-50", "combination-hi-50").mean(),
            coverage_90=pl.col("y").is_between("combination-lo-90", "combination-hi-90").mean(),
            bias=(pl.col("combination") - pl.col("y")).sum() / pl.col("y").sum(),
        )
        .sort("step")
    )
    np.testing.assert_allclose(run.scores("step").select(by_step.columns), by_step, atol=1e-12)
    assert run.scores()["mase"].item() == pytest.approx(board["mase"])
    for by in ("series", "time"):
        assert run.scores(by)["n_cells"].sum() == len(rows)
    with pytest.raises(fp.OptionError, match="`by` must be one of"):
        run.scores("month")


@pytest.mark.parametrize("noise", ["normal", "heavy", "growing"])
def test_bounds_cover_at_every_step(noise):
    rng = np.random.default_rng(3)
    shocks = rng.standard_t(3, (1500, 100)) if noise == "heavy" else rng.normal(size=(1500, 100))
    if noise == "growing":
        shocks *= np.linspace(1, 3, 100)
    df = long(1000 + shocks.cumsum(axis=1) * rng.uniform(0.1, 5, (1500, 1)))
    _, rows = held_out(df, 6, models=["naive", "theta"], level=[50, 80, 95])
    for level, tolerance in ((50, 4), (80, 3), (95, 2)):
        assert coverage(rows, level) == pytest.approx(level, abs=tolerance)
        for _, step in rows.group_by("ds"):
            assert coverage(step, level) == pytest.approx(level, abs=5)


def test_the_bounds_of_lone_series_cover():
    rng = np.random.default_rng(4)
    panels = [long(50 + rng.normal(size=(1, 70)).cumsum(axis=1)) for _ in range(150)]
    rows = pl.concat(held_out(df, 4, models=["naive", "theta"])[1] for df in panels)
    assert coverage(rows, 80) == pytest.approx(81, abs=5)
    assert coverage(rows, 95) == pytest.approx(96, abs=3)


def test_widths_follow_a_series_current_scale():
    rng = np.random.default_rng(5)
    noise = np.exp(0.1 * rng.normal(size=(200, 200)).cumsum(axis=1))
    noise[0], noise[1] = np.repeat([1, 6], [170, 30]), np.repeat([6, 1], [30, 170])
    run = fp.forecast(long(500 + noise * rng.normal(size=noise.shape)), 4, preset="fast")
    width = run.forecast["forecast-hi-80"] - run.forecast["forecast-lo-80"]
    assert width[0] > 2.5 * width[4]


def test_one_wild_value_does_not_carry_the_forecast_away():
    values = seasonal(np.random.default_rng(6), 20, 100)
    expected = fp.forecast(long(values), 6).forecast.head(6)
    values[0, 90] = 1e5
    found = fp.forecast(long(values), 6).forecast.head(6)
    np.testing.assert_allclose(found["forecast-median"], expected["forecast-median"], rtol=0.25)


@pytest.mark.parametrize(("length", "period"), [(120, 6), (50, 12)])
def test_the_season_of_integer_time_is_found_and_told(length, period):
    df = long(seasonal(np.random.default_rng(7), 10, length, period))
    summary = fp.forecast(df, 6, preset="fast").summary
    assert summary["seasons"] == [period]
    assert f"every {period} steps" in summary["choices"][0]
    assert fp.forecast(df, 6, preset="fast", season_length=1).summary["seasons"] == []


def test_presets_add_models():
    df = long(seasonal(np.random.default_rng(8), 3, 60))
    fast, balanced, best = (
        set(fp.forecast(df, 3, preset=preset).weights.columns)
        for preset in ("fast", "balanced", "best")
    )
    assert fast < balanced < best


def test_series_beyond_the_sample_are_served_alike():
    rng = np.random.default_rng(9)
    df = long(300 + rng.normal(size=(4500, 26)).cumsum(axis=1))
    run, rows = held_out(df, 6, models=["naive", "pooled_smoothing"], save_backtests=True)
    assert run.summary["n_sampled"] < run.summary["n_series"] == 4500
    assert coverage(rows, 80) == pytest.approx(80, abs=2)
    mine = run.leaderboard.select("model", "mae", "rmse", "n_cells").sort("model")
    theirs = fp.compare(run.backtests).leaderboard.select(mine.columns).sort("model")
    np.testing.assert_allclose(mine.drop("model"), theirs.drop("model"), rtol=1e-12)
    shuffled = df.filter(pl.col("ds") < 20).sample(fraction=1, shuffle=True, seed=0)
    again = fp.forecast(shuffled, 6, models=["naive", "pooled_smoothing"], threads=3)
    assert again.forecast.equals(run.forecast)
    assert again.leaderboard.equals(run.leaderboard)


def test_a_spike_long_ago_does_not_widen_the_bounds():
    values = seasonal(np.random.default_rng(0), 1, 480)
    widths = []
    for spike in (0, 1e7):
        values[0, 70] += spike
        rows = fp.forecast(long(values), 6, season_length=6).forecast
        widths.append((rows["forecast-hi-80"] - rows["forecast-lo-80"]).mean())
    assert widths[1] < 3 * widths[0]
