"""The main job from Python."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import forepanel as fp

LOCAL = ["theta", "seasonal_naive", "naive"]
NESTED = [f"forecast-{name}" for name in ("lo-95", "lo-80", "median", "hi-80", "hi-95")]


def assert_complete(run, n_series, horizon):
    assert len(run.forecast) == n_series * horizon
    assert np.isfinite(run.forecast[["forecast", *NESTED]]).all(axis=None)
    assert (np.diff(run.forecast[NESTED], axis=1) >= 0).all()


def panel_of(**series):
    rows = [(name, t, y) for name, values in series.items() for t, y in enumerate(values)]
    return pd.DataFrame(rows, columns=["unique_id", "ds", "y"])


def walks(n_series, length, seed=0):
    steps = np.random.default_rng(seed).normal(size=(n_series, length))
    return {f"w{i:04}": (100 + row.cumsum()) * (1 + i % 7) for i, row in enumerate(steps)}


def test_result_has_the_documented_shape_and_survives_saving(ragged_df, tmp_path):
    stages = []
    df = ragged_df.rename(columns={"unique_id": "shop", "ds": "day", "y": "sales"})
    run = fp.forecast(df, 7, progress=lambda stage, done: stages.append(done))
    assert_complete(run, 6, 7)
    assert list(run.forecast.columns[:4]) == ["shop", "day", "forecast", "forecast-median"]
    assert run.leaderboard["score"].is_monotonic_increasing
    assert run.leaderboard["model"].iloc[-1] == "naive"
    assert set(run.leaderboard["model"]) == {"combination", *run.summary["weights"]}
    np.testing.assert_allclose(run.weights.set_index("shop").sum(axis=1), 1, rtol=1e-6)
    assert stages == sorted(stages)
    assert stages[-1] == 1

    run.save(tmp_path / "run.fpl")
    for restored in (fp.load(tmp_path / "run.fpl"), pickle.loads(pickle.dumps(run))):
        for table in ("forecast", "leaderboard", "notes", "weights"):
            pd.testing.assert_frame_equal(getattr(restored, table), getattr(run, table))


def test_damaged_files_are_refused(ragged_df, tmp_path):
    path = tmp_path / "run.fpl"
    fp.forecast(ragged_df, 2, models=["naive"]).save(path)
    good = path.read_bytes()
    for bad, message in [
        (good[:-20], "truncated"),
        (good[:200] + bytes([good[200] ^ 1]) + good[201:], "altered"),
        (good[:8] + b"\x63" + good[9:], "upgrade"),
        (b"id,ds,y", "not a forepanel file"),
    ]:
        path.write_bytes(bad)
        with pytest.raises(fp.SavedStateError, match=message):
            fp.load(path)


@pytest.mark.parametrize("kind", [pl.from_pandas, pa.Table.from_pandas])
def test_the_same_kind_of_frame_comes_out(ragged_df, kind):
    run = fp.forecast(kind(ragged_df), 3, models=LOCAL)
    assert {type(run.forecast), type(run.leaderboard), type(run.notes)} == {type(kind(ragged_df))}
    expected = fp.forecast(ragged_df, 3, models=LOCAL).forecast
    pd.testing.assert_frame_equal(run.forecast.to_pandas(), expected)


def test_threads_and_row_order_change_nothing(ragged_df):
    one = fp.forecast(ragged_df, 5, threads=1)
    many = fp.forecast(ragged_df.sample(frac=1, random_state=0), 5, threads=4)
    pd.testing.assert_frame_equal(one.forecast, many.forecast, check_exact=True)
    pd.testing.assert_frame_equal(one.leaderboard, many.leaderboard, check_exact=True)


@pytest.mark.parametrize("models", [[], ["neural_panel"]])
def test_later_rows_of_other_series_change_nothing(ragged_df, models):
    ends = {"s0": "2024-05-01", "s1": "2024-05-20", "s3": "2024-05-22"}
    df = ragged_df[~(ragged_df["ds"] > pd.to_datetime(ragged_df["unique_id"].map(ends)))]
    before = fp.forecast(df, 5, models=models).forecast
    for name, end in ends.items():
        changed = df.assign(y=df["y"].where(df["ds"] <= end, df["y"] * 100))
        after = fp.forecast(changed, 5, models=models).forecast
        rows = before["unique_id"] == name
        pd.testing.assert_frame_equal(after[rows], before[rows], check_exact=True)
        assert not after.equals(before)


def test_awkward_series_get_forecasts_and_notes():
    awkward = {
        "constant": [4] * 24,
        "zero": [0] * 24,
        "one": [5],
        "short": [3, 5, 4, 6],
        "sparse": [0, 0, 6, 0, 0, 0, 1, 0] * 8,
        "returns": [5, -2, 6] * 10,
        "huge": 9e15 + 1e12 * np.arange(40),
    }
    run = fp.forecast(panel_of(**walks(10, 80), **awkward), 6, season_length=4)
    assert_complete(run, 17, 6)
    rows = run.forecast.set_index("unique_id")
    np.testing.assert_allclose(rows.loc[["constant", "zero"], "forecast"], [4] * 6 + [0] * 6)
    assert rows.loc["sparse", "forecast"].between(0, 6).all()
    assert rows.drop("returns")[NESTED].min(axis=None) >= 0
    assert {"one", "short"} <= set(run.notes["id"])


@pytest.mark.parametrize("values", [[5], [5, 6], [3, 5, 4, 6], [2] * 30, list(range(30))])
def test_a_panel_of_one_short_series(values):
    assert_complete(fp.forecast(panel_of(A=values), 12), 1, 12)


@pytest.mark.parametrize("model", [*LOCAL, "neural_panel"])
def test_only_a_long_exact_history_gets_bounds_without_width(model):
    young = {"one": [500], "two": [500, 500], "cycle": [10, 20, 30, 40, 10]}
    others = {"step": [5] * 60 + [9] * 20, "flat": [4] * 30}
    run = fp.forecast(
        panel_of(**walks(10, 80), **young, **others), 4, season_length=4, models=[model]
    )
    gains = run.forecast.set_index("unique_id")[NESTED[2:]].diff(axis=1).iloc[:, 1:]
    assert gains.loc[list(young)].min(axis=None) > 1
    assert gains.drop("flat").min(axis=None) > 1e-5
    assert gains.loc["flat"].max(axis=None) < 1e-3


def test_tied_errors_leave_each_level_its_own_width():
    forecast = fp.forecast(panel_of(A=[5] * 100 + [9] * 30), 3, models=LOCAL).forecast
    assert (np.diff(forecast[NESTED[2:]], axis=1) > 1e-3).all()


def test_a_note_gives_the_cause_of_a_fallback_and_no_advice():
    notes = fp.forecast(panel_of(**walks(3, 40), A=[3, 4]), 2, models=["theta"]).notes
    assert notes.query("code == 'fallback_model'")["message"].item().endswith("3 values.")


def test_negative_numbers_need_permission():
    df = panel_of(A=np.linspace(30, 1, 30))
    assert fp.forecast(df, 20, models=["theta"]).forecast["forecast"].min() == 0
    assert fp.forecast(df, 20, models=["theta"], allow_negative=True).forecast["forecast"].min() < 0


def test_a_model_that_cannot_skip_missing_values_gives_way():
    series = walks(5, 60)
    series["w0002"][50] = np.nan
    run = fp.forecast(panel_of(**series), 3, gaps="missing", models=["neural_panel"])
    assert_complete(run, 5, 3)
    assert list(run.weights["neural_panel"]) == [1, 1, 0, 1, 1]
    note = run.notes.query("code == 'fallback_model'").iloc[0]
    assert (note["id"], "missing values" in note["message"]) == ("w0002", True)


def test_pooled_bounds_follow_the_scale():
    run = fp.forecast(
        panel_of(**walks(30, 80), A=[3, 5, 4, 6], B=[3e3, 5e3, 4e3, 6e3]), 3, models=LOCAL
    )
    rows = run.forecast.set_index("unique_id")[NESTED]
    np.testing.assert_allclose(rows.loc["B"], 1000 * rows.loc["A"].to_numpy())
    assert set(run.notes.query("code == 'panel_bounds'")["id"]) == {"A", "B"}


def test_bounds_cover_on_random_walks():
    df = panel_of(**walks(1000, 106))
    run = fp.forecast(df[df["ds"] < 100], 6, models=LOCAL)
    rows = run.forecast.merge(df)
    for level in (80, 95):
        covered = rows["y"].between(rows[f"forecast-lo-{level}"], rows[f"forecast-hi-{level}"])
        assert 100 * covered.mean() == pytest.approx(level, abs=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "`horizon` must be a whole number, at least 1"),
        ({"level": [150]}, "at least 1 and below 100; got 150"),
        ({"level": [0.8]}, "got 0.8"),
        ({"models": ["prophet"]}, "the models are naive"),
        ({"freq": "fortnightly"}, "not a frequency"),
        ({"horizont": 3}, "no option 'horizont'"),
    ],
)
def test_bad_options(ragged_df, options, message):
    with pytest.raises(fp.OptionError, match=message):
        fp.forecast(ragged_df, **({"horizon": 3} | options))


def test_a_variant_on_the_leaderboard_can_be_asked_for(ragged_df):
    board = fp.forecast(ragged_df, 3, models=["damped_ets", "naive"]).leaderboard
    assert set(board["model"]) == {"damped_ets", "naive", "combination"}
