"""`forepanel reserve`."""

import polars as pl
import pytest
from test_reserve_book import square, with_loss

from forepanel.cli import main

LONG = (
    "origin,lag,paid\n2021,12,100\n2021,24,150\n2021,36,165\n2022,12,200\n2022,24,300\n"
    "2023,12,1000\n"
)
LADDER = "--model chain_ladder --measure cumulative"


@pytest.fixture
def reserve(tmp_path, capsys):
    """Runs the command on text or a frame, and returns its status and all that it printed."""

    def run(data, flags):
        path = data if hasattr(data, "exists") else tmp_path / "losses.csv"
        if path is not data:
            path.write_text(data if isinstance(data, str) else data.write_csv())
        status = main(["reserve", str(path), "--out", str(tmp_path / "out"), *flags.split()])
        return status, "".join(capsys.readouterr())

    run.read = lambda name: pl.read_csv(tmp_path / "out" / f"{name}.csv", infer_schema_length=None)
    return run


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG.replace("paid\n", "paid\n-,months,USD\n").replace("\n20", "\n2 0"),
        "AY,12,24,36\n2021,100,150,165\n2022,200,300,\n2023,1000,,\n",
        "Paid losses\n\n;1;2;3\n2021;100;150;165\n2022;200;300\n2023;1 000\nTotal;1300;450;165\n",
        "Accident year,Dev 0,Dev 1,Dev 2\nAY2021,100,150,165\nAY2022,200,300,\nAY2023,1000,,\n",
        "origin,2021,2022,2023\n2021,100,150,165\n2022,,200,300\n2023,,,1000\n",
        "development,origin,values\n31/12/2021,2021,100\n31/12/2022,2021,150\n"
        "31/12/2023,2021,165\n31/12/2022,2022,200\n31/12/2023,2022,300\n31/12/2023,2023,1000\n",
        "origin_period,dev_lag,field,value\n"
        + "".join(
            f"{origin},{lag},paid_loss,{paid}\n{origin},{lag},incurred,1\n"
            for origin, lag, paid in (line.split(",") for line in LONG.split()[1:])
        ),
    ],
)
def test_every_layout_gives_the_same_reserves(reserve, text):
    status, shown = reserve(text, LADDER)

    assert status == 0, shown
    assert reserve.read("reserves")["reserve"].to_list() == pytest.approx([0, 30, 650, 680])
    assert "2023-12-31" in shown
    assert "cumulative" in shown


def test_increments_are_accumulated(reserve):
    reserve("AY,1,2\n2022,100,50\n2023,200,\n", "--model chain_ladder --measure incremental")
    assert reserve.read("reserves")["ultimate"].to_list() == [150, 300, 450]


def test_selections_have_flags(reserve):
    status, shown = reserve(LONG, f"{LADDER} --factors 12=2 --tail 1.5")

    assert status == 0, shown
    assert reserve.read("factors")["to_ultimate"].to_list() == pytest.approx([3.3, 1.65, 1.5])
    assert reserve.read("factors")["observed"][0] == 1.5

    flags = "--measure cumulative --model bornhuetter_ferguson --expected-loss-ratio 0.5"
    reserve("AY,12,24,Premium\n2022,100,200,400\n2023,50,,600\n", flags)
    assert reserve.read("reserves")["reserve"].to_list() == [0, 150, 150]


def test_refusals_are_rows_and_the_total_says_what_it_omits(reserve):
    losses = pl.concat([square("a", 1), with_loss(square("b", 2), 2015, 12, -5.0)])
    status, shown = reserve(losses, "--measure cumulative --as-of 2020 --plots")
    totals = reserve.read("reserves").filter(origin="total")

    assert status == 0, shown
    assert totals.select("company", "status").rows() == [("a", "fitted"), ("b", "refused")]
    assert "omits 1 refused triangle" in shown
    assert "distribution.png" in shown
    assert reserve.read("summary")["omitted_latest"][0] == totals["latest"][1]
    percentiles = reserve.read("percentiles").row(-1, named=True)
    assert percentiles["p5"] < totals["reserve"][0] < percentiles["p75"] < percentiles["p99.5"]


def test_bulk_reserves_come_off_and_paid_splits_the_rest(reserve):
    losses = square("a", 1).with_columns(gross=pl.col("incurred") + 70, bulk=70)
    common = f"{LADDER} --as-of 2020 --paid-col paid_loss"
    reserve(losses, f"{common} --value-col incurred")
    expected = reserve.read("reserves")
    _, shown = reserve(losses, f"{common} --value-col gross --minus-col bulk")

    for name in ("ibnr", "unpaid"):
        assert reserve.read("reserves")[name].to_list() == pytest.approx(expected[name].to_list())
    assert "'gross less bulk'" in shown


def test_a_variant_without_premium_needs_none(reserve):
    flags = "--measure cumulative --as-of 2020 --model clark --method ldf --n-draws 200"
    status, shown = reserve(square("a", 1).drop("earned_premium"), flags)

    assert status == 0, shown
    assert reserve.read("summary")["reserve"][0] > 0
    assert (reserve.read("factors")["factor"] >= 1).all()


def test_a_full_square_is_pointed_out(reserve):
    assert "--as-of 2020-12-31" in reserve(square("a", 1), LADDER)[1]
    assert "full square" not in reserve(square("a", 1), f"{LADDER} --as-of 2020")[1]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (LONG, "", "--measure cumulative"),
        (LONG + "2021,12,7\n", LADDER, "line 8 repeats origin 2021, lag 12"),
        (LONG.replace("150", "15o"), LADDER, "line 3: '15o'"),
        (LONG.replace("150", "inf"), LADDER, "line 3: 'inf'"),
        (LONG.replace("2022,24", ",24"), LADDER, "line 6: column 'origin' is empty"),
        ("origin,lag,paid,incurred\n2021,12,1,2\n", LADDER, "--value-col"),
        (LONG, "--measure cumulative --model cape_cod", "--premium-col"),
        (LONG, f"{LADDER} --as-of soon", "soon"),
        (LONG, f"{LADDER} --factors 1.5", "--factors"),
        (LONG, f"{LADDER} --factors 18=1.5", "18"),
        (LONG.replace("100", "-100"), "--measure cumulative", "2021 at 12 months"),
    ],
)
def test_bad_input_names_its_cause_and_keeps_earlier_results(reserve, text, flags, message):
    reserve(LONG, LADDER)
    before = reserve.read("reserves")
    status, shown = reserve(text, flags)

    assert status == 2
    assert message in shown
    assert reserve.read("reserves").equals(before)


def test_raa_matches_mack(reserve, data_dir):
    reserve(data_dir / "reserving" / "raa.csv", "--model mack --measure cumulative")
    total = reserve.read("reserves").row(-1, named=True)
    assert (round(total["reserve"]), round(total["se"])) == (52_135, 26_909)


def test_compare_writes_the_board_and_says_what_it_dropped(reserve):
    losses = pl.concat([square("a", 1), with_loss(square("b", 2), 2015, 12, 0.0)])
    flags = "--measure cumulative --compare --models mack,meyers_csr --iter-sampling 200"
    status, shown = reserve(losses, flags)

    assert status == 0, shown
    assert "2020-12-31; scored on the diagonal of 2021-12-31" in shown
    assert reserve.read("leaderboard")["n_cells_crps_own"].to_list() == [12, 6]
    assert reserve.read("dropped")["missing_from"].to_list() == ["meyers_csr"] * 6
    assert "dropping 6 that are missing from meyers_csr" in shown
    assert "Cannot tell whether" in shown


def test_compare_says_which_gaps_are_real(reserve):
    losses = pl.concat(square(k, k) for k in range(12))
    flags = "--measure cumulative --compare --models mack,clark --n-draws 300"
    status, shown = reserve(losses, f"{flags} --factors 12=3 --segment-cols company")

    assert status == 0, shown
    assert "'clark' really beats 'mack'" in shown
    assert reserve.read("significance").select("score", "better").rows() == [("crps", "clark")]


def test_a_fraction_is_no_percentile(reserve):
    status, shown = reserve(LONG, "--measure cumulative --percentiles 0.75")
    assert status == 2
    assert "write 75, not 0.75" in shown


def test_earlier_plots_go_and_the_users_own_stay(reserve, tmp_path):
    plot = tmp_path / "out" / "development.png"
    for _ in range(2):
        assert reserve(LONG, f"{LADDER} --plots")[0] == 0
    assert plot.exists()
    assert reserve(LONG, LADDER)[0] == 0
    assert not plot.exists()

    own = b"\x89PNG of the user's"
    plot.write_bytes(own)
    assert reserve(LONG, LADDER)[0] == 0
    assert reserve(LONG, f"{LADDER} --plots")[0] == 2
    assert plot.read_bytes() == own


def test_a_reserve_far_above_its_median_is_pointed_out(reserve):
    losses = "origin,lag,paid,premium\n" + "".join(
        f"{2019 + w},{d + 1},{(900 + 17 * w * d % 23) * (1 - 0.5 ** (d + 1))},1200\n"
        for w in range(5)
        for d in range(5 - w)
    )
    flags = "--measure cumulative --percentiles 75"
    assert "median" not in reserve(losses, flags)[1]

    status, shown = reserve(losses, f"{flags} --model meyers_csr --iter-sampling 500")
    assert status == 0, shown
    assert "far above the median" in shown
    assert reserve.read("percentiles").columns == ["origin", "mean_reserve", "p75"]


def test_percentiles_that_contradict_the_error_are_pointed_out(reserve, data_dir):
    losses = pl.read_csv(data_dir / "reserving" / "othliab_pos.csv.gz")
    status, shown = reserve(
        losses.filter(pl.col("GRCODE").is_in([620, 22020])),
        "--measure cumulative --model clark --as-of 1997 --segment-cols GRCODE "
        "--value-col CumPaidLoss_h1 --premium-col EarnedPremNet_h1 --percentiles 75",
    )
    assert status == 0, shown
    assert "in 1 triangle, such as 22020, where the upper percentiles" in shown
