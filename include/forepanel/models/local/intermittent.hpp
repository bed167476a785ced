#pragma once

#include "forepanel/models/configured.hpp"

namespace forepanel {

/// Croston (1972), with the bias correction of Syntetos and Boylan (2005).
struct CrostonSba {
  static constexpr std::string_view name = "croston_sba";
  static constexpr std::string_view class_name = "CrostonSBAForecaster";
  static constexpr std::string_view summary =
      "For intermittent demand: smooths the sizes of demands and the intervals between them.";
  static constexpr bool is_shared = false;

  double alpha = 0.1;

  static void options(auto& self, auto&& visit) {
    visit("alpha", self.alpha, above_and_at_most(0, 1), "Smoothing weight of sizes and intervals.");
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

/// Teunter, Syntetos and Babai (2011). Unlike Croston's, its forecast fades when demand stops.
struct Tsb {
  static constexpr std::string_view name = "tsb";
  static constexpr std::string_view class_name = "TSBForecaster";
  static constexpr std::string_view summary =
      "For intermittent demand that may die out: smooths its size and its probability.";
  static constexpr bool is_shared = false;

  double alpha_d = 0.1;
  double alpha_p = 0.1;

  static void options(auto& self, auto&& visit) {
    visit("alpha_d", self.alpha_d, above_and_at_most(0, 1), "Smoothing weight of demand sizes.");
    visit("alpha_p", self.alpha_p, above_and_at_most(0, 1),
          "Smoothing weight of the probability of a demand.");
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
