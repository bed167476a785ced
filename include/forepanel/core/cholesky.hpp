#pragma once

// Small dense symmetric systems, for which Eigen is not worth its compile time.

#include <span>

namespace forepanel {

/// Solves `a x = b` in place of `b`, and leaves the Cholesky factor in the lower triangle of the
/// row-major `a`. The result holds NaN unless `a` is positive definite.
void solve_positive(std::span<double> a, std::span<double> b);

}  // namespace forepanel
