#include "forepanel/models/forecaster.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/models/neural/backends.hpp"
#include "forepanel/models/registry.hpp"
#include "panel/intact.hpp"

namespace forepanel {

Table to_table(const Origins& origins, const Forecast& forecast, std::span<const double> levels) {
  std::vector<double> quantiles = interval_quantiles(levels);
  if (levels.empty()) {
    std::ranges::remove_copy(forecast.own_levels(), std::back_inserter(quantiles), 0.5);
  }
  Table table = origins.future_rows(forecast.horizon());
  std::vector<std::int64_t> steps(table.n_rows());
  for (std::size_t row = 0; row < steps.size(); ++row) {
    steps[row] = static_cast<std::int64_t>(row % forecast.horizon()) + 1;
  }
  table.add_integers("step", std::move(steps));
  add_forecast_columns(table, forecast.mean(), forecast.median(), forecast.quantiles(quantiles),
                       quantiles);
  return table;
}

Forecaster::Forecaster(ModelPtr model, const Panel& panel)
    : model_(std::move(model)), fitted_(model_->fit(panel)), origins_(Origins::of(panel)) {}

Forecaster::Forecaster(ModelPtr model, FittedPtr fitted, Origins origins)
    : model_(std::move(model)), fitted_(std::move(fitted)), origins_(std::move(origins)) {}

Forecaster Forecaster::load(const Saved& saved) {
  saved.expect("forecaster");
  require_intact(saved.series.size() == 1);
  Reader global(saved.global);
  Reader series(saved.series[0]);
  const auto name = global.read<std::string>();
  ModelPtr model = make_model(name, global.read_map());
  auto origins = series.read<Origins>();
  require_intact(origins.times.size() == origins.ids.size() && is_intact(origins.calendar));
  FittedPtr fitted = model->load(global, series);
  return {std::move(model), std::move(fitted), std::move(origins)};
}

Saved Forecaster::save() const {
  Writer global;
  Writer series;
  global.write(std::string(model_->name()));
  global.write(Value(model_->options()));
  series.write(origins_);
  fitted_->save(global, series);
  return {.kind = "forecaster", .global = global.bytes(), .series = {series.bytes()}};
}

Forecast Forecaster::forecast(std::int64_t horizon, const Future& future) const {
  Forecast forecast = fitted_->forecast(checked_horizon(horizon, origins_.n_series()), future);
  require_intact(forecast.n_series() == origins_.n_series());
  return forecast;
}

Table Forecaster::predict(std::int64_t horizon, const Future& future,
                          std::span<const double> levels) const {
  return to_table(origins_, forecast(horizon, future), levels);
}

Forecaster Forecaster::advance(const Panel& new_rows) const {
  const Panel rows = origins_.continuation(new_rows);
  return {model_, fitted_->advance(rows), Origins::of(rows)};
}

Forecaster Forecaster::to_backend(std::string_view backend) const {
  Value::Map options = model_->options();
  const auto option = std::ranges::find(options, "backend", &Value::Map::value_type::first);
  if (option == options.end()) fail(ErrorCode::unsupported, model_->name(), " has no back ends");
  require_backend(backend);
  option->second = std::string(backend);
  ModelPtr model = make_model(model_->name(), options);

  Writer global;
  Writer series;
  fitted_->save(global, series);
  Reader global_again(global.bytes());
  Reader series_again(series.bytes());
  FittedPtr fitted = model->load(global_again, series_again);
  return {std::move(model), std::move(fitted), origins_};
}

}  // namespace forepanel
