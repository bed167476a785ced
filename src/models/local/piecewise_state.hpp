#pragma once

#include <vector>

#include "models/components/features.hpp"
#include "models/local/normal_mixture.hpp"
#include "models/local/state.hpp"
#include "models/local/trend_regression.hpp"
#include "models/local/wander.hpp"

namespace forepanel {

/// A fitted piecewise linear model of one series.
struct PiecewiseState {
  Features::Basis basis;
  ComponentState recent;  ///< Of which only the clock and the covariates are used.
  TrendRegression regression;
  Wander wander;
  double unit = 1;  ///< What the regression's targets were divided by.

  /// The steps to forecast, after `look_ahead`.
  struct Ahead {
    std::vector<double> times;                ///< (step), in training periods from its end
    std::vector<TrendRegression::Sums> sums;  ///< (step)
    Array<double, 2> loadings;                ///< (step, feature), of the coefficients' errors
  } ahead;

  static void fields(auto& self, auto&& visit) {
    visit("basis", self.basis);
    visit("recent", self.recent);
    visit("regression", self.regression);
    visit("wander", self.wander);
    visit("unit", self.unit);
  }

  [[nodiscard]] bool is_intact() const;
  void observe(const SeriesRows& rows);
  void look_ahead(const Future& future, std::size_t series, std::size_t horizon);

  /// `sd` leaves out future bends.
  void predict(std::span<double> mean, std::span<double> sd) const;
  void simulate(Random& random, std::span<double> path) const;
  void quantiles(const NormalSteps& normal, Random& random, std::span<const double> levels,
                 std::span<const double> scores, View<double, 2> out) const;
  void log_density(const NormalSteps& normal, Random& random, std::span<const double> outcomes,
                   std::span<double> out) const;
  void fitted_values(const SeriesRows& rows, std::span<double> out) const;
  [[nodiscard]] Value::Map summary() const;

 private:
  /// Visits each step's distribution: a normal around each of many paths of future bends.
  void each_mixture(const NormalSteps& normal, Random& random,
                    const std::function<void(std::size_t, const MergedNormals&)>& visit) const;
};

}  // namespace forepanel
