#pragma once

#include <optional>

#include "forepanel/models/configured.hpp"
#include "forepanel/models/local/season_lengths.hpp"

namespace forepanel {

/// An autoregression on a few short and seasonal lags, whose weights sum to one.
struct SeasonalAr {
  static constexpr std::string_view name = "seasonal_ar";
  static constexpr std::string_view class_name = "SeasonalARForecaster";
  static constexpr std::string_view summary =
      "A robust regression of each series on its last values and those of earlier cycles.";
  static constexpr bool is_shared = false;

  std::optional<SeasonLengths> season_length;
  bool square_root = true;

  static void options(auto& self, auto&& visit) {
    visit_season_pair(self.season_length, visit);
    visit("square_root", self.square_root, any_value(),
          "Model the square roots of a series whose values are all positive.");
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
