#include "models/local/arima_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/least_squares.hpp"

namespace forepanel {
namespace {

constexpr double largest_partial = 0.9999;

/// The four factors at one point, and their products.
struct Polynomials {
  std::array<std::vector<double>, 4> factors;  ///< Each as an autoregression.
  std::vector<double> ar;
  std::vector<double> ma;

  void set_factors(const ArimaForm& form, std::span<const double> x) {
    for (std::size_t k = 0; k < factors.size(); ++k) {
      const auto partials = x.first(form.orders[k]);
      factors[k].assign(partials.begin(), partials.end());
      partials_to_coefficients(factors[k]);
      x = x.subspan(partials.size());
    }
  }

  void set(const ArimaForm& form, std::span<const double> x, std::size_t m) {
    set_factors(form, x);
    multiply_lags(factors[0], factors[2], m, ar);
    multiply_lags(factors[1], factors[3], m, ma);
    for (double& value : ma) value = -value;
  }
};

/// Applies an autoregression in B^m to `in`, which is zero before its start.
void apply_factor(std::span<const double> factor, std::size_t m, std::span<const double> in,
                  std::span<double> out) {
  std::ranges::copy(in, out.begin());
  for (std::size_t i = 0; i < factor.size(); ++i) {
    const std::size_t lag = m * (i + 1);
    const double weight = factor[i];
    for (std::size_t t = lag; t < in.size(); ++t) out[t] -= weight * in[t - lag];
  }
}

/// The reverse, in place, a cycle at a time.
void invert_seasonal_factor(std::span<const double> factor, std::size_t m,
                            std::span<double> values) {
  for (std::size_t start = m; start < values.size() && !factor.empty(); start += m) {
    const std::size_t end = std::min(start + m, values.size());
    for (std::size_t i = 0; i < factor.size() && m * (i + 1) <= start; ++i) {
      const double weight = factor[i];
#pragma omp simd
      for (std::size_t t = start; t < end; ++t) values[t] += weight * values[t - m * (i + 1)];
    }
  }
}

/// Likewise for m = 1. The newest value stays in a register, as each step waits for it.
void invert_factor(std::span<const double> factor, std::span<double> values) {
  if (factor.empty()) return;
  const double first = factor[0];
  double last = 0;
  for (std::size_t t = 0; t < values.size(); ++t) {
    double sum = values[t] + 1e-100;  // Subnormal numbers are slow.
    for (std::size_t lag = std::min(factor.size(), t); lag > 1; --lag) {
      sum += factor[lag - 1] * values[t - lag];
    }
    values[t] = last = sum + first * last;
  }
}

/// Replaces `values` by residuals whose sum of squares falls as the likelihood rises: standardised
/// innovations times the geometric mean of their standard deviations (Ansley 1979).
void whiten(ArimaFilter& filter, std::span<double> values) {
  double log_product = 0;
  double product = 1;
  double count = 0;
  for (double& value : values) {
    const auto [error, variance] = filter.step(value);
    if (std::isnan(value)) {
      value = 0;
      continue;
    }
    value = error / std::sqrt(variance);
    count += 1;
    product *= variance;
    if (product > 1e100) log_product += std::log(std::exchange(product, 1));
  }
  const double factor = std::exp((log_product + std::log(product)) / (2 * count));
  for (double& value : values) value *= factor;
}

const OrthogonalRegression& regression_of(const ArimaSample& sample, const ArimaForm& form) {
  return sample.regressions[form.has_constant ? 1 : 0];
}

/// Minimises `count` residuals, which are in units of the regression's scale.
void improve(const ArimaSample& sample, ArimaEstimate& estimate, std::size_t count,
             double tolerance, const ResidualFunction& residuals) {
  const auto n = static_cast<double>(sample.n);
  std::vector bound(estimate.x.size(), std::numeric_limits<double>::infinity());
  std::fill_n(bound.begin(), estimate.form.n_terms(), largest_partial);
  const double sum =
      minimize_squares(residuals, count, estimate.x, {.bound = bound, .tolerance = tolerance / n});
  estimate.deviance = n * (std::log(std::max(sum / static_cast<double>(count), 1e-30)) +
                           2 * std::log(regression_of(sample, estimate.form).scale()));
}

}  // namespace

ArimaEstimate ArimaEstimate::zero(const ArimaSample& sample, const ArimaForm& form) {
  return {form, std::vector<double>(form.n_terms() + regression_of(sample, form).rank())};
}

std::vector<double> ArimaEstimate::factor(std::size_t which) const {
  Polynomials polynomials;
  polynomials.set_factors(form, x);
  return polynomials.factors.at(which);
}

ArimaModel ArimaModel::of(const ArimaSample& sample, const ArimaEstimate& estimate) {
  const ArimaSeries& series = sample.series;
  const ArimaForm& form = estimate.form;
  ArimaModel model;
  model.slopes =
      regression_of(sample, form).coefficients(std::span(estimate.x).subspan(form.n_terms()));
  if (form.has_constant) {
    const auto lag = static_cast<double>(sample.differences.size());
    (lag == 0 ? model.mean : model.drift) = model.slopes[0] / std::max(lag, 1.0);
    model.slopes.erase(model.slopes.begin());
  }
  // Differences ignore a level, and the filter is more precise without it.
  if (!sample.differences.empty()) {
    model.mean = series.filled[0] - model.regression(0, series.regressors, 0);
  }
  std::vector<double> head(sample.differences.size());
  for (std::size_t t = 0; t < head.size(); ++t) {
    head[t] = series.filled[t] - model.regression(t, series.regressors, t);
  }
  Polynomials polynomials;
  polynomials.set(form, estimate.x, series.m);
  model.filter.start(polynomials.ar, polynomials.ma);
  model.filter.integrate(sample.differences, head);
  return model;
}

double ArimaModel::regression(std::size_t row, const ArimaColumns& columns, std::size_t at) const {
  double sum = mean + drift * static_cast<double>(row);
  for (std::size_t c = 0; c < slopes.size(); ++c) sum += slopes[c] * columns[c][at];
  return sum;
}

void fit_arima_conditional(const ArimaSample& sample, ArimaEstimate& estimate, std::size_t skip,
                           double tolerance) {
  const ArimaForm& form = estimate.form;
  Polynomials polynomials;
  std::vector<double> errors(sample.n);
  std::vector<double> between(sample.n);
  const auto residuals = [&](std::span<const double> x, std::span<double> out) {
    polynomials.set_factors(form, x);
    regression_of(sample, form).residuals(x.subspan(form.n_terms()), errors);
    apply_factor(polynomials.factors[0], 1, errors, between);
    apply_factor(polynomials.factors[2], sample.series.m, between, errors);
    invert_seasonal_factor(polynomials.factors[3], sample.series.m, errors);
    invert_factor(polynomials.factors[1], errors);
    std::ranges::copy(std::span(errors).subspan(skip), out.begin());
  };
  improve(sample, estimate, sample.n - skip, tolerance, residuals);
}

void fit_arima_exact(const ArimaSample& sample, ArimaEstimate& estimate, double tolerance) {
  const ArimaForm& form = estimate.form;
  Polynomials polynomials;
  ArimaFilter filter;
  const auto residuals = [&](std::span<const double> x, std::span<double> out) {
    polynomials.set(form, x, sample.series.m);
    filter.start(polynomials.ar, polynomials.ma);
    regression_of(sample, form).residuals(x.subspan(form.n_terms()), out);
    whiten(filter, out);
  };
  improve(sample, estimate, sample.n, tolerance, residuals);
}

bool fit_arima_with_gaps(const ArimaSample& sample, ArimaEstimate& estimate) {
  const ArimaSeries& series = sample.series;
  const auto [p, q, seasonal_p, seasonal_q] = estimate.form.orders;
  const std::size_t head = sample.differences.size();
  const std::size_t lags = std::max(p + series.m * seasonal_p + head, q + series.m * seasonal_q);
  if (lags * std::min(series.n_gaps, lags) > 10'000) return false;
  const double scale = regression_of(sample, estimate.form).scale();
  const auto residuals = [&](std::span<const double> x, std::span<double> out) {
    ArimaModel model = ArimaModel::of(sample, {estimate.form, {x.begin(), x.end()}});
    for (std::size_t t = head; t < series.values.size(); ++t) {
      out[t - head] = series.values[t] - model.regression(t, series.regressors, t);
    }
    whiten(model.filter, out);
    for (double& value : out) value /= scale;
  };
  improve(sample, estimate, sample.n, arima_tolerance, residuals);
  return true;
}

ArimaEstimate fit_arima_form(const ArimaSample& sample, const ArimaForm& form) {
  const ArimaEstimate zero = ArimaEstimate::zero(sample, form);
  const auto [p, q, seasonal_p, seasonal_q] = form.orders;
  std::vector starts{zero, zero};
  fit_arima_conditional(sample, starts[0], std::min(p + sample.series.m * seasonal_p, sample.n / 2),
                        1e-2);
  if (p > 0 && q > 0) {  // Factors that nearly cancel make further maxima, near the unit circle.
    for (const double root : {0.9, -0.9}) {
      starts.push_back(zero);
      starts.back().x[0] = starts.back().x[p] = root;
    }
  }
  for (ArimaEstimate& start : starts) fit_arima_exact(sample, start, 1e-3);
  ArimaEstimate best = std::ranges::min(starts, {}, &ArimaEstimate::deviance);
  fit_arima_exact(sample, best, arima_tolerance);
  return best;
}

}  // namespace forepanel
