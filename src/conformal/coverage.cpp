#include "forepanel/conformal/coverage.hpp"

#include <cmath>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

struct Tally {
  std::size_t count = 0;
  std::size_t covered = 0;
  std::size_t unbounded = 0;
  double width = 0;
  double winkler = 0;

  void add(const Tally& other) {
    count += other.count;
    covered += other.covered;
    unbounded += other.unbounded;
    width += other.width;
    winkler += other.winkler;
  }

  [[nodiscard]] double mean(double sum) const {
    return count == 0 ? not_a_number : sum / static_cast<double>(count);
  }
  [[nodiscard]] double coverage() const { return mean(static_cast<double>(covered)); }
};

}  // namespace

Coverage measure_coverage(const Reals& intervals, const Reals& truths, double alpha) {
  require(alpha > 0 && alpha < 1, "`alpha` must be strictly between 0 and 1, not ", alpha);
  Reals::Extents expected = truths.shape();
  expected.push_back(2);
  require(truths.rank() == 3 && intervals.shape() == expected,
          "the intervals must have shape (series, windows, horizon, 2) and the truths (series, "
          "windows, horizon), not ",
          shape_text(intervals.shape()), " and ", shape_text(truths.shape()));
  const std::size_t n_series = truths.extent(0);
  const std::size_t horizon = truths.extent(2);

  Array<Tally, 2> cells({n_series, horizon}, {});
  parallel_each(n_series, grain_for(truths.row_size()), [&](std::size_t series) {
    std::vector<double> bound_buffer;
    std::vector<double> truth_buffer;
    const auto bounds = intervals.row(series, bound_buffer);
    const auto values = truths.row(series, truth_buffer);
    for (std::size_t first = 0; first < values.size(); first += horizon) {
      for (std::size_t h = 0; h < horizon; ++h) {
        const double lower = bounds[2 * (first + h)];
        const double upper = bounds[2 * (first + h) + 1];
        const double truth = values[first + h];
        require(!std::isinf(truth), "the truths hold an infinite value in the series at row ",
                series, "; mark absent values with NaN");
        if (std::isunordered(lower, upper) || std::isnan(truth)) continue;
        cells(series, h).add({.count = 1,
                              .covered = lower <= truth && truth <= upper ? 1U : 0U,
                              .unbounded = std::isinf(upper - lower) ? 1U : 0U,
                              .width = upper - lower,
                              .winkler = winkler_score(lower, upper, truth, alpha)});
      }
    }
  });

  Coverage coverage{.by_series = {{n_series}, 0},
                    .by_horizon = {{horizon}, 0},
                    .per_cell = {cells.shape(), 0},
                    .n_total = n_series * truths.row_size()};
  Tally all;
  std::vector<Tally> steps(horizon);
  for (std::size_t series = 0; series < n_series; ++series) {
    Tally own;
    for (std::size_t h = 0; h < horizon; ++h) {
      coverage.per_cell(series, h) = cells(series, h).coverage();
      own.add(cells(series, h));
      steps[h].add(cells(series, h));
    }
    coverage.by_series(series) = own.coverage();
    all.add(own);
  }
  for (std::size_t h = 0; h < horizon; ++h) coverage.by_horizon(h) = steps[h].coverage();
  coverage.marginal = all.coverage();
  coverage.mean_width = all.mean(all.width);
  coverage.mean_winkler = all.mean(all.winkler);
  coverage.n_evaluated = all.count;
  coverage.n_unbounded = all.unbounded;
  return coverage;
}

}  // namespace forepanel
