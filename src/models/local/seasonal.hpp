#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/models/local/theta.hpp"

namespace forepanel {

/// Seasonal indices from classical decomposition, and a position in their cycle.
struct SeasonalIndex {
  std::vector<double> index = {0};  ///< (phase); one additive 0 if there is no season
  bool is_multiplicative = false;
  std::uint64_t phase = 0;  ///< Of the next step.

  /// Tests for a season of length `m` unless its kind is `forced`. The phase is that of `y[0]`.
  /// @throws Error if a multiplicative season is forced on data that is not positive.
  [[nodiscard]] static SeasonalIndex of(std::span<const double> y, std::size_t m,
                                        std::optional<Seasonality> forced = {});

  /// Removes the season from `y`, which starts at the current phase, and moves past it.
  [[nodiscard]] std::vector<double> remove(std::span<const double> y);

  /// Puts the season back into adjusted values for the next steps.
  void restore(std::span<double> values) const;

  /// Likewise for their standard deviations.
  void restore_spread(std::span<double> sd) const {
    if (is_multiplicative) restore(sd);
  }

  [[nodiscard]] bool is_intact() const { return phase < index.size(); }

  static void fields(auto& self, auto&& visit) {
    visit("index", self.index);
    visit("is_multiplicative", self.is_multiplicative);
    visit("phase", self.phase);
  }
};

/// Whether the autocorrelation at lag `m` is significant at 10%, as in the M4 benchmarks.
[[nodiscard]] bool is_seasonal(std::span<const double> y, std::size_t m);

/// `y` with straight lines across its missing values, and its ends held level.
[[nodiscard]] std::vector<double> interpolated(std::span<const double> y);

}  // namespace forepanel
