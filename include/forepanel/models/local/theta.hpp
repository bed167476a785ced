#pragma once

#include <cstdint>
#include <optional>

#include "forepanel/models/configured.hpp"

namespace forepanel {

/// How a seasonal index meets the rest of a series.
enum class Seasonality : std::uint8_t { additive, multiplicative };

/// Declares the options that the theta methods share.
void visit_theta_options(auto& self, auto&& visit) {
  visit("alpha", self.alpha, above_and_at_most(0, 1), "Smoothing weight. Default: estimated.");
  visit_season_length(self.season_length, visit);
  visit("seasonality", self.seasonality, one_of({"additive", "multiplicative"}),
        "Forces this adjustment. Default: a test decides, and positive data is multiplicative.");
}

/// Exponential smoothing with drift (Hyndman and Billah 2003), on seasonally adjusted data.
struct Theta {
  static constexpr std::string_view name = "theta";
  static constexpr std::string_view class_name = "ThetaForecaster";
  static constexpr std::string_view summary =
      "The theta method: exponential smoothing with drift, on seasonally adjusted data.";
  static constexpr bool is_shared = false;

  double theta = 2;
  std::optional<double> alpha;
  std::optional<int> season_length;
  std::optional<Seasonality> seasonality;

  static void options(auto& self, auto&& visit) {
    visit("theta", self.theta, at_least(1), "The drift is 1 - 1/theta of the series' slope.");
    visit_theta_options(self, visit);
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

/// Theta with a drift fitted to one-step errors (Fiorucci et al. 2016), and shrunk if uncertain.
struct OptimizedTheta {
  static constexpr std::string_view name = "optimized_theta";
  static constexpr std::string_view class_name = "OptimizedThetaForecaster";
  static constexpr std::string_view summary =
      "The theta method with a drift fitted to each series, from none to its whole slope.";
  static constexpr bool is_shared = false;

  std::optional<double> alpha;
  std::optional<int> season_length;
  std::optional<Seasonality> seasonality;

  static void options(auto& self, auto&& visit) { visit_theta_options(self, visit); }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
