#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// Takes the rows of one series' weighted ridge regression.
class RidgeRows {
 public:
  virtual ~RidgeRows() = default;

  virtual void add(std::span<const double> x, double y, double weight) = 0;

  /// Charges `penalty` times the square of coefficient `j`; if it has two parts, each pays.
  virtual void penalize(std::size_t j, double penalty) = 0;
};

struct RidgeColumn {
  bool is_shared = false;
  bool is_local = false;
  double local_penalty = 0;
  /// Columns of one group either share a coefficient as it is, or times each series' `factor`:
  /// whichever fits better. Without a group it is shared as it is.
  std::optional<std::size_t> group;
};

/// A ridge regression on many series, whose coefficients are shared, local or the sum of both.
struct RidgeProblem {
  std::vector<RidgeColumn> columns;
  std::vector<double> factors;  ///< (series)
  /// Feeds the rows of a series. It is called twice for each, from any thread.
  std::function<void(std::size_t series, RidgeRows& rows)> feed;
};

/// Coefficient j of series i is `plain[j] + scaled[j] * factors[i]`, plus its local part.
struct RidgeSolution {
  std::vector<double> plain;   ///< (column)
  std::vector<double> scaled;  ///< (column)
  Array<double, 2> local;      ///< (series, local column)
};

/// Solves a symmetric system, of which the upper triangle is stored and the last column is the
/// right-hand side. It is left eliminated, with the least objective as its last diagonal entry.
void solve_normal_equations(Array<double, 2>& system, std::span<double> solution);

/// Eliminates each series' local block by its Schur complement, so the time is linear in the
/// series and no design matrix is stored. Every coefficient pays a penalty of at least 1e-6.
[[nodiscard]] RidgeSolution solve_ridge(const RidgeProblem& problem);

}  // namespace forepanel
