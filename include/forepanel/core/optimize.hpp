#pragma once

#include <functional>
#include <span>

namespace forepanel {

/// Returns the value at `x` and fills `gradient`. Infinity or NaN marks `x` as not allowed.
using Objective = std::function<double(std::span<const double> x, std::span<double> gradient)>;

struct MinimizeLimits {
  std::span<const double> lower;  ///< Or empty, like `upper`.
  std::span<const double> upper;
  int max_iterations = 200;
  double tolerance = 1e-6;  ///< It stops after two steps in a row that gain less than this.
  double first_step = 0.1;  ///< The length of the first trial step.
};

struct Minimum {
  double value = 0;  ///< Infinite if the start was not allowed.
  int n_evaluations = 0;
  bool converged = false;
};

/// Moves `x` to a local minimum within the bounds, by projected BFGS (Bertsekas 1982). The
/// curvature is dense, which suits up to a few dozen parameters of similar scale.
Minimum minimize(const Objective& f, std::span<double> x, const MinimizeLimits& limits = {});

}  // namespace forepanel
