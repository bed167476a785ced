#include "pipeline/issuer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/models/registry.hpp"
#include "forepanel/panel/origins.hpp"
#include "pipeline/bounds.hpp"

namespace forepanel {
namespace {

void require_finite(const Panel& panel, const Forecast& forecast) {
  const Spread spread(forecast, std::vector<double>(panel.n_series()));
  std::vector<std::size_t> offenders;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    double sum = 0;
    for (std::size_t h = 0; h < forecast.horizon(); ++h) {
      sum += forecast.mean()(i, h) + spread.below(i, h) + spread.above(i, h);
    }
    if (!std::isfinite(sum)) offenders.push_back(i);
  }
  if (offenders.empty()) return;
  panel.reject(ErrorCode::fit_failed, std::move(offenders), "its forecast is not finite");
}

/// The model's own quantiles or, if it has none, those of a normal error in the spread's unit.
Array<double, 3> model_quantiles(const Forecast& forecast, const Spread& spread,
                                 std::span<const double> levels) {
  if (!forecast.why_not(Offer::quantiles)) return forecast.quantiles(levels);
  Array<double, 3> quantiles({forecast.n_series(), forecast.horizon(), levels.size()}, 0);
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const double size = Spread::normal_size(2 * (1 - levels[k]));
    for (std::size_t i = 0; i < forecast.n_series(); ++i) {
      for (std::size_t h = 0; h < forecast.horizon(); ++h) {
        quantiles(i, h, k) = forecast.median()(i, h) + size * spread.above(i, h);
      }
    }
  }
  return quantiles;
}

}  // namespace

Issuer::Issuer(const Panel& panel, const RunOptions& options, const Setup& setup,
               const std::vector<Trial>& trials, const Outlook& outlook, Notes& notes)
    : panel_(panel),
      options_(options),
      setup_(setup),
      trials_(trials),
      outlook_(outlook),
      notes_(notes),
      horizon_(static_cast<std::size_t>(options.horizon)),
      levels_(interval_quantiles(options.level)),
      mean_({panel.n_series(), horizon_}, not_a_number),
      median_(mean_),
      bounds_({panel.n_series(), horizon_, levels_.size()}, not_a_number) {}

void Issuer::issue(std::vector<std::size_t> series, const Order& order,
                   std::optional<Time> moment) {
  const ModelPtr last_resort = make_model("naive");
  std::map<std::size_t, std::string> first_refusals;
  for (std::size_t rank = 0; rank <= order.size() && !series.empty(); ++rank) {
    const Trial* trial = rank < order.size() ? &trials_[order[rank]] : nullptr;
    const Model& model = trial != nullptr ? *trial->model : *last_resort;
    Failures failures = issue_with(model, trial, series, moment);
    std::ranges::sort(failures, {}, &Failure::series);
    for (const std::size_t i : series) {
      if (rank == 0 || std::ranges::binary_search(failures, i, {}, &Failure::series)) continue;
      notes_.push_back({panel_.id(i), "fallback_model",
                        concat("Forecast with ", model.name(), ", as ", first_refusals[i], ".")});
    }
    series.clear();
    for (const Failure& failure : failures) {
      series.push_back(failure.series);
      first_refusals.try_emplace(failure.series,
                                 concat(model.name(), " refused it (", cause_of(failure), ")"));
    }
  }
  if (!series.empty()) panel_.reject(ErrorCode::invalid_data, series, first_refusals[series[0]]);
}

Failures Issuer::issue_with(const Model& model, const Trial* trial, std::vector<std::size_t> series,
                            std::optional<Time> moment) {
  const ModelPtr ready = model.for_horizon(horizon_);
  Failures failures;
  FittedPtr shared;
  if (model.is_shared()) {
    Failures left_out;
    shared = fit_accepted(*ready, known_at(panel_, moment.value()), left_out);
    if (!shared) {
      for (const std::size_t i : series)
        failures.push_back({i, left_out.back().code, left_out.back().reason});
      return failures;
    }
  }
  std::optional<Forecast> forecast;
  FittedPtr fitted;
  series = attempt(panel_, std::move(series), failures, [&](const Panel& chosen, const auto&) {
    fitted = shared ? shared->serve(chosen) : ready->fit(chosen);
    forecast = fitted->forecast(horizon_, outlook_.after(chosen));
    require_finite(chosen, *forecast);
  });
  if (series.empty()) return failures;
  std::ranges::move(fitted->notes(), std::back_inserter(notes_));
  record(model, trial, series, *forecast, moment);
  return failures;
}

void Issuer::record(const Model& model, const Trial* trial, const std::vector<std::size_t>& series,
                    const Forecast& forecast, std::optional<Time> moment) {
  std::vector<double> scales(series.size());
  for (std::size_t k = 0; k < series.size(); ++k) {
    scales[k] = error_scale(panel_.values(series[k]), panel_.calendar());
  }
  Spread spread(forecast, scales);
  for (std::size_t k = 0; k < series.size(); ++k) {
    if (!(scales[k] > 0))
      spread.widen(k, untested_reach(panel_.values(series[k]), panel_.calendar()));
  }
  const Calibration calibration(panel_, setup_, trial, moment, levels_);
  Array<double, 3> bounds = model_quantiles(forecast, spread, levels_);
  std::vector<BoundSource> sources(series.size());
  parallel_each(series.size(), grain_for(200 * horizon_), [&](std::size_t k) {
    const std::size_t i = series[k];
    sources[k] = calibration.apply(i, spread, k, forecast.median()[k], bounds[k]);
    const bool has_floor = !options_.allow_negative &&
                           std::ranges::none_of(panel_.values(i), [](double y) { return y < 0; });
    const auto floored = [has_floor](double y) { return has_floor && y <= 0 ? 0.0 : y; };
    std::ranges::transform(forecast.mean()[k], mean_[i].begin(), floored);
    std::ranges::transform(forecast.median()[k], median_[i].begin(), floored);
    std::ranges::transform(bounds[k].flat(), bounds_[i].data(), floored);
  });
  for (std::size_t k = 0; k < series.size(); ++k) {
    if (sources[k] == BoundSource::panel) {
      notes_.push_back(
          {panel_.id(series[k]), "panel_bounds",
           "Too few backtest errors of its own: bounds use the panel's scaled errors."});
    } else if (sources[k] == BoundSource::model) {
      notes_.push_back({panel_.id(series[k]), "model_bounds",
                        concat("Too few backtest errors: some bounds are those of ", model.name(),
                               " itself, uncalibrated.")});
    }
  }
  winners_[std::string(model.name())] += series.size();
}

Table Issuer::table() const {
  Table table = Origins::of(panel_).future_rows(horizon_);
  add_forecast_columns(table, mean_, median_, bounds_, levels_);
  return table;
}

}  // namespace forepanel
