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
          "Treat both tails alike. Otherwise `alpha_lo` and `alpha_hi` share out `alpha`.");
    visit("alpha_lo", self.alpha_lo, strictly_between(0, 1),
          "Level of the lower bound if not symmetric, such as 0.05.");
    visit("alpha_hi", self.alpha_hi, strictly_between(0, 1),
          "Level of the upper bound if not symmetric, such as 0.95.");
  }

  void check_levels() const;
};

/// Split conformal prediction around point forecasts (Papadopoulos et al. 2002).
struct SplitConformal : FixedOffsetOptions {
  static constexpr MethodTraits traits{.name = "SplitConformal"};

  void check() const { check_levels(); }
  [[nodiscard]] Tails tails() const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

/// Moves both ends of a quantile pair by one threshold (Romano et al. 2019). The tails only
/// choose the levels of the pair, so coverage holds for the interval but not for each tail.
struct ConformalizedQuantileRegression : FixedOffsetOptions {
  static constexpr MethodTraits traits{.name = "ConformalizedQuantileRegression",
                                       .consumes_quantiles = true};

  void check() const;
  [[nodiscard]] Tails tails() const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

}  // namespace forepanel
