"""Saving and pickling triangles, reserving fits and forecast panels."""

import pickle

import numpy as np
import polars as pl
import pytest
from test_reserve_book import square, triangle_of, with_loss

import forepanel as fp
from forepanel import reserving
from forepanel._saving import from_bytes

pytestmark = pytest.mark.filterwarnings("ignore::forepanel.reserving.SkewWarning")

QUICK = {"chains": 2, "iter_warmup": 150, "iter_sampling": 300, "n_draws": 100}
TABLES = ("cells", "pointwise", "by_cohort", "coverage", "excluded", "absences", "dropped")


def fit_of(name):
    taken = {option["name"] for option in reserving.describe_model(name)["options"]}
    options = {
        k: v
        for k, v in (QUICK | {"expected_loss_ratio": 0.7, "variant": "lognormal"}).items()
        if k in taken
    }
    fields = {"loss_field": "paid_loss", "reported_field": "incurred"}
    return reserving.fit(name, triangle_of(square(1, 1)), as_of=2020, **fields, **options)


def losses():
    return triangle_of(square(1, 1), with_loss(square(2, 2), 2015, 12, 0.0), square(3, 3))


def book():
    options = {"loss_field": "incurred", "paid_field": "paid_loss", "n_draws": 50, "tail": 1.1}
    spoilt = square(2, 2).with_columns(pl.col("incurred") - 1000)
    triangle = triangle_of(square(1, 1), spoilt)
    return reserving.fit_all("mack", triangle, as_of=2020, percentiles=[50, 90], **options)


def board():
    return reserving.compare(losses(), ["mack", "meyers_csr"], **QUICK)


def comparison():
    rng = np.random.default_rng(0)
    history = pl.DataFrame({"unique_id": np.repeat(range(5), 9), "ds": np.tile(range(9), 5)})
    history = history.with_columns(y=rng.normal(size=45))
    table = history.filter(pl.col("ds") > 4).with_columns(cutoff=pl.col("ds") - 1)
    columns = {"a": 0.0, "a-lo-80": -1.0, "a-hi-80": 1.0, "b": pl.when(pl.col("y") < 1).then(0.5)}
    return fp.compare(table.with_columns(**columns), history=history)


def copied(saveable):
    return pickle.loads(pickle.dumps(saveable))


def test_a_triangle_comes_back_in_its_own_kind_of_frame(tmp_path):
    frame = losses().to_long().to_pandas()
    triangle = reserving.Triangle.from_long(frame, measure="incremental", units="USD")
    triangle.save(tmp_path / "losses.fpl")
    loaded = fp.load(tmp_path / "losses.fpl")

    assert loaded.to_cumulative().to_long().equals(triangle.to_cumulative().to_long())
    assert (loaded.units, loaded.cohorts) == ("USD", [{"company": k} for k in (1, 2, 3)])
    assert (tmp_path / "losses.fpl").read_bytes() in pickle.dumps(triangle)


@pytest.mark.parametrize("name", reserving.list_models())
def test_a_fit_comes_back_without_sampling_again(name):
    fit = fit_of(name)
    loaded = copied(fit)

    assert loaded.reserves.equals(fit.reserves)
    assert loaded.parameters.equals(fit.parameters)
    assert loaded.convergence() == fit.convergence()  # With the sampler's running time.
    if reserving.describe_model(name)["has_draws"]:
        np.testing.assert_array_equal(loaded.predict(), fit.predict())


def test_a_book_comes_back_with_its_refusals():
    original = book()
    loaded = copied(original)

    assert loaded.totals == original.totals
    assert loaded.totals["n_refused"] == 1
    for table in ("reserves", "factors", "percentiles", "refusals", "diagnostics"):
        assert getattr(loaded, table).equals(getattr(original, table))
    np.testing.assert_array_equal(loaded[1].predict(), original[1].predict())


@pytest.mark.parametrize("make", [board, lambda: comparison().panel])
def test_a_panel_comes_back_with_every_table(make):
    panel = make()
    loaded = copied(panel)

    assert len(panel.dropped) > 0
    assert fp.leaderboard(loaded).equals(fp.leaderboard(panel))
    for table in TABLES:
        assert getattr(loaded, table).equals(getattr(panel, table))


def test_a_comparison_can_be_pickled():
    assert copied(comparison()).leaderboard.equals(comparison().leaderboard)


@pytest.mark.parametrize("make", [losses, book, lambda: fit_of("mack")])
@pytest.mark.parametrize(
    "labels",
    [
        {"backend": "excel", "segment_types": {"company": "Int64"}},
        {"backend": "polars", "segment_types": {"line": "Int64"}},
        {"backend": "polars", "segment_types": {"company": "from_native"}},
    ],
)
def test_damaged_labels_are_refused(make, labels):
    saved = make()._to_saved()
    saved.labels = labels
    with pytest.raises(fp.SavedStateError, match="damaged"):
        from_bytes(saved.to_bytes())


@pytest.mark.parametrize("kind", ["reserve fit", "reserve book", "forecast panel"])
def test_a_triangle_under_another_name_is_refused(kind):
    saved = losses()._to_saved()
    saved.kind = kind
    with pytest.raises(fp.SavedStateError, match="damaged"):
        from_bytes(saved.to_bytes())
