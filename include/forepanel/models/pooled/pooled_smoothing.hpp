#pragma once

#include <cstddef>
#include <optional>

#include "forepanel/models/configured.hpp"
#include "forepanel/models/local/season_lengths.hpp"

namespace forepanel {

/// A regression for each step, shared by all series, on smoothers of their recent values.
struct PooledSmoothing {
  static constexpr std::string_view name = "pooled_smoothing";
  static constexpr std::string_view class_name = "PooledSmoothingForecaster";
  static constexpr std::string_view summary =
      "Learns from all series how to weigh fast and slow averages, the slope and the season.";
  static constexpr bool is_shared = true;

  int n_forecasts = 48;
  std::optional<SeasonLengths> season_length;

  static void options(auto& self, auto&& visit) {
    visit("n_forecasts", self.n_forecasts, between(1, max_horizon),
          "Steps to learn, as far as the data allows. Later ones use the weights of the last.");
    visit_season_pair(self.season_length, visit);
  }

  void set_horizon(std::size_t horizon) { n_forecasts = static_cast<int>(horizon); }
  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
