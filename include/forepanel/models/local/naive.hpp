#pragma once

#include <optional>

#include "forepanel/models/configured.hpp"

namespace forepanel {

struct Naive {
  static constexpr std::string_view name = "naive";
  static constexpr std::string_view class_name = "NaiveForecaster";
  static constexpr std::string_view summary = "Repeats the last value of each series.";
  static constexpr bool is_shared = false;

  static void options(auto& /*self*/, auto&& /*visit*/) {}

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

struct SeasonalNaive {
  static constexpr std::string_view name = "seasonal_naive";
  static constexpr std::string_view class_name = "SeasonalNaiveForecaster";
  static constexpr std::string_view summary = "Repeats the last full cycle of each series.";
  static constexpr bool is_shared = false;

  std::optional<int> season_length;

  static void options(auto& self, auto&& visit) { visit_season_length(self.season_length, visit); }

  [[nodiscard]] std::size_t min_length(const Calendar& calendar) const {
    return calendar.season_or(season_length) + 1;
  }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

/// The benchmark of the M4 competition.
struct Naive2 {
  static constexpr std::string_view name = "naive2";
  static constexpr std::string_view class_name = "Naive2Forecaster";
  static constexpr std::string_view summary =
      "Repeats the last seasonally adjusted value, and puts the season back.";
  static constexpr bool is_shared = false;

  std::optional<int> season_length;

  static void options(auto& self, auto&& visit) { visit_season_length(self.season_length, visit); }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
