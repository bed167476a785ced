"""Reserving models on the next diagonal."""

import numpy as np
import polars as pl
import pytest
from test_reserve_book import square, triangle_of, with_loss

import forepanel as fp
from forepanel import reserving

QUICK = {"chains": 2, "iter_warmup": 150, "iter_sampling": 400}


def test_the_board_holds_the_scores_of_each_fit():
    triangle = triangle_of(square(1, 1), square(2, 2))
    panel = reserving.compare(triangle, ["meyers_csr", "mack", "chain_ladder"], **QUICK)
    fit = reserving.fit("meyers_csr", triangle.filter(company=2), as_of=2020, **QUICK)
    cells = reserving.next_diagonal(triangle, as_of=2020, fields="paid_loss")
    outcomes = cells.frame.filter(company=2)["value"]
    row = panel.by_cohort.filter(model="meyers_csr", company=2).row(0, named=True)

    assert panel.as_of == "2020-12-31"
    assert panel.members == {"crps": ("mack", "meyers_csr"), "elpd": ("meyers_csr",)}
    assert row["crps"] == pytest.approx(fp.scores.crps(outcomes, fit.predict_at(cells).T).sum())
    assert row["elpd"] == pytest.approx(np.log(np.exp(fit.log_lik_at(cells)).mean(axis=0)).sum())
    assert fit.agreement() < 1e-5
    np.testing.assert_allclose(
        fit.log_lik_at(reserving.training_index(fit)), fit.log_lik(), atol=1e-5
    )


def test_an_outcome_outside_the_support_costs_only_the_density():
    triangle = triangle_of(square(1, 1), with_loss(square(2, 2), 2020, 24, 0.0))
    panel = reserving.compare(triangle, ["meyers_csr"], as_of=2020, **QUICK)

    assert fp.leaderboard(panel).select("n_cells_crps", "n_cells_elpd").row(0) == (12, 6)
    assert panel.absences.select("company", "axis", "reason").rows() == [
        (2, "density", "scoring_refused")
    ]
    assert "2020 at 24 months" in panel.absences["detail"][0]


def test_increments_give_the_same_board():
    triangle = triangle_of(square(1, 1))
    boards = [
        fp.leaderboard(reserving.compare(given, ["mack"], n_draws=200))["crps"][0]
        for given in (triangle, triangle.to_incremental())
    ]
    assert boards[0] == pytest.approx(boards[1])


def test_an_option_that_no_model_takes_is_refused():
    with pytest.raises(fp.OptionError, match="`chains` is not an option of mack"):
        reserving.compare(triangle_of(square(1, 1)), ["mack"], chains=2)


def test_odp_refusals_shrink_only_the_crps_panel_of_meyers_triangles(data_dir):
    folder = data_dir / "reserving"
    chosen = pl.read_csv(folder / "meyers_200.csv")
    lines = [
        pl.read_csv(folder / f"{line}_pos.csv.gz")
        .select(
            "GRCODE",
            LOB=pl.lit(line),
            origin_period="AccidentYear",
            eval_date="DevelopmentYear",
            paid_loss=pl.col("^CumPaidLoss.*$").clip(1),
            earned_premium=pl.col("^EarnedPremNet.*$"),
        )
        .join(chosen, on=["LOB", "GRCODE"], how="semi")
        for line in chosen["LOB"].unique()
    ]
    triangle = reserving.Triangle.from_long(
        pl.concat(lines), fields=["paid_loss", "earned_premium"], measure="cumulative"
    )
    panel = reserving.compare(triangle, ["england_verrall_odp", "meyers_csr"], as_of=1997, **QUICK)
    odp, csr = fp.leaderboard(panel).rows(named=True)
    refused = panel.absences.filter(axis="draws")

    assert csr["n_cells_elpd"] == csr["n_cells_crps_own"] == 200 * 9
    assert odp["elpd_status"] == "na: no_predictive_density"
    assert 105 <= len(refused) < 120
    assert csr["n_cells_crps"] == (200 - len(refused)) * 9
    assert panel.dropped.group_by("score", "missing_from").len().rows() == [
        ("crps", "england_verrall_odp", 9 * len(refused))
    ]
