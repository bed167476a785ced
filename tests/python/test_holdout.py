"""The next diagonal of a triangle, and its cells in the coordinates of a fit."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import forepanel as fp
from forepanel.errors import DataError, ForepanelError
from forepanel.reserving import DeltaCellIndex, Triangle, index_into, next_diagonal, training_index

COLUMNS = ["line", "origin_period", "dev_lag", "eval_date", "field", "value"]


def square(line="auto"):
    """Origins 1988 to 1997, each followed for ten years. A value spells its cell."""
    return [
        (line, 1987 + w, 12 * d, 1986 + w + d, field, value)
        for w in range(1, 11)
        for d in range(1, 11)
        for field, value in [("paid", 100 * w + d), ("reported", 2000), ("premium", 5000 + w)]
    ]


def triangle_of(rows, columns=COLUMNS):
    return Triangle.from_long(pd.DataFrame(rows, columns=columns), measure="cumulative")


def contract(triangle, as_of, field="paid", reported=""):
    return triangle.as_of(as_of)._core.cohorts(field, "premium", reported)[0]


def test_the_diagonal_after_a_full_triangle_has_nine_cells():
    triangle = triangle_of(square())
    cells = next_diagonal(triangle, as_of=1997, fields="paid", premium_field="premium")
    assert (cells.n_cells, len(cells.excluded)) == (9, 0)
    index = index_into(cells, contract(triangle, 1997))
    assert_array_equal(index.w, range(2, 11))
    assert_array_equal(index.d, 12 - index.w)
    assert_array_equal(index.value, 100 * index.w + index.d)
    assert_array_equal(index.prev_value, index.value - 1)
    assert_array_equal(index.premium, 5000 + index.w)
    assert_array_equal(cells.frame["premium"], index.premium)


def test_cells_that_no_fit_could_reach_are_counted():
    cells = next_diagonal(triangle_of(square()), as_of="1996-12-31", fields="paid")
    assert cells.n_cells == 8
    assert cells.excluded["reason"].tolist() == ["dev_beyond_trained", "new_origin"]
    holed = [row for row in square() if row[1:3] != (1990, 96)]
    cells = next_diagonal(triangle_of(holed), as_of=1997, fields="paid")
    assert cells.excluded["reason"].tolist() == ["no_predecessor"]


def test_restatements_are_neither_scored_nor_seen_early():
    later = [("auto", 1997, 12, 1998, field, 7) for field in ("paid", "premium")]
    other_date = [("auto", 1996, 12, "1998-03-31", "premium", 7)]
    triangle = triangle_of(square() + later + other_date)
    cells = next_diagonal(triangle, as_of=1997, fields="paid", premium_field="premium")
    assert cells.n_cells == 9
    assert cells.frame.iloc[-1][["prev_value", "premium"]].tolist() == [1001, 5010]


def test_the_next_date_is_that_of_the_chosen_origins_in_each_cohort():
    late = [row for row in square("home") if row[3] != 1998]
    triangle = triangle_of(square() + late)
    cells = next_diagonal(triangle, as_of=1997, fields="paid", origins=[1995])
    assert cells.frame[["line", "dev_lag"]].to_numpy().tolist() == [["auto", 48]]
    assert cells.excluded[["line", "dev_lag"]].to_numpy().tolist() == [["home", 60]]
    with pytest.raises(DataError, match="no valuation of paid after 1997-12-31"):
        next_diagonal(triangle, as_of=1997, fields="paid", origins=[1988])


def test_a_cell_that_was_entered_twice_has_no_outcome():
    triangle = triangle_of([*square(), ("auto", 1997, 24, 1998, "paid", 1)])
    cells = next_diagonal(triangle, as_of=1997, fields="paid")
    assert (cells.n_cells, cells.excluded["reason"].tolist()) == (8, ["missing_outcome"])


@pytest.mark.parametrize(
    ("triangle", "as_of", "field", "message"),
    [
        (triangle_of(square("home")), 1997, "paid", "another cohort"),
        (triangle_of(square(), ["lob", *COLUMNS[1:]]), 1997, "paid", "segments"),
        (triangle_of(square()), 1997, "reported", "another field"),
        (triangle_of(square()), 1998, "paid", "used in training"),
        (triangle_of(square()), 1996, "paid", "deeper"),
        (triangle_of([row for row in square() if row[1] != 1993]), 1997, "paid", "does not know"),
        (
            triangle_of([(a, w, lag - 6, *rest) for a, w, lag, *rest in square()]),
            1997,
            "paid",
            "off the grain",
        ),
    ],
)
def test_cells_of_another_fit_are_refused(triangle, as_of, field, message):
    cells = next_diagonal(triangle_of(square()), as_of=1997, fields="paid")
    with pytest.raises(ForepanelError, match=message):
        index_into(cells, contract(triangle, as_of, field))


def test_increments_and_other_fields_are_not_scored_as_cumulative_paid():
    triangle = triangle_of(square())
    fitted = contract(triangle, 1997)
    with pytest.raises(ForepanelError, match="cumulative"):
        index_into(next_diagonal(triangle.to_incremental(), as_of=1997, fields="paid"), fitted)
    both = next_diagonal(triangle, as_of=1997, fields=["reported", "paid"])
    assert (both.n_cells, index_into(both, fitted).value[0]) == (18, 210)
    with pytest.raises(ForepanelError, match="cannot score"):
        index_into(both, fitted, field="reported")


def test_training_cells():
    triangle = triangle_of(square())
    index = training_index(contract(triangle, 1997))
    assert index.n_cells == 55
    assert_array_equal(index.prev_value, np.where(index.d == 1, 0, index.value - 1))
    joint = training_index(contract(triangle, 1997, reported="reported"))
    assert isinstance(joint, DeltaCellIndex)
    assert_array_equal(joint.value[joint.delta == 0], 2000 - index.value)
    assert_array_equal(joint.value[joint.delta == 1], index.value)


def test_forecasts_follow_the_rows_of_the_frame_onto_a_board():
    triangle = triangle_of(square(10) + square(7))
    cells = next_diagonal(triangle, as_of=1996, fields=["reported", "paid"])
    draws = np.tile(cells.frame.query("field == 'paid'")["value"].to_numpy() + 3, (4, 1))
    absence = fp.Absence("no_predictive_density")
    forecast = fp.CohortForecast(
        "high", cells, field="paid", draws=draws, exact=True, density_absence=absence
    )
    assert fp.leaderboard(fp.align_panel([forecast]))["crps_per_cell"].tolist() == [3]


def test_a_diagonal_may_have_no_scorable_cell():
    cells = next_diagonal(triangle_of(square()), as_of=1987, fields="paid")
    assert (cells.n_cells, len(cells.frame), len(cells.excluded)) == (0, 0, 1)
