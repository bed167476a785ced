"""`compare`, from Python and as a command, and the main job's side of it."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import forepanel as fp
from forepanel.cli import main

KEYS = ["unique_id", "ds", "cutoff", "y"]


def noise(n_series=20, length=60, seed=0):
    return pl.DataFrame(
        {
            "unique_id": np.repeat([f"s{i:02}" for i in range(n_series)], length),
            "ds": np.tile(np.arange(length), n_series),
            "y": np.random.default_rng(seed).normal(100, 5, n_series * length),
        }
    )


def backtests(history, cutoffs=range(19, 58, 2)):
    """Two equally good models, the first with true 90% bounds, and a biased one."""
    windows = [
        history.filter(pl.col("ds").is_between(c + 1, c + 2)).with_columns(cutoff=c)
        for c in cutoffs
    ]
    table = pl.concat(windows).select(KEYS)
    errors = np.random.default_rng(1).normal(0, 1, (3, len(table)))
    bounds = {"good-lo-90": pl.lit(100 - 8.224), "good-hi-90": pl.lit(100 + 8.224)}
    return table.with_columns(
        good=100 + errors[0], twin=100 + errors[1], biased=106 + errors[2], **bounds
    )


def by_model(board, column):
    return dict(zip(board["model"], board[column], strict=True))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, **tables):
        for name, table in tables.items():
            table.write_csv(f"{name}.csv")
        return main(line.split()), *capsys.readouterr()

    return command


def test_the_board_matches_a_direct_calculation():
    history = noise()
    table = backtests(history)
    board = fp.compare(table, history=history).leaderboard
    changes = pl.col("y").diff().over("unique_id")
    scales = history.select(
        "unique_id",
        cutoff=pl.col("ds").cast(table["cutoff"].dtype),
        scale=changes.abs().cum_sum().over("unique_id") / pl.col("ds"),
        square=changes.pow(2).cum_sum().over("unique_id") / pl.col("ds"),
    )
    rows = table.join(scales, on=["unique_id", "cutoff"])
    for row in board.iter_rows(named=True):
        error = pl.col("y") - pl.col(row["model"])
        mase = rows.select((error.abs() / pl.col("scale")).mean()).item()
        roots = rows.group_by("unique_id").agg(root=(error**2 / pl.col("square")).mean().sqrt())
        assert (row["mase"], row["pooled_rmsse"]) == pytest.approx((mase, roots["root"].mean()))
        assert row["score"] == pytest.approx(np.sqrt(mase * roots["root"].mean()))
    assert board["verdict"].to_list() == ["best", "within_noise", "worse"]
    assert by_model(board, "coverage_90")["good"] == pytest.approx(0.9, abs=0.03)
    assert by_model(board, "coverage_90")["twin"] is None


def test_the_standard_error_is_the_spread_of_the_gap():
    gaps, errors = [], []
    for seed in range(60):
        history = noise(n_series=15, seed=seed)
        table = backtests(history).select(*KEYS, "good", "biased")
        board = fp.compare(table, history=history).leaderboard
        gaps.append(board["behind"][1])
        errors.append(board["se"][1])
    assert np.mean(errors) == pytest.approx(np.std(gaps), rel=0.3)


def test_tables_are_joined_by_key_whatever_their_kind():
    table = backtests(noise())
    whole = fp.compare(table).leaderboard
    parts = [table.drop("twin").reverse(), table.select(*KEYS, "twin")]
    assert fp.compare(parts).leaderboard.equals(whole)
    board = fp.compare([part.to_pandas() for part in parts]).leaderboard
    np.testing.assert_array_equal(board["score"], whole["score"])
    assert (whole["mase"].count(), whole["scaled_status"][0]) == (0, "na: no_history")


def test_bounds_may_be_spelled_with_spaces():
    table = backtests(noise(2))
    spaced = table.rename({"good-lo-90": "good Lo 90", "good-hi-90": "good Hi 90"})
    assert fp.compare(spaced).leaderboard.equals(fp.compare(table).leaderboard)


def test_an_empty_bound_costs_only_the_interval_scores():
    table = backtests(noise()).with_columns(
        pl.col("good-lo-90").alias("twin-lo-90"), pl.col("good-hi-90").alias("twin-hi-90")
    )
    table[0, "twin-lo-90"] = None
    result = fp.compare(table)
    assert result.leaderboard["n_cells"].to_list() == [800] * 3
    assert "interval_score_90" in result.dropped["score"]
    assert set(result.dropped["missing_from"]) == {"twin"}


@pytest.mark.parametrize("as_pandas", [False, True])
def test_draws_may_be_long_in_either_way(as_pandas):
    cells = backtests(noise(4)).select(KEYS)
    draws = np.random.default_rng(2).normal(100, 5, (len(cells), 30))
    wide = cells.join(pl.DataFrame({"draw": range(30)}), how="cross", maintain_order="left_right")
    wide = wide.with_columns(normal=draws.ravel(), flat=pl.lit(100.0))
    long = wide.unpivot(index=[*KEYS, "draw"], variable_name="model").sample(
        fraction=1, shuffle=True, seed=0
    )
    for table in (wide, long):
        board = fp.compare(table.to_pandas() if as_pandas else table).leaderboard
        crps = by_model(board, "crps")
        assert crps["normal"] == pytest.approx(fp.scores.crps(cells["y"], draws).mean())
        assert pd.isna(crps["flat"])
    with pytest.raises(fp.DataError, match="has 29 draws"):
        fp.compare(wide[1:])
    with pytest.raises(fp.DataError, match="several rows"):
        fp.compare(long.drop("draw"))
    with pytest.raises(fp.DataError, match="has the outcomes"):
        fp.compare(wide.with_columns(pl.col("y") + pl.col("draw")))


def test_columns_that_count_steps_are_not_models(command):
    table = backtests(noise(2)).with_columns(Horizon=pl.col("ds") - pl.col("cutoff"), fold=1)
    assert command("compare a.csv --out o", a=table)[0] == 0
    assert set(pl.read_csv("o/leaderboard.csv")["model"]) == {"good", "twin", "biased"}


def test_the_command_says_what_is_real_and_who_lost_cells(command):
    table = backtests(noise()).with_columns(twin=pl.when(pl.col("unique_id") != "s00").then("twin"))
    status, output, _ = command("compare a.csv --out o --plots", a=table)
    assert status == 0
    for part in ("really beats 'biased'", "could be luck", "--history", "missing from twin"):
        assert part in output
    assert pl.read_csv("o/leaderboard.csv")["n_cells"].to_list() == [760] * 3
    assert set(pl.read_csv("o/dropped.csv")["unique_id"]) == {"s00"}
    assert {path.name for path in Path("o").glob("*.png")} == {"differences.png", "pit.png"}

    _, output, _ = command("compare a.csv --out o", a=backtests(noise(), [40]))
    assert "this period only" in " ".join(output.split())
    _, output, _ = command("compare a.csv --out o", a=backtests(noise(2), [40]))
    assert "Cannot tell" in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop("cutoff"), "no column 'cutoff'"),
        (lambda t: t.select(KEYS), "no forecasts"),
        (lambda t: t.drop("good-hi-90"), "'good-hi-90'"),
        (lambda t: pl.concat([t, t[:1]]), "several rows"),
        (lambda t: t.with_columns(cutoff="ds"), "not later than its cutoff"),
        (lambda t: t.with_columns(pl.col("y") + 1), "observed value"),
        (lambda t: t.filter(pl.col("cutoff") > 20), "--cutoffs"),
        (lambda t: t.with_columns(twin=pl.lit(np.inf)), "correct or empty"),
        (lambda t: t.with_columns(other=pl.lit(1.0)), "other"),
    ],
)
def test_bad_input_gives_one_message(command, change, message):
    table = backtests(noise(2))
    other = table.select(*KEYS, other=pl.lit(100.0))
    status, output, errors = command("compare a.csv b.csv --out o", a=change(table), b=other)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert not Path("o").exists()


def test_compare_reproduces_the_main_jobs_board(command, ragged_df):
    young = ragged_df.query("unique_id == 's0'").tail(9).assign(unique_id="young")
    sales = pl.from_pandas(pd.concat([ragged_df, young])).rename({"unique_id": "sku", "y": "sales"})
    line = "forecast sales.csv --horizon 3 --models theta,naive --save-backtests --out run"
    assert command(line, sales=sales)[0] == 0
    assert command("compare run/backtests.csv --history sales.csv --out again")[0] == 0
    ours, again = (pl.read_csv(f"{folder}/leaderboard.csv") for folder in ("run", "again"))
    assert ours["model"].equals(again["model"])
    for column in ("score", "mase", "pooled_rmsse", "se", "n_cells"):
        np.testing.assert_allclose(again[column], ours[column], rtol=1e-9)


def test_earlier_results_do_not_pass_for_new_ones(command, ragged_df):
    line = "forecast sales.csv --horizon 3 --models theta,naive --out run"
    assert command(f"{line} --save-backtests", sales=pl.from_pandas(ragged_df))[0] == 0

    assert command("compare run/backtests.csv --plots --out board")[0] == 0
    assert len(list(Path("board").glob("*.png"))) == 2
    assert command("compare run/backtests.csv --out board")[0] == 0
    assert not list(Path("board").glob("*.png"))

    assert command(line)[0] == 0
    assert not Path("run/backtests.csv").exists()


def test_backtests_are_the_same_kept_or_run_again(ragged_df, tmp_path):
    run = fp.forecast(ragged_df, 3, models=["theta", "neural_panel"], save_backtests=True)
    assert list(run.backtests.columns[:7]) == [
        *KEYS,
        "combination",
        "combination-median",
        "combination-lo-95",
    ]
    run.save(tmp_path / "run.fpl")
    pd.testing.assert_frame_equal(fp.load(tmp_path / "run.fpl").backtests, run.backtests)


@pytest.mark.parametrize("model", ["naive", "neural_panel"])
def test_fixed_cutoffs_see_nothing_later(model):
    start = date(2024, 1, 1)
    df = noise(4, 90).filter((pl.col("unique_id") != "s00") | (pl.col("ds") < 70))
    df = df.with_columns(ds=pl.lit(start) + pl.duration(days="ds"))
    cutoffs = [start + timedelta(days) for days in (80, 60)]

    def run_on(data):
        return fp.forecast(data, 4, models=[model], cutoffs=cutoffs)

    run = run_on(df)
    assert dict(run.backtests.group_by("cutoff").len().rows()) == {cutoffs[1]: 16, cutoffs[0]: 12}
    assert run.notes.filter(code="cutoffs_missed")["id"].to_list() == ["s00"]
    later = df.with_columns(y=pl.col("y") * (1 + (pl.col("ds") > cutoffs[1])))
    before, after = (r.backtests.filter(cutoff=cutoffs[1])[model] for r in (run, run_on(later)))
    assert before.count() == 16
    assert before.equals(after)


def test_cutoffs_follow_the_clock_of_the_data():
    steps = fp.forecast(noise(2), 2, models=["naive"], cutoffs=np.array([30, 57]))
    assert set(steps.backtests["cutoff"]) == {30, 57}
    hours = pd.date_range("2024-03-30", periods=80, freq="h", tz="Europe/Paris")
    df = pd.DataFrame({"ds": hours, "y": np.sin(np.arange(80))})
    run = fp.forecast(df, 2, models=["naive"], cutoffs=["2024-03-31 05:00", hours[50]])
    assert list(run.backtests["cutoff"].unique()) == [hours[28], hours[50]]
    assert (
        fp.compare(run.backtests, history=df).leaderboard["mase"][0] == run.leaderboard["mase"][0]
    )
    for cutoffs, message in [([58], "step 0 to step 57"), (["2024-01-01"], "integer steps")]:
        with pytest.raises(fp.OptionError, match=message):
            fp.forecast(noise(2), 2, cutoffs=cutoffs)


def test_a_zero_median_alone_does_not_win_on_sparse_demand():
    rng = np.random.default_rng(0)
    starts = rng.random((30, 81)) < 0.1
    is_sold = starts[:, 1:] | (starts[:, :-1] & (rng.random((30, 80)) < 0.5))
    df = noise(30, 80).with_columns(y=is_sold.ravel() * rng.integers(3, 9, 2400))
    run = fp.forecast(df, 4, models=["naive", "theta"])
    board = run.leaderboard
    mase, score = by_model(board, "mase"), by_model(board, "score")
    assert mase["naive"] < mase["theta"]
    assert score["naive"] > score["theta"]
    assert (run.forecast["forecast"] > 0).mean() > 0.5


def test_a_wild_mean_loses_despite_the_best_median():
    table = backtests(noise()).select(*KEYS, "good", wild=pl.lit(130.0))
    board = fp.compare(table.with_columns(pl.lit(100.0).alias("wild-median"))).leaderboard
    assert board.sort("mae")["model"][0] == "wild"
    assert by_model(board, "verdict") == {"good": "best", "wild": "worse"}
