"""The leaderboard on loss triangles, and its density and interval axes."""

import datetime as dt
import hashlib

import numpy as np
import pandas as pd
import polars as pl
import pytest

import forepanel as fp
from forepanel import Absence, CohortForecast, HoldoutCells, errors

NO_DENSITY = Absence("no_predictive_density")
NO_SAMPLER = Absence("no_cell_sampler")
ORIGINS = [dt.date(year, 1, 1) for year in range(1993, 1998)]
AS_OF = dt.date(1997, 12, 31)


def diagonal(*companies):
    """Four cells for each company; a cell's value depends on its key alone."""
    return pl.DataFrame(
        {
            "company": company,
            "line": "auto",
            "field": "paid_loss",
            "origin_period": origin,
            "dev_lag": 12 * (1999 - origin.year) + 72,
            "eval_date": dt.date(1998, 12, 31),
            "value": 100.0 + ord(company[0]) + origin.year % 7,
            "premium": 200.0,
        }
        for company in companies
        for origin in ORIGINS[1:]
    )


def cells_of(table, **keywords):
    defaults = {
        "as_of": AS_OF,
        "measure": "cumulative",
        "train_origins": ORIGINS,
        "segments": ["company", "line"],
    }
    return HoldoutCells.from_diagonal(table, **defaults | keywords)


def both(model, table, shift=0.0, task="paid", **keywords):
    draws = table["value"].to_numpy() * np.array([[0.9], [0.99], [1.02], [1.2]]) + shift
    cells = cells_of(table, **keywords)
    return CohortForecast(model, cells, task=task, draws=draws, log_density=-draws / 50)


def sampler(model, table):
    draws = table["value"].to_numpy() + np.array([[-3], [1], [4]])
    cells = cells_of(table)
    return CohortForecast(model, cells, task="paid", draws=draws, density_absence=NO_DENSITY)


def failed(model, table, density_reason="no_predictive_density"):
    return CohortForecast.unavailable(
        model,
        cells_of(table),
        task="paid",
        density_reason=density_reason,
        draws_reason="fit_failed",
    )


def board_of(*forecasts):
    return {row["model"]: row for row in fp.leaderboard(fp.align_panel(forecasts)).to_dicts()}


def series_cells(*outcomes, history=None):
    table = {"unique_id": "s", "cutoff": 9, "ds": 10 + np.arange(len(outcomes)), "y": outcomes}
    return HoldoutCells(pl.DataFrame(table), history=history)


A, B = diagonal("A"), diagonal("B")


def test_a_cohort_that_fails_leaves_only_the_panel_of_its_members():
    panel = fp.align_panel([both("M1", A), both("M1", B), sampler("M2", A), failed("M2", B)])
    board = fp.leaderboard(panel)
    assert (panel.elpd_members, panel.crps_members) == (("M1",), ("M1", "M2"))
    assert panel.segments == ("company", "line")
    assert board["as_of"].to_list() == [AS_OF] * 2
    assert board["n_cells_elpd"].to_list() == [8, 8]
    assert board["n_cells_crps"].to_list() == [4, 4]
    assert board["n_cohorts"].to_list() == [2, 2]
    assert board["elpd_status"].to_list() == ["scored", "na: no_predictive_density"]
    assert board["n_draws_sample_min"].to_list() == [4, 3]
    assert board["n_draws_density_min"].to_list() == [4, None]
    assert "n_cells" not in board.columns
    dropped = panel.dropped.filter(score="crps")
    assert (
        dropped.select("company", "field", "missing_from").rows() == [("B", "paid_loss", "M2")] * 4
    )
    counts = panel.coverage.select(pl.col("^n_cells_crps.*$"), "is_elpd_member")
    assert counts.rows() == [(4, 8, 4, True), (4, 4, 0, False)]
    assert set(panel.absences.filter(company="B", reason="fit_failed")["axis"]) == {
        "point",
        "quantiles",
        "intervals",
        "draws",
    }
    assert panel.cells.select(A.columns).equals(diagonal("A", "B"))


@pytest.mark.parametrize(("fair", "crps"), [(False, 0.75), (True, 1 / 3)])
def test_hand_worked_scores(fair, crps):
    forecast = CohortForecast(
        "m",
        series_cells(3),
        draws=[[1], [2], [4], [7]],
        log_density=[[-1], [-2], [-np.inf]],
        fair=fair,
    )
    row = board_of(forecast)["m"]
    assert row["crps"] == pytest.approx(crps)
    assert row["elpd"] == pytest.approx(-1.7853506)
    assert row["min_ess_kish"] == pytest.approx((1 + np.exp(-1)) ** 2 / (1 + np.exp(-2)))
    assert row["n_cells_zero_density"] == 0


def test_a_zero_density_is_a_result():
    cells = series_cells(3, 4)
    row = board_of(CohortForecast("m", cells, log_density=[[-1, -np.inf], [-2, -np.inf]]))["m"]
    assert (row["elpd"], row["elpd_per_cell"], row["elpd_status"]) == (-np.inf, -np.inf, "scored")
    assert (row["n_cells_zero_density"], row["min_ess_kish"], row["crps"]) == (1, 0, None)
    assert (
        board_of(CohortForecast("m", cells, log_density=[[-1, -2]], exact=True))["m"]["elpd"] == -3
    )


def test_interval_scores_by_hand():
    cells = series_cells(1, 5, 12)
    intervals = {50: ([4] * 3, [6] * 3), 80: ([2] * 3, [12] * 3)}
    quantiles = {0.1: [2] * 3, 0.25: [4] * 3, 0.5: [5] * 3, 0.75: [6] * 3, 0.9: [12] * 3}
    board = board_of(
        CohortForecast("bounds", cells, median=[5] * 3, intervals=intervals),
        CohortForecast("quantiles", cells, quantiles=quantiles),
        CohortForecast("bare", cells, intervals=intervals),
        CohortForecast("point", cells, mean=[5] * 3),
    )
    for row in (board["bounds"], board["quantiles"]):
        assert row["interval_score_80"] == pytest.approx(30 + 10 * 1)
        assert row["interval_score_50"] == pytest.approx(6 + 4 * (3 + 6))
        assert (row["coverage_80"], row["coverage_80_nominal"], row["width_80"]) == (2, 0.8, 30)
        assert row["wis"] == pytest.approx((11 / 2 + 0.1 * 40 + 0.25 * 42) / 2.5)
    assert board["bare"]["wis_status"] == "na: no_point"
    assert board["point"]["width_80_status"] == "na: no_intervals"
    assert fp.SCORE_DIRECTION["coverage"] == "nominal"


def test_each_set_of_levels_has_its_own_weighted_score():
    cells = series_cells(1, 5)
    draws = np.arange(101.0)[:, None].repeat(2, axis=1)
    board = board_of(
        CohortForecast("a", cells, draws=draws),
        CohortForecast("b", cells, draws=draws, coverages=[80, 95]),
    )
    assert (board["a"]["wis_80_members"], board["a"]["wis_80_95_members"]) == ("a", "b")
    assert (board["a"]["width_80"], board["b"]["width_95"]) == pytest.approx((160, 190))


def test_rmsse_takes_the_root_in_each_window():
    history = pl.DataFrame({"unique_id": "s", "ds": np.arange(10), "y": np.arange(10.0) ** 2})
    panel = fp.align_panel([CohortForecast("m", series_cells(3, 4, history=history), mean=[0, 0])])
    expected = np.sqrt(12.5 / np.mean(np.diff(history["y"]) ** 2))
    assert fp.leaderboard(panel)["rmsse_per_cell"][0] == pytest.approx(expected)
    assert panel.pointwise["rmsse"].to_list() == pytest.approx([expected] * 2)


def digest(keys):
    encoded = sorted("\x1f".join(map(str, key)).encode() + b"\0" for key in keys)
    return hashlib.sha256(b"".join(encoded)).hexdigest()[:16]


@pytest.mark.parametrize("length", range(1, 18))
def test_a_fingerprint_is_the_digest_of_the_sorted_keys(length):
    table = diagonal("Zürich", "A", "A b", "A" * (length + 1)).head(16 - length % 2)
    panel = fp.align_panel([both("m", table)])
    keys = table.select("company", "line", "field", "origin_period", "dev_lag").rows()
    assert panel.elpd_fingerprint == digest(("paid", AS_OF, *key) for key in keys)
    assert fp.leaderboard(panel)["crps_fingerprint"][0] == panel.elpd_fingerprint
    assert panel.mase_fingerprint is None


def test_the_fingerprint_of_a_backtest():
    panel = fp.align_panel([CohortForecast("m", series_cells(1, 2), mean=[1, 1])])
    assert panel.squared_error_fingerprint == digest(
        ("backtest", panel.as_of, "s", 9, time) for time in (10, 11)
    )


@pytest.mark.parametrize("seed", range(5))
def test_neither_order_nor_bulk_changes_a_table(seed):
    table = diagonal(*"ABCD")
    whole = fp.align_panel([both("x", table), sampler("y", diagonal(*"ACD")), failed("y", B)])
    pieces = table.sample(fraction=1, shuffle=True, seed=seed).partition_by("company")
    parts = [both("x", piece) for piece in pieces]
    parts += [(failed if piece["company"][0] == "B" else sampler)("y", piece) for piece in pieces]
    split = fp.align_panel(parts[i] for i in np.random.default_rng(seed).permutation(len(parts)))
    assert fp.leaderboard(split).equals(fp.leaderboard(whole))
    for name in ("cells", "pointwise", "by_cohort", "coverage", "absences", "dropped", "excluded"):
        assert getattr(split, name).equals(getattr(whole, name))


@pytest.mark.parametrize("seed", range(5))
def test_a_model_with_only_draws_never_changes_the_elpd_panel(seed):
    rng = np.random.default_rng(seed)
    some = [diagonal("A", *rng.choice(list("BCDEFG"), 3, replace=False).tolist()) for _ in range(3)]
    members = [both("x", some[0]), both("y", some[1], 1)]
    before, after = board_of(*members), board_of(*members, sampler("z", some[2]))
    for model in "xy":
        for column in (name for name in before[model] if "elpd" in name or "ess" in name):
            assert after[model][column] == before[model][column]


LATE = A.head(1).with_columns(origin_period=dt.date(1998, 1, 1), reason=pl.lit("new_origin"))
REFUSALS = {
    errors.MixedTaskError: (1, lambda: both("y", A, task="reported")),
    errors.MixedAsOfError: (1, lambda: both("y", B, as_of="1996-12-31")),
    errors.MixedSegmentSchemaError: (1, lambda: both("y", A, segments=["line"])),
    errors.DisagreeingMeasureError: (1, lambda: both("y", A, measure="incremental")),
    errors.DuplicateCellError: (4, lambda: both("x", A)),
    errors.DisagreeingObservedValueError: (4, lambda: both("y", A.with_columns(value=1.0))),
    errors.DisagreeingEvalDateError: (
        4,
        lambda: both("y", A.with_columns(eval_date=dt.date(1999, 12, 31))),
    ),
    errors.DisagreeingPremiumError: (4, lambda: both("y", A.with_columns(premium=1.0))),
    errors.DisagreeingTrainOriginsError: (1, lambda: both("y", A, train_origins=ORIGINS[1:])),
    errors.DisagreeingExclusionCountsError: (1, lambda: both("y", A, excluded=LATE)),
    errors.InconsistentAbsenceError: (1, lambda: sampler("x", B)),
    errors.EmptyIntersectionError: (None, lambda: both("y", B)),
}


@pytest.mark.parametrize("error", REFUSALS)
def test_each_refusal_has_its_own_class(error):
    count, other = REFUSALS[error]
    forecasts = [both("x", A), other()]
    with pytest.raises(error) as caught:
        fp.align_panel(forecasts)
    assert isinstance(caught.value, fp.AlignmentError)
    assert caught.value.details["first"] in str(caught.value)
    assert count in (None, caught.value.details["count"])


def test_an_absent_premium_has_no_say_and_exclusions_are_counted():
    panel = fp.align_panel(
        [both("a", A.drop("premium"), excluded=LATE), both("b", A, excluded=LATE)]
    )
    assert panel.cells["premium"].to_list() == [200] * 4
    assert panel.excluded.select(
        "company", "new_origin", "no_predecessor", "n_scorable"
    ).rows() == [("A", 1, 0, 4)]


VARIED = np.arange(8.0).reshape(2, 4)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "neither"),
        ({"log_density": VARIED, "density_absence": NO_DENSITY}, "both"),
        ({"log_density": VARIED[:, :3]}, "covers 3 rows"),
        ({"log_density": VARIED[:1]}, "at least 2 draws"),
        (
            {"log_density": VARIED * np.nan},
            "cohort A / auto / paid_loss, origin 1994-01-01, lag 132",
        ),
        ({"log_density": VARIED + np.inf}, "holds inf"),
        ({"log_density": [[1, 2, 3, 4], [1, 2, -np.inf, 4]]}, "never vary"),
        ({"density_absence": NO_SAMPLER}, "belongs to the draws axis"),
        ({"density_absence": "fit_failed"}, "must be an Absence"),
        ({"log_density": VARIED, "field": "reported"}, "only paid_loss"),
        ({"log_density": VARIED, "intervals": {90: VARIED[::-1]}}, "bounds cross"),
        ({"log_density": VARIED, "intervals": {0.9: VARIED}}, "percent"),
        ({"log_density": VARIED, "calibrated_until": "1998-01-01"}, "calibrated after cutoff"),
    ],
)
def test_bad_forecasts_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        CohortForecast("m", cells_of(A), draws_absence=NO_SAMPLER, **keywords)


@pytest.mark.parametrize(
    ("table", "keywords", "message"),
    [
        (pl.concat([A, A]), {}, "several rows"),
        (A, {"as_of": "1998-12-31"}, "not later than its cutoff"),
        (A, {"as_of": 1997}, "same kind of time"),
        (A, {"measure": "level"}, "cumulative or incremental"),
        (A, {"train_origins": {("B", "auto"): ORIGINS}}, "lacks the triangle"),
        (A, {"excluded": LATE.with_columns(reason=pl.lit("odd"))}, "unknown exclusion"),
        (A.with_columns(value=None), {}, "no cells"),
    ],
)
def test_bad_diagonals_are_refused(table, keywords, message):
    with pytest.raises(ValueError, match=message):
        CohortForecast("m", cells_of(table, **keywords), draws=VARIED, log_density=VARIED)


def test_calibration_may_reach_the_cutoff():
    cells = series_cells(1, 2)
    assert (
        board_of(CohortForecast("m", cells, mean=[1, 1], calibrated_until=9))["m"]["squared_error"]
        == 1
    )
    with pytest.raises(errors.CalibratedAfterCutoffError, match="1 cell"):
        CohortForecast("m", cells, mean=[1, 1], calibrated_until=np.array([9, 10]))


def test_a_lenient_forecast_loses_one_axis_of_one_cohort():
    draws = np.arange(16.0).reshape(2, 8)
    broken = np.where(draws == 15, np.nan, -draws)
    forecast = CohortForecast(
        "m", cells_of(diagonal("A", "B")), draws=draws, log_density=broken, strict=False
    )
    assert [board_of(forecast)["m"][f"n_cells_{name}"] for name in ("elpd", "crps")] == [4, 8]
    absences = fp.align_panel([forecast]).absences
    assert absences.select("company", "axis", "reason").rows() == [
        ("B", "density", "scoring_refused")
    ]


def test_a_field_narrows_the_rows_and_segments_keep_their_type():
    table = pl.concat([A.with_columns(field=pl.lit("reported")), A]).with_columns(company=353)
    cells = cells_of(table.to_pandas(), train_origins={(353, "auto"): ORIGINS})
    panel = fp.align_panel(
        [CohortForecast("m", cells, field="paid_loss", draws=VARIED, log_density=VARIED)]
    )
    assert isinstance(panel.cells, pd.DataFrame)
    assert panel.cells[["company", "field"]].to_numpy().tolist() == [[353, "paid_loss"]] * 4


def align_in_ibnr(cases):
    import datetime as dt

    import pandas as pd
    from ibnr.kernels import forecast as kernel
    from ibnr.kernels.holdout import HoldoutCells

    forecasts = []
    for model, columns, log_density, draws in cases:
        frame = pd.DataFrame(columns).assign(prev_value=1.0)
        for name in ("origin_period", "eval_date"):
            frame[name] = [dt.date.fromisoformat(text) for text in frame[name]]
        cells = HoldoutCells(
            frame,
            dt.date(1997, 12, 31),
            dt.date(1998, 12, 31),
            frame.assign(reason="")[:0],
            (),
            ("company", "line"),
            "cumulative",
            "premium",
        )
        axes = {
            "density_absence" if isinstance(log_density, str) else "log_density": log_density,
            "draws_absence" if isinstance(draws, str) else "draws": draws,
        }
        axes = {key: kernel.Absence(x) if isinstance(x, str) else x for key, x in axes.items()}
        forecasts.append(
            kernel.CohortForecast(model=model, task="paid", cells=cells, field="paid_loss", **axes)
        )
    panel = kernel.align_panel(forecasts)
    tables = {
        "board": kernel.leaderboard(panel),
        "cells": panel.cells,
        "dropped": panel.dropped.assign(missing_from=panel.dropped["missing_from"].map(", ".join)),
    }
    return {name: table.to_csv(index=False) for name, table in tables.items()}


def test_panels_and_totals_match_ibnr(peer):
    rng = np.random.default_rng(0)
    cases, forecasts = [], []
    for company in "ABCDEFGHIJKL":
        table = diagonal(company)
        columns = table.cast({pl.Date: pl.String}).to_dict(as_series=False)
        for model in ("both", "density", "draws", "flaky", "zero"):
            density = rng.normal(-5, 2, (rng.integers(20, 40), 4))
            draws = rng.normal(170, 10, (rng.integers(20, 40), 4))
            density[rng.random(density.shape) < 0.1] = -np.inf
            if model == "zero":
                density[:, 0] = -np.inf
            elif model == "draws":
                density = "no_predictive_density"
            elif model == "flaky" and company in "BCD":
                density = "scoring_refused"
            if model == "density":
                draws = "no_cell_sampler"
            elif model == "draws" and company in "DEFG":
                draws = "fit_failed"
            cases.append((model, columns, density, draws))
            axes = (
                {"density_absence": Absence(density)}
                if isinstance(density, str)
                else {"log_density": density}
            )
            axes |= (
                {"draws_absence": Absence(draws)} if isinstance(draws, str) else {"draws": draws}
            )
            forecasts.append(
                CohortForecast(model, cells_of(table), task="paid", scores=["elpd", "crps"], **axes)
            )
    panel = fp.align_panel(forecasts)
    key = ["company", "origin_period"]
    tables = {
        "board": (fp.leaderboard(panel), ["model"]),
        "cells": (panel.cells, key),
        "dropped": (panel.dropped, ["score", *key]),
    }
    replies = peer("ibnr", align_in_ibnr, cases)
    for name, (ours, order) in tables.items():
        theirs = pl.read_csv(replies[name].encode(), try_parse_dates=True).sort(order)
        # ibnr spells its keys and its lists of models in its own way.
        for column in theirs.columns:
            if column in ("key", "cohort", "task", "as_of") or column.endswith(
                ("_fingerprint", "_members")
            ):
                continue
            expected = theirs[column].to_list()
            if theirs[column].dtype.is_float():
                expected = [x and pytest.approx(x, rel=1e-10) for x in expected]
            assert ours.sort(order)[column].to_list() == expected, (name, column)
