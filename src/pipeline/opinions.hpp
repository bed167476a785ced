#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/forecast.hpp"

namespace forepanel {

/// What one model says of one step.
struct Opinion {
  double mean = not_a_number;  ///< NaN if the model gave no forecast.
  double median = not_a_number;
  /// How far its 80% interval reaches from the median; NaN if it has no quantiles.
  double below = 0;
  double above = 0;
};

/// (origin, model, step)
using Opinions = Array<Opinion, 3>;

/// Whether any model of `opinions` (model, step) gave a forecast.
[[nodiscard]] bool has_any(View<const Opinion, 2> opinions);

/// Copies row `k` of a model's `forecast` to `origins[k]`, unless that is `no_origin` or the row is
/// not finite.
void take_opinions(const Forecast& forecast, std::span<const std::size_t> origins,
                   std::size_t model, Opinions& opinions);

inline constexpr std::size_t no_origin = SIZE_MAX;

}  // namespace forepanel
