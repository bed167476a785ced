"""Totals over steps and over groups of series."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import forepanel as fp
from forepanel.cli.app import run as command

OPTIONS = {"models": ["theta", "naive"], "season_length": 1}
START = date(2024, 1, 1)


def stores(values, size):
    """Items in stores of `size`, by day."""
    n_series, length = values.shape
    item = np.repeat(range(n_series), length)
    days = pl.date_range(START, START + timedelta(length - 1), eager=True)
    return pl.DataFrame(
        {
            "item": [f"i{i:04}" for i in item],
            "store": [f"{i // size:03}" for i in item],
            "day": pl.concat([days] * n_series),
            "y": values.ravel(),
        }
    )


def split(df, horizon):
    is_past = pl.col("day") <= df["day"].max() - timedelta(horizon)
    return df.filter(is_past), df.filter(~is_past)


def coverage(rows):
    return 100 * rows["y"].is_between(rows["forecast-lo-80"], rows["forecast-hi-80"]).mean()


@pytest.mark.parametrize("kind", ["noise", "walk", "both"])
def test_lead_time_bounds_cover_however_the_steps_are_related(kind):
    shocks = np.random.default_rng(0).normal(size=(800, 160))
    is_walk = {"noise": 0, "walk": 1, "both": np.arange(800)[:, None] % 2}[kind]
    past, future = split(stores(200 + np.where(is_walk, shocks.cumsum(axis=1), shocks), 1), 6)
    run = fp.forecast(past.drop("store"), 8, total_steps=6, **OPTIONS)
    rows = run.totals.join(
        future.group_by("item").agg(pl.sum("y")), on="item", maintain_order="left"
    )
    assert coverage(rows) == pytest.approx(80, abs=4)
    assert coverage(rows[::2]) == pytest.approx(80, abs=7)

    steps = run.forecast.filter(pl.col("day") <= future["day"].max())
    added = steps.group_by("item", maintain_order=True).agg(pl.selectors.float().sum())
    np.testing.assert_allclose(rows["forecast"], added["forecast"])
    if kind == "noise":
        widths = [(t["forecast-hi-80"] - t["forecast-lo-80"]).mean() for t in (rows, added)]
        assert widths[0] < 0.6 * widths[1]


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_group_bounds_cover_however_the_series_are_related(correlation):
    rng = np.random.default_rng(1)
    common = np.repeat(rng.normal(size=(150, 120)), 8, axis=0)
    shocks = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * rng.normal(
        size=common.shape
    )
    past, future = split(stores(200 + shocks, 8), 4)
    run = fp.forecast(past, 4, group_cols=["store"], total_steps=4, **OPTIONS)
    totals = run.totals.filter(pl.col("item").is_null())
    daily = totals.filter(steps=1).join(
        future.group_by("store", "day").agg(pl.sum("y")), on=["store", "day"]
    )
    whole = totals.filter(steps=4).join(future.group_by("store").agg(pl.sum("y")), on="store")
    assert (len(daily), len(whole)) == (600, 150)
    assert coverage(daily) == pytest.approx(80, abs=5)
    assert coverage(whole) == pytest.approx(80, abs=8)


def test_means_add_up_by_date_and_stale_series_are_told(tmp_path):
    df = stores(50 + np.random.default_rng(2).normal(size=(6, 60)), 3)
    ends = {"i0000": START + timedelta(57), "i0003": START + timedelta(30)}
    df = df.filter(pl.col("day") <= pl.col("item").replace_strict(ends, default=df["day"].max()))
    run = fp.forecast(df, 4, group_cols="store", **OPTIONS)
    added = (
        run.forecast.join(df.select("item", "store").unique(), on="item")
        .filter(pl.col("day") > df["day"].max())
        .group_by("store", "day")
        .agg(pl.sum("forecast"), n_series=pl.len())
        .sort("store", "day")
    )
    assert (
        run.totals["n_series"].to_list() == added["n_series"].to_list() == [3, 3, 2, 2, 2, 2, 2, 2]
    )
    np.testing.assert_allclose(run.totals["forecast"], added["forecast"])
    assert "partial_totals" in run.notes["code"]
    run.save(tmp_path / "run.fpl")
    assert fp.load(tmp_path / "run.fpl").totals.equals(run.totals)


def test_the_command_writes_totals_and_keeps_a_groups_spelling(tmp_path):
    stores(np.random.default_rng(3).poisson(5, (4, 40)), 2).write_csv(tmp_path / "sales.csv")
    flags = ["--horizon", "3", "--total-steps", "2", "--group-cols", "STORE", "--preset", "fast"]
    assert command(["forecast", str(tmp_path / "sales.csv"), *flags, "--out", str(tmp_path)]) == 0
    totals = pl.read_csv(tmp_path / "totals.csv", infer_schema=False)
    assert totals.columns[:6] == ["store", "item", "day", "steps", "n_series", "forecast"]
    assert set(totals["store"]) == {"000", "001"}
    assert len(totals) == 2 * (3 + 1) + 4


def test_bad_totals_are_refused():
    df = stores(np.ones((2, 20)), 1)
    with pytest.raises(fp.OptionError, match="`total_steps` can be at most `horizon`"):
        fp.forecast(df.drop("store"), 3, total_steps=4)
    moved = df.with_columns(
        store=pl.when(pl.col("day") > START).then("store").otherwise(pl.lit("000"))
    )
    with pytest.raises(fp.DataError, match="series i0001: a series must stay in one group"):
        fp.forecast(moved, 3, id_col="item", group_cols=["store"])


def test_the_command_tells_how_far_short_backtests_reach(tmp_path, capsys):
    stores(np.random.default_rng(4).normal(50, 1, (2, 21)), 1).write_csv(tmp_path / "sales.csv")
    flags = ["--horizon", "30", "--group-cols", "store", "--out", str(tmp_path / "run")]
    assert command(["forecast", str(tmp_path / "sales.csv"), *flags]) == 0
    assert "windows of 7 steps" in capsys.readouterr().out
