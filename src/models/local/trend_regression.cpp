#include "models/local/trend_regression.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/parallel.hpp"
#include "models/components/ridge.hpp"

namespace forepanel {
namespace {

using Vector = std::vector<double>;

constexpr int huber_passes = 5;
constexpr int max_steps = 40;

/// Holds a coefficient at 0, and so without error, if no row speaks of it.
constexpr double unseen_penalty = 1e30;

class Fitter {
 public:
  Fitter(TrendRegression& model, const TrendRows& rows, Vector penalties)
      : model_(model),
        rows_(rows),
        penalties_(std::move(penalties)),
        weights_(rows.weights),
        residuals_(rows.targets.size()) {}

  /// One step is exact for a linear model. Otherwise steps are halved until they gain.
  void descend() {
    const bool is_linear = !model_.is_multiplicative && model_.link.range == 0;
    double least = is_linear ? infinity : objective();
    Vector& coefficients = model_.coefficients;
    for (int iteration = 0; iteration < max_steps; ++iteration) {
      checkpoint();
      const Vector from = coefficients;
      const Vector step = newton_step();
      double found = infinity;
      for (int halvings = 0; halvings < 30 && !(found < least); ++halvings) {
        for (std::size_t j = 0; j < step.size(); ++j) {
          coefficients[j] = from[j] + std::ldexp(step[j], -halvings);
        }
        found = objective();
      }
      if (is_linear || !(found < least * (1 - 1e-7))) return;
      least = found;
    }
  }

  /// The scale is the median absolute residual, in standard deviations of a normal.
  void weigh_outliers_down(double delta) {
    Vector sizes(residuals_.size());
    std::ranges::transform(residuals_, sizes.begin(), [](double r) { return std::abs(r); });
    const auto middle = sizes.begin() + std::ssize(sizes) / 2;
    std::ranges::nth_element(sizes, middle);
    const double limit = delta * 1.4826 * *middle;
    for (std::size_t t = 0; limit > 0 && t < weights_.size(); ++t) {
      weights_[t] = rows_.weights[t] * limit / std::max(std::abs(residuals_[t]), limit);
    }
  }

  /// Outliers count in full, as more may come. A penalised coefficient uses up less than one row.
  [[nodiscard]] double sigma() const {
    double freedom = 0;
    double squares = 0;
    for (std::size_t t = 0; t < residuals_.size(); ++t) {
      freedom += rows_.weights[t] > 0 ? 1 : 0;
      squares += rows_.weights[t] * residuals_[t] * residuals_[t];
    }
    Vector x(penalties_.size());
    for (std::size_t j = 0; j < x.size(); ++j) {
      std::ranges::fill(x, 0.0);
      x[j] = 1;
      model_.whiten(x);
      freedom -= 1 - charged_[j] * dot_product(x, x);
    }
    return std::sqrt(squares / std::max(freedom, 0.1));
  }

 private:
  double objective() {
    double total = 0;
    for (std::size_t t = 0; t < residuals_.size(); ++t) {
      residuals_[t] = rows_.targets[t] - model_.value(model_.sums(rows_.features[t]));
      total += weights_[t] * residuals_[t] * residuals_[t];
    }
    for (std::size_t j = 0; j < penalties_.size(); ++j) {
      total += penalties_[j] * model_.coefficients[j] * model_.coefficients[j];
    }
    return total;
  }

  Vector newton_step() {
    const std::size_t p = penalties_.size();
    Array<double, 2>& system = model_.factor = {{p + 1, p + 1}, 0.0};
    // Four rows at a time read and write the system a quarter as often.
    Array<double, 2> block({4, p + 1}, 0.0);
    for (std::size_t begin = 0; begin < residuals_.size(); begin += 4) {
      std::array<double, 4> w{};
      for (std::size_t k = 0, t = begin; k < 4 && t < residuals_.size(); ++k, ++t) {
        std::ranges::copy(rows_.features[t], block[k].begin());
        block(k, p) = rows_.targets[t] - model_.linearize(block[k].first(p));
        w[k] = weights_[t];
      }
      const std::array x = {&block(0, 0), &block(1, 0), &block(2, 0), &block(3, 0)};
      for (std::size_t i = 0; i < p; ++i) {
        const std::array a = {w[0] * x[0][i], w[1] * x[1][i], w[2] * x[2][i], w[3] * x[3][i]};
        double* row = &system(i, 0);
#pragma omp simd
        for (std::size_t j = i; j <= p; ++j) {
          row[j] += a[0] * x[0][j] + a[1] * x[1][j] + a[2] * x[2][j] + a[3] * x[3][j];
        }
      }
    }
    charged_ = penalties_;
    for (std::size_t j = 0; j < p; ++j) {
      charged_[j] += system(j, j) > 1e-12 ? 1e-11 * system(j, j) : unseen_penalty;
      system(j, j) += charged_[j];
      system(j, p) -= penalties_[j] * model_.coefficients[j];
    }
    Vector step(p);
    solve_normal_equations(system, step);
    return step;
  }

  TrendRegression& model_;
  const TrendRows& rows_;
  Vector penalties_;
  Vector charged_;  ///< The penalties, with what keeps the equations solvable.
  Vector weights_;
  Vector residuals_;
};

}  // namespace

TrendLink TrendLink::logistic(double mean, double floor, double cap) {
  const double range = cap - floor;
  const double share = std::clamp((mean - floor) / range, 1e-9, 0.99);
  return {std::log(share / (1 - share)), floor, range, 1 / (range * share * (1 - share))};
}

double TrendLink::operator()(double line) const {
  return range > 0 ? floor + range / (1 + std::exp(-offset - gain * line)) : offset + line;
}

double TrendLink::slope_at(double trend) const {
  return range > 0 ? gain * (trend - floor) * (1 - (trend - floor) / range) : 1;
}

void TrendRegression::fit(const TrendRows& rows, Vector penalties, double huber_delta) {
  coefficients.assign(penalties.size(), 0.0);
  Fitter fitter(*this, rows, std::move(penalties));
  fitter.descend();
  for (int pass = 0; huber_delta > 0 && pass < huber_passes; ++pass) {
    fitter.weigh_outliers_down(huber_delta);
    fitter.descend();
  }
  sigma = fitter.sigma();
}

TrendRegression::Sums TrendRegression::sums(std::span<const double> x) const {
  return {dot_product(x.first(n_trend), coefficients),
          dot_product(x.subspan(n_trend), std::span(coefficients).subspan(n_trend))};
}

double TrendRegression::value(Sums sums) const {
  return is_multiplicative ? link(sums.line) * (1 + sums.terms) : link(sums.line) + sums.terms;
}

double TrendRegression::linearize(std::span<double> x) const {
  const Sums parts = sums(x);
  if (!is_multiplicative && link.range == 0) return value(parts);
  const double trend = link(parts.line);
  const double slope = link.slope_at(trend) * (is_multiplicative ? 1 + parts.terms : 1);
  for (double& feature : x.first(n_trend)) feature *= slope;
  for (double& feature : x.subspan(n_trend)) feature *= is_multiplicative ? trend : 1;
  return value(parts);
}

void TrendRegression::whiten(std::span<double> x) const {
  for (std::size_t j = 0; j < x.size(); ++j) {
    if (x[j] == 0) continue;
    const auto row = factor[j];
    const double ratio = x[j] / row[j];
    for (std::size_t k = j + 1; k < x.size(); ++k) x[k] -= ratio * row[k];
    x[j] = ratio * std::sqrt(row[j]);
  }
}

}  // namespace forepanel
