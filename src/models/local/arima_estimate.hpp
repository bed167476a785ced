#pragma once

#include <array>
#include <limits>

#include "models/local/arima_filter.hpp"
#include "models/local/arima_sample.hpp"

namespace forepanel {

struct ArimaForm {
  std::array<std::size_t, 4> orders{};  ///< p, q, P and Q.
  bool has_constant = false;

  [[nodiscard]] std::size_t n_terms() const {
    return orders[0] + orders[1] + orders[2] + orders[3];
  }
  bool operator==(const ArimaForm&) const = default;
};

/// A form and its parameters.
struct ArimaEstimate {
  ArimaForm form;
  /// The partial autocorrelations of each factor, which keep it stationary or invertible while
  /// they are within (-1, 1), then the offsets of the regression.
  std::vector<double> x;
  double deviance = std::numeric_limits<double>::infinity();  ///< Less a constant of the sample.

  /// White noise around the least-squares fit.
  [[nodiscard]] static ArimaEstimate zero(const ArimaSample& sample, const ArimaForm& form);

  /// The coefficients of one of the four factors, as an autoregression.
  [[nodiscard]] std::vector<double> factor(std::size_t which) const;
};

/// A fitted model in the units of its series.
struct ArimaModel {
  double mean = 0;             ///< At the first row.
  double drift = 0;            ///< For each row.
  std::vector<double> slopes;  ///< (regressor)
  ArimaFilter filter;  ///< Of the regression's errors, after the rows that differencing uses.

  [[nodiscard]] static ArimaModel of(const ArimaSample& sample, const ArimaEstimate& estimate);

  /// The regression at `row`, whose regressors are at position `at` of `columns`.
  [[nodiscard]] double regression(std::size_t row, const ArimaColumns& columns,
                                  std::size_t at) const;

  static void fields(auto& self, auto&& visit) {
    visit("mean", self.mean);
    visit("drift", self.drift);
    visit("slopes", self.slopes);
    visit("filter", self.filter);
  }
};

/// The tolerance of a final fit.
inline constexpr double arima_tolerance = 1e-6;

// Each of these improves `estimate` until a step would gain less than `tolerance` in deviance.

/// By the conditional sum of squares, less its first `skip` errors. Gaps are bridged.
void fit_arima_conditional(const ArimaSample& sample, ArimaEstimate& estimate, std::size_t skip,
                           double tolerance);

/// By the exact likelihood. Gaps are bridged.
void fit_arima_exact(const ArimaSample& sample, ArimaEstimate& estimate, double tolerance);

/// The final fit, by the exact likelihood of the values that are not missing.
/// @return False, having done nothing, if that would take too long.
bool fit_arima_with_gaps(const ArimaSample& sample, ArimaEstimate& estimate);

/// The best of several starts for a given form.
[[nodiscard]] ArimaEstimate fit_arima_form(const ArimaSample& sample, const ArimaForm& form);

}  // namespace forepanel
