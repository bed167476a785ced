#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "models/local/ets_filter.hpp"

namespace forepanel {

/// The longest season that the filter takes.
inline constexpr std::size_t ets_max_season = 24;

/// Where each parameter lies in an `EtsVector`. The level makes one seasonal state redundant, so
/// the last one has no place.
struct EtsSlot {
  static constexpr std::size_t alpha = 0;
  static constexpr std::size_t beta = 1;
  static constexpr std::size_t gamma = 2;
  static constexpr std::size_t phi = 3;
  static constexpr std::size_t level = 4;
  static constexpr std::size_t slope = 5;
  static constexpr std::size_t season = 6;
  static constexpr std::size_t capacity = 32;
};

using EtsVector = std::array<double, EtsSlot::capacity>;

struct EtsLoss {
  double value = 0;    ///< -2 log likelihood up to a constant; infinite if the filter breaks down.
  double squares = 0;  ///< Of the innovations, relative ones times the mean of the series.
};

/// The loss near a point: value + gradient' d + d' curvature d / 2.
struct EtsQuadratic {
  std::size_t size = 0;
  EtsVector gradient{};
  std::array<EtsVector, EtsSlot::capacity> curvature{};  ///< The lower triangle.
};

/// The likelihood of a series whose steps are of size about 1.
class EtsLikelihood {
 public:
  /// Keeps a view of `y`.
  explicit EtsLikelihood(std::span<const double> y);

  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean() const { return mean_; }

  [[nodiscard]] EtsLoss loss(const EtsFilter& start) const;

  /// The exact gradient and the Fisher information at `start`, whose loss is `at`.
  [[nodiscard]] EtsQuadratic expand(const EtsFilter& start, const EtsLoss& at) const;

 private:
  std::span<const double> y_;
  double count_;
  double mean_;
};

}  // namespace forepanel
