// What the page's worker calls: plain objects and typed arrays in, tables out.

#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <new>
#include <stdexcept>

#include "forepanel/models/boost/lag_boost.hpp"
#include "forepanel/models/forecaster.hpp"
#include "forepanel/models/neural/breakdown.hpp"
#include "forepanel/models/neural/training_monitor.hpp"
#include "forepanel/models/registry.hpp"

namespace forepanel {
namespace {

using emscripten::val;

constexpr std::array coverages = {80.0, 95.0};

// These keep the products of sizes within 32 bits.
constexpr std::size_t max_series = 10'000;
constexpr std::size_t max_covariates = 100;
constexpr std::size_t max_forecast_rows = 1'000'000;

Value from_js(const val& item) {
  if (item.isTrue() || item.isFalse()) return item.isTrue();
  if (item.isString()) return item.as<std::string>();
  if (item.isNumber()) {
    const auto number = item.as<double>();
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p53;
    return is_whole ? Value(static_cast<std::int64_t>(number)) : Value(number);
  }
  if (item.isNull() || item.isUndefined()) return {};
  if (item.isArray()) {
    Value::List list;
    for (const val& element : item) list.push_back(from_js(element));
    return list;
  }
  Value::Map map;
  for (const val& entry : val::global("Object").call<val>("entries", item)) {
    map.emplace_back(entry[0].as<std::string>(), from_js(entry[1]));
  }
  return map;
}

Value::Map options_from(const val& object) { return *from_js(object).get_if<Value::Map>(); }

val to_js(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return val(*flag);
  if (const auto* integer = value.get_if<std::int64_t>()) return val(static_cast<double>(*integer));
  if (const auto* real = value.get_if<double>()) return val(*real);
  if (const auto* text = value.get_if<std::string>()) return val(*text);
  if (const auto* list = value.get_if<Value::List>()) {
    val array = val::array();
    for (const Value& item : *list) array.call<void>("push", to_js(item));
    return array;
  }
  if (value.is_null()) return val::null();
  val object = val::object();
  for (const auto& [key, item] : *value.get_if<Value::Map>()) object.set(key, to_js(item));
  return object;
}

template <class T>
val view_of(const std::vector<T>& values) {
  return val(emscripten::typed_memory_view(values.size(), values.data()));
}

template <class T>
std::vector<T> copy_of(const val& typed_array) {
  std::vector<T> values(typed_array["length"].as<std::size_t>());
  view_of(values).template call<void>("set", typed_array);
  return values;
}

/// A list of columns. `values` is a Float64Array of reals, else a BigInt64Array.
val to_js(const Table& table) {
  val columns = val::array();
  for (const Column& column : table.columns) {
    val object =
        to_js(Value::Map{{"name", column.name}, {"labels", Value::list_of(column.labels)}});
    const bool is_real = column.kind == Column::Kind::real;
    object.set("values",
               (is_real ? view_of(column.reals) : view_of(column.integers)).call<val>("slice"));
    columns.call<void>("push", object);
  }
  return columns;
}

Value describe_all(const std::vector<OptionInfo>& options) {
  Value::List list;
  for (const OptionInfo& option : options) {
    list.emplace_back(Value::Map{{"name", option.name},
                                 {"type", option.type},
                                 {"default", option.default_value},
                                 {"choices", Value::list_of(option.rule.choices)},
                                 {"help", option.help}});
  }
  return list;
}

/// The options of a panel, and the models with theirs.
val describe() {
  Value::List models;
  for (const ModelEntry& entry : registered_models()) {
    if (entry.name == LagBoost::name) continue;  // Its trainer is LightGBM.
    models.emplace_back(Value::Map{{"name", std::string(entry.name)},
                                   {"summary", std::string(entry.summary)},
                                   {"options", describe_all(entry.describe())}});
  }
  return to_js(
      Value::Map{{"panel", describe_all(describe_options<PanelOptions>())}, {"models", models}});
}

/// The requested model, set up to forecast `horizon` steps with the bounds of the fan.
ModelPtr model_of(const val& request, std::size_t horizon) {
  const auto name = request["model"].as<std::string>();
  const Value defaults = make_model(name)->options();
  Value::Map options = options_from(request["options"]);
  if (defaults.find("quantiles") != nullptr) {
    options.emplace_back("quantiles", Value::list_of(interval_quantiles(coverages)));
  }
  const auto regressors =
      std::ranges::find(options, "extra_regressors", &Value::Map::value_type::first);
  if (regressors != options.end() && defaults.find("future_regressors") != nullptr) {
    Value::Map modes;
    for (const Value& column : *regressors->second.get_if<Value::List>()) {
      modes.emplace_back(*column.get_if<std::string>(), "additive");
    }
    *regressors = {"future_regressors", modes};
  }
  return make_model(name, options)->for_horizon(horizon);
}

/// Owns the columns that `rows` borrows.
struct Data {
  explicit Data(const val& data)
      : series(copy_of<std::int64_t>(data["series"])),
        times(copy_of<Time>(data["times"])),
        values(copy_of<double>(data["values"])),
        rows{.ids = emscripten::vecFromJSArray<std::string>(data["ids"]),
             .series = series,
             .is_dated = data["isDated"].isTrue(),
             .times = times,
             .values = values} {
    for (const val& column : data["covariates"]) {
      covariates.push_back(copy_of<double>(column["values"]));
      rows.covariates.push_back(
          {.name = column["name"].as<std::string>(), .values = covariates.back()});
    }
  }

  std::vector<std::int64_t> series;
  std::vector<Time> times;
  std::vector<double> values;
  std::vector<std::vector<double>> covariates;
  Rows rows;
};

val run(const val& request, const val& progress) {
  const Data data(request["data"]);
  const Rows& rows = data.rows;
  const std::size_t horizon = checked_horizon(detail::read_integer(
      from_js(request["horizon"]), "horizon", between(1, max_horizon), 1, max_horizon));
  require(rows.ids.size() <= max_series && rows.covariates.size() <= max_covariates &&
              rows.ids.size() * horizon <= max_forecast_rows,
          "the page takes at most ", max_series, " series, ", max_covariates, " covariates and ",
          max_forecast_rows, " forecast rows; use the forepanel command for more");
  const ModelPtr model = model_of(request, horizon);
  Notes notes;
  const Panel panel =
      make_panel(rows, from_options<PanelOptions>(options_from(request["panel"])), notes);

  progress(std::string("Fitting"));
  const TrainingMonitor monitor(
      [&](std::string_view stage, double fraction) { progress(std::string(stage), fraction); });
  const Forecaster forecaster(model, panel);
  std::ranges::copy(forecaster.fitted()->notes(), std::back_inserter(notes));

  progress(std::string("Forecasting"));
  const Origins& origins = forecaster.origins();
  const Future future = rows.covariates.empty() ? Future() : Future::match(origins, rows, horizon);
  const Forecast forecast = forecaster.forecast(horizon, future);
  const auto no_bounds = forecast.why_not(Offer::quantiles);
  if (no_bounds) notes.push_back({.code = "no_bounds", .message = *no_bounds});

  val result = val::object();
  result.set("frequency", panel.calendar().description());
  result.set("history", to_js(to_table(panel)));
  result.set("forecast",
             to_js(to_table(origins, forecast,
                            std::span(coverages).first(no_bounds ? 0 : coverages.size()))));
  const bool wants_future = request["includeComponents"].isTrue();
  const bool wants_history = request["includeHistoryComponents"].isTrue();
  if (const auto* parts = dynamic_cast<const Explainable*>(forecaster.fitted().get())) {
    if (wants_future)
      result.set("components", to_js(parts->explain(origins, horizon, future).table));
    if (wants_history) result.set("historyComponents", to_js(parts->explain_history(panel).table));
  } else if (wants_future || wants_history) {
    notes.push_back(
        {.code = "no_components", .message = concat(model->name(), " has no components")});
  }
  result.set("notes", to_js(to_table(notes)));
  return result;
}

/// Fits and forecasts; `progress(stage, fraction?)` hears how far it is. A failure is `{error}`.
val forecast(const val& request, const val& progress) {
  const auto failure = [](const char* message) { return to_js(Value::Map{{"error", message}}); };
  const char* const too_large =
      "this needs more memory than a page has; use less data, or the forepanel command";
  try {
    return run(request, progress);
  } catch (const std::bad_alloc&) {
    return failure(too_large);
  } catch (const std::length_error&) {
    return failure(too_large);
  } catch (const std::exception& error) {
    return failure(error.what());
  }
}

}  // namespace

EMSCRIPTEN_BINDINGS(forepanel) {
  emscripten::function("describe", &describe);
  emscripten::function("forecast", &forecast);
}

}  // namespace forepanel
