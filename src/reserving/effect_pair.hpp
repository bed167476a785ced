#pragma once

// A change of variables for two normal effects that is neither centred nor non-centred.
//
// The effects are `A v`, with `v` standard normal and `A` the Cholesky factor of their prior. If
// the likelihood of `intercept + effects` were Gaussian, with precision `Q` and linear term `h`,
// `v` would have the precision `L L' = I + A' Q A` and the mean `(L L')^-1 A' (h - Q intercept)`.
// The sampler moves `z`, which is `v` standardised by these, and so meets no funnel whether the
// data or the prior dominate (compare Papaspiliopoulos et al. 2007). The Jacobian is exact, so a
// poor `Q` or `h` costs only time.

#include <array>
#include <cmath>

namespace forepanel {

class EffectPair {
 public:
  using Vector = std::array<double, 2>;

  /// The lower triangle of a 2 x 2 matrix.
  struct Lower {
    double first = 0;
    double cross = 0;
    double second = 0;
  };

  /// Slopes of the log density in what all pairs of a group share.
  struct SharedSlopes {
    Vector intercept{};
    Lower factor;
  };

  Lower precision;  ///< Q; zero gives the non-centred form.
  Vector linear{};  ///< h

  /// The effects at `z`.
  Vector forward(const Lower& factor, const Vector& intercept, const Vector& z) {
    const Vector pull = times_precision(intercept);
    rest_ = {linear[0] - pull[0], linear[1] - pull[1]};
    left_ = times_precision({factor.first, factor.cross});
    right_ = times_precision({0, factor.second});
    const Vector column = transposed_times(factor, left_);
    inverse_first_ = 1 / std::sqrt(1 + column[0]);
    cross_ = column[1] * inverse_first_;
    inverse_second_ = 1 / std::sqrt(1 + factor.second * right_[1] - cross_ * cross_);
    shift_ = solve(transposed_times(factor, rest_));
    v_ = solve_transposed({shift_[0] + z[0], shift_[1] + z[1]});
    return {factor.first * v_[0], factor.cross * v_[0] + factor.second * v_[1]};
  }

  /// The log prior of the last `z`, with the Jacobian.
  [[nodiscard]] double log_prior() const {
    return std::log(inverse_first_ * inverse_second_) - 0.5 * (v_[0] * v_[0] + v_[1] * v_[1]);
  }

  /// Given the likelihood's `slope` in the effects, returns the slope of likelihood and prior in
  /// the last `z`, and adds what passes through the effects to `shared`.
  Vector backward(const Lower& factor, const Vector& slope, SharedSlopes& shared) const {
    const Vector by_v = transposed_times(factor, slope);
    const Vector by_z = solve({by_v[0] - v_[0], by_v[1] - v_[1]});
    const Vector by_mean = solve_transposed(by_z);
    const auto by_root = [&](std::size_t i, std::size_t j) {
      return -v_[i] * by_z[j] - by_mean[i] * shift_[j];
    };
    // Back through the factorisation to L L', with the diagonal doubled.
    const double second = (by_root(1, 1) - inverse_second_) * inverse_second_;
    const double cross = (by_root(1, 0) - cross_ * second) * inverse_first_;
    const double first = (by_root(0, 0) - inverse_first_ - cross_ * cross) * inverse_first_;
    const auto direct = [&](std::size_t i, std::size_t j) {
      return slope[i] * v_[j] + rest_[i] * by_mean[j];
    };
    shared.factor.first += direct(0, 0) + left_[0] * first + right_[0] * cross;
    shared.factor.cross += direct(1, 0) + left_[1] * first + right_[1] * cross;
    shared.factor.second += direct(1, 1) + left_[1] * cross + right_[1] * second;
    shared.intercept[0] -= left_[0] * by_mean[0] + right_[0] * by_mean[1];
    shared.intercept[1] -= left_[1] * by_mean[0] + right_[1] * by_mean[1];
    return by_z;
  }

  [[nodiscard]] Vector times_precision(const Vector& x) const {
    return {precision.first * x[0] + precision.cross * x[1],
            precision.cross * x[0] + precision.second * x[1]};
  }

 private:
  [[nodiscard]] static Vector transposed_times(const Lower& a, const Vector& x) {
    return {a.first * x[0] + a.cross * x[1], a.second * x[1]};
  }
  [[nodiscard]] Vector solve(const Vector& x) const {
    const double first = x[0] * inverse_first_;
    return {first, (x[1] - cross_ * first) * inverse_second_};
  }
  [[nodiscard]] Vector solve_transposed(const Vector& x) const {
    const double second = x[1] * inverse_second_;
    return {(x[0] - cross_ * second) * inverse_first_, second};
  }

  Vector rest_{};  ///< h - Q intercept
  Vector left_{};  ///< The columns of Q A.
  Vector right_{};
  double inverse_first_ = 1;  ///< L, with its diagonal inverted.
  double cross_ = 0;
  double inverse_second_ = 1;
  Vector shift_{};
  Vector v_{};
};

}  // namespace forepanel
