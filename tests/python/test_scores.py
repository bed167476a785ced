import tracemalloc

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


def test_crps_is_exact_for_every_count_of_draws():
    rng = np.random.default_rng(1)
    for count in [*range(1, 140), 255, 256, 257, 513, 1000, 1025, 4099, 2**17, 2**17 + 1]:
        draws = rng.standard_cauchy((21 if count < 5000 else 3, count))
        draws[::3] = draws[::3].round()
        weights = 2 * np.arange(1, count + 1) - count - 1
        expected = np.abs(draws - 1).mean(axis=1) - np.sort(draws) @ weights / count**2
        np.testing.assert_allclose(scores.crps(1, draws), expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_draw_spoils_only_its_own_cell(bad):
    draws = np.random.default_rng(2).normal(size=(70, 20))
    expected = scores.crps(0, draws)
    draws[[0, 5, 69], [19, 0, 7]] = bad
    expected[[0, 5, 69]] = np.nan
    np.testing.assert_array_equal(scores.crps(0, draws), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    "rule",
    [
        lambda draws, axis: scores.crps(0.3, draws, axis=axis),
        lambda draws, axis: scores.pit(0.3, draws, axis=axis),
        lambda draws, axis: scores.logmeanexp(draws, axis=axis),
    ],
)
def test_draws_are_read_in_place(rule, axis, dtype):
    draws = np.random.default_rng(3).normal(size=(70, 50, 90)).astype(dtype)[::-1]
    expected = rule(np.moveaxis(draws, axis, -1).astype(np.float64, order="C"), -1)
    tracemalloc.start()
    result = rule(draws, axis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(result, expected)
    assert peak < draws.nbytes / 4


def test_zero_density_is_a_result():
    values = [[-1, -2, -np.inf], [-np.inf] * 3, [-2000] * 3, [0, np.nan, -np.inf]]
    np.testing.assert_allclose(scores.logmeanexp(values), [-1.7853506, -np.inf, -2000, np.nan])
    ess = (1 + np.exp(-1)) ** 2 / (1 + np.exp(-2))
    np.testing.assert_allclose(scores.ess_kish(values), [ess, 0, 3, np.nan])


def test_pit_ranks_the_outcome_and_is_uniform_for_counts():
    np.testing.assert_allclose(
        scores.pit([0, 2, 9, np.nan], [2, 1, 2]), [1 / 8, 5 / 8, 7 / 8, np.nan]
    )
    rng = np.random.default_rng(4)
    counts = rng.poisson(1, (20_000, 6))
    values = scores.pit(counts[:, 0], counts[:, 1:], jitter=rng.random(20_000))
    np.testing.assert_allclose(np.histogram(values, 10, (0, 1))[0], 2000, rtol=0.08)


def test_scaled_scores_of_series():
    history = np.array([[1, 2, 9], [4, 4, 4]])
    observed, forecast = np.array([[3, 9], [1, 1]]), [[2, 2]]
    np.testing.assert_array_equal(scores.rmsse_scale(history.T, axis=0), [5, 0])
    np.testing.assert_array_equal(scores.rmsse(observed, forecast, [5, 0]), [1, np.nan])
    np.testing.assert_array_equal(scores.mase(observed.T, 2, [2, 1], axis=0), [2, 1])
    np.testing.assert_array_equal(scores.absolute_error([1, 5], 2), [1, 3])


def test_intervals_include_their_bounds():
    observed = [1, 2, 8, 10, np.nan]
    np.testing.assert_array_equal(scores.coverage(observed, 2, 8), [0, 1, 1, 0, np.nan])
    np.testing.assert_allclose(scores.interval_score(observed, 2, 8, 0.2), [16, 6, 6, 26, np.nan])
    np.testing.assert_array_equal(scores.width([2, -np.inf], 8), [6, np.inf])
    assert scores.interval_score(0, -np.inf, np.inf, 0.1) == np.inf


def test_wis_is_twice_the_mean_pinball_loss():
    rng = np.random.default_rng(5)
    observed, q = rng.normal(size=50), np.sort(rng.normal(size=(5, 50)), axis=0)
    losses = scores.pinball(observed, q, [[0.05], [0.25], [0.5], [0.75], [0.95]])
    wis = scores.weighted_interval_score(observed, q[2], q[:2], q[:2:-1], [0.1, 0.5], axis=0)
    np.testing.assert_allclose(wis, 2 * losses.mean(axis=0))


def scoringrules_scores(y, draws, lower, upper, alpha):
    import scoringrules as sr

    return [
        sr.crps_ensemble(y, draws, backend="numpy"),
        sr.crps_ensemble(y, draws, estimator="fair", backend="numpy"),
        sr.quantile_score(y, lower[:, 0], 0.1, backend="numpy"),
        sr.interval_score(y, lower[:, 0], upper[:, 0], 0.1, backend="numpy"),
        sr.weighted_interval_score(y, draws[:, 0], lower, upper, alpha, backend="numba"),
    ]


def test_scores_equal_scoringrules(peer):
    rng = np.random.default_rng(6)
    y, draws, alpha = rng.normal(size=60), rng.standard_t(2, (60, 150)), np.array([0.1, 0.5])
    lower, upper = (np.quantile(draws, level, axis=1).T for level in (alpha / 2, 1 - alpha / 2))
    ours = [
        scores.crps(y, draws),
        scores.crps(y, draws, fair=True),
        scores.pinball(y, lower[:, 0], 0.1),
        scores.interval_score(y, lower[:, 0], upper[:, 0], 0.1),
        scores.weighted_interval_score(y, draws[:, 0], lower, upper, alpha),
    ]
    theirs = peer("ibnr", scoringrules_scores, y, draws, lower, upper, alpha)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scores.crps(1, []), "at least 1 draw"),
        (lambda: scores.crps(1, [1], fair=True), "at least 2 draws"),
        (lambda: scores.pinball(1, 1, 90), "strictly between 0 and 1"),
        (lambda: scores.scaled_error(1, 1, -1), "negative"),
        (lambda: scores.logmeanexp([]), "at least 1 draw"),
        (lambda: scores.pit(1, [1], jitter=2), "from 0 to 1"),
        (lambda: scores.interval_score(1, 0, 2, 90), "strictly between 0 and 1"),
        (lambda: scores.coverage(1, [0, 3], 2), "above `upper` at flat position 1"),
        (lambda: scores.weighted_interval_score(1, 1, [0], [2], [0.1, 0.5]), "for 1 interval"),
        (lambda: scores.mase([], [], 1), "at least 1 step"),
        (lambda: scores.mase_scale([1, 2], 0), "at least 1"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
