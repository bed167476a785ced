#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "forepanel/core/value.hpp"

namespace forepanel::validation {

/// The quantiles that are scored: an 80% interval and the median.
inline constexpr std::array<double, 3> scored_levels = {0.1, 0.5, 0.9};

/// The forecast of one row. A model without intervals leaves `low` and `high` NaN.
struct Guess {
  double mean;
  double low;
  double median;
  double high;
};

/// The sums from which the metrics of some rows follow.
class Tally {
 public:
  /// `scale` is the lane's MASE scale; a row whose scale is not positive is left out of MASE.
  void add(double observed, const Guess& guess, double scale);
  Tally& operator+=(const Tally& other);

  /// Each is NaN where it is undefined.
  [[nodiscard]] std::vector<std::pair<const char*, double>> metrics() const;
  [[nodiscard]] double n_rows() const { return sums_[rows]; }

 private:
  enum Sum : std::uint8_t {
    rows,
    volume,
    signed_error,
    absolute,
    squared,
    symmetric,
    scaled_rows,
    scaled,
    loss,
    covered,
    width,
    repaired,
    n_sums
  };

  std::array<double, n_sums> sums_{};
};

/// The tallies of one model, for each seed and step.
class Tallies {
 public:
  Tallies(std::size_t n_seeds, std::size_t horizon) : by_seed_(n_seeds, Steps(horizon)) {}

  [[nodiscard]] std::span<Tally> of_seed(std::size_t k) { return by_seed_[k]; }
  Tallies& operator+=(const Tallies& other);

  /// Each metric's mean over the seeds, overall and in `by_step`.
  [[nodiscard]] Value::Map metrics() const;

  /// Each metric's `values` by seed, with their `sd`, `min` and `max`.
  [[nodiscard]] Value::Map spread() const;

 private:
  using Steps = std::vector<Tally>;

  /// (seed), over the steps `begin` to `end - 1`.
  [[nodiscard]] std::vector<Tally> totals(std::size_t begin, std::size_t end) const;

  std::vector<Steps> by_seed_;
};

}  // namespace forepanel::validation
