#pragma once

namespace forepanel {

/// The loss of the quantile at `level` (Koenker and Bassett 1978).
[[nodiscard]] inline double pinball(double observed, double quantile, double level) {
  return (observed - quantile) * (level - (observed < quantile ? 1 : 0));
}

}  // namespace forepanel
