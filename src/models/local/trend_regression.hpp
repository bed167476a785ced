#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {

/// Turns the linear part of a trend into the trend, which has a slope of 1 in it at 0.
struct TrendLink {
  double offset = 0;
  double floor = 0;
  double range = 0;  ///< From floor to cap; 0 if the trend is not logistic.
  double gain = 1;

  /// A logistic link that maps 0 to about `mean`.
  [[nodiscard]] static TrendLink logistic(double mean, double floor, double cap);

  [[nodiscard]] double operator()(double line) const;
  [[nodiscard]] double slope_at(double trend) const;

  static void fields(auto& self, auto&& visit) {
    visit("offset", self.offset);
    visit("floor", self.floor);
    visit("range", self.range);
    visit("gain", self.gain);
  }
};

/// The rows of one series that have a value.
struct TrendRows {
  Array<double, 2> features;    ///< (row, feature)
  std::vector<double> targets;  ///< (row), at most 1 in size
  std::vector<double> weights;  ///< (row), 1 on average
};

/// A ridge regression y = trend + terms, or y = trend * (1 + terms).
struct TrendRegression {
  TrendLink link;
  std::uint64_t n_trend = 1;  ///< The leading features, which make up the trend.
  bool is_multiplicative = false;
  std::vector<double> coefficients;
  Array<double, 2> factor;  ///< The penalised normal equations, after elimination.
  double sigma = 0;

  /// The two linear parts of a row.
  struct Sums {
    double line = 0;
    double terms = 0;
  };

  /// Fits by Gauss-Newton steps. A `huber_delta` above 0 weighs outliers down.
  void fit(const TrendRows& rows, std::vector<double> penalties, double huber_delta);

  [[nodiscard]] Sums sums(std::span<const double> x) const;
  [[nodiscard]] double value(Sums sums) const;

  /// Turns a row's features into its value's derivatives by the coefficients; returns the value.
  double linearize(std::span<double> x) const;

  /// Turns such derivatives into the effects of independent errors of size `sigma`, which together
  /// are the error of the coefficients.
  void whiten(std::span<double> x) const;

  static void fields(auto& self, auto&& visit) {
    visit("link", self.link);
    visit("n_trend", self.n_trend);
    visit("is_multiplicative", self.is_multiplicative);
    visit("coefficients", self.coefficients);
    visit("factor", self.factor);
    visit("sigma", self.sigma);
  }
};

}  // namespace forepanel
