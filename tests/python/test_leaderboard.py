import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import forepanel as fp
from forepanel import Absence, CohortForecast, HoldoutCells, scores

HISTORY = pl.DataFrame(
    {
        "unique_id": np.repeat(["A", "B", "C"], 14),
        "ds": np.tile(np.arange(14), 3),
        "y": np.r_[np.random.default_rng(0).normal(10, [[1], [5]], (2, 14)).ravel(), [3.0] * 14],
    }
)


def rows(*ids, cutoffs=(9, 11), history=HISTORY):
    """Two steps after each cutoff."""
    return pl.concat(
        history.filter(
            pl.col("unique_id").is_in(ids), pl.col("ds").is_between(cutoff + 1, cutoff + 2)
        ).with_columns(cutoff=cutoff)
        for cutoff in cutoffs
    )


def draws_for(table, shift=0.0):
    """(draw, row); a function of the row alone, so that any order of rows has the same."""
    return (table["y"] + table["ds"] / 10 + shift).to_numpy() + np.array([[-2], [-1], [0.5], [3]])


def forecast(model, table, shift=0.0, history=HISTORY, **keywords):
    cells = HoldoutCells(table, history=history)
    return CohortForecast(model, cells, draws=draws_for(table, shift), **keywords)


def point(model, table, **keywords):
    return CohortForecast(model, HoldoutCells(table), mean=np.ones(len(table)), **keywords)


def unavailable(model, table, reason="fit_failed"):
    return CohortForecast.unavailable(
        model, HoldoutCells(table), density_reason=reason, draws_reason=reason, detail="diverged"
    )


def board_of(*forecasts):
    return {row["model"]: row for row in fp.leaderboard(fp.align_panel(forecasts)).to_dicts()}


def test_scores_match_numpy():
    table = rows("A", "B")
    y, draws = table["y"].to_numpy(), draws_for(table)
    past = {id_: HISTORY.filter(unique_id=id_)["y"].to_numpy() for id_ in "AB"}
    keys = table.select("unique_id", "cutoff").rows()
    scale = np.array([np.abs(past[i][3 : c + 1] - past[i][: c - 2]).mean() for i, c in keys])
    error = y - np.quantile(draws, 0.9, axis=0)
    pinball = np.maximum(0.9 * error, -0.1 * error)
    expected = {
        "mase": np.abs(y - np.median(draws, axis=0)) / scale,
        "squared_error": (y - draws.mean(axis=0)) ** 2,
        "pinball_0.9": pinball,
        "scaled_pinball_0.9": pinball / scale,
        "crps": scores.crps(y, draws, axis=0),
        "scaled_crps": scores.crps(y, draws, axis=0) / scale,
    }

    cells = HoldoutCells(table, history=HISTORY, season_length=3)
    panel = fp.align_panel([CohortForecast("m", cells, draws=draws)])
    row = fp.leaderboard(panel).row(0, named=True)
    assert (row["task"], row["as_of"], row["n_cohorts"]) == (
        "backtest",
        "step 9 to step 11 (2 cutoffs)",
        2,
    )
    for name, losses in expected.items():
        assert row[name] == pytest.approx(losses.sum())
        assert row[f"{name}_per_cell"] == pytest.approx(losses.mean())
        assert panel.by_cohort[name].sum() == pytest.approx(losses.sum())
        np.testing.assert_allclose(panel.pointwise[name].sort(), np.sort(losses))


def test_a_cohort_that_one_member_lacks_leaves_that_panel_alone():
    a, b = rows("A"), rows("B")
    failed = Absence("fit_failed", "diverged")
    panel = fp.align_panel(
        [
            forecast("M1", rows("A", "B")),
            forecast("M2", a),
            point("M2", b, draws_absence=failed, quantiles_absence=failed),
        ]
    )
    board = fp.leaderboard(panel)
    assert board["n_cells_mase"].to_list() == [8, 8]
    assert board["n_cells_crps"].to_list() == [4, 4]
    assert board["n_cells_crps_own"].to_list() == [8, 4]
    assert board["n_cells_crps_dropped"].to_list() == [4, 0]
    assert board["crps"][0] == board["crps"][1]
    dropped = panel.dropped.filter(score="crps")
    assert dropped.select("unique_id", "missing_from").rows() == [("B", "M2")] * 4
    assert panel.absences.filter(axis="draws").rows() == [
        ("M2", "B", "draws", "fit_failed", "cohort", "diverged", 4)
    ]
    assert panel.cells["on_crps_panel"].to_list() == [True] * 4 + [False] * 4


def test_a_non_member_keeps_its_row_and_empties_nothing():
    table = rows("A", "B")
    alone = board_of(forecast("full", table))["full"]
    panel = fp.align_panel(
        [forecast("full", table), point("point", rows("A")), unavailable("broken", table)]
    )
    board = fp.leaderboard(panel)
    assert board["model"].to_list() == ["broken", "full", "point"]
    assert board["crps"].to_list() == [None, alone["crps"], None]
    assert board["crps_status"].to_list() == [
        "na: no_scored_cohorts",
        "scored",
        "na: no_cell_sampler",
    ]
    assert board["n_cohorts"].to_list() == [2, 2, 2]
    assert panel.members["crps"] == ("full",)
    assert panel.members["mase"] == ("full", "point")


def test_where_leaves_out_the_windows_that_a_model_lacks():
    table = rows("A", "B")
    late = table["cutoff"].to_numpy() == 11
    cells = HoldoutCells(table)
    partial = CohortForecast("late", cells, mean=np.where(late, 1, np.nan), where=late)
    board = board_of(partial, CohortForecast("all", cells, mean=np.ones(8)))
    assert board["all"]["squared_error"] == board["late"]["squared_error"]
    assert board["all"]["n_cells_squared_error"] == 4


def test_a_zero_scale_drops_cells_from_scaled_scores_only():
    panel = fp.align_panel([forecast("m", rows("A", "C"))])
    row = fp.leaderboard(panel).row(0, named=True)
    assert (row["n_cells_mase"], row["n_cells_mase_dropped"], row["n_cells_crps"]) == (4, 4, 8)
    assert row["mase"] == board_of(forecast("m", rows("A")))["m"]["mase"]
    dropped = panel.dropped.filter(score="mase").select("unique_id", "reason", "missing_from")
    assert dropped.rows() == [("C", "zero_scale", None)] * 4

    flat = board_of(forecast("m", rows("C")))["m"]
    assert (flat["mase"], flat["mase_status"]) == (None, "na: no_scored_cohorts")


def test_scaled_scores_need_a_history_and_never_read_past_the_cutoff():
    assert board_of(point("m", rows("A")))["m"]["mase_status"] == "na: no_history"
    table = rows("A", "B", cutoffs=[9])
    changed = HISTORY.with_columns(y=pl.when(pl.col("ds") > 9).then(1e6).otherwise("y"))
    assert board_of(forecast("m", table, history=changed)) == board_of(forecast("m", table))


def test_a_missing_outcome_is_no_cell():
    table = rows("A")
    holed = table.with_columns(y=pl.when(pl.col("ds") != 12).then("y"))
    assert board_of(point("m", holed))["m"]["n_cells_squared_error"] == 3


def test_each_level_has_its_own_members():
    table = rows("A")
    y = table["y"].to_numpy()
    bounds = CohortForecast("q", HoldoutCells(table), quantiles={0.8: y + 1, 1 - 0.9: y - 2})
    board = board_of(bounds, forecast("d", table))
    assert board["q"]["pinball_0.1_per_cell"] == pytest.approx(0.2)
    assert board["q"]["pinball_0.1_members"] == "d, q"
    assert board["q"]["pinball_0.8_members"] == "q"
    assert board["q"]["pinball_0.9"] is None


@pytest.mark.parametrize("seed", range(5))
def test_order_and_partition_of_the_input_change_nothing(seed):
    def lacking(table):
        return table.filter((pl.col("unique_id") != "B") | (pl.col("ds") != 10))

    table = rows("A", "B", "C")
    whole = fp.align_panel([forecast("x", table), forecast("y", lacking(table), 1)])
    mixed = table.sample(fraction=1, shuffle=True, seed=seed)
    parts = [forecast("x", part) for part in mixed.partition_by("unique_id")]
    parts += [forecast("y", lacking(part), 1) for part in mixed.partition_by("unique_id")]
    split = fp.align_panel(parts[i] for i in np.random.default_rng(seed).permutation(len(parts)))
    assert fp.leaderboard(split).equals(fp.leaderboard(whole))
    assert fp.leaderboard(split)["n_cells_crps"].to_list() == [11, 11]
    for name in ("cells", "pointwise", "by_cohort", "coverage", "absences", "dropped", "excluded"):
        assert getattr(split, name).equals(getattr(whole, name))


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, pa.Table])
def test_tables_keep_the_kind_of_frame_and_its_names_and_types(kind, zone):
    def convert(frame):
        start = pl.lit(dt.datetime(2024, 3, 20))
        times = {
            name: (start + pl.duration(days=name)).dt.replace_time_zone(zone)
            for name in ("ds", "cutoff")
            if name in frame.columns
        }
        sku = pl.col("unique_id").replace_strict({"A": 10, "B": 9, "C": 8})
        frame = frame.with_columns(unique_id=sku, **times).rename({"unique_id": "sku", "ds": "day"})
        return {pl.DataFrame: frame, pd.DataFrame: frame.to_pandas(), pa.Table: frame.to_arrow()}[
            kind
        ]

    table = rows("A", "B")
    cells = HoldoutCells(
        convert(table), history=convert(HISTORY), season_length=1, id_col="sku", time_col="day"
    )
    panel = fp.align_panel([CohortForecast("m", cells, draws=draws_for(table))])
    board = fp.leaderboard(panel)
    assert isinstance(board, kind)
    assert np.asarray(board["mase"])[0] == pytest.approx(
        board_of(forecast("m", table))["m"]["mase"]
    )
    keys = ["sku", "cutoff", "day"]
    returned, given = (
        pl.DataFrame(t).select(keys).sort(keys) for t in (panel.cells, convert(table))
    )
    assert returned.rows() == given.rows()


A = rows("A")
REFUSALS = {
    "no_forecasts": (0, lambda: []),
    "mixed_task": (1, lambda: [point("x", A), point("y", A, task="other")]),
    "mixed_as_of": (1, lambda: [point("x", A), point("y", rows("A", cutoffs=[9]))]),
    "mixed_segment_schema": (
        1,
        lambda: [
            point("x", A),
            CohortForecast(
                "y", HoldoutCells(A.rename({"unique_id": "sku"}), id_col="sku"), mean=A["y"]
            ),
        ],
    ),
    "mixed_estimator": (1, lambda: [forecast("x", A), forecast("y", A, fair=True)]),
    "mixed_levels": (
        2,
        lambda: [forecast(m, A, levels=[q], each_level=False) for m, q in [("x", 0.1), ("y", 0.2)]],
    ),
    "disagreeing_measure": (
        1,
        lambda: [
            point("x", A),
            CohortForecast("y", HoldoutCells(A, measure="difference"), mean=A["y"]),
        ],
    ),
    "duplicate_cell": (4, lambda: [point("x", rows("A", "B")), point("x", A)]),
    "disagreeing_observed_value": (
        4,
        lambda: [point("x", A), point("y", A.with_columns(pl.col("y") * 1000))],
    ),
    "disagreeing_train_origins": (
        2,
        lambda: [forecast("x", A), forecast("y", A, history=HISTORY.filter(pl.col("ds") > 1))],
    ),
    "disagreeing_scale": (
        2,
        lambda: [forecast("x", A), forecast("y", A, history=HISTORY.with_columns(pl.col("y") * 2))],
    ),
    "disagreeing_exclusion_counts": (
        1,
        lambda: [point("x", A), point("y", A.with_columns(y=pl.when(pl.col("ds") > 10).then("y")))],
    ),
    "inconsistent_absence": (1, lambda: [forecast("x", A), point("x", rows("B"))]),
    "empty_intersection": (4, lambda: [forecast("x", A), point("y", rows("B"))]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_give_their_name_and_count(name):
    count, make = REFUSALS[name]
    forecasts = make()
    with pytest.raises(fp.AlignmentError, match=name.replace("_", " ")) as caught:
        fp.align_panel(forecasts)
    assert type(caught.value) is getattr(fp.errors, name.title().replace("_", "") + "Error")
    assert (caught.value.details["reason"], caught.value.details["count"]) == (name, count)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "no forecast"),
        ({"mean": [1, 2, 3]}, "covers 3 rows but the cells have 4"),
        ({"mean": [], "median": [1, 2, 3, 4]}, "covers 0 rows"),
        ({"mean": [1, 2, np.nan, 4]}, "cutoff step 11, outcome at step 12: `mean` holds"),
        ({"draws": [[1, 2, 3, np.inf]] * 2}, "`draws` holds inf"),
        ({"draws": [[1, 2, 3, 4]]}, "at least 2 draws"),
        ({"draws": np.empty((0, 4))}, "at least 2 draws"),
        ({"draws": [[1, 2, 3, 4]] * 2}, "never vary"),
        ({"draws": draws_for(A), "draws_absence": Absence("fit_failed")}, "both"),
        ({"quantiles": {0.1: [2] * 4, 0.9: [1] * 4}}, "cross"),
        ({"quantiles": {90: [2] * 4}}, "levels"),
        ({"mean": [1] * 4, "where": [True]}, "`where`"),
        ({"mean": [1] * 4, "draws_absence": Absence("tired")}, "unknown reason"),
        ({"mean": [1] * 4, "draws_absence": Absence("no_point")}, "belongs to the point axis"),
        ({"mean": [1] * 4, "scores": ["mape"]}, "unknown score"),
    ],
)
def test_bad_forecasts_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        CohortForecast("m", HoldoutCells(A), **keywords)


def test_a_declared_point_mass_scores_its_absolute_error():
    row = board_of(CohortForecast("m", HoldoutCells(A), draws=[[1, 2, 3, 4]], exact=True))["m"]
    assert row["crps"] == row["absolute_error"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pl.concat([A, A]), "several rows"),
        (A.with_columns(cutoff=12), "not later than its cutoff"),
        (A.with_columns(y=np.inf), "infinite"),
        (A.with_columns(unique_id=pl.lit("Z")), "history lacks series Z"),
        (A.with_columns(cutoff=dt.date(2020, 1, 1)), "same kind of time"),
        (A.drop("cutoff"), "cutoff"),
        (A.clear(), "no rows"),
    ],
)
def test_bad_cells_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        HoldoutCells(table, history=HISTORY)


def test_seasonal_naive_has_its_published_mase_on_m4_hourly(data_dir):
    data = pl.read_csv(data_dir / "m4_hourly.csv.gz", schema_overrides={"y": pl.Float64})
    data = data.with_columns(cutoff=pl.col("ds").max().over("unique_id") - 48)
    lag = {days: pl.col("y").shift(24 * days).over("unique_id") for days in (1, 2)}
    last_cycle = pl.when(pl.col("ds") - pl.col("cutoff") <= 24).then(lag[1]).otherwise(lag[2])
    table = data.with_columns(point=last_cycle).filter(pl.col("ds") > pl.col("cutoff"))
    cells = HoldoutCells(table, history=data, season_length=24)
    row = board_of(CohortForecast("m", cells, median=table["point"]))["m"]
    assert round(row["mase_per_cell"], 3) == 1.193
