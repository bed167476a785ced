#pragma once

// A likelihood sees only one step ahead. Where no model fits, as with smooth hourly data, it
// favours one that follows the last values and then drifts away. Errors over a cycle show that.

#include <cmath>
#include <cstddef>
#include <numeric>

namespace forepanel {

/// The rows from one origin to the next: about four origins to a cycle, and in time every phase.
[[nodiscard]] inline std::size_t origin_stride(std::size_t season_length) {
  std::size_t stride = 1 + season_length / 4;
  while (std::gcd(stride, season_length) > 1) ++stride;
  return stride;
}

/// Whether a sum of absolute errors from those origins exceeds the `least` by more than chance
/// would. The series' changes are of size about 1.
///
/// Over `cycles` cycles the sum is uncertain by about 0.75 / sqrt(cycles) of itself, and the margin
/// is twice that. The last term lets exact fits tie.
[[nodiscard]] inline bool drifts(double error, double least, double cycles) {
  return error > least * (1 + 1.5 / std::sqrt(cycles)) + 1e-3 * cycles;
}

}  // namespace forepanel
