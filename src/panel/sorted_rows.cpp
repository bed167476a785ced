#include "panel/sorted_rows.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <set>

#include "panel/civil.hpp"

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
  // Integers leave room to be subtracted.
  const Time lowest = rows.is_dated ? start_of_dates : -(Time{1} << 61U);
  const Time highest = rows.is_dated ? end_of_dates : Time{1} << 61U;
  if (std::ranges::any_of(rows.times, [=](Time t) { return t < lowest || t >= highest; })) {
    fail(ErrorCode::invalid_data, "a time is out of range: dates run from year 1 to 9999, and ",
         "integers up to 2^61");
  }
}

bool differ_only_in_case(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return a != b && std::ranges::equal(a, b, {}, lower, lower);
}

std::int64_t steps_between(const Calendar& calendar, Time a, Time b) {
  return calendar.floor_steps(std::min(a, b), std::max(a, b));
}

}  // namespace

SortedRows::SortedRows(const Rows& rows) : rows_(rows) {
  check_columns(rows);
  order_ = order_rows(rows);
  times_ = {rows.ids, order_.ranges, rows.is_dated, rows.times, rows.instants};
  if (order_.rows.empty()) return;
  if (rows.instants.empty()) {
    times_.wall = order_.times;
  } else {
    wall_ = gather_rows(rows.times, order_.rows);
    times_.wall = wall_;
    times_.utc = order_.times;
  }
}

void SortedRows::append(std::span<const double> column, RowRange range,
                        std::vector<double>& cells) const {
  if (order_.rows.empty()) {
    const auto own = column.subspan(range.begin, range.size());
    cells.insert(cells.end(), own.begin(), own.end());
    return;
  }
  for (std::size_t at = range.begin; at < range.end; ++at) cells.push_back(column[order_.rows[at]]);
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
    const std::size_t count = order_.ranges[i].size();
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t at = is_late ? this->end(i) - 1 - k : begin(i) + k;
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

void SortedRows::reject_gaps(const Faults& gaps) const {
  if (gaps.offenders().empty()) return;
  std::string way_out =
      std::ranges::find(rows_.values, 0.0) != rows_.values.end()
          ? "use `gaps=missing` if the value is unknown, or `gaps=zero` if it was 0"
          : "the data holds no zeros, so periods without sales may be left out: if so use "
            "`gaps=zero`, and otherwise `gaps=missing`";
  const std::string& id = rows_.ids[gaps.offenders()[0]];
  const auto twin = std::ranges::find_if(
      rows_.ids, [&](const std::string& other) { return differ_only_in_case(id, other); });
  if (twin != rows_.ids.end()) {
    way_out = concat("if ", *twin, " is the same series, spell the two alike; else ", way_out);
  }
  gaps.raise("gap", way_out);
}

}  // namespace forepanel
