#pragma once

#include <span>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// The coefficients that minimise the weighted squared errors of `targets` (row) plus `penalties`
/// (column) times their own squares. `columns` is (column, row), and the penalties are positive.
[[nodiscard]] std::vector<double> weighted_ridge(View<const double, 2> columns,
                                                 std::span<const double> targets,
                                                 std::span<const double> weights,
                                                 std::span<const double> penalties);

/// What `coefficients` leave of `targets`.
[[nodiscard]] std::vector<double> residuals_of(View<const double, 2> columns,
                                               std::span<const double> targets,
                                               std::span<const double> coefficients);

}  // namespace forepanel
