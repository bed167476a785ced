"""SPCI and its quantile forest."""

import copy
import pickle
import threading

import numpy as np
import pytest

import forepanel as fp

SPCI = fp.SequentialPredictiveConformalInference
SMALL = fp.QRFQuantileRegressor(n_estimators=10)


class Empirical:
    """Ignores its features, and shows them to a test."""

    calls = []  # noqa: RUF012
    fails_after = None

    def fit(self, X, y):
        if Empirical.fails_after == len(Empirical.calls):
            raise ZeroDivisionError("from the regressor")
        self.y = y
        self.call = {"X": X, "y": y, "thread": threading.get_ident()}
        Empirical.calls.append(self.call)

    def predict_quantile(self, X, q):
        self.call["query"] = X
        return np.full(len(X), np.quantile(self.y, q))


class WholeForest(fp.QRFQuantileRegressor):
    """A subclass is called like any foreign regressor, so it grows every branch."""


@pytest.fixture(autouse=True)
def forget_calls():
    Empirical.calls, Empirical.fails_after = [], None


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def test_forest_finds_conditional_quantiles():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4000, 3))
    y = 5 * (X[:, 0] > 0.5) + np.where(X[:, 0] > 0.5, 2, 1) * rng.standard_normal(4000)
    forest = fp.QRFQuantileRegressor(n_estimators=30, min_samples_leaf=100).fit(X, y)
    queries = [[0.2, 0.5, 0.5], [0.8, 0.5, 0.5]]
    found = forest.predict_quantiles(queries, [0.1, 0.5, 0.9])
    np.testing.assert_allclose(found, [[-1.28, 0, 1.28], [2.44, 5, 7.56]], atol=0.4)
    np.testing.assert_array_equal(forest.predict_quantile(queries, 0.5), found[:, 1])
    restored = pickle.loads(pickle.dumps(forest))
    np.testing.assert_array_equal(restored.predict_quantiles(queries, [0.1, 0.5, 0.9]), found)


def test_forest_without_splits_gives_empirical_quantiles():
    y, levels = noise(40), np.linspace(0, 1, 14)
    forest = fp.QRFQuantileRegressor().fit(np.ones((40, 2)), y)
    expected = np.quantile(y, levels, method="inverted_cdf")
    np.testing.assert_array_equal(forest.predict_quantiles([[1, 1]], levels)[0], expected)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_forest_ignores_units_and_splits_on_missing_features(unit):
    X = np.where(np.arange(60) < 30, np.nan, noise(60))[:, None]
    y = np.isnan(X[:, 0]) * unit
    forest = fp.QRFQuantileRegressor(max_depth=1).fit(X, y)
    assert forest.predict_quantile([[np.nan], [0]], 0.5).tolist() == [unit, 0]


def test_forest_refuses_bad_input():
    forest = fp.QRFQuantileRegressor()
    with pytest.raises(fp.NotFittedError):
        forest.predict_quantile([[1]], 0.5)
    for X, y in [([1], [1]), ([[1]], [1, 2]), ([[1]], [np.nan]), ([[np.inf]], [1]), ([[]], [1])]:
        with pytest.raises(ValueError, match=r"`X`|`y`"):
            forest.fit(X, y)
    forest.fit([[1]], [1])
    with pytest.raises(ValueError, match="fitted on 1 feature"):
        forest.predict_quantile([[1, 2]], 0.5)
    with pytest.raises(ValueError, match="from 0 to 1"):
        forest.predict_quantile([[1]], 50)
    with pytest.raises(ValueError, match="n_estimators"):
        fp.QRFQuantileRegressor(n_estimators=0)


def test_growing_one_branch_equals_growing_the_whole_forest():
    truths, X = noise(3, 90, 2).round(1), noise(3, 90, 2, 2, seed=1).round()
    truths[0, :30] = truths[1, 50, 1] = np.nan
    found = []
    for regressor in (SMALL, WholeForest(n_estimators=10)):
        method = SPCI(alpha=0.2, window_size=4, regressor=regressor, widening=0)
        fitted = method.fit(np.zeros_like(truths), truths, X=X, step_size=1)
        found.append(fitted.interval(np.zeros((3, 9, 2)), X=X[:, :9]))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("step_size", [1, 2, 4])
def test_lags_are_those_known_at_the_origin(step_size):
    truths = np.tile(np.arange(40.0)[None, :, None], 4)
    method = SPCI(alpha=0.25, window_size=3, regressor=Empirical())
    fitted = method.fit(0 * truths, truths, X=-truths[..., None], step_size=step_size)
    fitted.interval(np.zeros((1, 1, 4)), X=np.full((1, 1, 4, 1), 99))
    assert len(Empirical.calls) == 4
    for h, call in enumerate(Empirical.calls):
        delay = h // step_size + 1
        assert call["y"].tolist() == list(range(2 + delay, 40))
        np.testing.assert_array_equal(call["X"][:, :3], call["y"][:, None] - delay - [2, 1, 0])
        np.testing.assert_array_equal(call["X"][:, 3], -call["y"])
        assert call["query"].tolist() == [[37, 38, 39, 99]]
        assert call["thread"] == threading.get_ident()


def test_a_stream_equals_the_replay_and_survives_saving(tmp_path):
    y = noise(2, 60)
    truths = np.lib.stride_tricks.sliding_window_view(y, 3, axis=1)
    zeros = np.zeros(truths.shape)
    method = SPCI(alpha=0.25, window_size=3, regressor=SMALL, refit_every=2, on_insufficient="inf")
    replayed = method.fit(zeros, truths, step_size=1).calibration_intervals(zeros)
    stream = method.fit(zeros[:, :1], np.full((2, 1, 3), np.nan), step_size=1)
    for w in range(truths.shape[1]):
        issued = stream.issue(zeros[:, :1])[:, 0]
        np.testing.assert_array_equal(np.where(np.isinf(issued), np.nan, issued), replayed[:, w])
        stream.save(tmp_path / "spci.fpl")
        stream = fp.load(tmp_path / "spci.fpl")
        stream.observe(y[:, w : w + 1])
    assert np.isfinite(replayed[:, 8:]).all()


def test_the_narrowest_interval_is_issued():
    truths = np.random.default_rng(0).exponential(size=(1, 200, 1))
    fitted = SPCI(alpha=0.1, window_size=2, regressor=Empirical()).fit(0 * truths, truths)
    expected = 10 + np.quantile(truths[0, 2:, 0], [1e-6, 0.9])
    np.testing.assert_allclose(fitted.interval([[[10]]])[0, 0, 0], expected)


def test_the_default_forest_covers_as_stated():
    truths = noise(1500, 82, 1)
    truths = truths[:, 1:] + 0.7 * truths[:, :-1]
    fitted = SPCI(alpha=0.1, window_size=5).fit(0 * truths[:, :-1], truths[:, :-1])
    plain = fitted.method_.model_copy(update={"widening": 0})
    covered = [
        fp.diagnostics.marginal_coverage(each.interval(0 * truths[:, -1:]), truths[:, -1:])
        for each in (fitted, plain.fit(0 * truths[:, :-1], truths[:, :-1]))
    ]
    assert covered[0] == pytest.approx(0.9, abs=0.025)
    assert covered[1] < 0.85


def test_features_of_the_query_move_the_interval():
    X = np.random.default_rng(0).integers(2, size=(1, 200, 1, 1))
    truths = 20 * X[..., 0] + noise(1, 200, 1, seed=1)
    fitted = SPCI(alpha=0.1, window_size=2).fit(0 * truths, truths, X=X)
    interval = fitted.interval(np.zeros((1, 2, 1)), X=[[[[0]], [[1]]]])
    np.testing.assert_allclose(interval.mean(axis=-1).ravel(), [0, 20], atol=1.5)
    with pytest.raises(ValueError, match="1 feature"):
        fitted.interval(np.zeros((1, 1, 1)))


def test_regressors_are_trained_again_on_schedule():
    truths = noise(1, 20, 1)
    method = SPCI(alpha=0.2, window_size=2, regressor=Empirical(), refit_every=3)
    fitted = method.fit(0 * truths, truths)
    for value in range(7):
        fitted.update([[[0]]], [[[value]]])
    assert [len(call["y"]) for call in Empirical.calls] == [18, 21, 24]
    assert fp.diagnostics.spci_state(fitted) == {
        "window_size": 2,
        "n_observations": 27,
        "n_regressors": 1,
        "regressor_class": "Empirical",
        "refit_every": 3,
        "steps_since_refit": 1,
        "residuals_shape": fitted.residuals_.shape,
    }


def test_the_floor_counts_lags_and_delay():
    truths = noise(2, 23, 4)
    with pytest.raises(fp.InsufficientCalibrationSamples, match="window_size=20") as error:
        SPCI(alpha=0.1, window_size=20).fit(0 * truths, truths, step_size=1)
    assert error.value.required == 24
    fitted = SPCI(alpha=0.1, window_size=22).fit(0 * truths, truths)
    assert np.isfinite(fitted.interval(truths[:, :1])).all()


def test_options_round_trip():
    method = SPCI(alpha=0.1, seed=3)
    assert method.regressor == fp.QRFQuantileRegressor(random_state=3)
    assert SPCI.model_validate_json(method.model_dump_json()) == method
    for regressor in (3, "callback", Empirical):
        with pytest.raises(ValueError, match="predict_quantile"):
            SPCI(alpha=0.1, regressor=regressor)


def test_a_foreign_regressor_is_pickled_but_not_saved(tmp_path):
    truths = noise(2, 20, 2)
    fitted = SPCI(alpha=0.2, window_size=2, regressor=Empirical()).fit(0 * truths, truths)
    for twin in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        np.testing.assert_array_equal(twin.interval(truths), fitted.interval(truths))
    with pytest.raises(ValueError, match=r"`regressor`.*pickle"):
        fitted.save(tmp_path / "spci.fpl")


def test_a_failing_regressor_undoes_the_update():
    truths = noise(3, 20, 2)
    fitted = SPCI(alpha=0.2, window_size=2, regressor=Empirical()).fit(0 * truths, truths)
    before = fitted._state.save().to_bytes()
    Empirical.fails_after = 4
    with pytest.raises(ZeroDivisionError, match="from the regressor"):
        fitted.update(0 * truths[:, :1], truths[:, :1])
    assert fitted._state.save().to_bytes() == before
