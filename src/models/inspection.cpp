#include "forepanel/models/inspection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/panel/rows.hpp"

namespace forepanel {
namespace {

double number_in(const Value* value) {
  if (value == nullptr) return not_a_number;
  if (const auto* integer = value->get_if<std::int64_t>()) return static_cast<double>(*integer);
  return value->get_if<double>() != nullptr ? *value->get_if<double>() : not_a_number;
}

/// Walks a shared model along the series, all at once, from the fewest rows that it can serve.
std::vector<double> walk_along(const FittedModel& fitted, const Panel& history, std::size_t first) {
  std::vector<double> values(history.n_rows(), not_a_number);
  std::vector<std::size_t> offsets{0};
  for (std::size_t i = 0; i < history.n_series(); ++i) {
    offsets.push_back(offsets.back() + history.length(i));
  }
  std::vector<std::size_t> series(history.n_series());
  std::iota(series.begin(), series.end(), 0);
  const auto rows = [&](std::size_t begin, std::size_t end) {
    std::vector<Slice> slices;
    slices.reserve(series.size());
    for (const std::size_t i : series)
      slices.push_back({i, begin, std::min(end, history.length(i))});
    return history.slice(slices);
  };
  FittedPtr state;
  for (std::size_t row = first;; ++row) {
    checkpoint();
    const bool some_ended =
        std::erase_if(series, [&](auto i) { return history.length(i) <= row; }) > 0;
    if (series.empty()) return values;
    state = state && !some_ended ? state->advance(rows(row - 1, row)) : fitted.serve(rows(0, row));
    const Forecast next = state->forecast(1, Future::of(rows(row, values.size()), 1));
    for (std::size_t k = 0; k < series.size(); ++k) {
      values[offsets[series[k]] + row] = next.median()(k, 0);
    }
  }
}

}  // namespace

Table summary_table(const FittedModel& fitted, const std::vector<std::string>& ids) {
  const auto* local = dynamic_cast<const PerSeriesFit*>(&fitted);
  if (local == nullptr) {
    fail(ErrorCode::unsupported, "all series share this model, so it has no summary for each");
  }
  std::vector<Value> summaries;
  std::vector<std::pair<std::string, bool>> columns;  // The name, and whether it holds text.
  for (std::size_t i = 0; i < ids.size(); ++i) {
    Value::Map summary = local->summary(i);
    for (const auto& [name, value] : summary) {
      if (std::ranges::find(columns, name, &decltype(columns)::value_type::first) != columns.end())
        continue;
      columns.emplace_back(name, value.get_if<std::string>() != nullptr);
    }
    summaries.emplace_back(std::move(summary));
  }
  std::vector<std::int64_t> positions(ids.size());
  std::iota(positions.begin(), positions.end(), 0);
  Table table;
  table.add_coded("id", std::move(positions), ids, Column::Kind::series);
  for (const auto& [name, is_text] : columns) {
    std::vector<std::string> texts;
    std::vector<double> numbers;
    for (const Value& summary : summaries) {
      const Value* value = summary.find(name);
      const auto* text = value != nullptr ? value->get_if<std::string>() : nullptr;
      texts.push_back(text != nullptr ? *text : "");
      numbers.push_back(number_in(value));
    }
    is_text ? table.add_texts(name, texts) : table.add_reals(name, std::move(numbers));
  }
  return table;
}

Table fitted_table(const Model& model, const FittedModel& fitted, const Panel& history) {
  const auto* local = dynamic_cast<const PerSeriesFit*>(&fitted);
  const std::vector<double> all =
      local != nullptr ? local->fitted_values(history)
                       : walk_along(fitted, history, model.min_length(history.calendar()));
  std::vector<double> values;
  std::vector<double> residuals;
  auto value = all.begin();
  for (std::size_t i = 0; i < history.n_series(); ++i) {
    for (const double y : history.values(i)) {
      const double forecast = *value++;
      if (std::isnan(y)) continue;
      values.push_back(forecast);
      residuals.push_back(y - forecast);
    }
  }
  Table table = to_table(history);
  table.columns.resize(3);  // Without the covariates.
  table.add_reals("fitted", std::move(values));
  table.add_reals("residual", std::move(residuals));
  return table;
}

}  // namespace forepanel
