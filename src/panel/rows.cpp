#include "forepanel/panel/rows.hpp"

#include <cmath>
#include <utility>

#include "panel/aggregation.hpp"
#include "panel/filling.hpp"
#include "panel/remembered.hpp"

namespace forepanel {
namespace {

/// The rows on the `known` calendar, or else on their own.
Panel build(const Rows& rows, const std::optional<Calendar>& known, const PanelOptions& options,
            Notes& notes, std::optional<Time> fill_limit) {
  require(rows.values.size() == rows.times.size(), "the columns differ in length");
  const auto lay_out = [&](const SortedRows& sorted, const std::optional<Calendar>& declared,
                           std::optional<Time> last) {
    Grid grid = find_grid(sorted.times(), known ? known : declared);
    if (!known) {
      grid.calendar.season_length = options.season_length.value_or(grid.calendar.usual_season());
      if (grid.calendar.is_utc) grid.calendar.zone = rows.zone;
    }
    return Panel(fill_grid(sorted, grid, options, notes, last, fill_limit));
  };
  const SortedRows sorted(rows);
  if (const std::optional<PeriodRows> sums = sum_into_periods(sorted, options, notes)) {
    const Rows summed = sums->view();
    return lay_out(SortedRows(summed), sums->calendar, sums->last);
  }
  return lay_out(sorted, declared_calendar(sorted.times(), options.freq), std::nullopt);
}

}  // namespace

Panel make_panel(const Rows& rows, const PanelOptions& options, Notes& notes) {
  return build(rows, std::nullopt, checked(options), notes, {});
}

Panel make_panel_on(const Calendar& calendar, const Rows& rows, const PanelOptions& options,
                    Notes& notes, std::optional<Time> fill_limit) {
  return build(rows, calendar, checked(options), notes, fill_limit);
}

Table to_table(const Panel& panel) {
  const std::size_t n_values = panel.n_values();
  const auto column_of = [&](const auto& cells_of) {
    auto column = room_for<double>(n_values);
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const auto values = panel.values(i);
      const auto cells = cells_of(i);
      for (std::size_t t = 0; t < values.size(); ++t) {
        if (!std::isnan(values[t])) column.push_back(cells[t]);
      }
    }
    return column;
  };
  std::vector<std::string> ids;
  bool has_weights = false;
  auto series = room_for<std::int64_t>(n_values);
  auto times = room_for<Time>(n_values);
  Remembered next([&](Time time) { return panel.calendar().shift(time, 1); });
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    ids.push_back(panel.id(i));
    has_weights = has_weights || !panel.weights(i).empty();
    const auto values = panel.values(i);
    Time time = panel.time(i, 0);
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (t > 0) time = next(time);
      if (!std::isnan(values[t])) times.push_back(time);
    }
    series.resize(times.size(), static_cast<std::int64_t>(i));
  }
  Table table;
  table.add_coded("id", std::move(series), std::move(ids), Column::Kind::series);
  table.add_integers("time", std::move(times), Column::Kind::time);
  table.add_reals("target", column_of([&](std::size_t i) { return panel.values(i); }));
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    table.add_reals(panel.covariate_name(c),
                    column_of([&](std::size_t i) { return panel.covariate(c, i); }));
  }
  if (has_weights) {
    table.add_reals("weight", column_of([&](std::size_t i) { return panel.weights(i); }));
  }
  return table;
}

}  // namespace forepanel
