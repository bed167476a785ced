#pragma once

#include <optional>

#include "forepanel/models/configured.hpp"

namespace forepanel {

/// What the structural models share. A variance that is not given is estimated.
struct StructuralOptions {
  /// The filter's time and memory grow with the square of the season.
  static constexpr std::size_t max_season_length = 400;

  std::optional<double> level_process_variance;
  std::optional<double> observation_variance;
  std::optional<int> season_length;
  std::optional<double> seasonal_process_variance;

  static void level_option(auto& self, auto&& visit) {
    visit("level_process_variance", self.level_process_variance, at_least(0),
          "Variance of a step of the level. Default: estimated.");
  }

  static void later_options(auto& self, auto&& visit) {
    visit("observation_variance", self.observation_variance, at_least(0),
          "Variance of the noise. Default: estimated.");
    visit_season_length(self.season_length, visit);
    visit("seasonal_process_variance", self.seasonal_process_variance, at_least(0),
          "Variance of a step of each harmonic. Default: estimated.");
  }
};

/// Harvey's (1989) basic structural model: level, slope and trigonometric season.
struct Kalman : StructuralOptions {
  static constexpr std::string_view name = "kalman";
  static constexpr std::string_view class_name = "KalmanForecaster";
  static constexpr std::string_view summary =
      "A structural model whose level, slope and season are random walks.";
  static constexpr bool is_shared = false;

  std::optional<double> trend_process_variance;
  bool multistep_check = true;

  static void options(auto& self, auto&& visit) {
    level_option(self, visit);
    visit("trend_process_variance", self.trend_process_variance, at_least(0),
          "Variance of a step of the slope. Default: estimated.");
    later_options(self, visit);
    visit("multistep_check", self.multistep_check, any_value(),
          "Holds the slope fixed if that clearly lowers the errors over a whole season.");
  }
  void check() const;

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

/// The structural model without a slope.
struct LocalLevelKalman : StructuralOptions {
  static constexpr std::string_view name = "local_level";
  static constexpr std::string_view class_name = "LocalLevelKalmanForecaster";
  static constexpr std::string_view summary =
      "A structural model whose level and season are random walks, with no slope.";
  static constexpr bool is_shared = false;

  static void options(auto& self, auto&& visit) {
    level_option(self, visit);
    later_options(self, visit);
  }
  void check() const;

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 2; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
