#pragma once

#include <memory>
#include <optional>

#include "forepanel/conformal/method.hpp"

namespace forepanel {

/// A method that moves each end of a forecast by a conformal quantile of its cell's scores.
struct FixedOffsetOptions : MethodOptions {
  bool symmetric = true;
  std::optional<double> alpha_lo;
  std::optional<double> alpha_hi;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("symmetric", self.symmetric, any_value(),
          "Move both ends by the same amount. Otherwise each tail is calibrated on its own.");
    visit("alpha_lo", self.alpha_lo, strictly_between(0, 1),
          "Level of the lower bound if not symmetric, such as 0.05.");
    visit("alpha_hi", self.alpha_hi, strictly_between(0, 1),
          "Level of the upper bound if not symmetric, such as 0.95.");
  }

  void check() const;
  [[nodiscard]] Tails tails() const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

/// Split conformal prediction around point forecasts (Papadopoulos et al. 2002).
struct SplitConformal : FixedOffsetOptions {
  static constexpr MethodTraits traits{.name = "SplitConformal"};
};

}  // namespace forepanel
