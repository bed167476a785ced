"""Paired tests and the model confidence set: against references, and in seeded simulations."""

import numpy as np
import polars as pl
import pytest

import forepanel as fp

SCORE = "absolute_error"


def backtest(n_series, n_cutoffs, horizon=1, step=1):
    series, cutoff, ahead = np.indices((n_series, n_cutoffs, horizon)).reshape(3, -1)
    table = {"unique_id": series, "cutoff": cutoff * step, "ds": cutoff * step + ahead + 1}
    return pl.DataFrame(table).with_columns(y=0.0)


def panel_of(table, losses):
    """A panel on which the absolute errors are `losses`, of shape (model, row), plus 100."""
    cells = table if isinstance(table, fp.HoldoutCells) else fp.HoldoutCells(table)
    return fp.align_panel(
        fp.CohortForecast(f"m{m:02}", cells, mean=100 + np.ravel(loss), scores=[SCORE])
        for m, loss in enumerate(losses)
    )


def pair(table, losses, **options):
    return fp.diebold_mariano(panel_of(table, losses), SCORE, **options).row(0, named=True)


def equally_good(rng, n_models, shape, shock=0.0, affinity=0.0):
    """Losses of forecasts that add up the surprises since their cutoff, at consecutive cutoffs.

    `shock` scales the surprises that all series share, and `affinity` a model's lasting luck with
    one series.
    """
    n_series, n_cutoffs, horizon = shape
    n_times = n_cutoffs + horizon
    surprises = rng.normal(size=(n_models, n_series, n_times))
    surprises += shock * rng.normal(size=(n_models, 1, n_times))
    windows = np.lib.stride_tricks.sliding_window_view(surprises[..., 1:], horizon, axis=-1)
    return np.abs(windows.cumsum(-1)) + affinity * rng.normal(size=(n_models, n_series, 1, 1))


def rejection_rate(shape, runs=2000, gain=0.0, options=None, **scenario):
    rng = np.random.default_rng(0)
    cells = fp.HoldoutCells(backtest(*shape))
    p_values = []
    for _ in range(runs // 10):  # Ten independent pairs to a panel.
        losses = equally_good(rng, 20, shape, **scenario)
        losses[::2] *= 1 - gain
        tests = fp.diebold_mariano(panel_of(cells, losses), SCORE, **(options or {}))
        first, second = np.triu_indices(20, 1)
        p_values += [tests["p_value"].to_numpy()[(first % 2 == 0) & (second == first + 1)]]
    assert np.isnan(p_values).mean() < 0.02
    return np.mean(np.array(p_values) < 0.05)


def set_coverage(shape, runs=300, **scenario):
    rng = np.random.default_rng(0)
    cells = fp.HoldoutCells(backtest(*shape))
    panels = (panel_of(cells, equally_good(rng, 5, shape, **scenario)) for _ in range(runs))
    return np.mean([fp.model_confidence_set(panel, SCORE)["in_set"].all() for panel in panels])


SCENARIOS = {
    "independent": ((30, 10, 1), {}),
    "four cutoffs": ((30, 4, 1), {}),
    "common shock": ((30, 10, 1), {"shock": 1}),
    "series effects": ((30, 10, 1), {"affinity": 0.5}),
    "overlap": ((20, 40, 4), {}),
    "overlap and shock": ((20, 40, 4), {"shock": 1}),
    "everything": ((20, 40, 4), {"shock": 1, "affinity": 0.5}),
    "one series": ((1, 30, 1), {}),
    "one series with overlap": ((1, 60, 6), {}),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_equally_good_models_differ_in_one_run_of_twenty(name):
    shape, scenario = SCENARIOS[name]
    assert 0.03 <= rejection_rate(shape, **scenario) <= 0.07


def board_of(table, losses):
    """A board on which the errors are `losses`, of shape (model, row), plus 100."""
    forecasts = {f"m{m}": 100 + np.ravel(loss) for m, loss in enumerate(losses)}
    return fp.compare(table.with_columns(**forecasts)).leaderboard.sort("model")


def verdicts(shape, n_models, runs=300, **scenario):
    """The board's verdicts on equally good models, of shape (run, model)."""
    rng, table = np.random.default_rng(0), backtest(*shape)
    boards = (board_of(table, equally_good(rng, n_models, shape, **scenario)) for _ in range(runs))
    return np.array([board["verdict"].to_list() for board in boards])


@pytest.mark.parametrize("name", ["common shock", "series effects", "everything", "one series"])
def test_the_board_seldom_calls_a_best_model_worse(name):
    shape, scenario = SCENARIOS[name]
    assert np.mean(verdicts(shape, 5, runs=100, **scenario) == "worse") <= 0.05


def test_with_one_cutoff_the_board_speaks_of_that_period():
    found = verdicts((40, 1, 6), 5, runs=100, affinity=0.5)
    assert set(found.ravel()) <= {"best", "within_noise", "worse_in_period"}
    assert np.mean(found == "worse_in_period") <= 0.05

    losses = equally_good(np.random.default_rng(0), 2, (40, 1, 6))
    losses[1] += 2
    row = board_of(backtest(40, 1, 6), losses).row(1, named=True)
    assert row["verdict"] == "worse_in_period"
    assert "this period only" in row["detail"]


def test_many_cutoffs_are_not_overruled_by_the_series():
    assert "worse_in_period" not in verdicts((30, 10, 1), 3, runs=20, shock=1)


@pytest.mark.parametrize(("elsewhere", "least", "most"), [(1, 0.95, 1), (0, 0, 0.15)])
def test_one_wild_series_neither_hides_a_gap_nor_makes_one(elsewhere, least, most):
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        losses = equally_good(rng, 2, (30, 20, 1))
        losses[1] += elsewhere
        losses[1, 0] += 500
        row = board_of(backtest(30, 20), losses).row(1, named=True)
        assert row["behind"] < 2 * row["se"]
        found.append(row["verdict"] == "worse")
    assert least <= np.mean(found) <= most


def test_simpler_clusters_would_reject_too_often():
    assert rejection_rate((30, 10, 1), 200, options={"cluster": "cohort"}, shock=1) > 0.2
    assert rejection_rate((20, 40, 4), 200, options={"overlap": 1}, shock=1) > 0.12


def test_a_better_model_is_found():
    assert rejection_rate((30, 10, 1), 200, gain=0.25) > 0.8
    assert rejection_rate((20, 40, 4), 200, gain=0.2) > 0.8


@pytest.mark.parametrize("shape", [(50, 1, 6), (50, 3, 1), (50, 20, 6), (1, 3, 1)])
def test_too_few_cutoffs_cannot_tell(shape):
    losses = equally_good(np.random.default_rng(0), 2, shape)
    losses[1] += 5
    row = pair(backtest(*shape), losses)
    assert row["status"] == "na: too_few_cutoffs"
    assert "add cutoffs" in row["detail"]
    assert row["difference"] < 0
    assert row["se"] is row["p_value"] is row["p_holm"] is row["better"] is None
    kept = fp.model_confidence_set(panel_of(backtest(*shape), losses), SCORE)
    assert kept["in_set"].all()
    assert kept["p_value"].null_count() == 2


def test_windows_that_only_touch_do_not_overlap():
    losses = np.random.default_rng(0).normal(size=(2, 5 * 6))
    assert pair(backtest(1, 5, horizon=6, step=6), losses)["df"] == 4


def test_stragglers_do_not_count_as_cutoffs():
    lag = pl.col("unique_id").clip(upper_bound=9)
    table = backtest(200, 1).with_columns(pl.col("cutoff") + lag, pl.col("ds") + lag)
    row = pair(table, np.random.default_rng(0).normal(size=(2, 200)))
    assert "has 10, so unequal that they count as 1" in row["detail"]


def test_one_cell_to_a_cluster_is_the_standard_error_of_loo():
    losses = np.random.default_rng(0).normal(size=(2, 40))
    row = pair(backtest(40, 1), losses, cluster="cohort")
    assert row["se"] == pytest.approx(np.sqrt(40 * np.var(losses[0] - losses[1], ddof=1)))
    assert row["df"] == 39


def test_standard_errors_match_statsmodels(peer):
    def reference(differences, clusters, single, p_values):
        from statsmodels.api import OLS
        from statsmodels.stats.multitest import multipletests

        model = OLS(differences, np.ones(len(differences)))
        fits = [model.fit("pinv", "cluster", {"groups": g}, use_t=True) for g in clusters]
        lags = {"maxlags": 2, "kernel": "uniform", "use_correction": False}
        plain = OLS(single, np.ones(len(single))).fit("pinv", "HAC", lags).tvalues[0]
        holm = multipletests(p_values, method="holm")[1]
        return [[float(f.bse[0]), float(f.pvalues[0])] for f in fits], float(plain), holm

    rng = np.random.default_rng(1)
    table = backtest(12, 15, 2, step=2).sample(fraction=0.9, seed=0)
    losses = rng.normal(size=(4, len(table))) + np.array([[0], [0.1], [0.2], [0.4]])
    series = table["unique_id"].to_numpy()
    single = rng.normal(size=(2, 50, 3))
    tests = fp.diebold_mariano(panel_of(table, losses), SCORE)
    clustered, plain, holm = peer(
        "statsforecast",
        reference,
        losses[0] - losses[1],
        [series, series // 2, table["cutoff"].to_numpy()],
        (single[0] - single[1]).mean(-1),
        tests["p_value"].to_numpy(),
    )
    rows = [
        pair(table, losses, cluster="cohort"),
        pair(table, losses, cluster="cohort", groups={i: i // 2 for i in range(12)}),
        pair(table, losses, cluster="cutoff"),
    ]
    np.testing.assert_allclose([[r["se_per_cell"], r["p_value"]] for r in rows], clustered)
    np.testing.assert_allclose(tests["p_holm"], holm)
    row = pair(backtest(1, 50, 3), single, cluster="lags")
    assert row["statistic"] == pytest.approx(plain * np.sqrt((50 + 1 - 6 + 6 / 50) / 50))
    assert row["df"] == 49


def test_two_way_variance_is_that_of_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    d = rng.normal(size=(9, 7)) + rng.normal(size=(9, 1)) + rng.normal(size=(1, 7))
    residuals = d - d.mean(0) - d.mean(1, keepdims=True) + d.mean()
    squares = np.array([7 * d.mean(1).var(ddof=1), 9 * d.mean(0).var(ddof=1)])
    squares = np.append(squares, -(residuals**2).sum() / 48)
    row = pair(backtest(9, 7), [d, 0 * d])
    assert row["se"] == pytest.approx(np.sqrt(63 * squares.sum()))
    assert row["df"] == pytest.approx(squares.sum() ** 2 / (squares**2 / [8, 6, 48]).sum())


@pytest.mark.parametrize("n_cutoffs", [1, 12])
def test_one_model_under_two_names_ties(n_cutoffs):
    loss = np.random.default_rng(0).normal(size=10 * n_cutoffs)
    row = pair(backtest(10, n_cutoffs), [loss, loss])
    assert (row["status"], row["difference"], row["p_holm"], row["better"]) == ("tie", 0, 1, None)
    kept = fp.model_confidence_set(panel_of(backtest(10, n_cutoffs), [loss, loss]), SCORE)
    assert kept["p_value"].to_list() == [1, 1]


def test_a_constant_difference_has_no_variance():
    loss = np.random.default_rng(0).normal(size=100)
    assert pair(backtest(10, 10), [loss, loss + 0.1])["status"] == "na: no_variance"


def test_a_model_that_explodes_leaves_the_other_pairs_alone():
    losses = np.random.default_rng(0).normal(size=(3, 100))
    alone = pair(backtest(10, 10), losses[1:])
    losses[0, 3] = 1e100
    tests = fp.diebold_mariano(panel_of(backtest(10, 10), losses), SCORE)
    assert tests["se"][2] == pytest.approx(alone["se"])


def test_an_infinite_total_is_not_tested():
    cells = fp.HoldoutCells(backtest(10, 10))
    means = np.random.default_rng(0).normal(size=(3, 100))
    means[2, 0] = 1e200
    panel = fp.align_panel(
        fp.CohortForecast(name, cells, mean=mean) for name, mean in zip("abc", means, strict=True)
    )
    statuses = fp.diebold_mariano(panel, "squared_error")["status"].to_list()
    assert statuses == ["tested", "na: infinite_score", "na: infinite_score"]
    assert not fp.model_confidence_set(panel, "squared_error")["in_set"][2]


def test_row_order_changes_nothing():
    table = backtest(10, 30, 3)
    losses = equally_good(np.random.default_rng(0), 3, (10, 30, 3)).reshape(3, -1)
    order = np.random.default_rng(1).permutation(len(table))
    for function in (fp.diebold_mariano, fp.model_confidence_set):
        shuffled = function(panel_of(table[order], losses[:, order]), SCORE)
        assert function(panel_of(table, losses), SCORE).equals(shuffled)


def test_pooled_models_are_flagged_and_bad_options_refused():
    panel = panel_of(backtest(6, 6), np.random.default_rng(0).normal(size=(3, 36)))
    flags = fp.diebold_mariano(panel, SCORE, pooled=["m02"])["pooled"].to_list()
    assert flags == [False, True, True]
    two = {i: i % 2 for i in range(6)}
    statuses = fp.diebold_mariano(panel, SCORE, cluster="cohort", groups=two)["status"]
    assert set(statuses) == {"na: too_few_clusters"}
    for options, message in [
        ({"pooled": ["other"]}, "the models are"),
        ({"groups": {0: "a"}}, "no label"),
        ({"segment": "company"}, "segment"),
        ({"alpha": 5}, "alpha"),
    ]:
        with pytest.raises(fp.OptionError, match=message):
            fp.diebold_mariano(panel, SCORE, **options)


def test_a_score_without_members_gives_empty_tables():
    cells = fp.HoldoutCells(backtest(5, 5))
    panel = fp.align_panel([fp.CohortForecast("a", cells, mean=np.arange(25))])
    assert len(fp.diebold_mariano(panel, SCORE)) == len(fp.model_confidence_set(panel, "crps")) == 0


@pytest.mark.parametrize("name", ["common shock", "overlap and shock"])
def test_the_confidence_set_keeps_equally_good_models(name):
    shape, scenario = SCENARIOS[name]
    assert set_coverage(shape, **scenario) >= 0.87


def test_the_confidence_set_drops_worse_models_under_every_name():
    losses = equally_good(np.random.default_rng(0), 4, (30, 12, 1))
    losses[2:] += 1
    kept = fp.model_confidence_set(panel_of(backtest(30, 12), [*losses, losses[2]]), SCORE)
    assert kept["in_set"].to_list()[2:] == [False] * 3
    assert kept["p_value"][2] == kept["p_value"][4]
    assert kept["p_value"].max() == 1


def test_the_confidence_set_matches_arch(peer):
    def reference(losses):
        from arch.bootstrap import MCS

        found = MCS(losses, 0.1, 10_000, block_size=1, method="max", bootstrap="circular", seed=0)
        found.compute()
        return found.pvalues.sort_index().to_numpy().ravel()

    losses = np.random.default_rng(2).normal(size=(5, 400)) + 0.05 * np.arange(5)[:, None]
    panel = panel_of(backtest(400, 1), losses)
    ours = fp.model_confidence_set(panel, SCORE, cluster="cohort", n_resamples=10_000)
    np.testing.assert_allclose(ours["p_value"], peer("ibnr", reference, losses.T), atol=0.02)
