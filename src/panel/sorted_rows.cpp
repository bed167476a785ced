#include "panel/sorted_rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <set>

#include "forepanel/core/parallel.hpp"
#include "panel/civil.hpp"
#include "panel/faults.hpp"
#include "panel/large_vector.hpp"

namespace forepanel {
namespace {

/// Squares and sums of larger numbers would overflow.
constexpr double largest_value = 1e100;
/// Beside so many rows, a lone time is suspect if it lies beyond a pause longer than all of them
/// and than so many steps.
constexpr std::size_t settled_rows = 30;
constexpr std::int64_t longest_pause = 100;

void check_columns(const Rows& rows) {
  const std::size_t n = rows.times.size();
  if (n == 0) fail(ErrorCode::invalid_data, "the data has no rows");
  const auto fits = [n](auto column) { return column.empty() || column.size() == n; };
  require(rows.series.size() == n && fits(rows.values) && fits(rows.instants) && fits(rows.weights),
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
std::vector<std::size_t> sort_rows(const Rows& rows, std::vector<std::size_t>& offsets) {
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

  auto order = large_vector<std::size_t>(times.size());
  std::vector<std::size_t> next = offsets;
  // Rows often come series by series, though not in the order of the ids.
  for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    std::size_t& place = next[static_cast<std::size_t>(rows.series[begin])];
    while (end < order.size() && rows.series[end] == rows.series[begin]) ++end;
    const auto own = std::span(order).subspan(place, end - begin);
    std::iota(own.begin(), own.end(), begin);
    place += own.size();
  }
  // Ties go by value, so that a sum of duplicates does not depend on the order of the rows.
  const auto before = [&](std::size_t a, std::size_t b) {
    if (times[a] != times[b] || rows.values.empty()) return times[a] < times[b];
    return std::isnan(rows.values[b]) ? !std::isnan(rows.values[a])
                                      : rows.values[a] < rows.values[b];
  };
  parallel_each(rows.ids.size(), grain_for(order.size() / rows.ids.size()), [&](std::size_t i) {
    const auto series = std::span(order).subspan(offsets[i], offsets[i + 1] - offsets[i]);
    if (!std::ranges::is_sorted(series, before)) std::ranges::sort(series, before);
  });
  return order;
}

std::int64_t steps_between(const Calendar& calendar, Time a, Time b) {
  return calendar.floor_steps(std::min(a, b), std::max(a, b));
}

}  // namespace

SortedRows::SortedRows(const Rows& rows) : rows_(rows) {
  check_columns(rows);
  order_ = sort_rows(rows, offsets_);
  wall_ = gather_rows(rows.times, order_);
  utc_ = gather_rows(rows.instants, order_);
  times_ = {rows.ids, offsets_, rows.is_dated, wall_.empty() ? rows.times : wall_,
            utc_.empty() ? rows.instants : utc_};
}

void SortedRows::check_numbers(const Calendar& calendar) const {
  const auto check = [&](std::span<const double> column, const std::string& name, auto is_bad,
                         std::string_view way_out) {
    if (std::ranges::none_of(column, is_bad)) return;
    Faults faults(rows_.ids);
    each_row([&](std::size_t i, std::size_t at) {
      const double number = cell(column, at);
      if (!is_bad(number)) return;
      faults.add(i, [&] {
        return concat("has ", number, " as ", name, " ", when(calendar, time(calendar, at)));
      });
    });
    faults.raise("bad_number", way_out);
  };
  const auto too_large = [](double x) { return std::abs(x) > largest_value; };
  const std::string limit = concat("numbers must be finite, and at most ", largest_value);
  check(rows_.values, "its target", too_large, limit);
  for (const auto& extra : rows_.covariates) check(extra.values, extra.name, too_large, limit);
  check(
      rows_.weights, "its weight", [](double x) { return !(x > 0 && x <= largest_value); },
      "weights must be positive and finite");
}

void SortedRows::reject_duplicates(const Calendar& calendar) const {
  Faults faults(rows_.ids);
  each_row([&](std::size_t i, std::size_t at) {
    if (at == begin(i) || time(calendar, at) != time(calendar, at - 1)) return;
    faults.add(i, [&] { return "has duplicate rows " + when(calendar, time(calendar, at)); });
  });
  faults.raise("duplicate",
               "remove them, add them up with `duplicates=sum`, or check that `id_col` tells "
               "the series apart");
}

void SortedRows::reject_stray_times(const Calendar& calendar) const {
  Time first = std::numeric_limits<Time>::max();
  Time last = std::numeric_limits<Time>::min();
  std::size_t n_values = 0;
  each_row([&](std::size_t /*series*/, std::size_t at) {
    if (std::isnan(value(at))) return;
    first = std::min(first, time(calendar, at));
    last = std::max(last, time(calendar, at));
    ++n_values;
  });
  if (n_values <= settled_rows) return;
  reject_stray_end(calendar, last, first);
  reject_stray_end(calendar, first, last);
}

void SortedRows::reject_stray_end(const Calendar& calendar, Time end, Time other_end) const {
  const bool is_late = end > other_end;
  std::vector<std::size_t> offenders;
  Time nearest = other_end;
  std::size_t n_others = 0;
  for (std::size_t i = 0; i < n_series(); ++i) {
    const std::size_t count = offsets_[i + 1] - offsets_[i];
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t at = is_late ? offsets_[i + 1] - 1 - k : offsets_[i] + k;
      if (std::isnan(value(at))) continue;
      const Time own = time(calendar, at);
      if (steps_between(calendar, own, end) == 0) {
        offenders.push_back(i);
        continue;
      }
      nearest = is_late ? std::max(nearest, own) : std::min(nearest, own);
      n_others += count - k;
      break;
    }
  }
  const std::int64_t span = steps_between(calendar, other_end, nearest);
  if (n_others < std::max(settled_rows, offenders.size()) ||
      steps_between(calendar, nearest, end) <= std::max(span, longest_pause)) {
    return;
  }
  Faults stray(rows_.ids);
  for (const std::size_t i : offenders) {
    stray.add(i, [&] {
      return concat("has a row ", when(calendar, end), ", but all other rows ",
                    is_late ? "end " : "start ", when(calendar, nearest));
    });
  }
  stray.raise("stray_date", concat("correct a mistyped date, or confirm it with a row of 0 just ",
                                   is_late ? "before" : "after"));
}

std::string_view SortedRows::advice_on_gaps() const {
  if (std::ranges::find(rows_.values, 0.0) != rows_.values.end()) {
    return "use `gaps=missing` if the value is unknown, or `gaps=zero` if it was 0";
  }
  return "the data holds no zeros, so periods without sales may be left out: if so use "
         "`gaps=zero`, and otherwise `gaps=missing`";
}

}  // namespace forepanel
