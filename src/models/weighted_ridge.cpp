#include "models/weighted_ridge.hpp"

#include "forepanel/core/cholesky.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {

std::vector<double> weighted_ridge(View<const double, 2> columns, std::span<const double> targets,
                                   std::span<const double> weights,
                                   std::span<const double> penalties) {
  const std::size_t k = columns.extent(0);
  std::vector<double> gram(k * k);
  std::vector<double> coefficients(k);
  std::vector<double> weighted(targets.size());
  for (std::size_t i = 0; i < k; ++i) {
    const std::span<const double> column = columns[i];
    for (std::size_t row = 0; row < column.size(); ++row)
      weighted[row] = weights[row] * column[row];
    for (std::size_t j = 0; j <= i; ++j) gram[i * k + j] = dot_product(weighted, columns[j]);
    // The relative part keeps columns that are all but equal apart, whatever their size.
    gram[i * k + i] += penalties[i] + 1e-9 * gram[i * k + i];
    coefficients[i] = dot_product(weighted, targets);
  }
  solve_positive(gram, coefficients);
  return coefficients;
}

std::vector<double> residuals_of(View<const double, 2> columns, std::span<const double> targets,
                                 std::span<const double> coefficients) {
  std::vector<double> residuals(targets.begin(), targets.end());
  for (std::size_t i = 0; i < coefficients.size(); ++i) {
    const std::span<const double> column = columns[i];
    const double coefficient = coefficients[i];
    for (std::size_t row = 0; row < column.size(); ++row)
      residuals[row] -= coefficient * column[row];
  }
  return residuals;
}

}  // namespace forepanel
