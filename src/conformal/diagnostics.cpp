#include "forepanel/conformal/diagnostics.hpp"

#include "conformal/judged.hpp"
#include "forepanel/conformal/coverage.hpp"
#include "forepanel/core/interval_score.hpp"
#include "forepanel/core/pinball.hpp"

namespace forepanel {

void winkler_scores(const Reals& intervals, const Reals& truths, double alpha,
                    const CubeAllocator& allocate) {
  require_rate(alpha, "alpha");
  require_judgeable(intervals, truths);
  const auto scores = allocate({truths.extent(0), truths.extent(1), truths.extent(2)});
  judge_each(intervals, truths, [&scores, alpha](std::size_t series, const Judged one) {
    double* out = scores[series].data();
#pragma omp simd
    for (std::size_t i = 0; i < one.size; ++i) {
      const double score = interval_score(one.truths[i], one.lower(i), one.upper(i), alpha);
      out[i] = one.known(i) > 0 ? score : not_a_number;
    }
  });
}

void pinball_losses(const Reals& predictions, const Reals& truths, double quantile,
                    const CubeAllocator& allocate) {
  require_rate(quantile, "quantile");
  require(truths.rank() == 3 && predictions.shape() == truths.shape(),
          "the predictions and the truths must both have shape (series, windows, horizon), not ",
          shape_text(predictions.shape()), " and ", shape_text(truths.shape()));
  const auto losses = allocate({truths.extent(0), truths.extent(1), truths.extent(2)});
  parallel_each(truths.extent(0), grain_for(truths.row_size()), [&](std::size_t series) {
    std::vector<double> prediction_buffer;
    std::vector<double> truth_buffer;
    const auto bounds = predictions.row(series, prediction_buffer);
    const auto values = truths.row(series, truth_buffer);
    require_no_infinity(values, "truths", series);
    double* out = losses[series].data();
    const double level = quantile;
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) out[i] = pinball(values[i], bounds[i], level);
  });
}

void rolling_coverage(const Reals& intervals, const Reals& truths, std::size_t window,
                      const CubeAllocator& allocate) {
  require_judgeable(intervals, truths);
  const std::size_t n_windows = truths.extent(1);
  const std::size_t horizon = truths.extent(2);
  require(window >= 1 && window <= n_windows, "`window` must be from 1 to the ", n_windows,
          " windows, not ", window);
  const auto shares = allocate({truths.extent(0), n_windows - window + 1, horizon});
  judge_each(intervals, truths, [&](std::size_t series, const Judged one) {
    Array<double, 2> sums({2, horizon}, 0);
    const auto known = sums[0];
    const auto covered = sums[1];
    const auto add = [&](std::size_t at, double sign) {
#pragma omp simd
      for (std::size_t h = 0; h < known.size(); ++h) {
        known[h] += sign * one.known(at * horizon + h);
        covered[h] += sign * one.covered(at * horizon + h);
      }
    };
    for (std::size_t last = 0; last < n_windows; ++last) {
      add(last, 1);
      if (last + 1 < window) continue;
      const auto out = shares[series][last + 1 - window];
      for (std::size_t h = 0; h < out.size(); ++h) out[h] = covered[h] / known[h];  // 0 / 0 is NaN.
      add(last + 1 - window, -1);
    }
  });
}

Array<double, 2> mean_widths(const Reals& intervals) {
  require(intervals.rank() == 4 && intervals.extent(3) == 2,
          "the intervals must have shape (series, windows, horizon, 2), not ",
          shape_text(intervals.shape()));
  const std::size_t horizon = intervals.extent(2);
  Array<double, 2> means({intervals.extent(0), horizon}, 0);
  parallel_each(means.extent(0), grain_for(intervals.row_size()), [&](std::size_t series) {
    std::vector<double> buffer;
    std::vector<double> counts(horizon);
    const auto bounds = intervals.row(series, buffer);
    const auto sums = means[series];
    for (std::size_t first = 0; first < bounds.size(); first += 2 * horizon) {
#pragma omp simd
      for (std::size_t h = 0; h < sums.size(); ++h) {
        const double width = bounds[first + 2 * h + 1] - bounds[first + 2 * h];
        sums[h] += std::isnan(width) ? 0 : width;
        counts[h] += std::isnan(width) ? 0 : 1;
      }
    }
    for (std::size_t h = 0; h < horizon; ++h) sums[h] = mean_or_nan(sums[h], counts[h]);
  });
  return means;
}

}  // namespace forepanel
