#pragma once

// The weights of the combination. The panel's minimise the pooled error of the weighted average
// (Bates and Granger 1969), and each series tilts them towards the models that served it well.

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"
#include "pipeline/clues.hpp"

namespace forepanel {

/// The mean and the median have their own weights: (point, model) is the shape of both weights
/// and errors.
inline constexpr std::size_t mean_point = 0;
inline constexpr std::size_t median_point = 1;
inline constexpr std::size_t n_points = 2;

/// Fading sums of the products of the models' errors, over the series of a panel.
struct PanelLosses {
  Array<double, 4> products;   ///< (kind, point, model, model), the lower triangle
  std::vector<double> counts;  ///< (kind), in whole forecasts

  [[nodiscard]] static PanelLosses none(std::size_t n_models);

  /// `errors` of one outcome are scaled; those of an absent model are NaN. `share` is its part of a
  /// whole forecast, and `rate` is `Clues::rate`.
  void add(SeriesKind kind, View<const double, 2> errors, double share, double rate);
  void add(const PanelLosses& other);
  void pass_periods(double periods);

  /// (kind, point, model), each row on the simplex; equal without evidence.
  [[nodiscard]] Array<double, 3> weights() const;

  [[nodiscard]] bool is_intact(std::size_t n_models) const;

  static void fields(auto& self, auto&& visit) {
    visit("products", self.products);
    visit("counts", self.counts);
  }
};

/// Fading sums of each model's loss on one series.
struct OwnLosses {
  std::vector<double> sums;  ///< (point, model); empty before the first outcome
  double count = 0;          ///< In whole forecasts.

  /// What `fade` takes when so many periods have passed.
  [[nodiscard]] static double decay_over(double periods);

  void fade(double decay);
  void add(View<const double, 2> errors, double share);

  /// Turns the panel's `weights` into this series' own, over the models that are present.
  void tilt(View<double, 2> weights, SeriesKind kind, std::span<const char> is_present) const;

  static void fields(auto& self, auto&& visit) {
    visit("sums", self.sums);
    visit("count", self.count);
  }
};

}  // namespace forepanel
