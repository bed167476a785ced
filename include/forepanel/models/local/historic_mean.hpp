#pragma once

#include "forepanel/models/configured.hpp"

namespace forepanel {

struct HistoricMean {
  static constexpr std::string_view name = "historic_mean";
  static constexpr std::string_view class_name = "HistoricMeanForecaster";
  static constexpr std::string_view summary = "Repeats the mean of all values of each series.";
  static constexpr bool is_shared = false;

  static void options(auto& /*self*/, auto&& /*visit*/) {}

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
