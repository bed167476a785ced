"""NexCP, ACI, AgACI and DtACI against published figures, the peer and slow references."""

import bisect
import math
import pickle

import numpy as np
import pytest

import forepanel as fp
from forepanel import diagnostics
from forepanel.panel import long_to_panel

pytestmark = pytest.mark.filterwarnings("ignore:the calibration windows overlap")

NexCP = fp.NonexchangeableConformalPrediction
ACI = fp.AdaptiveConformalInference
AgACI = fp.AggregatedAdaptiveConformalInference


def ceil(x):
    return math.ceil(x - 1e-9)


def pinball(excess, level):
    return np.maximum(level * excess, (level - 1) * excess)


class SlowNexCP:
    def __init__(self, method):
        self.method, self.scores = method, []

    def issue(self):
        weights = self.method.rho ** np.arange(len(self.scores))[::-1]
        total, alpha = weights.sum(), self.method.alpha
        target = (1 - alpha) * (total + 1) - 1e-9 * total
        if target > total or total**2 / (weights**2).sum() < ceil(1 / alpha) - 1e-9:
            return None
        order = np.argsort(self.scores)
        margin = self.scores[order[np.searchsorted(weights[order].cumsum(), target)]]
        return -margin, margin

    def settle(self, issued, residual, delay):
        self.scores.append(abs(residual))


class SlowExperts:
    """ACI, AgACI or DtACI for one cell."""

    def __init__(self, method):
        self.method, self.scores = method, []
        self.gammas = np.array([method.gamma] if isinstance(method, ACI) else method.gammas)
        self.levels = np.full(len(self.gammas), method.alpha)
        self.weights = np.full(len(self.gammas), 1 / len(self.gammas))
        self.losses = np.zeros((2, len(self.gammas)))

    def threshold(self, level):
        n = len(self.scores)
        rank = ceil((1 - level) * (n + 1))
        if rank > n and getattr(self.method, "unbounded", "clip") == "inf":
            return np.inf
        return self.scores[min(rank, n) - 1] if rank >= 1 else -np.inf

    def issue(self):
        if len(self.scores) < ceil(1 / self.method.alpha):
            return None
        thresholds = np.array([self.threshold(level) for level in self.levels])
        if isinstance(self.method, AgACI):
            weights = np.exp(-self.method.aggregator.eta * self.losses)
            down, up = weights @ thresholds.clip(0) / weights.sum(axis=1)
        else:
            down = up = max(self.threshold(self.weights @ self.levels), 0)
        known = np.array(self.scores) if isinstance(self.method, fp.DtACI) else None
        return -down, up, thresholds, self.levels, known

    def settle(self, issued, residual, delay):
        bisect.insort(self.scores, abs(residual))
        if issued is None:
            return
        alpha, n = self.method.alpha, len(self.gammas)
        thresholds, levels, known = issued[2:]
        self.levels = self.levels + self.gammas / delay * (alpha - (abs(residual) > thresholds))
        if isinstance(self.method, AgACI) and (mean := np.mean(self.scores)) > 0:
            self.losses[0] += pinball(residual + thresholds.clip(0), alpha / 2) / mean
            self.losses[1] += pinball(residual - thresholds.clip(0), 1 - alpha / 2) / mean
        if isinstance(self.method, fp.DtACI):
            eta = math.sqrt(0.09 * (math.log(100 * n) + 2)) / (alpha * (1 - alpha))
            beta = np.mean(known >= abs(residual))
            weights = self.weights * np.exp(-eta * pinball(beta - levels, alpha))
            self.weights = 0.995 * weights / weights.sum() + 0.005 / n


def slow_offsets(method, residuals, delay):
    """(windows + 1, 2): the offsets issued for each window of one cell, and after the last."""
    cell = (SlowNexCP if isinstance(method, NexCP) else SlowExperts)(method)
    issued = []
    for t in range(len(residuals) + delay):
        if t >= delay and not np.isnan(residuals[t - delay]):
            cell.settle(issued[t - delay], residuals[t - delay], delay)
        issued.append(cell.issue())
    kept = [*issued[: len(residuals)], issued[-1]]
    return np.array([(np.nan, np.nan) if one is None else one[:2] for one in kept])


def ragged(seed, shape=(3, 90, 4), dtype=float):
    """Forecasts and truths with drifting errors, young series and holes."""
    rng = np.random.default_rng(seed)
    predictions = rng.normal(50, 10, shape)
    scale = np.exp(rng.normal(0, 0.1, shape).cumsum(axis=1))
    truths = predictions + scale * rng.standard_t(4, shape)
    truths[rng.random(shape) < 0.05] = np.nan
    for series in range(1, shape[0]):
        truths[series, : rng.integers(shape[1] // 3)] = np.nan
    return predictions.astype(dtype), truths.astype(dtype)


def fit_residuals(method, residuals):
    truths = np.asarray(residuals, float).reshape(1, -1, 1)
    return method.fit(np.zeros_like(truths), truths)


def issued_bounds(fitted):
    return fitted.calibration_intervals(fitted.predictions_calibration_)


METHODS = [
    NexCP(alpha=0.1),
    NexCP(alpha=0.3, rho=0.8),
    ACI(alpha=0.1),
    ACI(alpha=0.2, gamma=0.09, unbounded="inf"),
    ACI(alpha=0.9, gamma=0.09),
    AgACI(alpha=0.1),
    AgACI(alpha=0.6, gammas=(0.01, 0.9), aggregator=fp.EWA(eta=0.3)),
    fp.DtACI(alpha=0.1),
    fp.DtACI(alpha=0.3, gammas=(0.02, 0.3), unbounded="inf"),
]


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("step_size", [1, 3, 4])
def test_every_issued_bound_equals_the_slow_reference(method, step_size):
    p, y = ragged(step_size)
    fitted = method.fit(p, y, step_size=step_size)
    last = fitted.interval(np.zeros((3, 1, 4)))
    offsets = np.concatenate([issued_bounds(fitted) - p[..., None], last], axis=1)
    for series, h in np.ndindex(3, 4):
        expected = slow_offsets(method, (y - p)[series, :, h], h // step_size + 1)
        np.testing.assert_allclose(offsets[series, :, h], expected, atol=1e-9)


STREAMS = {
    "ties": lambda rng, n: rng.poisson(0.7, n) * 1.0,
    "rising": lambda rng, n: np.arange(n) + rng.random(n),
    "falling": lambda rng, n: np.arange(n, 0, -1) + rng.random(n),
    "noise": lambda rng, n: rng.standard_cauchy(n),
}


@pytest.mark.parametrize("stream", STREAMS)
@pytest.mark.parametrize(
    ("method", "n"),
    [
        (ACI(alpha=0.3), 20_000),
        (fp.DtACI(alpha=0.3, gammas=(0.01, 0.1)), 1_500),
        (NexCP(alpha=0.2, rho=0.9), 1_000),
        (NexCP(alpha=0.2, rho=1), 1_000),
    ],
    ids=repr,
)
def test_long_streams_equal_the_slow_reference(method, n, stream):
    residuals = STREAMS[stream](np.random.default_rng(0), n)
    fitted = pickle.loads(pickle.dumps(fit_residuals(method, residuals)))
    bounds = [*issued_bounds(fitted)[0, :, 0], fitted.interval(np.zeros((1, 1, 1))).ravel()]
    np.testing.assert_array_equal(bounds, slow_offsets(method, residuals, 1))


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_a_stream_that_is_saved_on_the_way_equals_the_replay(method):
    series = np.random.default_rng(0).standard_t(3, (2, 200))
    y = np.lib.stride_tricks.sliding_window_view(series, 5, axis=1)[:, ::2]
    p = np.zeros_like(y)
    replayed = issued_bounds(method.fit(p, y, step_size=2))
    fitted = method.model_copy(update={"on_insufficient": "inf"}).fit(p[:, :0], y[:, :0])
    for t in range(y.shape[1]):
        bounds = fitted.issue(p[:, t : t + 1])
        is_open = ~np.isnan(replayed[:, t])
        np.testing.assert_array_equal(bounds[:, 0][is_open], replayed[:, t][is_open])
        assert np.isinf(bounds[:, 0][~is_open]).all()
        fitted = pickle.loads(pickle.dumps(fitted))
        fitted.observe(series[:, 2 * t : 2 * t + 2])


@pytest.mark.parametrize("stream", STREAMS)
@pytest.mark.parametrize("horizon", [1, 6])
def test_unbounded_aci_keeps_its_long_run_guarantee_on_any_stream(stream, horizon):
    alpha, gamma = 0.1, 0.05
    series = STREAMS[stream](np.random.default_rng(1), 5_000)
    series += np.linspace(0, 1e-3, len(series))  # An empty set then never holds its truth.
    y = np.lib.stride_tricks.sliding_window_view(series, horizon)[None]
    method = ACI(alpha=alpha, gamma=gamma, unbounded="inf")
    bounds = issued_bounds(method.fit(np.zeros_like(y), y, step_size=1))[0, :, -1]
    is_open = ~np.isnan(bounds[:, 0])
    misses = ((y[0, :, -1] < bounds[:, 0]) | (y[0, :, -1] > bounds[:, 1]))[is_open]
    n = np.arange(1, len(misses) + 1)
    slack = horizon * (1 - alpha + gamma) / (gamma * n)
    assert (np.abs(misses.cumsum() / n - alpha) <= slack).all()


def test_saturation_is_flagged_in_both_directions():
    zero, rising = np.zeros((1, 1, 1)), np.arange(1.0, 41)
    clipped = fit_residuals(ACI(alpha=0.1), rising)
    assert (clipped.saturation().item(), clipped.interval(zero).ravel().tolist()) == (1, [-40, 40])
    unbounded = fit_residuals(ACI(alpha=0.1, unbounded="inf"), rising[:12])
    assert unbounded.saturation().item() == 1
    assert unbounded.interval(zero).ravel().tolist() == [-np.inf, np.inf]

    fitted = fit_residuals(ACI(alpha=0.5), np.zeros(2))
    while fitted.saturation().item() == 0:
        fitted.update(zero, zero)
    level = fitted.alpha_t_.item()
    assert fitted.saturation().item() == -1
    assert fitted.interval(zero + 3).ravel().tolist() == [3, 3]
    fitted.update(zero, zero)
    assert fitted.alpha_t_.item() == pytest.approx(level - 0.025)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_cases_reduce_to_simpler_methods(dtype):
    p, y = ragged(5, dtype=dtype)
    for simple, special in [
        (fp.SplitConformal(alpha=0.1), NexCP(alpha=0.1, rho=1)),
        (ACI(alpha=0.1), AgACI(alpha=0.1, gammas=[0.05])),
        (ACI(alpha=0.1), fp.DtACI(alpha=0.1, gammas=[0.05])),
    ]:
        bounds = special.fit(p, y).interval(p)
        assert bounds.dtype == dtype
        np.testing.assert_array_equal(bounds, simple.fit(p, y).interval(p))


def test_agaci_ignores_units_and_other_series_and_clips_only_its_output():
    p, y = ragged(6)
    bounds = AgACI(alpha=0.1).fit(p, y).interval(p)
    alone = AgACI(alpha=0.1).fit(1024 * p[:1], 1024 * y[:1]).interval(1024 * p[:1])
    np.testing.assert_array_equal(alone, 1024 * bounds[:1])
    clipped = AgACI(alpha=0.1, interval_clip_lower=40, interval_clip_upper=55).fit(p, y)
    np.testing.assert_array_equal(clipped.interval(p), bounds.clip(40, 55))


def test_the_floor_of_nexcp_counts_effective_windows():
    with pytest.raises(fp.InsufficientCalibrationSamples, match=r"rho=0\.9") as caught:
        fit_residuals(NexCP(alpha=0.1, rho=0.9), np.arange(21))
    assert (caught.value.required, caught.value.available) == (22, (21,))
    assert fit_residuals(NexCP(alpha=0.1, rho=0.9), np.arange(22)).score_quantile_.item() == 21
    with pytest.raises(fp.InsufficientCalibrationSamples, match="forgets too quickly"):
        fit_residuals(NexCP(alpha=0.1, rho=0.85), np.arange(500))
    hopeless = fit_residuals(NexCP(alpha=0.1, rho=0.85, on_insufficient="inf"), np.arange(500))
    assert hopeless.score_quantile_.item() == np.inf


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (NexCP, {"rho": 0}, "rho"),
        (NexCP, {"rho": 1.01}, "rho"),
        (ACI, {"gamma": 0}, "gamma"),
        (ACI, {"unbounded": "huge"}, "unbounded"),
        (ACI, {"score": fp.SignedResidual()}, "score"),
        (AgACI, {"gammas": ()}, "at least one"),
        (AgACI, {"gammas": (0.1, -1)}, "gammas"),
        (AgACI, {"interval_clip_lower": 0}, "both"),
        (AgACI, {"interval_clip_lower": 1, "interval_clip_upper": 1}, "below"),
        (fp.DtACI, {"gammas": ()}, "at least one"),
    ],
)
def test_bad_options_are_refused(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(alpha=0.1, **options)


def test_options_round_trip_and_a_large_rate_warns():
    method = AgACI(alpha=0.1, gammas=[0.01, 0.02], aggregator=fp.EWA(eta=2))
    assert AgACI.model_validate_json(method.model_dump_json()) == method
    assert (method.gammas, method.aggregator.eta, method.n_experts) == ((0.01, 0.02), 2, 2)
    assert AgACI(alpha=0.1).aggregator == fp.EWA()
    with pytest.raises(ValueError, match="eta"):
        fp.EWA(eta=0)
    with pytest.warns(UserWarning, match="gamma"):
        ACI(alpha=0.1, gamma=0.1)


def test_states_describe_the_fit_and_refuse_other_methods():
    p, y = ragged(7)
    aci, agaci = ACI(alpha=0.1).fit(p, y), AgACI(alpha=0.1).fit(p, y)
    state = diagnostics.aci_state(aci)
    np.testing.assert_allclose(state["alpha_t_minus_alpha"], aci.alpha_t_ - 0.1)
    assert (state["gamma"], state["n_observations"]) == (0.05, 90)
    state = diagnostics.agaci_state(agaci)
    np.testing.assert_array_equal(state["alpha_t_per_expert"][3], aci.alpha_t_)
    np.testing.assert_allclose(state["weights_upper"].sum(axis=0), 1)
    best = agaci.aggregator_lower_.cumulative_losses_.argmin(axis=0)
    np.testing.assert_array_equal(state["best_expert_per_cell_lower"], best)
    state = diagnostics.method_state(fp.DtACI(alpha=0.1).fit(p, y))
    mean = (state["weights"] * state["alpha_t_per_expert"]).sum(axis=0)
    np.testing.assert_allclose(state["alpha_t"], mean)
    assert diagnostics.method_state(fp.SplitConformal(alpha=0.1).fit(p, y)) == {}
    with pytest.raises(TypeError, match="NexCPForecaster"):
        diagnostics.nexcp_state(aci)


def nexcp_run(library, cases):
    import importlib

    module = importlib.import_module(library)
    results = []
    for alpha, rho, p, y in cases:
        method = module.NonexchangeableConformalPrediction(alpha=alpha, rho=rho)
        fitted = method.fit(p[:, :70], y[:, :70])
        bounds = []
        for t in range(70, p.shape[1]):
            bounds.append(fitted.interval(p[:, t : t + 1]))
            fitted.update(p[:, t : t + 1], y[:, t : t + 1])
        arrays = {
            "bounds": np.stack(bounds),
            "scores": fitted.scores_,
            "counts": fitted.n_calibration_samples_,
        }
        results.append({**arrays, **module.diagnostics.nexcp_state(fitted)})
    return results


def test_nexcp_equals_the_peer_on_ragged_panels(peer):
    cases = []
    for seed, (alpha, rho) in enumerate([(0.1, 0.99), (0.1, 1.0), (0.2, 0.9), (0.5, 0.7)] * 2):
        p, y = ragged(seed, dtype=np.float32 if seed >= 4 else float)
        y[0, :, 0] = p[0, :, 0] + np.arange(90) % 5  # One full cell, with ties.
        cases.append((alpha, rho, p, y))
    expected = peer("conformalforecast", nexcp_run, "conformalforecast", cases)
    for ours, theirs in zip(nexcp_run("forepanel", cases), expected, strict=True):
        assert ours.keys() == theirs.keys()
        for name, value in theirs.items():
            np.testing.assert_allclose(ours[name], value, rtol=1e-12, err_msg=name)


def seasonal_naive_on(real_data, n_held_out):
    df = real_data("m4_hourly_panel")
    matrix, _ = long_to_panel(df["y"], df["unique_id"], df["ds"])
    train = matrix[:, :-n_held_out]
    return matrix, fp.CallableAdapter(lambda history: history[:, -24:], 24, 8, train=train)


@pytest.mark.parametrize(
    ("rho", "covered", "winkler"),
    [(1, 495, 1369.0), (0.99, 515, 1360.8), (0.95, 533, 1338.8), (0.9, 546, 1429.2)],
)
def test_nexcp_on_m4_hourly_matches_the_reference_figures(real_data, rho, covered, winkler):
    matrix, adapter = seasonal_naive_on(real_data, 72)
    fitted = NexCP(alpha=0.1, rho=rho).calibrate_cv(adapter, 40, step_size=1)
    histories = [matrix[:, :end] for end in (600, 624, 648)]
    report = fp.evaluate(fitted, histories, matrix[:, 600:].reshape(8, 3, 24))
    assert report.marginal_coverage == covered / 576
    assert report.mean_winkler_score == pytest.approx(winkler, abs=0.05)
    assert report.method_state["n_observations"] == 43


def test_aci_on_m4_hourly_matches_the_reference_figures(real_data):
    _, adapter = seasonal_naive_on(real_data, 96)
    fitted = ACI(alpha=0.1).calibrate_cv(adapter, 168, step_size=1)
    np.testing.assert_allclose(fitted.alpha_t_[0, [0, 23]], [0.34, 0.119792], atol=1e-6)
    assert fitted.interval(np.zeros((8, 1, 24)))[0, 0, [0, 23], 1].tolist() == [45, 74]
