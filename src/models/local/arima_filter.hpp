#pragma once

// A lag polynomial is held as the coefficients of B, B^2, ... after its leading 1. An
// autoregression is 1 - c[0] B - ..., and a moving average 1 + c[0] B + ....

#include <cstddef>
#include <span>
#include <vector>

namespace forepanel {

/// Turns partial autocorrelations into the coefficients of their autoregression, in place.
void partials_to_coefficients(std::span<double> values);

/// The reverse. It returns false, leaving rubbish, if the autoregression is not stationary.
bool coefficients_to_partials(std::span<double> values);

/// The product of the autoregressions `a` in B and `b` in B^m.
void multiply_lags(std::span<const double> a, std::span<const double> b, std::size_t m,
                   std::vector<double>& product);

/// The exact Kalman filter of an ARIMA process with shocks of unit variance.
///
/// It runs in innovations form, where the Chandrasekhar recursions (Morf, Sidhu and Kailath 1974)
/// update the gain in time linear in the state size. What missing values leave unknown about the
/// state is carried beside it, as a square root with a column for each.
class ArimaFilter {
 public:
  struct Innovation {
    double error;  ///< NaN for a missing value.
    double variance;
  };

  /// Starts from the stationary distribution. If there is none, the variances are NaN.
  void start(std::span<const double> ar, std::span<const double> ma);

  /// After `start`, models the series whose `differences` (an autoregression) are that process,
  /// from the end of its first values `head`, which are as many.
  void integrate(std::span<const double> differences, std::span<const double> head);

  /// Of the next value.
  [[nodiscard]] double mean() const { return state_[0]; }
  [[nodiscard]] double variance() const;

  /// Moves past one value, which may be NaN.
  Innovation step(double y);

  [[nodiscard]] bool is_intact() const;

  static void fields(auto& self, auto&& visit) {
    visit("ar", self.ar_);
    visit("state", self.state_);
    visit("gain", self.gain_);
    visit("change", self.change_);
    visit("variance", self.variance_);
    visit("unknown", self.unknown_);
  }

 private:
  void resize(std::size_t lags);
  void advance_gain();
  Innovation step_with_gaps(double y);

  // All have the same size, and end with a zero.
  std::vector<double> ar_;
  std::vector<double> state_;   ///< What the past adds to each of the next values.
  std::vector<double> gain_;    ///< The moving-average weights of now, times `variance_`.
  std::vector<double> change_;  ///< The rank-one factor of the next change in covariance.
  double variance_ = 1;         ///< Of the next innovation, were no value missing.
  std::vector<std::vector<double>> unknown_;
};

}  // namespace forepanel
