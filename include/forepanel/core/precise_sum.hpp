#pragma once

#include <cmath>

namespace forepanel {

/// A sum that keeps its rounding errors (Knuth's two-sum). It holds about 32 digits, so the order
/// in which terms and partial sums arrive does not show in the 16 of `value`.
struct PreciseSum {
  double high = 0;
  double low = 0;

  PreciseSum& operator+=(double term) {
    const double sum = high + term;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (term - taken);
    high = sum;
    return *this;
  }

  PreciseSum& operator+=(const PreciseSum& other) {
    low += other.low;
    return *this += other.high;
  }

  [[nodiscard]] double value() const { return std::isfinite(high) ? high + low : high; }

  static void fields(auto& self, auto&& visit) {
    visit("high", self.high);
    visit("low", self.low);
  }
};

}  // namespace forepanel
