#include "forepanel/core/optimize.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/cholesky.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Vector = std::vector<double>;

/// A BFGS estimate of the Hessian.
class Curvature {
 public:
  explicit Curvature(std::size_t n) : hessian_({n, n}, 0), factor_(n * n), product_(n) {}

  void reset(double diagonal) {
    std::ranges::fill(hessian_.flat(), 0);
    for (std::size_t i = 0; i < product_.size(); ++i) hessian_(i, i) = diagonal;
    is_fresh_ = true;
  }

  [[nodiscard]] bool is_fresh() const { return is_fresh_; }

  void update(const Vector& step, const Vector& change) {
    const double along = dot_product(step, change);
    if (!(along > 1e-10 * std::sqrt(dot_product(step, step) * dot_product(change, change)))) return;
    if (is_fresh_) reset(along / dot_product(step, step));
    is_fresh_ = false;
    for (std::size_t i = 0; i < step.size(); ++i) product_[i] = dot_product(hessian_[i], step);
    const double expected = dot_product(step, product_);
    for (std::size_t i = 0; i < step.size(); ++i) {
      for (std::size_t j = 0; j < step.size(); ++j) {
        hessian_(i, j) += change[i] * change[j] / along - product_[i] * product_[j] / expected;
      }
    }
  }

  /// The Newton step in the `free` parameters. NaN if the curvature has broken down.
  void solve(const std::vector<std::size_t>& free, const Vector& gradient, Vector& direction) {
    const std::size_t k = free.size();
    for (std::size_t i = 0; i < k; ++i) {
      for (std::size_t j = 0; j <= i; ++j) factor_[i * k + j] = hessian_(free[i], free[j]);
      product_[i] = -gradient[free[i]];
    }
    solve_positive(factor_, std::span(product_).first(k));
    std::ranges::fill(direction, 0);
    for (std::size_t i = 0; i < k; ++i) direction[free[i]] = product_[i];
  }

 private:
  Array<double, 2> hessian_;
  Vector factor_;
  Vector product_;
  bool is_fresh_ = true;
};

}  // namespace

Minimum minimize(const Objective& f, std::span<double> x, const MinimizeLimits& limits) {
  const std::size_t n = x.size();
  const auto inside = [&](std::size_t i, double value) {
    if (!limits.lower.empty()) value = std::max(value, limits.lower[i]);
    return limits.upper.empty() ? value : std::min(value, limits.upper[i]);
  };
  Minimum result;
  const auto evaluate = [&](std::span<const double> at, Vector& slopes) {
    ++result.n_evaluations;
    const double value = f(at, slopes);
    return std::isfinite(value) && std::isfinite(dot_product(slopes, slopes)) ? value : infinity;
  };
  for (std::size_t i = 0; i < n; ++i) x[i] = inside(i, x[i]);
  Vector gradient(n);
  result.value = evaluate(x, gradient);
  if (std::isinf(result.value)) return result;

  Vector direction(n);
  Vector trial(n);
  Vector step(n);
  Vector next_gradient(n);
  std::vector<std::size_t> free;
  Curvature curvature(n);
  int small_gains = 0;
  for (int iteration = 0; iteration < limits.max_iterations && !result.converged; ++iteration) {
    checkpoint();
    free.clear();
    double slope = 0;
    for (std::size_t i = 0; i < n; ++i) {
      if (inside(i, x[i] - gradient[i]) == x[i]) continue;  // Held by a bound, or flat.
      free.push_back(i);
      slope += gradient[i] * gradient[i];
    }
    result.converged = free.empty();
    if (result.converged) break;
    if (curvature.is_fresh()) curvature.reset(std::sqrt(slope) / limits.first_step);
    curvature.solve(free, gradient, direction);

    double value = infinity;
    for (double length = 1; length > 1e-10 && !std::isnan(dot_product(direction, direction));) {
      for (std::size_t i = 0; i < n; ++i) {
        trial[i] = inside(i, x[i] + length * direction[i]);
        step[i] = trial[i] - x[i];
      }
      const double promised = dot_product(gradient, step);
      const double tried = promised < 0 ? evaluate(trial, next_gradient) : infinity;
      if (tried <= result.value + 1e-4 * promised) {
        value = tried;
        break;
      }
      if (promised < 0 && promised > -1e-3 * limits.tolerance) break;
      // Step to the low point of the parabola through what is known, within reason.
      length *= std::clamp(-promised / (2 * (tried - result.value - promised)), 0.2, 0.5);
    }
    if (std::isinf(value)) {
      result.converged = curvature.is_fresh();  // Not even the steepest descent gains.
      curvature.reset(1);
      continue;
    }
    small_gains = result.value - value < limits.tolerance ? small_gains + 1 : 0;
    result.converged = small_gains == 2;
    result.value = value;
    std::ranges::copy(trial, x.begin());
    for (std::size_t i = 0; i < n; ++i) gradient[i] = next_gradient[i] - gradient[i];
    curvature.update(step, gradient);
    gradient.swap(next_gradient);
  }
  return result;
}

}  // namespace forepanel
