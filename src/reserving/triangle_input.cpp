// Reads a long table of losses: its periods, the unit of its lags, its cohorts and its grains.

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "forepanel/core/error.hpp"
#include "periods.hpp"

namespace forepanel {
namespace {

constexpr int max_lag = 2400;
constexpr int absent = std::numeric_limits<int>::min();

/// The most frequent positive key, the smaller one in a tie; 0 if there is none.
int mode_of(const std::map<int, std::size_t>& counts) {
  std::pair<int, std::size_t> best;
  for (const auto& [key, count] : counts) {
    if (key > 0 && count > best.second) best = {key, count};
  }
  return best.first;
}

/// Each row's entry of `by_label`.
std::vector<int> spread(const Column& column, const std::vector<int>& by_label) {
  std::vector<int> rows(column.integers.size());
  std::transform(column.integers.begin(), column.integers.end(), rows.begin(),
                 [&](auto k) { return k < 0 ? absent : by_label[static_cast<std::size_t>(k)]; });
  return rows;
}

std::vector<LossPeriod> periods_of(const Column& column) {
  std::vector<LossPeriod> periods;
  for (const std::string& label : column.labels) {
    const auto period = LossPeriod::parse(label);
    if (!period) {
      fail(ErrorCode::invalid_data, "column '", column.name, "' holds '", label,
           "', which is no period; write periods like 1997, 1997Q4, 1997-12 or 1997-12-31, and "
           "drop any row or column of totals");
    }
    periods.push_back(*period);
  }
  return periods;
}

/// The first month of each row's origin. Sets the length of an origin period.
std::vector<int> read_origins(const LossTable& table, int& length) {
  const auto periods = periods_of(table.origin);
  int spacing = 12;
  for (const LossPeriod& period : periods) {
    spacing = std::gcd(spacing, period.month - periods[0].month);
    if (period.length > 1) spacing = std::gcd(spacing, period.length);
  }
  length = table.origin_grain.empty() ? spacing : grain_months(table.origin_grain, "origin_grain");
  if (spacing % length != 0) {
    fail(ErrorCode::invalid_data, "the origins in column '", table.origin.name,
         "' are closer than `origin_grain=", table.origin_grain,
         "`; leave that out, and add them up with with_origin_grain");
  }
  // A period may go by its last day, or a calendar period by its last month.
  const bool are_ends = std::all_of(periods.begin(), periods.end(), [&](const LossPeriod& period) {
    if (period.length == 0) return period.last_day() == end_of_month(period.month);
    return period.length == 1 && (period.month + 1) % length == 0;
  });
  std::vector<int> months(periods.size());
  for (std::size_t k = 0; k < months.size(); ++k) {
    months[k] = periods[k].month - (are_ends ? length - 1 : 0);
  }
  return spread(table.origin, months);
}

struct Valuations {
  std::vector<int> months;  ///< (row), the last month that is covered
  std::vector<Time> dates;  ///< (label)
};

/// A month or a first day names a whole development period if the earliest valuations coincide
/// with their origins. Otherwise a month means its end, and a first day the close of the eve.
Valuations read_valuations(const LossTable& table, const Column& column,
                           const std::vector<int>& origins, int origin_months) {
  auto periods = periods_of(column);
  std::vector<int> months(periods.size());
  int spacing = origin_months;
  bool are_starts = true;
  for (std::size_t k = 0; k < periods.size(); ++k) {
    months[k] = periods[k].month;
    spacing = std::gcd(spacing, months[k] - months[0]);
    are_starts = are_starts && periods[k].length <= 1 && periods[k].day == 1;
  }
  if (!table.dev_grain.empty()) {
    spacing = std::gcd(spacing, grain_months(table.dev_grain, "dev_grain"));
  }
  const std::vector<int> starts = spread(column, months);
  bool name_periods = false;
  for (std::size_t row = 0; are_starts && !name_periods && row < starts.size(); ++row) {
    name_periods = starts[row] != absent && starts[row] == origins[row];
  }
  Valuations valuations;
  for (std::size_t k = 0; k < periods.size(); ++k) {
    if (name_periods) periods[k].length = spacing;
    months[k] = periods[k].last_month() - (are_starts && periods[k].length == 0 ? 1 : 0);
    valuations.dates.push_back(periods[k].last_day());
  }
  valuations.months = spread(column, months);
  return valuations;
}

/// The one whole number in a label such as "12", "12.0", "24m" or "Dev 3".
int lag_in(const Column& column, const std::string& label) {
  constexpr std::string_view digits = "0123456789";
  std::size_t begin = std::min(label.find_first_of(digits), label.size());
  if (begin == 1 && label[0] == '-') begin = 0;
  int lag = 0;
  const auto read = std::from_chars(label.data() + begin, label.data() + label.size(), lag);
  const std::string_view rest(read.ptr, label.data() + label.size());
  const bool is_whole = rest == ".0" || rest.find_first_of(digits) == std::string_view::npos;
  if (read.ec != std::errc{} || !is_whole || lag > max_lag || lag < -max_lag) {
    fail(ErrorCode::invalid_data, "'", label, "' in '", column.name,
         "' is no development lag; lags are whole numbers up to ", max_lag);
  }
  return lag;
}

/// The months in one unit of lags that count periods: an origin that is one period older has
/// usually been followed for one period longer.
int counted_months(const std::map<int, int>& deepest, int origin_months) {
  std::map<int, std::size_t> drops;
  for (const auto& [origin, lag] : deepest) {
    const auto next = deepest.find(origin + origin_months);
    if (next != deepest.end()) ++drops[std::max(lag - next->second, 1)];
  }
  const int drop = mode_of(drops);
  const bool is_usual = (drop == 2 || drop == 3 || drop == 4 || drop == 12) &&
                        origin_months % drop == 0 && origin_months / drop != 4;
  return is_usual ? origin_months / drop : origin_months;
}

int unit_months(std::string_view unit) {
  require(unit == "months" || unit == "quarters" || unit == "years",
          "`dev_lag_unit` must be months, quarters or years; got '", unit, "'");
  return unit == "months" ? 1 : unit == "quarters" ? 3 : 12;
}

/// Each row's lag in months. Lags that count periods may start from 0.
std::vector<int> read_lags(const LossTable& table, const Column& column,
                           const std::vector<int>& origins, int origin_months) {
  std::vector<int> numbers;
  numbers.reserve(column.labels.size());
  for (const std::string& label : column.labels) numbers.push_back(lag_in(column, label));
  std::vector<int> lags = spread(column, numbers);

  std::map<int, int> deepest;
  std::set<int> has_zero;
  for (std::size_t row = 0; row < lags.size(); ++row) {
    const auto is_known = [&](const Column& values) { return !std::isnan(values.reals[row]); };
    if (lags[row] == absent || origins[row] == absent || !is_known(table.values.columns[0])) {
      continue;
    }
    int& lag = deepest[origins[row]];
    lag = std::max(lag, lags[row]);
    if (lags[row] == 0) has_zero.insert(origins[row]);
  }
  std::sort(numbers.begin(), numbers.end());
  std::map<int, std::size_t> gaps;
  for (std::size_t k = 1; k < numbers.size(); ++k) ++gaps[numbers[k] - numbers[k - 1]];
  const bool counts_periods =
      gaps.empty() ? !numbers.empty() && numbers[0] <= 1 : mode_of(gaps) == 1;

  int unit = 1;
  if (!table.dev_lag_unit.empty()) {
    unit = unit_months(table.dev_lag_unit);
  } else if (counts_periods) {
    unit = table.dev_grain.empty() ? counted_months(deepest, origin_months)
                                   : grain_months(table.dev_grain, "dev_grain");
  }
  const int shift = counts_periods && 2 * has_zero.size() > deepest.size() ? 1 : 0;
  for (int& lag : lags) {
    if (lag == absent) continue;
    lag = (lag + shift) * unit;
    if (std::abs(lag) <= max_lag) continue;
    fail(ErrorCode::invalid_data, "'", column.name, "' holds a lag of ", lag, " months, beyond ",
         max_lag, "; check `dev_lag_unit`");
  }
  return lags;
}

/// Each row's cohort. Cohorts are ordered by their segments' labels, null first.
std::vector<std::uint32_t> read_cohorts(const Table& segments, std::size_t n_rows,
                                        Triangle& triangle) {
  std::map<std::vector<std::int64_t>, std::uint32_t> found;
  std::vector<const std::uint32_t*> of_row(n_rows);
  std::vector<std::int64_t> codes(segments.columns.size());
  for (std::size_t row = 0; row < n_rows; ++row) {
    bool is_new = row == 0;
    for (std::size_t k = 0; k < codes.size(); ++k) {
      is_new = is_new || codes[k] != segments.columns[k].integers[row];
      codes[k] = segments.columns[k].integers[row];
    }
    of_row[row] = is_new ? &found[codes] : of_row[row - 1];
  }
  for (const Column& column : segments.columns) triangle.schema.push_back(column.name);
  for (auto& [key, cohort] : found) {
    cohort = static_cast<std::uint32_t>(triangle.segments.size());
    auto& labels = triangle.segments.emplace_back(key.size());
    for (std::size_t k = 0; k < key.size(); ++k) {
      if (key[k] >= 0) labels[k] = segments.columns[k].labels[static_cast<std::size_t>(key[k])];
    }
  }
  triangle.flaws.resize(found.size());
  std::vector<std::uint32_t> cohorts(n_rows);
  std::transform(of_row.begin(), of_row.end(), cohorts.begin(), [](auto* at) { return *at; });
  return cohorts;
}

void check_shape(const LossTable& table) {
  require(table.measure == "cumulative" || table.measure == "incremental",
          "the basis of the losses is never guessed; give `measure=cumulative` or "
          "`measure=incremental`");
  require(table.eval_date || table.dev_lag, "a triangle needs a valuation date or a lag");
  require(!table.values.columns.empty() && (!table.field || table.values.columns.size() == 1),
          "a triangle needs a column of values for each field, or one beside a column of fields");
  const std::size_t n_rows = table.origin.integers.size();
  if (n_rows == 0) fail(ErrorCode::invalid_data, "the table of losses has no rows");
  const auto check = [&](const Column& column) {
    const auto is_code = [&](std::int64_t k) { return k < std::ssize(column.labels); };
    require(column.integers.size() == n_rows &&
                std::all_of(column.integers.begin(), column.integers.end(), is_code),
            "column '", column.name, "' needs a position in its labels for each row");
  };
  check(table.origin);
  for (const Column& column : table.segments.columns) {
    check(column);
    for (const char* own : {"origin_period", "dev_lag", "eval_date", "field", "value"}) {
      require(column.name != own, "a segment cannot be called '", own, "'; rename the column");
    }
  }
  for (const auto* column : {&table.eval_date, &table.dev_lag, &table.field}) {
    if (*column) check(**column);
  }
  for (const Column& column : table.values.columns) {
    require(column.reals.size() == n_rows, "column '", column.name, "' needs a value for each row");
  }
}

void name_fields(const LossTable& table, Triangle& triangle) {
  if (table.field) {
    triangle.fields = table.field->labels;
  } else {
    for (const Column& column : table.values.columns) triangle.fields.push_back(column.name);
  }
  if (table.exposures) {
    for (const std::string& name : *table.exposures) {
      triangle.exposures.push_back(triangle.fields[triangle.field_index(name)]);
    }
    return;
  }
  for (const std::string& name : triangle.fields) {
    std::string lower = name;
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (lower.find("prem") != std::string::npos || lower.find("exposure") != std::string::npos) {
      triangle.exposures.push_back(name);
    }
  }
}

/// The usual distance between an origin's lags, as a whole part of a year.
int usual_step(const Triangle& triangle) {
  std::vector<std::size_t> counts(13);
  for (std::size_t i = 1; i < triangle.rows.size(); ++i) {
    const LossRow& row = triangle.rows[i];
    const LossRow& before = triangle.rows[i - 1];
    if (row.track() != before.track() || row.lag == before.lag) continue;
    ++counts[static_cast<std::size_t>(std::gcd(row.lag - before.lag, 12))];
  }
  const auto step =
      static_cast<int>(std::max_element(counts.begin(), counts.end()) - counts.begin());
  return step == 0 ? triangle.origin_months : step;
}

}  // namespace

Triangle Triangle::of(const LossTable& table) {
  check_shape(table);
  const std::size_t n_rows = table.origin.integers.size();
  Triangle triangle;
  triangle.is_cumulative = table.measure == "cumulative";
  triangle.units = table.units;
  name_fields(table, triangle);
  const auto cohorts = read_cohorts(table.segments, n_rows, triangle);
  const auto origins = read_origins(table, triangle.origin_months);
  Valuations valuations;
  if (table.eval_date) {
    valuations = read_valuations(table, *table.eval_date, origins, triangle.origin_months);
  }
  std::vector<int> lags;
  if (table.dev_lag) lags = read_lags(table, *table.dev_lag, origins, triangle.origin_months);

  // A counting sort by cohort leaves only short runs to order.
  std::vector<std::size_t> ends(triangle.n_cohorts() + 1);
  for (const std::uint32_t cohort : cohorts) ++ends[cohort + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::size_t> order(n_rows);
  for (std::size_t i = 0; i < n_rows; ++i) order[ends[cohorts[i]]++] = i;

  const auto add = [&](std::size_t i, std::size_t column) {
    const double value = table.values.columns[column].reals[i];
    if (std::isnan(value)) return;
    const auto lose = [&](std::string_view problem) {
      std::string& flaw = triangle.flaws[cohorts[i]];
      if (flaw.empty()) flaw = concat("row ", i, " has ", problem, "; correct or drop it");
    };
    const auto field = table.field ? table.field->integers[i] : static_cast<std::int64_t>(column);
    if (field < 0) return lose("a value but no field");
    if (origins[i] == absent) return lose("a value but no origin");
    if (table.dev_lag && lags[i] == absent) return lose("a value but no lag");
    if (table.eval_date && valuations.months[i] == absent) return lose("a value but no date");
    if (std::isinf(value)) return lose("an infinite value");
    const int lag = table.dev_lag ? lags[i] : valuations.months[i] - origins[i] + 1;
    if (std::abs(lag) > max_lag) return lose("a valuation over 200 years from its origin");
    const Time date = table.eval_date
                          ? valuations.dates[static_cast<std::size_t>(table.eval_date->integers[i])]
                          : end_of_month(origins[i] + lag - 1);
    triangle.rows.push_back(
        {cohorts[i], static_cast<std::uint32_t>(field), origins[i], lag, date, value});
  };
  triangle.rows.reserve(n_rows * table.values.columns.size());
  for (std::size_t cohort = 0, begin = 0; cohort < triangle.n_cohorts(); begin = ends[cohort++]) {
    const std::size_t first = triangle.rows.size();
    for (std::size_t column = 0; column < table.values.columns.size(); ++column) {
      for (std::size_t k = begin; k < ends[cohort]; ++k) add(order[k], column);
    }
    sort_rows(std::span(triangle.rows).subspan(first));
  }
  triangle.step_months =
      table.dev_grain.empty() ? usual_step(triangle) : grain_months(table.dev_grain, "dev_grain");
  return triangle;
}

}  // namespace forepanel
