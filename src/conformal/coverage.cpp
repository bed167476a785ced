#include "forepanel/conformal/coverage.hpp"

#include <vector>

#include "conformal/judged.hpp"
#include "forepanel/core/interval_score.hpp"

namespace forepanel {
namespace {

struct Tally {
  double count = 0;
  double covered = 0;
  double unbounded = 0;
  double width = 0;
  double winkler = 0;

  void add(const Tally& other) {
    count += other.count;
    covered += other.covered;
    unbounded += other.unbounded;
    width += other.width;
    winkler += other.winkler;
  }

  [[nodiscard]] double mean(double sum) const { return mean_or_nan(sum, count); }
  [[nodiscard]] double coverage() const { return mean(covered); }
};

/// Adds up the windows of one series, step by step. `sums` is scratch: a row for each field.
template <bool WithScores>
void tally_steps(const Judged& one, double alpha, View<double, 2> sums, std::span<Tally> steps) {
  const std::size_t horizon = steps.size();
  std::ranges::fill(sums.flat(), 0);
  for (std::size_t first = 0; first < one.size; first += horizon) {
#pragma omp simd
    for (std::size_t h = 0; h < horizon; ++h) {
      const std::size_t i = first + h;
      const double known = one.known(i);
      sums(0, h) += known;
      sums(1, h) += one.covered(i);
      if constexpr (WithScores) {
        const double width = one.known_width(i);
        const double winkler = interval_score(one.truths[i], one.lower(i), one.upper(i), alpha);
        sums(2, h) += width == infinity ? 1 : 0;
        sums(3, h) += width;
        sums(4, h) += known > 0 ? winkler : 0;
      }
    }
  }
  for (std::size_t h = 0; h < horizon; ++h) {
    steps[h] = {sums(0, h), sums(1, h), sums(2, h), sums(3, h), sums(4, h)};
  }
}

}  // namespace

Coverage measure_coverage(const Reals& intervals, const Reals& truths,
                          std::optional<double> alpha) {
  if (alpha) require_rate(*alpha, "alpha");
  require_judgeable(intervals, truths);
  const std::size_t n_series = truths.extent(0);
  const std::size_t horizon = truths.extent(2);

  Array<Tally, 2> cells({n_series, horizon}, {});
  parallel_blocks(n_series, grain_for(truths.row_size()), [&](std::size_t begin, std::size_t end) {
    JudgedRows rows(intervals, truths);
    auto sums = Array<double, 2>::uninitialized({5, horizon});
    const auto tally = alpha ? &tally_steps<true> : &tally_steps<false>;
    for (std::size_t series = begin; series < end; ++series) {
      tally(rows.read(series), alpha.value_or(1), sums, cells[series]);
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
  coverage.n_evaluated = static_cast<std::size_t>(all.count);
  if (!alpha) return coverage;
  coverage.mean_width = all.mean(all.width);
  coverage.mean_winkler = all.mean(all.winkler);
  coverage.n_unbounded = static_cast<std::size_t>(all.unbounded);
  return coverage;
}

}  // namespace forepanel
