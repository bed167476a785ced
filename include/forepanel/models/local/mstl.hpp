#pragma once

#include <optional>

#include "forepanel/models/configured.hpp"
#include "forepanel/models/local/season_lengths.hpp"

namespace forepanel {

/// Several seasons by loess (Bandara, Hyndman and Bergmeir 2021), and ETS on what is left.
struct Mstl {
  static constexpr std::string_view name = "mstl";
  static constexpr std::string_view class_name = "MSTLForecaster";
  static constexpr std::string_view summary =
      "Takes out one or more slowly changing seasons and smooths the rest exponentially.";
  static constexpr bool is_shared = false;

  std::optional<SeasonLengths> season_length;

  static void options(auto& self, auto&& visit) {
    visit("season_length", self.season_length, between(1, 1'000'000),
          "Steps in each cycle. Default: the usual one for the frequency, and with three cycles of "
          "data also the week of hourly series or the year of daily ones.");
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
