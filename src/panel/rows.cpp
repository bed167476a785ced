#include "forepanel/panel/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "panel/civil.hpp"
#include "panel/filling.hpp"
#include "panel/grid.hpp"

namespace forepanel {
namespace {

void check_columns(const Rows& rows) {
  const std::size_t n = rows.times.size();
  if (n == 0) fail(ErrorCode::invalid_data, "the data has no rows");
  const auto fits = [n](auto column) { return column.empty() || column.size() == n; };
  require(rows.series.size() == n && rows.values.size() == n && fits(rows.instants) &&
              fits(rows.weights),
          "the columns differ in length");
  std::set<std::string_view> names;
  for (const Rows::Extra& covariate : rows.covariates) {
    require(covariate.values.size() == n, "the columns differ in length");
    require(names.insert(covariate.name).second, "column '", covariate.name, "' has two roles");
  }
  const auto [first, last] = std::ranges::minmax(rows.series);
  require(first >= 0 && last < std::ssize(rows.ids), "a row refers to a series that has no id");
  // Integers leave room to be subtracted.
  const Time lowest = rows.is_dated ? start_of_dates : -(Time{1} << 61U);
  const Time highest = rows.is_dated ? end_of_dates : Time{1} << 61U;
  const auto [earliest, latest] = std::ranges::minmax(rows.times);
  if (earliest < lowest || latest >= highest) {
    fail(ErrorCode::invalid_data, "a time is out of range: dates run from year 1 to 9999, and ",
         "integers up to 2^61");
  }
}

/// Orders the rows by series, then time. `offsets` gets the start of each series.
RowOrder sort_rows(const Rows& rows, std::vector<std::size_t>& offsets) {
  const auto times = rows.instants.empty() ? rows.times : rows.instants;
  offsets.assign(rows.ids.size() + 1, 0);
  bool is_sorted = true;
  for (std::size_t begin = 0, end = 0; begin < times.size(); begin = end) {
    const std::int64_t series = rows.series[begin];
    for (++end; end < times.size() && rows.series[end] == series; ++end) {
      is_sorted = is_sorted && times[end] > times[end - 1];
    }
    is_sorted = is_sorted && (end == times.size() || rows.series[end] > series);
    offsets[static_cast<std::size_t>(series) + 1] += end - begin;
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  if (is_sorted) return {};

  std::vector<std::size_t> order(times.size());
  std::vector<std::size_t> next = offsets;
  for (std::size_t row = 0; row < order.size(); ++row) {
    order[next[static_cast<std::size_t>(rows.series[row])]++] = row;
  }
  // Ties go by value, so that a sum of duplicates does not depend on the order of the rows.
  const auto before = [&](std::size_t a, std::size_t b) {
    if (times[a] != times[b]) return times[a] < times[b];
    return std::isnan(rows.values[b]) ? !std::isnan(rows.values[a])
                                      : rows.values[a] < rows.values[b];
  };
  parallel_each(rows.ids.size(), grain_for(order.size() / rows.ids.size()), [&](std::size_t i) {
    const auto series = std::span(order).subspan(offsets[i], offsets[i + 1] - offsets[i]);
    if (!std::ranges::is_sorted(series, before)) std::ranges::sort(series, before);
  });
  return {std::move(order)};
}

/// The `rows` of a column; an absent column stays empty.
template <class T>
std::vector<T> gather(std::span<const T> column, const std::vector<std::size_t>& rows) {
  std::vector<T> gathered(column.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < gathered.size(); ++i) gathered[i] = column[rows[i]];
  return gathered;
}

/// `grid_of` places the sorted times on a calendar.
template <class FindGrid>
Panel build(const Rows& rows, const PanelOptions& options, Notes& notes, const FindGrid& grid_of) {
  check_columns(rows);
  std::vector<std::size_t> offsets;
  const RowOrder order = sort_rows(rows, offsets);
  const std::vector<Time> wall = gather(rows.times, order.rows);
  const std::vector<Time> utc = gather(rows.instants, order.rows);
  const SortedTimes times{rows.ids, offsets, rows.is_dated, wall.empty() ? rows.times : wall,
                          utc.empty() ? rows.instants : utc};
  return Panel(fill_grid(rows, order, times, grid_of(times), checked(options), notes));
}

}  // namespace

Panel make_panel(const Rows& rows, const PanelOptions& options, Notes& notes) {
  return build(rows, options, notes, [&](const SortedTimes& times) {
    std::optional<Calendar> declared;
    if (options.freq) {
      declared = Calendar::parse(*options.freq);
      declared->is_utc = !times.utc.empty() && declared->unit == Calendar::Unit::microsecond &&
                         declared->step % microseconds_per_day != 0;
    }
    Grid grid = find_grid(times, declared);
    grid.calendar.season_length = options.season_length.value_or(grid.calendar.usual_season());
    if (grid.calendar.is_utc) grid.calendar.zone = rows.zone;
    return grid;
  });
}

Panel make_panel_on(const Calendar& calendar, const Rows& rows, const PanelOptions& options,
                    Notes& notes) {
  return build(rows, options, notes,
               [&](const SortedTimes& times) { return find_grid(times, calendar); });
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
  table.add_reals("target", gather<double>(data.values, kept));
  for (const auto& [name, role, values] : data.covariates) {
    table.add_reals(name, gather<double>(values, kept));
  }
  if (!data.weights.empty()) table.add_reals("weight", gather<double>(data.weights, kept));
  return table;
}

}  // namespace forepanel
