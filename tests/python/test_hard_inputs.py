"""Ordinary data that breaks forecasting software, each case at its smallest.

Calendars, ids, files, totals and triangles have such cases in their own modules too.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel import _core
from forepanel.cli import main

BOUNDS = [f"forecast-{name}" for name in ("lo-95", "lo-80", "median", "hi-80", "hi-95")]


def panel_of(start="2024-05-01", freq="D", **series):
    return pd.concat(
        [
            pd.DataFrame(
                {"unique_id": name, "ds": pd.date_range(start, periods=len(y), freq=freq), "y": y}
            )
            for name, y in series.items()
        ],
        ignore_index=True,
    )


def walks(n_series, length, seed=0):
    steps = np.random.default_rng(seed).normal(size=(n_series, length))
    return {f"w{i}": 100 + row.cumsum() for i, row in enumerate(steps)}


def notes_of(run, code):
    return run.notes[run.notes["code"] == code].set_index("id")["message"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Forecasts a file with naive; returns the rows as text, or else the error."""
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "in.csv").write_text(text)
        usual = ["--horizon", "1", "--models", "naive", "--out", "run"]
        if main(["forecast", "in.csv", *usual, *flags]):
            return " ".join(capsys.readouterr().err.split())
        return pd.read_csv("run/forecast.csv", dtype=str, keep_default_na=False)

    return run


def daily_csv(ids, values=("1", "2", "3"), sep=","):
    rows = [(name, f"2024-05-0{day + 1}", y) for name in ids for day, y in enumerate(values)]
    return "".join(sep.join(row) + "\n" for row in [("sku", "date", "sales"), *rows])


# Values


def test_constant_and_zero_series_keep_their_value():
    df = panel_of(A=[4] * 24, B=[0] * 24)
    rows = fp.forecast(df, 2).forecast
    np.testing.assert_allclose(rows["forecast"], [4, 4, 0, 0])
    assert np.isfinite(rows[BOUNDS]).all(axis=None)


def test_a_very_short_series_leaves_the_others_alone():
    long = walks(3, 60)
    alone = fp.ETSForecaster().fit(panel_of(**long)).predict(2, level=[80])
    beside = fp.ETSForecaster().fit(panel_of(**long, z=[3, 5, 4, 6])).predict(2, level=[80])
    pd.testing.assert_frame_equal(beside[:6], alone)
    assert np.isfinite(beside[["forecast-lo-80", "forecast-hi-80"]]).all(axis=None)


def test_intermittent_demand_gets_no_multiplicative_model():
    df = panel_of(A=[0, 0, 6, 0, 0, 0, 1, 0] * 8)
    assert "M" not in fp.ETSForecaster().fit(df).summary()["model"].item()
    assert fp.forecast(df, 8).forecast["forecast"].between(0, 6).all()


@pytest.mark.parametrize("name", ["ets", "auto_arima", "kalman"])
@pytest.mark.parametrize("y", [np.arange(1.0, 41), 2.0 ** np.arange(40), [1.0, 5] * 20])
def test_a_candidate_without_errors_does_not_win_by_an_infinite_likelihood(name, y):
    model = fp.model(name).fit(panel_of(A=y))
    assert not np.isinf(model.summary().select_dtypes("number")).any(axis=None)
    assert np.isfinite(model.forecast(3).quantiles([0.05, 0.95])).all()


def test_a_huge_value_comes_through_the_command_exactly(command):
    assert command(daily_csv("A", ["1", "2", "9000000001.25"]))["forecast"][0] == "9000000001.25"


@pytest.mark.parametrize("cell", ["inf", "12 boxes"])
def test_an_unusable_number_is_named_with_its_date(command, cell):
    error = command(daily_csv("A", ["1", cell, "3"]))
    assert cell in error
    assert "2024-05-02" in error
    with pytest.raises(fp.DataError, match=f"{cell}.*2024-05-02"):
        fp.forecast(panel_of(A=["1", cell, "3"]), 1, target_col="y")


def test_decimal_commas_in_a_semicolon_file_are_read(command):
    assert command(daily_csv("A", ["1,5", "2", "3,25"], sep=";"))["forecast"][0] == "3.25"


@pytest.mark.parametrize(
    "model",
    [
        fp.ETSForecaster(error="multiplicative"),
        fp.PiecewiseLinearSeasonalForecaster(growth="logistic", floor=0, cap=10),
    ],
)
def test_returns_are_refused_only_where_they_were_ruled_out(model):
    df = panel_of(A=[5, -2, 6], B=[5, 2, 6])
    assert list(fp.forecast(df, 1, models=["naive"]).forecast["forecast"]) == [6, 6]
    with pytest.raises(fp.ForepanelError, match="A has -2 on 2024-05-02") as caught:
        model.fit(df)
    assert caught.value.series == ("A",)


def test_an_integer_column_gives_what_floats_give():
    as_integers, as_floats = (fp.forecast(panel_of(A=y), 2) for y in ([3, 8, 5], [3.0, 8.0, 5.0]))
    pd.testing.assert_frame_equal(as_integers.forecast, as_floats.forecast, check_exact=True)


def many(n_series, length=8):
    y = np.random.default_rng(0).normal(50, 5, n_series * length)
    ids, steps = np.divmod(np.arange(len(y)), length)
    return pd.DataFrame({"unique_id": ids, "ds": steps, "y": y})


def test_one_failure_among_30_000_series_is_a_note():
    df = many(30_000).query("unique_id != 12345 or ds < 2")
    run = fp.forecast(df, 1, models=["theta"], preset="fast")
    assert np.isfinite(run.forecast[BOUNDS]).all(axis=None)
    notes = notes_of(run, "fallback_model")
    assert list(notes.index) == [12345]
    assert "naive" in notes[12345].lower()
    assert "3 values" in notes[12345]


# Rows and ids


@pytest.mark.parametrize(
    "ids", [["007", "12:16", "7", "NA"], ["9007199254740992", "9007199254740993"]]
)
def test_ids_come_back_as_they_were_spelled(command, ids):
    assert list(command(daily_csv(ids))["sku"]) == ids


def test_a_retired_series_goes_on_from_its_own_end():
    run = fp.forecast(panel_of("2023-01-01", "MS", A=[1] * 6, B=[1] * 12), 1)
    assert list(run.forecast["ds"].astype(str)) == ["2023-07-01", "2024-01-01"]
    assert list(notes_of(run, "stale").index) == ["A"]


def test_an_unseen_id_is_forecast_only_on_request():
    df = panel_of(**walks(3, 30))
    run = fp.forecast(df, 1, future=pd.DataFrame({"unique_id": ["N"]}), models=["naive"])
    assert list(notes_of(run, "no_history").index) == ["N"]
    with pytest.raises(fp.DataError, match="N: not among the fitted series"):
        fp.NaiveForecaster().fit(df).advance(panel_of("2024-05-31", N=[1]))


def test_a_missing_value_is_not_zero():
    frame = fp.ForecastFrame.from_frame(panel_of(A=[4, np.nan, 8]), gaps="missing")
    assert fp.HistoricMeanForecaster().fit(frame).forecast(1).mean == 6


def test_an_undeclared_column_is_never_a_regressor():
    df = panel_of(**walks(2, 60))
    stray = df.assign(region=df["y"].shift(-1).fillna(0))
    with_it, without = (fp.forecast(d, 2, models=["piecewise_linear"]) for d in (stray, df))
    pd.testing.assert_frame_equal(with_it.forecast, without.forecast, check_exact=True)
    assert with_it.columns.unused == ("region",)


def test_future_values_are_matched_by_id_date_and_name():
    rng = np.random.default_rng(0)
    df = panel_of(**walks(2, 43)).assign(price=rng.normal(size=86), ads=rng.normal(size=86))
    is_past = df["ds"] <= "2024-06-09"

    def run(future):
        options = {"known_future": ["price", "ads"], "models": ["piecewise_linear"]}
        return fp.forecast(df[is_past], 3, future=future.drop(columns="y"), **options).forecast

    pd.testing.assert_frame_equal(run(df[~is_past].iloc[::-1, ::-1]), run(df[~is_past]))
    with pytest.raises(fp.DataError, match="'price' has no value for 2024-06-12") as caught:
        run(df[~is_past][:-1])
    assert caught.value.series == ("w1",)


# Calendar


def test_one_clear_date_settles_an_ambiguous_column(command):
    def text(*days):
        return "date,sales\n" + "".join(f"{day:02}/04/2024,{day}\n" for day in days)

    assert "--date-format" in command(text(3, 4, 5))
    assert command(text(11, 12, 13))["date"][0] == "2024-04-14"


def test_the_day_of_a_clock_change_has_25_hours():
    df = panel_of(pd.Timestamp("2024-10-24", tz="Europe/Berlin"), "h", A=np.arange(72))
    times = fp.forecast(df, 30, models=["naive"]).forecast["ds"]
    assert (times[times.dt.day == 27].nunique(), str(times.dt.tz)) == (25, "Europe/Berlin")


def test_a_week_carries_the_holiday_within_it():
    model = fp.PiecewiseLinearSeasonalForecaster(holidays=[{"holiday": "fair", "ds": "2024-05-15"}])
    weeks = panel_of("2024-04-01", "W-MON", A=np.ones(12))
    table = model.make_future_dataframe(weeks, 1, include_history=True)
    assert list(table.query("fair == 1")["ds"].astype(str)) == ["2024-05-13"]


# Intervals


def test_overlapping_windows_need_only_the_points_that_they_span():
    model = fp.NaiveForecaster().fit(panel_of(**walks(1, 60)))
    with pytest.warns(Warning, match="overlap"):
        fitted = fp.SplitConformal(alpha=0.1).calibrate_cv(model, 20, horizon=12, step_size=1)
    assert np.isfinite(fitted.truths_calibration_).sum() == 20 * 12
    assert len(np.unique(fitted.truths_calibration_)) == 31


def test_a_floor_cuts_the_lower_bound_alone():
    df = panel_of(A=[*np.random.default_rng(0).exponential(3, 200), 1])
    floored, free = (
        fp.forecast(df, 1, models=["naive"], level=[80], allow_negative=allow).forecast.iloc[0]
        for allow in (False, True)
    )
    assert free["forecast-lo-80"] < 0
    assert (floored["forecast-lo-80"], floored["forecast-median"]) == (0, 1)
    assert floored["forecast-hi-80"] == pytest.approx(free["forecast-hi-80"], rel=0.05)


def test_quantiles_that_were_learned_apart_do_not_cross():
    levels = [0.1, 0.45, 0.5, 0.55, 0.9]
    model = fp.NeuralPanelForecaster(n_forecasts=3, quantiles=levels, epochs=1)
    quantiles = model.fit(panel_of(**walks(20, 40))).forecast(3).quantiles(levels)
    assert (np.diff(quantiles) >= 0).all()


@pytest.mark.parametrize("level", [-10, 150])
def test_a_bad_level_gives_the_valid_range(level):
    df = panel_of(A=[1, 2, 3])
    with pytest.raises(fp.OptionError, match=r"1.* 100"):
        fp.forecast(df, 1, level=[level])
    with pytest.raises(fp.OptionError, match=r"1.* 100"):
        fp.NaiveForecaster().fit(df).predict(1, level=[level])


# Backtests and scores


def test_values_after_a_cutoff_reach_neither_through_the_target_nor_a_regressor():
    df = panel_of(**walks(6, 70)).assign(footfall=np.random.default_rng(1).normal(size=420))
    factor = np.where(df["ds"] > "2024-06-25", 100, 1)

    def issued(data):
        run = fp.forecast(data, 3, historical=["footfall"], cutoffs=["2024-06-15", "2024-06-25"])
        return run.backtests.drop(columns="y")

    changed = df.assign(y=df["y"] * factor, footfall=df["footfall"] * factor)
    pd.testing.assert_frame_equal(issued(changed), issued(df), check_exact=True)


def test_the_scale_ends_at_the_cutoff():
    df = pd.DataFrame({"unique_id": "A", "ds": range(4), "y": [1, 2, 3, 103]})
    run = fp.forecast(df, 1, models=["naive"], cutoffs=[2])
    assert run.leaderboard["mase"].item() == 100


def test_a_young_series_joins_the_windows_that_it_can():
    df = pd.concat([panel_of(A=np.arange(100.0)), panel_of("2024-08-03", B=np.arange(6.0))])
    cutoffs = pd.date_range(end="2024-08-06", periods=5, freq="2D").date
    run = fp.forecast(df, 2, models=["naive"], cutoffs=cutoffs)
    young = run.backtests.query("unique_id == 'B'")
    assert list(young["ds"].dt.day) == [5, 6, 7, 8]
    assert (list(young["y"]), list(young["naive"])) == ([2, 3, 4, 5], [1, 1, 3, 3])
    assert "3 of the 5" in notes_of(run, "cutoffs_missed")["B"]


def test_a_shared_model_sees_no_series_after_the_cutoff():
    rng = np.random.default_rng(0)
    df = panel_of("2020-01-01", "MS", A=rng.normal(50, 5, 54), B=rng.normal(50, 5, 60))

    def issued(data):
        run = fp.forecast(data, 1, models=["neural_panel"], cutoffs=["2024-05-01"])
        return run.backtests.drop(columns="y").dropna()

    before = issued(df)
    assert list(before["unique_id"]) == ["A", "B"]
    changed = df.assign(y=df["y"].where(df["ds"] <= "2024-05-01", 1e4))
    pd.testing.assert_frame_equal(issued(changed), before, check_exact=True)


def compared(y, history, **models):
    """A series for each outcome, with one cell at step 3."""
    cells = pd.DataFrame({"unique_id": range(len(y)), "ds": 3, "cutoff": 2, "y": y, **models})
    rows = [(i, t, value) for i, past in enumerate(history) for t, value in enumerate(past)]
    result = fp.compare(cells, history=pd.DataFrame(rows, columns=["unique_id", "ds", "y"]))
    return result.leaderboard.set_index("model"), result.dropped


def test_a_flat_history_has_no_mase_for_any_model():
    board, _ = compared([5, 6], [[4, 4, 4], [1, 2, 3]], X=[5, 4], Z=[9, 3])
    assert list(board["mase"]) == [2, 3]
    assert list(board["n_cells_dropped"]) == [1, 1]


def test_skipping_the_hardest_series_does_not_win():
    board, dropped = compared([5, 100], [[1, 2, 3]] * 2, X=[3, np.nan], Z=[4, 3])
    assert list(board.index) == ["Z", "X"]
    assert list(board["n_cells"]) == [1, 1]
    assert "X" in dropped.to_csv()


def test_an_actual_on_the_bound_is_covered():
    board, _ = compared([0], [[1, 2, 3]], **{"X": [1], "X-lo-80": [0], "X-hi-80": [2]})
    assert board["coverage_80"].item() == 1


def test_one_model_under_two_names_ties_on_the_board():
    board, _ = compared([5, 6, 9], [[1, 2, 3]] * 3, X=[4, 4, 4], Z=[4, 4, 4])
    assert (list(board["rank"]), list(board["verdict"])) == ([1, 1], ["best", "tie"])


# Triangles


def triangle(*rows):
    return np.array([[*row, *[np.nan] * (len(rows[0]) - len(row))] for row in rows], float)


def test_a_recovery_is_refused_by_its_cell_only_where_increments_must_be_positive():
    losses = triangle([100, 130, 120], [90, 125], [80])
    assert _core.fit_reserve("chain_ladder", {}, losses, None).parameters()["factor_24"] < 1
    with pytest.raises(fp.ForepanelError, match=r"(?s)negative.*36|36.*negative"):
        _core.fit_reserve("england_verrall_odp", {}, losses, np.full(3, 200.0))


# Running


def test_a_series_gets_the_same_numbers_on_1_and_16_threads():
    df = panel_of(**walks(40, 50))
    one, sixteen = (fp.forecast(df, 3, threads=n).forecast for n in (1, 16))
    pd.testing.assert_frame_equal(one, sixteen, check_exact=True)


def test_another_openmp_library_runs_beside_it():
    pytest.importorskip("lightgbm")
    script = """
import lightgbm, forepanel
import numpy as np
import polars as pl
X = np.random.default_rng(0).normal(size=(4000, 2))
df = pl.DataFrame(dict(unique_id=np.arange(4000) // 40, ds=np.arange(4000) % 40, y=X[:, 0]))
for _ in range(2):
    lightgbm.train(dict(num_threads=2, verbose=-1), lightgbm.Dataset(X, X[:, 1]), 3)
    print(len(forepanel.forecast(df, 2, models=["theta"], threads=2).forecast))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout.split() == [b"200", b"200"]


def test_ten_times_the_series_keep_ten_times_the_state(tmp_path):
    sizes = []
    for n_series in (10_000, 100_000):
        run = fp.forecast(many(n_series), 1, models=["naive"])
        run.save(tmp_path / "run.fpl")
        sizes.append(((tmp_path / "run.fpl").stat().st_size, run.summary["n_sampled"]))
    assert sizes[1][0] <= 10.5 * sizes[0][0]
    assert sizes[1][1] == sizes[0][1]


def test_a_long_season_gets_a_bounded_search():
    t = np.arange(156)
    y = 50 + 10 * np.sin(2 * np.pi * t / 52) + np.random.default_rng(0).normal(size=156)
    model = fp.AutoARIMAForecaster().fit(panel_of(freq="W", A=y))
    np.testing.assert_allclose(model.forecast(52).mean[0], y[:52], atol=7)
    longer = fp.AutoARIMAForecaster(season_length=500).fit(panel_of(**walks(1, 1500)))
    assert list(longer.notes_["code"]) == ["search_cut_short"]
