#pragma once

#include <algorithm>

namespace forepanel {

/// The width plus 2 / alpha times the distance by which the outcome lies outside (Winkler 1972).
[[nodiscard]] inline double interval_score(double observed, double lower, double upper,
                                           double alpha) {
  return upper - lower + 2 / alpha * std::max(std::max(lower - observed, observed - upper), 0.0);
}

}  // namespace forepanel
