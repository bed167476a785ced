"""The diagnostics against slow and obvious references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forepanel as fp
from forepanel import diagnostics as d

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice")


def sample(seed, shape=(4, 12, 5), dtype=float):
    """Intervals and truths with ties, truths on a bound and NaN, and whether each is covered."""
    rng = np.random.default_rng(seed)
    y, middle = rng.normal(0, 3, (2, *shape)).round(seed % 3).astype(dtype)
    bounds = (middle[..., None] + rng.integers(0, 6, (*shape, 2)) * [-1, 1]).astype(dtype)
    y[rng.random(shape) < 0.1] = bounds[rng.random(bounds.shape) < 0.05] = y[0, :, 0] = np.nan
    hits = ((bounds[..., 0] <= y) & (y <= bounds[..., 1])).astype(float)
    return bounds, y, np.where(np.isnan(y + bounds.sum(axis=-1)), np.nan, hits)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


@given(st.integers(0, 2**32), st.sampled_from([float, np.float32]), st.integers(1, 12))
def test_coverage_widths_and_scores(seed, dtype, window):
    bounds, y, hits = sample(seed, dtype=dtype)
    close(d.marginal_coverage(bounds, y), np.nanmean(hits))
    close(d.coverage_by_series(bounds, y), np.nanmean(hits, (1, 2)))
    close(d.coverage_by_horizon(bounds, y), np.nanmean(hits, (0, 1)))
    close(d.coverage_per_cell(bounds, y), np.nanmean(hits, 1))
    runs = np.lib.stride_tricks.sliding_window_view(hits, window, axis=1)
    close(d.rolling_coverage(bounds, y, window), np.nanmean(runs, -1))
    lower, upper = bounds[..., 0].astype(float), bounds[..., 1].astype(float)
    close(d.mean_interval_width(bounds), np.nanmean(upper - lower, 1))
    winkler = upper - lower + 10 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0))
    close(d.winkler_score(bounds, y, 0.2), winkler)
    close(d.pinball_loss(lower, y, 0.3), np.maximum(0.3 * (y - lower), 0.7 * (lower - y)))
    assert d.coverage_width_summary(bounds, y, 0.2) == pytest.approx(
        {
            "marginal_coverage": np.nanmean(hits),
            "target_coverage": 0.8,
            "mean_width": np.nanmean(upper - lower + 0 * hits),
            "mean_winkler": np.nanmean(winkler),
        }
    )


@pytest.mark.parametrize(
    "kind", [bool, np.int16, np.int32, int, float, str, bytes, object, "M8[D]"]
)
def test_groups_of_any_type(kind):
    bounds, y, hits = sample(1, (40, 30, 24))
    labels = np.random.default_rng(0).integers(-3, 12, y.shape[::-1]).astype(kind).T
    result = d.coverage_by_group(bounds, y, labels)
    np.testing.assert_array_equal(result["groups"], np.unique(labels), strict=True)
    masks = [(labels == label) & ~np.isnan(hits) for label in result["groups"]]
    assert result["n_per_group"].tolist() == [mask.sum() for mask in masks]
    close(result["coverage_per_group"], [hits[mask].mean() for mask in masks])
    close(result["mean_width_per_group"], [np.diff(bounds[mask]).mean() for mask in masks])


@pytest.mark.parametrize("by", ["truth", "midpoint"])
@pytest.mark.parametrize("shape", [(2, 3, 2), (4, 12, 5), (600, 40, 24)])
@pytest.mark.parametrize(("seed", "n_bins"), [(0, 10), (1, 2), (2, 37)])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_magnitude_bins(by, shape, seed, n_bins):
    bounds, y, hits = sample(seed, shape)
    known = ~np.isnan(hits)
    sizes = np.abs(y if by == "truth" else bounds.mean(axis=-1))[known]
    result = d.coverage_by_magnitude_bin(bounds, y, n_bins, by)
    close(result["bin_edges"], np.quantile(sizes, np.linspace(0, 1, n_bins + 1)))
    bins = np.digitize(sizes, result["bin_edges"][1:-1])
    counts = np.bincount(bins, minlength=n_bins)
    assert result["n_per_bin"].tolist() == counts.tolist()
    close(result["coverage_per_bin"], np.bincount(bins, hits[known], n_bins) / counts)


def test_unbounded_intervals_cover_and_nothing_gives_nan():
    y = np.arange(4.0).reshape(1, 4, 1)
    bounds = np.broadcast_to([-np.inf, np.inf], (1, 4, 1, 2))
    assert d.marginal_coverage(bounds, y) == 1
    assert (d.winkler_score(bounds, y, 0.1) == np.inf).all()
    assert d.coverage_by_magnitude_bin(bounds, y, 2, "midpoint")["n_per_bin"].tolist() == [0, 4]
    assert np.isnan(d.coverage_by_magnitude_bin(bounds, y * np.nan)["bin_edges"]).all()
    for shape in [(0, 2, 3), (2, 0, 3), (2, 3, 0)]:
        nothing = np.empty((*shape, 2)), np.empty(shape)
        assert np.isnan(d.marginal_coverage(*nothing))
        assert d.coverage_by_group(*nothing, np.zeros(shape, int))["groups"].size == 0
        assert d.coverage_by_magnitude_bin(*nothing)["n_per_bin"].sum() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, y: d.marginal_coverage(b, y[:, 1:]), "must have shape"),
        (lambda b, y: d.marginal_coverage(b, y + np.inf), "infinite value"),
        (lambda b, y: d.mean_interval_width(y), "must have shape"),
        (lambda b, y: d.rolling_coverage(b, y, 13), "from 1 to the 12"),
        (lambda b, y: d.winkler_score(b, y, 1), "`alpha`"),
        (lambda b, y: d.coverage_width_summary(b, y, None), "`alpha`"),
        (lambda b, y: d.pinball_loss(y, y, 0), "`quantile`"),
        (lambda b, y: d.pinball_loss(b, y, 0.5), "must both have shape"),
        (lambda b, y: d.coverage_by_group(b, y, [1, 2]), "`groups`"),
        (lambda b, y: d.coverage_by_magnitude_bin(b, y, 1), "`n_bins`"),
        (lambda b, y: d.coverage_by_magnitude_bin(b, y, by="width"), "`by`"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(fp.OptionError, match=message):
        call(*sample(0)[:2])
