#pragma once

#include <cstdint>
#include <optional>

#include "forepanel/models/configured.hpp"

namespace forepanel {

enum class EtsError : std::uint8_t { additive, multiplicative };
enum class EtsTrend : std::uint8_t { none, additive };
enum class EtsSeason : std::uint8_t { none, additive, multiplicative };

/// Exponential smoothing as a state space model (Hyndman, Koehler, Ord and Snyder 2008).
struct Ets {
  static constexpr std::string_view name = "ets";
  static constexpr std::string_view class_name = "ETSForecaster";
  static constexpr std::string_view summary =
      "Exponential smoothing of level, trend and season, in the form with the lowest AICc.";
  static constexpr bool is_shared = false;

  Auto<EtsError> error;
  Auto<EtsTrend> trend;
  Auto<bool> damped;
  Auto<EtsSeason> seasonal;
  std::optional<int> season_length;
  std::optional<double> alpha;
  std::optional<double> beta;
  std::optional<double> gamma;
  std::optional<double> phi;
  bool multistep_check = true;

  static void options(auto& self, auto&& visit) {
    visit("error", self.error, one_of({"additive", "multiplicative"}),
          "Whether errors have a fixed size or grow with the forecast.");
    visit("trend", self.trend, one_of({"none", "additive"}), "Whether there is a trend.");
    visit("damped", self.damped, any_value(), "Whether the trend fades.");
    visit("seasonal", self.seasonal, one_of({"none", "additive", "multiplicative"}),
          "How the season meets the level.");
    visit_season_length(self.season_length, visit);
    visit("alpha", self.alpha, between(0, 1),
          "Weight of an error in the level. Default: estimated.");
    visit("beta", self.beta, between(0, 1),
          "Its weight in the trend, at most alpha. Default: estimated.");
    visit("gamma", self.gamma, between(0, 1),
          "Its weight in the season, at most 1 - alpha. Default: estimated.");
    visit("phi", self.phi, above_and_at_most(0, 1),
          "The share of a damped trend that is left after a step. Default: estimated.");
    visit("multistep_check", self.multistep_check, any_value(),
          "Rules out forms whose errors over a whole season are clearly worse than another's.");
  }

  void check() const;
  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
