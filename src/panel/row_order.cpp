#include "panel/row_order.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "forepanel/core/memory.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

struct TimedRow {
  Time time;
  std::size_t row;
};

constexpr std::size_t no_row = std::numeric_limits<std::size_t>::max();

/// Sorts without comparing, if the times are spaced so evenly that each one tells its rank.
bool place_evenly(std::span<const Time> times, std::span<const std::size_t> rows,
                  std::vector<TimedRow>& sorted) {
  const auto [first, last] = std::ranges::minmax(times);
  if (first == last) return false;
  const double scale = static_cast<double>(times.size() - 1) / static_cast<double>(last - first);
  sorted.assign(times.size(), {0, no_row});
  for (std::size_t k = 0; k < times.size(); ++k) {
    const double rank = std::rint(static_cast<double>(times[k] - first) * scale);
    TimedRow& place = sorted[static_cast<std::size_t>(rank)];
    if (place.row != no_row) return false;
    place = {times[k], rows[k]};
  }
  return true;
}

void sort_series(std::span<Time> times, std::span<std::size_t> rows, std::span<const double> values,
                 std::vector<TimedRow>& sorted) {
  if (std::ranges::adjacent_find(times, std::ranges::greater_equal()) == times.end()) return;
  if (!place_evenly(times, rows, sorted)) {
    sorted.resize(times.size());
    for (std::size_t k = 0; k < times.size(); ++k) sorted[k] = {times[k], rows[k]};
    // Ties go by value, so that a sum of duplicates does not depend on the order of the rows.
    std::ranges::sort(sorted, [&](const TimedRow& a, const TimedRow& b) {
      if (a.time != b.time || values.empty()) return a.time < b.time;
      return std::isnan(values[b.row]) ? !std::isnan(values[a.row]) : values[a.row] < values[b.row];
    });
  }
  for (std::size_t k = 0; k < times.size(); ++k) {
    times[k] = sorted[k].time;
    rows[k] = sorted[k].row;
  }
}

/// Gives each range the size of its series. True if each series is one run of rising times, which
/// its range then marks.
bool find_runs(const Rows& rows, std::span<const Time> times, std::vector<RowRange>& ranges) {
  bool is_in_place = true;
  for (std::size_t begin = 0, end = 0; begin < times.size(); begin = end) {
    const std::int64_t series = rows.series[begin];
    require(series >= 0 && series < std::ssize(ranges), "a row refers to a series that has no id");
    for (++end; end < times.size() && rows.series[end] == series; ++end) {
      is_in_place = is_in_place && times[end] > times[end - 1];
    }
    RowRange& range = ranges[static_cast<std::size_t>(series)];
    is_in_place = is_in_place && range.size() == 0;
    range = {begin - range.size(), end};
  }
  return is_in_place;
}

}  // namespace

RowOrder order_rows(const Rows& rows) {
  const auto times = rows.instants.empty() ? rows.times : rows.instants;
  RowOrder order{.ranges = std::vector<RowRange>(rows.ids.size())};
  if (find_runs(rows, times, order.ranges)) return order;

  std::size_t start = 0;
  for (RowRange& range : order.ranges) {
    start += std::exchange(range, {start, start}).size();
  }
  order.rows = large_vector<std::size_t>(times.size());
  order.times = large_vector<Time>(times.size());
  for (std::size_t row = 0; row < times.size(); ++row) {
    const std::size_t at = order.ranges[static_cast<std::size_t>(rows.series[row])].end++;
    order.rows[at] = row;
    order.times[at] = times[row];
  }
  const std::size_t grain = grain_for(times.size() / rows.ids.size());
  parallel_blocks(rows.ids.size(), grain, [&](std::size_t first, std::size_t last) {
    std::vector<TimedRow> scratch;
    for (const RowRange& range : std::span(order.ranges).subspan(first, last - first)) {
      sort_series(std::span(order.times).subspan(range.begin, range.size()),
                  std::span(order.rows).subspan(range.begin, range.size()), rows.values, scratch);
    }
  });
  return order;
}

}  // namespace forepanel
