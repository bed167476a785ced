#include "forepanel/panel/origins.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "panel/civil.hpp"

namespace forepanel {

Origins Origins::of(const Panel& panel) {
  Origins origins{.calendar = panel.calendar()};
  origins.ids.reserve(panel.n_series());
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    origins.ids.push_back(panel.id(i));
    origins.times.push_back(panel.last_time(i));
  }
  return origins;
}

std::vector<std::optional<std::size_t>> Origins::find(std::span<const std::string> wanted) const {
  std::unordered_map<std::string_view, std::size_t> positions(n_series());
  for (std::size_t i = 0; i < n_series(); ++i) positions.emplace(ids[i], i);
  std::vector<std::optional<std::size_t>> found(wanted.size());
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    if (const auto entry = positions.find(wanted[k]); entry != positions.end()) {
      found[k] = entry->second;
    }
  }
  return found;
}

Table Origins::future_rows(std::size_t horizon) const {
  if (calendar.is_dated() && !times.empty()) {
    const std::int64_t room = calendar.floor_steps(std::ranges::max(times), end_of_dates - 1);
    require(std::cmp_less_equal(horizon, room),
            "dates end with the year 9999, so `horizon` can be at most ", room, "; got ", horizon);
  }
  std::vector<std::int64_t> series(n_series() * horizon);
  std::vector<Time> future(series.size());
  for (std::size_t i = 0, row = 0; i < n_series(); ++i) {
    const bool like_previous = i > 0 && times[i] == times[i - 1];
    for (std::int64_t step = 1; std::cmp_less_equal(step, horizon); ++step, ++row) {
      series[row] = static_cast<std::int64_t>(i);
      future[row] = like_previous ? future[row - horizon] : calendar.shift(times[i], step);
    }
  }
  Table table;
  table.add_coded("id", std::move(series), ids, Column::Kind::series);
  table.add_integers("time", std::move(future), Column::Kind::time);
  return table;
}

Panel Origins::continuation(const Panel& rows) const {
  const auto found = find(of(rows).ids);
  std::vector<std::optional<std::size_t>> source(n_series());
  std::vector<std::size_t> unknown;
  std::vector<std::size_t> apart;
  for (std::size_t k = 0; k < rows.n_series(); ++k) {
    if (!found[k]) {
      unknown.push_back(k);
    } else if (rows.time(k, -1) != times[*found[k]]) {
      apart.push_back(k);
    } else {
      source[*found[k]] = k;
    }
  }
  if (!unknown.empty()) {
    rows.reject(ErrorCode::invalid_data, unknown,
                "not among the fitted series; fit again to add it");
  }
  if (!apart.empty()) {
    rows.reject(
        ErrorCode::invalid_data, apart,
        concat("new rows must follow the last one, so ", rows.id(apart[0]), " should go on from ",
               calendar.format(calendar.shift(times[*found[apart[0]]], 1)), ", not ",
               calendar.format(rows.time(apart[0], 0))));
  }
  std::vector<Slice> slices;
  slices.reserve(source.size());
  for (const auto& k : source) slices.push_back(k ? Slice{*k, 0, rows.length(*k)} : Slice{});
  PanelData data = rows.slice(slices).copy_data();
  data.ids = ids;
  for (std::size_t i = 0; i < n_series(); ++i) data.starts[i] = calendar.shift(times[i], 1);
  return Panel(std::move(data));
}

}  // namespace forepanel
