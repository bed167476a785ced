#pragma once

#include <cstddef>
#include <memory>

#include "forepanel/conformal/method.hpp"

namespace forepanel {

/// A conformal quantile in which older scores weigh less (Barber et al. 2023).
struct NonexchangeableConformalPrediction : MethodOptions {
  static constexpr MethodTraits traits{.name = "NonexchangeableConformalPrediction",
                                       .is_online = true};

  double rho = 0.99;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("rho", self.rho, above_and_at_most(0, 1),
          "Each score weighs this much of the next newer one. 1 gives split conformal.");
  }

  /// The fewest scores whose weights hold the quantile and meet the floor in effective size.
  [[nodiscard]] Floor floor(std::size_t delay) const;
  /// @throws Error with code `insufficient_samples` if `rho` is so small that no number of scores
  ///   is enough, unless infinite bounds are asked for.
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

}  // namespace forepanel
