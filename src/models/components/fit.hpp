#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/models/components/components.hpp"
#include "models/components/features.hpp"
#include "models/components/ridge.hpp"

namespace forepanel {

/// The coefficients. Those of the trend and the additive terms are in standard deviations of their
/// series, unless `in_units`; multiplicative ones are fractions.
struct ComponentWeights {
  std::vector<double> shared;    ///< (feature)
  std::vector<double> in_units;  ///< (feature), shared in target units
  std::vector<std::string> ids;  ///< (series), sorted
  std::vector<Time> trend_ends;  ///< (series)
  std::vector<double> means;     ///< (series)
  std::vector<double> scales;    ///< (series)
  Array<double, 2> local;        ///< (series, local feature)

  static void fields(auto& self, auto&& visit) {
    visit("shared", self.shared);
    visit("in_units", self.in_units);
    visit("ids", self.ids);
    visit("trend_ends", self.trend_ends);
    visit("means", self.means);
    visit("scales", self.scales);
    visit("local", self.local);
  }
};

/// The three sums of one row.
struct ComponentSums {
  double trend = 0;
  double additive = 0;
  double fraction = 0;

  [[nodiscard]] double total() const { return trend * (1 + fraction) + additive; }
};

struct Components::Fit {
  /// With no coefficients yet.
  explicit Fit(Features::Basis basis);

  /// Fits `weights`.
  void learn(const Panel& panel, bool favor_recent);

  /// One series' coefficients in target units, or as fractions.
  [[nodiscard]] std::vector<double> coefficients(double mean, double scale,
                                                 std::span<const double> local) const;

  [[nodiscard]] ComponentSums sums(std::span<const double> coefficients,
                                   std::span<const double> x) const;

  Features features;
  std::vector<RidgeColumn> sharing;  ///< (feature)
  std::size_t n_local = 0;
  ComponentWeights weights;
};

struct MeanAndScale {
  double mean = 0;
  double scale = 0;  ///< The standard deviation; 0 if the values differ by rounding at most.
};

/// Passes over NaN.
[[nodiscard]] MeanAndScale mean_and_scale(std::span<const double> values);

}  // namespace forepanel
