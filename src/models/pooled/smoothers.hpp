#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/models/local/season_lengths.hpp"

namespace forepanel {

/// How errors of different series are made comparable.
struct ErrorScale {
  double unit = 0;
  double demand_size = 0;  ///< The mean one, for a sparse series that is never negative; else 0.

  /// The error of a demand grows with the root of its mean, like that of a count.
  [[nodiscard]] double around(double forecast) const {
    if (demand_size == 0) return unit;
    return demand_size * std::sqrt(std::max(forecast / demand_size, 0.01));
  }
};

/// What `PooledSmoothing` reads of one series at one origin. A step's forecast is its baseline
/// plus `unit()` times a weighted sum of its features.
class Smoothers {
 public:
  static constexpr std::size_t n_features = 21;
  static constexpr std::size_t constant = 0;  ///< The feature that is always 1.
  using Features = std::array<double, n_features>;

  /// The most values that it reads.
  [[nodiscard]] static std::size_t memory(SeasonPair seasons);

  Smoothers() = default;

  /// `past` has at least one value, and none is missing. Only the next `horizon` steps are kept.
  Smoothers(std::span<const double> past, SeasonPair seasons, std::size_t horizon);

  /// The usual size of a change; 0 if the values are constant.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] bool is_sparse() const { return is_sparse_; }
  [[nodiscard]] ErrorScale error_scale() const { return {unit_, demand_size_}; }

  /// The recent share of values that are not zero.
  [[nodiscard]] double activity() const { return activity_; }

  /// The smoothed level, with the season of `step`, which counts from 0.
  [[nodiscard]] double baseline(std::size_t step) const;

  [[nodiscard]] Features features(std::size_t step) const;

 private:
  /// What changes along the first season.
  struct Phase {
    double index = 0;
    double surprise = 0;  ///< How far the last cycle left the index, in units.
  };

  void read_levels(std::span<const double> adjusted);
  void read_demands(std::span<const double> y);
  void read_longer_season(std::span<const double> adjusted, SeasonPair seasons,
                          std::size_t horizon);

  bool is_sparse_ = false;
  bool is_multiplicative_ = false;
  double unit_ = 0;
  double demand_size_ = 0;
  double level_ = 0;
  double activity_ = 1;
  double noise_ = 0;                ///< High for noise around a level, low for a wandering path.
  double steadiness_ = 0;           ///< From 0 to 1, for changes that all go one way.
  std::array<double, 5> trends_{};  ///< Four other levels less `level_`, and the slope; in units.
  std::array<double, 2> extras_{};  ///< Depend on the kind of series; see `features`.
  std::vector<double> demands_;     ///< In units; empty unless it is sparse and never negative.
  std::vector<Phase> phases_;       ///< (step), within one cycle
  std::vector<std::array<double, 2>> echoes_;  ///< (step), one and two longer cycles ago
};

}  // namespace forepanel
