#include "models/neural/covariates.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/parallel.hpp"

namespace forepanel::neural {
namespace {

/// A window's mean needs this many values to say something that its lags do not.
constexpr std::size_t least_memory = 16;

/// A quiet window's unit is at least this share of its series' spread, so that a rare flag keeps
/// its size.
constexpr double least_share = 0.5;

/// AdamW moves a weight by about 0.25 in the shortest training, and a leading indicator needs 1.
constexpr double lagged_gain = 4;

/// A new series may lie far outside the training ones, where the network has learned nothing.
constexpr double largest_static = 5;

/// The position of the covariate that `option` names, which must have no missing value.
std::size_t complete_column(const Panel& panel, const std::string& name, std::string_view option) {
  const auto column = panel.find_covariate(name);
  if (!column) {
    fail(ErrorCode::invalid_data, "`", option, "` names `", name,
         "`, but the data have no such covariate; add the column, and declare it if the data "
         "are a ForecastFrame");
  }
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    const std::span<const double> values = panel.covariate(*column, i);
    const auto gap = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
    if (gap == values.end()) continue;
    panel.reject(ErrorCode::invalid_data, {i},
                 concat("`", name, "` is missing at ",
                        panel.calendar().format(panel.time(i, gap - values.begin())),
                        "; fill it or leave it out of `", option, "`"));
  }
  return *column;
}

}  // namespace

Array<double, 2> static_inputs(const Panel& panel, std::span<const std::string> names,
                               const Array<double, 2>& extra) {
  require(extra.extent(1) == 0 || extra.extent(0) == panel.n_series(),
          "the static inputs need one row for each series");
  require(std::ranges::all_of(extra.flat(), [](double value) { return std::isfinite(value); }),
          "the static inputs must be finite");
  Array<double, 2> inputs({panel.n_series(), names.size() + extra.extent(1)}, 0);
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::size_t column = complete_column(panel, names[k], "static_covariates");
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const std::span<const double> values = panel.covariate(column, i);
      inputs(i, k) = values.front();
      if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) continue;
      panel.reject(ErrorCode::invalid_data, {i},
                   concat("`", names[k], "` changes over time, so it is not static; put it in ",
                          "`future_regressors` or `lagged_regressors`"));
    }
  }
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (std::size_t k = 0; k < extra.extent(1); ++k) inputs(i, names.size() + k) = extra(i, k);
  }
  return inputs;
}

void LaggedRegressor::encode(std::span<const double> past, double spread,
                             std::span<float> inputs) const {
  const auto window = last_of(past, memory);
  const Scaler scaler = Scaler::of_window(window);
  const double unit = std::max(scaler.unit, least_share * spread);
  if (unit < smallest_unit) {
    std::ranges::fill(inputs, 0);
  } else {
    fill_levels(window, {scaler.centre, unit / lagged_gain}, inputs);
  }
}

CovariateEncoder CovariateEncoder::choose(const NeuralPanel& config, const Encoder& encoder,
                                          const Array<double, 2>& statics,
                                          std::span<const std::size_t> order) {
  CovariateEncoder chosen;
  std::vector<double> column(order.size());
  for (std::size_t k = 0; k < statics.extent(1); ++k) {
    std::ranges::transform(order, column.begin(), [&](std::size_t i) { return statics(i, k); });
    chosen.statics.push_back(Scaler::of_window(column));
  }
  for (const auto& [name, count] : config.lagged_regressors) {
    const auto lags = static_cast<std::size_t>(count);
    chosen.lagged.push_back({name, lags, std::max({lags, encoder.memory(), least_memory})});
  }
  return chosen;
}

std::size_t CovariateEncoder::n_lagged_inputs() const {
  std::size_t count = 0;
  for (const LaggedRegressor& regressor : lagged) count += regressor.lags;
  return count;
}

std::vector<std::size_t> CovariateEncoder::columns_in(const Panel& panel) const {
  std::vector<std::size_t> columns(lagged.size());
  std::ranges::transform(lagged, columns.begin(), [&](const LaggedRegressor& regressor) {
    return complete_column(panel, regressor.name, "lagged_regressors");
  });
  return columns;
}

bool CovariateEncoder::is_valid() const {
  return std::ranges::all_of(lagged, [](const LaggedRegressor& regressor) {
    return regressor.lags > 0 && regressor.lags <= regressor.memory &&
           regressor.memory <= NeuralPanel::max_lags;
  });
}

void CovariateEncoder::encode_statics(std::span<const double> values,
                                      std::span<float> inputs) const {
  for (std::size_t k = 0; k < statics.size(); ++k) {
    const auto [centre, unit] = statics[k];
    const double scaled = unit < smallest_unit ? 0 : (values[k] - centre) / unit;
    inputs[k] = static_cast<float>(std::clamp(scaled, -largest_static, largest_static));
  }
}

PanelCovariates::PanelCovariates(const CovariateEncoder& encoder, const Panel& panel,
                                 const Array<double, 2>& statics)
    : encoder_(encoder),
      panel_(panel),
      statics_(statics),
      columns_(encoder.columns_in(panel)),
      spreads_({panel.n_series(), encoder.lagged.size()}, 0) {
  require(statics.extent(1) == encoder.statics.size(), "the model reads ",
          count_of(encoder.statics.size(), "static input"), ", not ", statics.extent(1));
  for (std::size_t k = 0; k < encoder.lagged.size(); ++k) {
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      spreads_(i, k) = Scaler::of_window(lagged(k, i)).unit;
    }
  }
}

void PanelCovariates::encode(std::size_t series, std::size_t origin,
                             std::span<float> inputs) const {
  const auto past_of = [&](std::size_t k) {
    return std::pair(lagged(k, series).first(origin), spread(k, series));
  };
  encoder_.encode(statics(series), past_of, inputs);
}

}  // namespace forepanel::neural
