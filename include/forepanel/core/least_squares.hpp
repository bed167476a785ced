#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace forepanel {

/// Fills `residuals` at `x`. A residual that is not finite marks `x` as not allowed.
using ResidualFunction =
    std::function<void(std::span<const double> x, std::span<double> residuals)>;

struct LeastSquaresLimits {
  std::span<const double> bound;  ///< (parameter), the largest magnitude; may be infinite
  int max_iterations = 100;
  double tolerance = 1e-8;  ///< It stops when a step promises less than this share of the sum.
};

/// Moves `x`, whose elements are of about unit scale, to a local minimum of the sum of `n` squared
/// residuals, by Marquardt's (1963) method with forward differences.
/// @return The sum, which is infinite if the start was not allowed.
double minimize_squares(const ResidualFunction& f, std::size_t n, std::span<double> x,
                        const LeastSquaresLimits& limits);

}  // namespace forepanel
