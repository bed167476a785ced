"""One suite for each back end that is present. Off a Mac, metal's code runs on MLX's CPU."""

import importlib.util
import multiprocessing
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel import _core, _mlx
from forepanel.errors import DataError, OptionError, UnsupportedCapability

TOLERANCE = 2e-4  # In scaled units.
DEVICES = ["cuda", "rocm", "metal"]
QUICK = {"n_forecasts": 5, "quantiles": [0.1, 0.9], "max_steps": 30, "early_stopping": False}


def use_mlx_anywhere(monkeypatch):
    if importlib.util.find_spec("mlx") is None:
        pytest.skip("MLX is not installed")
    if "metal" not in fp.available_backends():
        monkeypatch.setattr(_mlx, "device", lambda mx: mx.cpu)


@pytest.fixture(params=["cpu", *DEVICES])
def backend(request, monkeypatch):
    if request.param == "metal":
        use_mlx_anywhere(monkeypatch)
    elif request.param not in fp.available_backends():
        pytest.skip(f"{request.param} is not available")
    return request.param


def panel(n_series=70, length=90):
    """Lanes with a standard deviation near 1, so that target units are scaled units."""
    rng = np.random.default_rng(0)
    t = np.tile(np.arange(length), n_series)
    x, noise, price = rng.normal(size=(3, len(t)))
    return pd.DataFrame(
        {
            "unique_id": np.repeat([f"{i // 9}:{i % 9}" for i in range(n_series)], length),
            "ds": pd.Timestamp("2024-01-01") + pd.to_timedelta(t, unit="D"),
            "y": np.sin(2 * np.pi * t / 7) + 0.6 * np.roll(x, 2) + 0.3 * noise,
            "x": x,
            "price": price,
            "size": np.repeat(rng.normal(size=n_series), length),
        }
    )


def assert_close(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, check_exact=False, rtol=0, atol=TOLERANCE)


def random_network(shapes, rng):
    def layer(inputs, outputs):
        return rng.normal(0, (inputs + 1) ** -0.5, (inputs + 1, outputs)).astype(np.float32)

    return [(first, [layer(*pair) for pair in pairwise(widths)]) for first, widths in shapes]


def in_float64(branches, inputs):
    total = np.zeros((len(inputs), branches[0][1][-1].shape[1]))
    for first, layers in branches:
        values = inputs[:, first : first + len(layers[0]) - 1].astype(float)
        for i, layer in enumerate(layers):
            values = (np.maximum(values, 0) if i else values) @ layer[:-1] + layer[-1]
        total[:, : values.shape[1]] += values
    return total


def assert_computes(backend, shapes, row_counts):
    rng = np.random.default_rng(1)
    branches = random_network(shapes, rng)
    network = _core.DenseNetwork(branches, backend)
    for rows in row_counts:
        inputs = rng.standard_normal((rows, max(f + w[0] for f, w in shapes)), dtype=np.float32)
        outputs = np.full((rows, shapes[0][1][-1]), np.nan, dtype=np.float32)
        network.forward(inputs, outputs)
        np.testing.assert_allclose(outputs, in_float64(branches, inputs), rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    "shapes",
    [
        [(0, [0, 3])],
        [(0, [1, 1])],
        [(0, [32, 64, 64])],
        [(0, [33, 65, 1, 130, 63])],
        [(0, [3, 4096, 2])],
        [(0, [1500, 7])],
        [(0, [21, 9, 70]), (0, [19, 35]), (21, [5, 40, 3, 70])],
    ],
    ids=str,
)
def test_dense_layers_match_float64_at_awkward_shapes(backend, shapes):
    assert_computes(backend, shapes, [0, 1, 31, 32, 33, 64, 65, 700])


def test_a_long_run_of_batches_keeps_its_rows_apart(backend):
    """On one thread, batches are used again and again, and the last is partly filled."""
    df = panel(2503, 12)
    model = fp.NeuralPanelForecaster(n_lags=4000, ar_layers=[3], batch_size=8, threads=1, **QUICK)
    expected = model.fit(df).predict(5)
    assert_close(model.to_backend(backend).predict(5), expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ar_layers": []},
        {"n_lags": 0},
        {"n_lags": 0, "lagged_regressors": {"x": 3}},
        {"lagged_regressors": {"x": 4}, "lagged_reg_layers": [9, 5], "static_covariates": ["size"]},
        {"scaling": "global", "weekly_fourier_order": 2, "trend": "linear"},
    ],
    ids=str,
)
def test_forecasts_and_their_parts_match_the_cpu(backend, options):
    df = panel()
    cpu = fp.NeuralPanelForecaster(**QUICK, **options).fit(df)
    model = fp.NeuralPanelForecaster(backend=backend, **QUICK, **options).fit(df)
    assert_close(model.predict(5), cpu.predict(5))
    assert_close(model.components_frame(3), cpu.components_frame(3))
    assert_close(model.history_components_frame(), cpu.history_components_frame())


def test_backtests_and_cold_lanes_match_the_cpu(backend):
    df = panel(20)
    models = [fp.LaneNeuralPanelForecaster(backend=b, **QUICK).fit(df) for b in (backend, "cpu")]
    assert_close(*(model.predict_for_lanes(5, ["0:1", "0:77"]) for model in models))
    method = fp.SplitConformal(alpha=0.2)
    bounds = [method.calibrate_cv(model, n_windows=8).predict().interval for model in models]
    np.testing.assert_allclose(*bounds, rtol=0, atol=TOLERANCE)


def test_threads_share_a_model_from_its_first_prediction(backend):
    model = fp.NeuralPanelForecaster(**QUICK).fit(panel(300, 40))
    expected = model.forecast(5).mean
    model.to_backend(backend)
    with ThreadPoolExecutor(6) as pool:
        means = list(pool.map(lambda _: model.forecast(5).mean, range(24)))
    np.testing.assert_allclose(means[0], expected, rtol=0, atol=TOLERANCE)
    np.testing.assert_array_equal(means, [means[0]] * 24)


def test_an_error_among_batches_leaves_the_back_end_usable(backend):
    df = panel(1500, 12)
    past, future = df[df["ds"] < "2024-01-08"], df[df["ds"] >= "2024-01-08"]
    model = fp.NeuralPanelForecaster(n_lags=4000, ar_layers=[], batch_size=8, threads=1, **QUICK)
    expected = model.add_future_regressor("price").fit(past).predict(5, known_future=future)
    model.to_backend(backend)
    with pytest.raises(DataError, match="price"):
        model.predict(5, known_future=future[future["unique_id"] != "150:3"])
    assert_close(model.predict(5, known_future=future), expected)


def test_a_model_keeps_its_back_end_through_saving_and_advance(backend):
    df = panel(10)
    past, later = df[df["ds"] < "2024-03-20"], df[df["ds"] >= "2024-03-20"]
    model = fp.NeuralPanelForecaster(backend=backend, **QUICK).fit(past)
    model = pickle.loads(pickle.dumps(model)).advance(later)
    assert model.backend == backend
    cpu = fp.NeuralPanelForecaster(**QUICK).fit(past).advance(later)
    assert_close(model.predict(5), cpu.predict(5))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["cuda", "rocm"])
def test_a_forked_worker_is_told_to_spawn(name):
    if name not in fp.available_backends() or not hasattr(os, "fork"):
        pytest.skip(f"{name} is not available")
    model = fp.NeuralPanelForecaster(backend=name, **QUICK).fit(panel(3))
    expected = model.predict(5)

    def work():
        with pytest.raises(UnsupportedCapability, match=r"forked.*spawn"):
            model.predict(5)
        assert_close(model.to_backend("cpu").predict(5), expected)

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


@pytest.mark.parametrize("name", DEVICES)
def test_a_missing_back_end_says_how_to_get_it(name):
    available = fp.available_backends()
    assert available[0] == "cpu"
    if name in available:
        pytest.skip(f"{name} is available")
    message = f"{name} cannot run here: .*(pip install|it needs).*available: cpu"
    with pytest.raises(UnsupportedCapability, match=message):
        fp.NeuralPanelForecaster(backend=name)
    model = fp.NeuralPanelForecaster(**QUICK).fit(panel(3))
    for move in (model.to_backend, lambda backend: model.set_params(backend=backend)):
        with pytest.raises(UnsupportedCapability, match=message):
            move(name)
    assert model.backend == "cpu"
    assert len(model.predict(5)) == 15


@pytest.mark.parametrize("kind", [fp.NeuralPanelForecaster, fp.LaneNeuralPanelForecaster])
def test_a_saved_model_opens_without_its_back_end(kind, monkeypatch, tmp_path):
    use_mlx_anywhere(monkeypatch)
    df = panel(10)
    kind(backend="metal", **QUICK).fit(df).save(tmp_path / "model.fpl")
    monkeypatch.setitem(sys.modules, "mlx.core", None)

    model = fp.load(tmp_path / "model.fpl")
    assert model.backend == "metal"
    with pytest.raises(UnsupportedCapability, match=r"forepanel\[metal\].*to_backend"):
        model.predict(5)
    with pytest.raises(UnsupportedCapability, match=r"forepanel\[metal\]"):
        model.fit(df)
    expected = kind(**QUICK).fit(df).predict(5)
    pd.testing.assert_frame_equal(model.to_backend("cpu").predict(5), expected, check_exact=True)


def test_predictions_and_backtests_reach_the_back_end_and_its_errors_come_back(monkeypatch):
    use_mlx_anywhere(monkeypatch)
    model = fp.NeuralPanelForecaster(backend="metal", **QUICK).fit(panel(10))

    def fail(self, inputs):
        raise MemoryError("the GPU is full")

    monkeypatch.setattr(_mlx, "why_not", lambda: None)
    monkeypatch.setattr(_mlx.Network, "__call__", fail)
    with pytest.raises(MemoryError, match="the GPU is full"):
        model.predict(5)
    with pytest.raises(MemoryError, match="the GPU is full"):
        fp.SplitConformal(alpha=0.2).calibrate_cv(model, n_windows=8)


def test_unknown_back_ends_and_ill_fitting_layers_are_refused():
    with pytest.raises(OptionError, match=r"no back end 'tpu'"):
        fp.NeuralPanelForecaster(**QUICK).fit(panel(3)).to_backend("tpu")
    layer = np.zeros((3, 4), dtype=np.float32)
    for branches in ([], [(0, [])], [(0, [layer, layer])], [(0, [layer[:, :2]]), (0, [layer])]):
        with pytest.raises(OptionError):
            _core.DenseNetwork(branches, "cpu")
    with pytest.raises(OptionError, match="2 inputs and 4 outputs"):
        _core.DenseNetwork([(0, [layer])], "cpu").forward(layer, layer.copy())
