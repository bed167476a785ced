import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forepanel import scores


def crps_by_pairs(observed, draws, fair):
    count = len(draws)
    spread = np.abs(draws[:, None] - draws).sum() / (2 * count * (count - fair))
    return np.abs(draws - observed).mean() - spread


def test_crps_of_a_worked_example():
    assert scores.crps(3, [7, 2, 4, 1]) == pytest.approx(0.75)
    assert scores.crps(3, [7, 2, 4, 1], fair=True) == pytest.approx(1 / 3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-50, 50), st.lists(st.floats(-50, 50), min_size=2, max_size=40), st.booleans())
def test_crps_is_its_definition_over_pairs(observed, draws, fair):
    expected = crps_by_pairs(observed, np.array(draws), fair)
    assert scores.crps(observed, draws, fair=fair) == pytest.approx(expected, abs=1e-11)


def test_crps_loses_no_digits_to_a_large_level():
    assert scores.crps(1e15 + 3, 1e15 + np.array([1, 2, 4, 7])) == 0.75


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_crps_reads_any_axis_and_leaves_the_draws_alone(axis):
    rng = np.random.default_rng(0)
    draws, observed = rng.normal(size=(3, 4, 9)), rng.normal(size=(3, 4))
    expected = [[crps_by_pairs(observed[i, j], draws[i, j], 0) for j in range(4)] for i in range(3)]
    moved = np.moveaxis(draws, -1, axis).copy()
    before = moved.copy()
    np.testing.assert_allclose(scores.crps(observed, moved, axis=axis), expected)
    np.testing.assert_allclose(scores.crps(observed, draws[..., ::-1]), expected)
    np.testing.assert_array_equal(moved, before)


def test_crps_broadcasts_and_passes_nan_on():
    np.testing.assert_allclose(scores.crps([3, 0, np.nan], [1, 2, 4, 7]), [0.75, 2.25, np.nan])
    np.testing.assert_array_equal(scores.crps(0, [[1, np.nan], [1, 1]]), [np.nan, 1])
    assert scores.crps([], np.empty((0, 5))).shape == (0,)


def test_pinball_weighs_each_side_by_its_level():
    np.testing.assert_allclose(scores.pinball([10, 4, 6], 6, 0.9), [3.6, 0.2, 0])
    np.testing.assert_allclose(scores.pinball([[10]], [[6, 12]], [0.1, 0.9]), [[0.4, 0.2]])


def test_point_scores():
    np.testing.assert_array_equal(scores.squared_error([1, 5], 2), [1, 9])
    np.testing.assert_array_equal(scores.scaled_error([1, 5], 2, [0, 2]), [np.nan, 1.5])


def test_mase_scale_skips_pairs_with_a_missing_value():
    assert scores.mase_scale([1, 5, 2, np.nan, 5, 9], 2) == 2
    assert np.isnan(scores.mase_scale([1, 2], 2))
    np.testing.assert_array_equal(scores.mase_scale([[np.nan, 1, 3], [4, 4, 4]]), [2, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scores.crps(1, []), "at least 1 draw"),
        (lambda: scores.crps(1, [1], fair=True), "at least 2 draws"),
        (lambda: scores.pinball(1, 1, 90), "strictly between 0 and 1"),
        (lambda: scores.scaled_error(1, 1, -1), "negative"),
        (lambda: scores.mase_scale([1, 2], 0), "at least 1"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
