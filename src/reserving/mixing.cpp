// R-hat and effective sample sizes, after Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {
namespace {

/// One column with each chain cut in two, (half, draw). An odd chain loses its middle draw.
Array<double, 2> split_chains(View<const double, 2> values, std::size_t column,
                              std::size_t chains) {
  const std::size_t length = values.extent(0) / chains;
  const std::size_t n = length / 2;
  auto halves = Array<double, 2>::uninitialized({2 * chains, n});
  for (std::size_t half = 0; half < 2 * chains; ++half) {
    const std::size_t first = half / 2 * length + half % 2 * (length - n);
    for (std::size_t i = 0; i < n; ++i) halves(half, i) = values(first + i, column);
  }
  return halves;
}

/// The variances within and across half chains. It centres each half, in place.
class Halves {
 public:
  explicit Halves(View<double, 2> draws) : draws_(draws) {
    const auto n = static_cast<double>(draws.extent(1));
    std::vector<double> means(draws.extent(0));
    for (std::size_t half = 0; half < means.size(); ++half) {
      means[half] = mean_of(draws[half]);
      for (double& value : draws[half]) value -= means[half];
    }
    const double centre = mean_of(means);
    double between = 0;
    for (const double mean : means) between += (mean - centre) * (mean - centre);
    const double variance = autocovariance(0);
    within_ = variance * n / (n - 1);
    pooled_ = variance + between / static_cast<double>(means.size() - 1);
  }

  [[nodiscard]] double variance() const { return pooled_; }
  [[nodiscard]] double rhat() const { return std::sqrt(pooled_ / within_); }

  /// By Geyer's initial monotone sequence. It ends after a few lags, so an FFT would be slower.
  [[nodiscard]] double effective_size() const {
    if (!(pooled_ > 0)) return not_a_number;
    const auto correlation = [&](std::size_t lag) {
      return lag == 0 ? 1 : 1 - (within_ - autocovariance(lag)) / pooled_;
    };
    double time = -1;
    double bound = infinity;
    for (std::size_t lag = 0; lag + 1 < draws_.extent(1); lag += 2) {
      const double even = correlation(lag);
      const double pair = even + correlation(lag + 1);
      if (pair <= 0) {
        time += std::max(even, 0.0);
        break;
      }
      bound = std::min(bound, pair);
      time += 2 * bound;
    }
    const auto size = static_cast<double>(draws_.size());
    return size / std::max(time, 1 / std::log10(size));
  }

 private:
  [[nodiscard]] double autocovariance(std::size_t lag) const {
    const std::size_t n = draws_.extent(1) - lag;
    double sum = 0;
    for (std::size_t half = 0; half < draws_.extent(0); ++half) {
      const double* x = draws_[half].data();
#pragma omp simd reduction(+ : sum) simdlen(16)
      for (std::size_t i = 0; i < n; ++i) sum += x[i] * x[i + lag];
    }
    return sum / static_cast<double>(draws_.size());
  }

  View<double, 2> draws_;
  double within_ = 0;
  double pooled_ = 0;
};

struct Ranked {
  double value;
  std::size_t position;
};

/// Sorts by spreading over as many buckets as values, which leaves little to compare.
std::vector<Ranked> sorted(std::span<const double> values, double low, double high) {
  const std::size_t n = values.size();
  const auto bucket = [&](double value) {
    return static_cast<std::size_t>((value - low) / (high - low) * static_cast<double>(n - 1));
  };
  std::vector<std::size_t> next(n + 1);
  for (const double value : values) ++next[bucket(value) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Ranked> order(n);
  for (std::size_t i = 0; i < n; ++i) order[next[bucket(values[i])]++] = {values[i], i};
  for (std::size_t k = 0, begin = 0; k < n; begin = next[k++]) {
    if (next[k] - begin < 2) continue;
    std::sort(order.data() + begin, order.data() + next[k],
              [](const Ranked& a, const Ranked& b) { return a.value < b.value; });
  }
  return order;
}

/// Distances from the median in ascending order: a merge of the two sides.
std::vector<Ranked> folded(const std::vector<Ranked>& order) {
  const std::size_t n = order.size();
  const double median = (order[n / 2 - 1].value + order[n / 2].value) / 2;
  std::vector<Ranked> distances(n);
  std::size_t below = n / 2;
  std::size_t above = n / 2;
  for (Ranked& distance : distances) {
    const bool is_below =
        above == n || (below > 0 && median - order[below - 1].value < order[above].value - median);
    distance = order[is_below ? --below : above++];
    distance.value = std::abs(distance.value - median);
  }
  return distances;
}

/// Blom's normal score of a rank that counts from 0.
double normal_score(double rank, std::size_t n) {
  return normal_quantile((rank + 0.625) / (static_cast<double>(n) + 0.25));
}

/// Writes each draw's normal score; ties share their mean rank.
void write_scores(const std::vector<Ranked>& order, const std::vector<double>& scores,
                  std::span<double> out) {
  const std::size_t n = order.size();
  for (std::size_t begin = 0; begin < n;) {
    std::size_t end = begin + 1;
    while (end < n && order[end].value == order[begin].value) ++end;
    const std::size_t twice = begin + end - 1;
    const double score =
        twice % 2 == 0 ? scores[twice / 2] : normal_score(static_cast<double>(twice) / 2, n);
    for (; begin < end; ++begin) out[order[begin].position] = score;
  }
}

ChainMixing mixing_of(Array<double, 2> draws, const std::vector<double>& scores) {
  const std::span<double> flat = draws.flat();
  const auto [low, high] = std::ranges::minmax(flat);
  if (!std::isfinite(high - low) ||
      std::ranges::any_of(flat, [](double x) { return std::isnan(x); })) {
    return {infinity, 0, 0};
  }
  if (low == high) return {};
  const std::vector<Ranked> order = sorted(flat, low, high);

  write_scores(order, scores, flat);
  const Halves bulk(draws);
  ChainMixing mixing{bulk.rhat(), bulk.effective_size()};
  write_scores(folded(order), scores, flat);
  mixing.rhat = std::fmax(mixing.rhat, Halves(draws).rhat());
  for (const double level : {0.05, 0.95}) {
    const auto rank = static_cast<std::size_t>(level * static_cast<double>(order.size() - 1));
    for (const Ranked& draw : order) flat[draw.position] = draw.value <= order[rank].value ? 1 : 0;
    mixing.ess_tail = std::fmin(mixing.ess_tail, Halves(draws).effective_size());
  }
  return mixing;
}

}  // namespace

ChainMixing worst_mixing(View<const double, 2> values, std::size_t chains, std::size_t n_columns) {
  require(chains > 0 && values.extent(0) >= 4 * chains && values.extent(0) % chains == 0,
          "diagnostics need chains of equal length, with at least 4 draws each");
  std::vector<double> scores(values.extent(0) / chains / 2 * 2 * chains);
  for (std::size_t rank = 0; rank < scores.size() / 2; ++rank) {
    scores[rank] = normal_score(static_cast<double>(rank), scores.size());
    scores[scores.size() - 1 - rank] = -scores[rank];
  }
  std::vector<ChainMixing> columns(n_columns);
  parallel_for(n_columns, [&](std::size_t column) {
    columns[column] = mixing_of(split_chains(values, column, chains), scores);
  });
  ChainMixing worst;
  for (const ChainMixing& column : columns) {
    worst.rhat = std::fmax(worst.rhat, column.rhat);
    worst.ess_bulk = std::fmin(worst.ess_bulk, column.ess_bulk);
    worst.ess_tail = std::fmin(worst.ess_tail, column.ess_tail);
  }
  return worst;
}

double monte_carlo_error(std::span<const double> values, std::size_t chains) {
  Array<double, 2> draws = split_chains({values.data(), {values.size(), 1}}, 0, chains);
  if (std::ranges::min(values) == std::ranges::max(values)) return 0;
  const Halves halves(draws);
  return std::sqrt(halves.variance() / halves.effective_size());
}

}  // namespace forepanel
