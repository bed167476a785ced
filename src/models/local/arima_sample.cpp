#include "models/local/arima_sample.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "models/local/arima_filter.hpp"
#include "models/local/seasonal.hpp"

namespace forepanel {
namespace {

void add_multiple(std::span<double> to, double factor, std::span<const double> values) {
  for (std::size_t t = 0; t < to.size(); ++t) to[t] += factor * values[t];
}

double mean_product(std::span<const double> a, std::span<const double> b) {
  return dot_product(a, b) / static_cast<double>(a.size());
}

}  // namespace

void take_differences(std::vector<double>& values, std::size_t lag) {
  for (std::size_t t = 0; t + lag < values.size(); ++t) values[t] = values[t + lag] - values[t];
  values.resize(values.size() - lag);
}

ArimaSeries::ArimaSeries(std::span<const double> y, ArimaColumns columns, std::size_t season_length)
    : values(y),
      filled(y.begin(), y.end()),
      regressors(std::move(columns)),
      n_gaps(static_cast<std::size_t>(
          std::ranges::count_if(y, [](double value) { return std::isnan(value); }))),
      m(season_length) {
  if (n_gaps > 0) {
    SeasonalIndex season = SeasonalIndex::of(y, m);
    std::vector<double> bridged = interpolated(season.remove(y));
    season.phase = 0;
    season.restore(bridged);
    for (std::size_t t = 0; t < y.size(); ++t) {
      if (std::isnan(y[t])) filled[t] = bridged[t];
    }
  }
  for (const double value : filled) rounding = std::max(rounding, 1e-14 * std::abs(value));
}

OrthogonalRegression::OrthogonalRegression(std::vector<double> y, ArimaColumns columns)
    : residuals_(std::move(y)), least_squares_(columns.size()) {
  for (std::size_t c = 0; c < columns.size(); ++c) {
    std::vector<double>& column = columns[c];
    std::vector<double> recipe(columns.size());
    recipe[c] = 1;
    const double size = std::sqrt(mean_product(column, column));
    for (int pass = 0; pass < 2; ++pass) {  // The second removes the rounding of the first.
      for (std::size_t k = 0; k < rank(); ++k) {
        const double overlap = mean_product(column, basis_[k]);
        add_multiple(column, -overlap, basis_[k]);
        add_multiple(recipe, -overlap, recipes_[k]);
      }
    }
    const double rest = std::sqrt(mean_product(column, column));
    if (!(rest > 1e-10 * size)) continue;
    for (double& value : column) value /= rest;
    for (double& value : recipe) value /= rest;
    for (int pass = 0; pass < 2; ++pass) {
      const double weight = mean_product(residuals_, column);
      add_multiple(residuals_, -weight, column);
      add_multiple(least_squares_, weight, recipe);
    }
    basis_.push_back(std::move(column));
    recipes_.push_back(std::move(recipe));
  }
  scale_ = std::sqrt(mean_product(residuals_, residuals_));
  for (double& value : residuals_) value = scale_ > 0 ? value / scale_ : 0;
}

void OrthogonalRegression::residuals(std::span<const double> offsets, std::span<double> out) const {
  std::ranges::copy(residuals_, out.begin());
  for (std::size_t k = 0; k < offsets.size(); ++k) add_multiple(out, -offsets[k], basis_[k]);
}

std::vector<double> OrthogonalRegression::coefficients(std::span<const double> offsets) const {
  std::vector<double> result = least_squares_;
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    add_multiple(result, scale_ * offsets[k], recipes_[k]);
  }
  return result;
}

ArimaSample::ArimaSample(const ArimaSeries& source, std::size_t plain, std::size_t seasonal)
    : series(source),
      d(plain),
      seasonal_d(seasonal),
      n(series.filled.size() - d - series.m * seasonal) {
  std::vector<double> y = series.filled;
  ArimaColumns columns = series.regressors;
  for (std::size_t k = 0; k < d + seasonal_d; ++k) {
    const std::size_t lag = k < d ? 1 : series.m;
    take_differences(y, lag);
    for (auto& column : columns) take_differences(column, lag);
    multiply_lags(std::vector(differences), std::vector{1.0}, lag, differences);
  }
  regressions.emplace_back(y, columns);
  columns.insert(columns.begin(), std::vector(n, 1.0));
  regressions.emplace_back(std::move(y), std::move(columns));
}

}  // namespace forepanel
