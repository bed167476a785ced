#pragma once

// Methods that steer the level of the conformal quantile by their own misses.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/conformal/method.hpp"

namespace forepanel {

/// The options of a method whose level can leave the range of the known scores.
struct AdaptiveLevelOptions : MethodOptions {
  Unbounded unbounded = Unbounded::clip;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("unbounded", self.unbounded, one_of({"clip", "inf"}),
          "When the level asks for more than the largest score: use that score, or give infinite "
          "bounds. Only the latter guarantees the long-run miss rate.");
  }
};

/// Lowers the level after a miss and raises it after a hit (Gibbs and Candès 2021).
struct AdaptiveConformalInference : AdaptiveLevelOptions {
  static constexpr MethodTraits traits{.name = "AdaptiveConformalInference", .is_online = true};

  double gamma = 0.05;

  static void options(auto& self, auto&& visit) {
    AdaptiveLevelOptions::options(self, visit);
    visit("gamma", self.gamma, above(0), "The learning rate of the level.");
  }

  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

/// Weights experts by exp(-eta * their cumulative loss).
struct ExponentialWeighting {
  double eta = 1;

  static void options(auto& self, auto&& visit) {
    visit("eta", self.eta, above(0), "How strongly the experts with the least loss are preferred.");
  }
};

/// Averages the bounds of one clipped ACI expert for each learning rate (Zaffran et al. 2022).
struct AggregatedAdaptiveConformalInference : MethodOptions {
  static constexpr MethodTraits traits{.name = "AggregatedAdaptiveConformalInference",
                                       .is_online = true};

  std::vector<double> gammas{0.001, 0.005, 0.01, 0.05, 0.1, 0.2};
  ExponentialWeighting aggregator;
  std::optional<double> interval_clip_lower;
  std::optional<double> interval_clip_upper;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("gammas", self.gammas, above(0), "The learning rate of each expert.");
    visit("aggregator", self.aggregator, any_value(), "How the experts are weighted: an `EWA`.");
    visit("interval_clip_lower", self.interval_clip_lower, any_value(),
          "No bound lies below this. Give both clips or neither.");
    visit("interval_clip_upper", self.interval_clip_upper, any_value(),
          "No bound lies above this.");
  }

  void check() const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

/// Averages the levels of ACI experts, and keeps every expert in play (Gibbs and Candès 2024).
struct DtACI : AdaptiveLevelOptions {
  static constexpr MethodTraits traits{.name = "DtACI", .is_online = true};

  std::vector<double> gammas{0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.128};

  static void options(auto& self, auto&& visit) {
    AdaptiveLevelOptions::options(self, visit);
    visit("gammas", self.gammas, above(0), "The learning rate of each expert.");
  }

  void check() const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

}  // namespace forepanel
