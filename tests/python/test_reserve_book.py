"""Fitting reserving models by name, to one cohort and to many."""

import numpy as np
import polars as pl
import pytest

import forepanel as fp
from forepanel import reserving


def square(company, seed, size=7):
    """A full square of growing losses, with incurred losses and premium."""
    rng = np.random.default_rng(seed)
    paid = np.cumsum(rng.gamma(30, 20 * 0.6 ** np.arange(size), (size, size)), axis=1)
    origin, step = np.indices(paid.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "company": company,
            "origin_period": 2014 + origin,
            "dev_lag": 12 * (step + 1),
            "paid_loss": paid.ravel(),
            "incurred": paid.ravel() + 500 * 0.5**step,
            "earned_premium": 2000.0,
        }
    )


def triangle_of(*frames):
    fields = ["paid_loss", "incurred", "earned_premium"]
    return reserving.Triangle.from_long(pl.concat(frames), fields=fields, measure="cumulative")


def with_loss(frame, origin, lag, value):
    at = (pl.col("origin_period") == origin) & (pl.col("dev_lag") == lag)
    return frame.with_columns(paid_loss=pl.when(at).then(value).otherwise("paid_loss"))


def test_a_worked_triangle_gives_its_reserves_and_factors():
    wide = pl.DataFrame({"year": [2022, 2023], "12": [100, 200], "24": [150, None]})
    triangle = reserving.Triangle.from_wide(wide, measure="cumulative")
    fit = reserving.fit("chain_ladder", triangle, tail=1.25)

    assert fit.reserves.select("origin", "latest", "ultimate", "reserve").rows() == [
        ("2022", 150, 187.5, 37.5),
        ("2023", 200, 375, 175),
        ("total", 350, 562.5, 212.5),
    ]
    assert fit.factors.rows() == [(12, "24", 1.5, 1.5, 1.875), (24, "ultimate", None, 1.25, 1.25)]
    assert fit.convergence()["max_rhat"] is None
    with pytest.raises(fp.UnsupportedCapability):
        fit.percentiles()


def test_a_refused_cohort_gets_a_row_and_the_totals_say_so():
    triangle = triangle_of(square(1, 1), with_loss(square(2, 2), 2015, 12, -5.0), square(3, 3))
    book = reserving.fit("mack", triangle, as_of=2020)
    totals = book.reserves.filter(origin="total")

    assert totals["status"].to_list() == ["fitted", "refused", "fitted"]
    assert "2015 at 12 months" in book.refusals["reason"][0]
    assert book.totals["reserve"] == pytest.approx(totals["reserve"].sum())
    assert book.totals["latest"] == pytest.approx(totals["latest"][0] + totals["latest"][2])
    assert book.totals["omitted_latest"] == totals["latest"][1] > 0
    with pytest.raises(fp.DataError, match="2015 at 12 months"):
        book[2]


def test_a_cohort_gives_the_same_numbers_alone_and_among_others():
    triangle = triangle_of(square(1, 1), square(2, 2))
    book = reserving.fit_all("mack", triangle, as_of=2020, percentiles=[99.5, 50], n_draws=500)
    fit = reserving.fit("mack", triangle_of(square(2, 2)), as_of=2020, n_draws=500)

    assert book.reserves.filter(company=2).equals(fit.reserves)
    assert book.percentiles.filter(company=2).equals(fit.percentiles([50, 99.5]))
    np.testing.assert_array_equal(book[2].predict(), fit.predict())
    np.testing.assert_allclose(
        fit.percentiles([90])["p90"],
        np.percentile(fit.predict(), 90, axis=0) - fit.reserves["latest"].to_numpy(),
        atol=1e-8,
    )


def test_losses_after_the_cutoff_change_nothing():
    fits = [
        reserving.fit("cape_cod", triangle_of(frame), as_of=2020)
        for frame in (square(1, 1), with_loss(square(1, 1), 2020, 24, 1e9))
    ]
    assert fits[0].reserves.equals(fits[1].reserves)


def test_paid_losses_separate_ibnr_from_unpaid():
    triangle = triangle_of(square(1, 1))
    options = {"as_of": 2020, "loss_field": "incurred", "paid_field": "paid_loss"}
    rows = reserving.fit("chain_ladder", triangle, **options).reserves

    case = 500 * 0.5 ** np.arange(6, -1, -1)
    np.testing.assert_allclose(rows["case_reserve"], [*case, case.sum()])
    np.testing.assert_allclose(rows["unpaid"], rows["ibnr"] + rows["case_reserve"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mac", {}, "choose from"),
        ("mack", {"tail": -1}, "`tail`"),
        ("mack", {"loss_field": "gross"}, "gross"),
        ("mack", {"as_of": 1990}, "first valuation is 2014-12-31"),
        ("mack", {"percentiles": [100]}, "between 0 and 100"),
        ("mack", {"percentiles": [0.5, 0.995]}, "write 50, not 0.5"),
        ("mack", {"percentiles": [0.995, 75]}, "write 99.5, not 0.995"),
        ("bornhuetter_ferguson", {}, "`expected_loss_ratio`"),
    ],
)
def test_a_bad_request_stops_the_run(name, options, message):
    with pytest.raises(fp.OptionError, match=message):
        reserving.fit_all(name, triangle_of(square(1, 1), square(2, 2)), **options)


def test_a_percentile_below_one_stands_beside_its_opposite():
    fit = reserving.fit("mack", triangle_of(square(1, 1)), as_of=2020, n_draws=500)
    assert fit.percentiles([0.1, 99.9]).columns[-2:] == ["p0.1", "p99.9"]
    assert fit.percentiles(75).columns[-1] == "p75"


def test_a_mean_far_above_its_median_warns_and_is_marked():
    small = square(1, 1, size=4).filter(pl.col("origin_period") + pl.col("dev_lag") // 12 <= 2018)
    triangle = triangle_of(small, square(2, 2, size=10))
    options = {"as_of": 2023, "iter_warmup": 200, "iter_sampling": 300}
    with pytest.warns(reserving.SkewWarning, match="1 triangle, such as 1, .*median") as caught:
        book = reserving.fit("meyers_csr", triangle, **options)

    assert caught[0].filename == __file__
    assert book.totals["n_skewed"] == 1
    assert book.reserves.filter(origin="total")["reason"].is_null().to_list() == [False, True]
    with pytest.warns(reserving.SkewWarning, match="far above the median") as caught:
        assert book[1].totals["reserve"] > 0
    assert caught[0].filename == __file__


def test_draws_that_contradict_the_error_warn():
    wide = pl.DataFrame(
        {"year": [2020, 2021, 2022, 2023], "12": [1, 0, 5, 1], "24": [2, 9, 5, None],
         "36": [20, 9, None, None], "48": [21, None, None, None], "premium": 30}
    )  # fmt: skip
    fit = reserving.fit(
        "clark", reserving.Triangle.from_wide(wide, measure="cumulative", premium="premium")
    )
    for read in (fit.predict, fit.percentiles):
        with pytest.warns(reserving.SkewWarning, match="far larger than the standard error"):
            read()


def test_a_quarter_is_excluded_under_the_name_that_the_results_give_it():
    wide = pl.DataFrame(
        {"quarter": ["2023Q2", "2023Q3", "2023Q4"], "3": [10, 10, 10], "6": [20, 50, None]}
    )
    triangle = reserving.Triangle.from_wide(wide, measure="cumulative")
    fit = reserving.fit("chain_ladder", triangle, exclude=["2023Q3:3"])
    assert fit.origins[1] == "2023Q3"
    assert fit.factors["factor"][0] == 2


@pytest.mark.parametrize(
    ("values", "wanted", "kept"),
    [
        ([1, 2, 3], [np.int8(1), 3.0, 2.5], [1, 3]),
        ([1, 2, None], ("2", None), [None, 2]),
        ([1.0, 2.5, 3.0], {1, 2.5}, [1.0, 2.5]),
        (["7", "007", "x"], 7, ["7"]),
    ],
)
def test_cohorts_are_found_by_value_or_by_text(values, wanted, kept):
    frame = pl.DataFrame({"co": values, "year": 2020, "12": 1.0})
    triangle = reserving.Triangle.from_wide(frame, measure="cumulative", segments="co")
    assert [cohort["co"] for cohort in triangle.filter(co=wanted).cohorts] == kept


def test_plots_draw_the_fit():
    from matplotlib.figure import Figure

    fit = reserving.fit("mack", triangle_of(square(1, 1)), as_of=2020, n_draws=2000)
    left, right = Figure().subplots(1, 2)
    fit.plot_development(ax=left)
    fit.plot_distribution(ax=right)

    ends = [line.get_ydata()[-1] for line in left.lines[1::2]]
    np.testing.assert_allclose(ends, fit.reserves["ultimate"][:-1])
    assert right.lines[0].get_xdata()[0] == pytest.approx(fit.totals["reserve"])
    assert right.lines[2].get_xdata()[0] == pytest.approx(fit.percentiles([95])["p95"][-1])
