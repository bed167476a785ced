#include "forepanel/panel/rows.hpp"

#include <cmath>
#include <utility>

#include "panel/aggregation.hpp"
#include "panel/filling.hpp"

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
  PanelData data = panel.copy_data();
  std::vector<std::int64_t> series;
  std::vector<Time> times;
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (std::int64_t row = data.offsets[i]; row < data.offsets[i + 1]; ++row) {
      if (std::isnan(data.values[static_cast<std::size_t>(row)])) continue;
      kept.push_back(static_cast<std::size_t>(row));
      series.push_back(static_cast<std::int64_t>(i));
      times.push_back(panel.time(i, row - data.offsets[i]));
    }
  }
  Table table;
  table.add_coded("id", std::move(series), std::move(data.ids), Column::Kind::series);
  table.add_integers("time", std::move(times), Column::Kind::time);
  table.add_reals("target", gather_rows<double>(data.values, kept));
  for (const auto& [name, role, values] : data.covariates) {
    table.add_reals(name, gather_rows<double>(values, kept));
  }
  if (!data.weights.empty()) table.add_reals("weight", gather_rows<double>(data.weights, kept));
  return table;
}

}  // namespace forepanel
