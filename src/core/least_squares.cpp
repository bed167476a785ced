#include "forepanel/core/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "forepanel/core/cholesky.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {

double minimize_squares(const ResidualFunction& f, std::size_t n, std::span<double> x,
                        const LeastSquaresLimits& limits) {
  const std::size_t k = x.size();
  std::vector<double> residuals(n);
  f(x, residuals);
  double sum = dot_product(residuals, residuals);
  if (!std::isfinite(sum)) return std::numeric_limits<double>::infinity();

  std::vector<double> jacobian(k * n);
  std::vector<double> curvature(k * k);
  std::vector<double> descent(k);
  std::vector<double> factor;
  std::vector<double> step;
  std::vector<double> trial(x.begin(), x.end());
  std::vector<double> trial_residuals(n);
  const auto column = [&](std::size_t i) { return std::span(jacobian).subspan(i * n, n); };
  double damping = 1e-2;
  for (int iteration = 0; iteration < limits.max_iterations && k > 0 && sum > 0; ++iteration) {
    for (std::size_t i = 0; i < k; ++i) {
      const double delta = std::copysign(1e-6, -x[i]);  // Away from the nearer bound.
      const auto slopes = column(i);
      trial[i] += delta;
      f(trial, slopes);
      trial[i] = x[i];
      for (std::size_t t = 0; t < n; ++t) slopes[t] = (slopes[t] - residuals[t]) * (1 / delta);
      descent[i] = -dot_product(slopes, residuals);
      const bool is_held = std::abs(x[i]) >= limits.bound[i] && descent[i] * x[i] > 0;
      if (is_held || !std::isfinite(descent[i])) {
        std::ranges::fill(slopes, 0);
        descent[i] = 0;
      }
      for (std::size_t j = 0; j <= i; ++j) curvature[i * k + j] = dot_product(slopes, column(j));
    }

    double trial_sum = sum;
    while (!(trial_sum < sum)) {
      factor = curvature;
      step = descent;
      for (std::size_t i = 0; i < k; ++i) factor[i * k + i] += damping * sum;
      solve_positive(factor, step);
      const double promised = dot_product(step, descent) + damping * sum * dot_product(step, step);
      if (!(promised > limits.tolerance * sum)) return sum;
      for (std::size_t i = 0; i < k; ++i) {
        trial[i] = std::clamp(x[i] + step[i], -limits.bound[i], limits.bound[i]);
      }
      f(trial, trial_residuals);
      trial_sum = dot_product(trial_residuals, trial_residuals);
      const double kept = (sum - trial_sum) / promised;
      if (kept > 0.7) damping = std::max(damping / 4, 1e-8);
      if (!(kept > 0.25)) damping = std::max(damping * (kept > 0 ? 3 : 8), 1e-3);
    }
    std::ranges::copy(trial, x.begin());
    residuals.swap(trial_residuals);
    sum = trial_sum;
  }
  return sum;
}

}  // namespace forepanel
