#pragma once

#include "forepanel/models/configured.hpp"

namespace forepanel {

struct SmoothedLevel {
  static constexpr std::string_view name = "smoothed_level";
  static constexpr std::string_view class_name = "SmoothedLevelForecaster";
  static constexpr std::string_view summary = "Repeats an average that favours recent values.";
  static constexpr bool is_shared = false;

  double alpha = 0.3;

  static void options(auto& self, auto&& visit) {
    visit("alpha", self.alpha, above_and_at_most(0, 1), "Weight of the latest value.");
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
