#pragma once

#include <memory>
#include <optional>

#include "forepanel/conformal/method.hpp"

namespace forepanel {

/// A method whose threshold is a tracked quantile, plus an integral of the coverage error, plus a
/// forecast of the score.
struct ControllerOptions : MethodOptions {
  double lr = 0.1;
  bool integrate = true;
  double saturation_constant = 0.5444596;
  std::optional<double> integral_gain;
  Unbounded unbounded = Unbounded::clip;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("lr", self.lr, above(0),
          "Step of the tracked quantile, as a share of the range of the last 100 scores.");
    visit("integrate", self.integrate, any_value(),
          "Add the integral of the coverage error. Without it this is quantile tracking.");
    visit("Csat", self.saturation_constant, above(0),
          "The larger it is, the later the integral saturates.");
    visit("KI", self.integral_gain, above(0),
          "Gain of the integral, in the units of the data. Default: each cell's largest score "
          "when it reaches the floor.");
    visit("unbounded", self.unbounded, one_of({"clip", "inf"}),
          "For an infinite threshold: issue the largest score so far, or infinite bounds.");
  }
};

/// Conformal PID control (Angelopoulos, Candès and Tibshirani 2023).
struct ConformalPID : ControllerOptions {
  static constexpr MethodTraits traits{.name = "ConformalPID", .is_online = true};

  bool symmetric = true;
  /// Takes a cell's latest scores and one number: how many origins after the last of them the
  /// wanted score lies. Returns one number.
  Callback scorecaster;

  static void options(auto& self, auto&& visit) {
    ControllerOptions::options(self, visit);
    visit("scorecaster", self.scorecaster, any_value(),
          "A function (scores, ahead) that forecasts the score `ahead` origins after a cell's "
          "last 100 known ones. The scores are signed residuals if not symmetric.");
    visit("symmetric", self.symmetric, any_value(),
          "Move both ends by the same amount. Otherwise each has a controller, at alpha / 2.");
  }

  [[nodiscard]] Tails tails() const { return symmetric ? symmetric_tails() : equal_tails(); }
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

/// Autocorrelated multi-step conformal prediction (Wang and Hyndman 2024): one controller for each
/// end, around a forecast of the residual.
struct AcMCP : ControllerOptions {
  static constexpr MethodTraits traits{.name = "AcMCP", .is_online = true};

  [[nodiscard]] Tails tails() const { return equal_tails(); }
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

}  // namespace forepanel
