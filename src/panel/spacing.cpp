#include "panel/spacing.hpp"

#include <cmath>
#include <utility>

namespace forepanel {
namespace {

using Unit = Calendar::Unit;
constexpr Time day = microseconds_per_day;

/// Rows are transactions if one in so many repeats a time with another value.
constexpr std::size_t rows_per_repeat = 20;
/// The days that it takes to tell a weekday without rows from chance.
constexpr std::int64_t telling_days = 20;

std::size_t weekday_at(Time wall) { return static_cast<std::size_t>(weekday_of(day_of(wall))); }

/// Timestamps fit a grid of seconds or minutes too, but leave most of it empty.
bool holds_transactions(const SortedRows& rows, const Grid& grid) {
  const bool has_values = !rows.rows().values.empty();
  std::size_t n_repeats = 0;
  std::size_t n_single_steps = 0;
  rows.each_row([&](std::size_t i, std::size_t at) {
    if (at == rows.begin(i)) return;
    const std::int64_t steps = grid.between(at - 1, at);
    n_repeats += steps == 0 && has_values && rows.value(at) != rows.value(at - 1) ? 1 : 0;
    n_single_steps += steps == 1 ? 1 : 0;
  });
  const bool splits_days = grid.calendar.unit == Unit::microsecond && grid.calendar.step % day != 0;
  // Hours that stop for the night are as irregular: they fill less than this of the grid.
  constexpr double least_filled = 0.8;
  double n_cells = 0;
  for (std::size_t i = 0; i < rows.n_series(); ++i) {
    if (rows.end(i) == rows.begin(i)) continue;
    n_cells += static_cast<double>(grid.between(rows.begin(i), rows.end(i) - 1));
  }
  if (splits_days) return static_cast<double>(n_single_steps) < least_filled * n_cells;
  const bool is_daily = grid.calendar.unit == Unit::business_day || grid.calendar.step == day;
  return is_daily && n_repeats * rows_per_repeat >= rows.rows().times.size();
}

std::array<bool, 7> closed_weekdays(std::span<const Time> wall) {
  std::array<bool, 7> is_closed{};
  const auto [first, last] = std::ranges::minmax(wall);
  if (day_of(last) - day_of(first) < telling_days) return is_closed;
  is_closed.fill(true);
  for (const Time time : wall) is_closed[weekday_at(time)] = false;
  return is_closed;
}

/// Rows without a value, such as plans for the future, may follow another spacing.
Spacing spacing_of_values(const Rows& rows, const std::optional<std::string>& freq) {
  std::vector<std::size_t> kept;
  for (std::size_t row = 0; row < rows.values.size(); ++row) {
    if (!std::isnan(rows.values[row])) kept.push_back(row);
  }
  if (kept.empty()) fail(ErrorCode::invalid_data, "the target column holds no values");
  const auto series = gather_rows(rows.series, kept);
  const auto times = gather_rows(rows.times, kept);
  const auto instants = gather_rows(rows.instants, kept);
  const auto values = gather_rows(rows.values, kept);
  const Rows valued{rows.ids, series, rows.is_dated, times, instants, values, {}, {}, rows.zone};
  return Spacing::of(SortedRows(valued), freq);
}

}  // namespace

Periods::Periods(PanelOptions::Period period)
    : anchor_(period == PanelOptions::Period::week ? 4 * day : 0) {  // 5 January 1970 was a Monday.
  constexpr auto names = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"D", "day"}, {"W", "week"}, {"MS", "month"}, {"QS", "quarter"}, {"YS", "year"}});
  const auto& [frequency, noun] = names[static_cast<std::size_t>(period)];
  calendar_ = Calendar::parse(frequency);
  noun_ = noun;
}

Spacing Spacing::of(const SortedRows& rows, const std::optional<std::string>& freq) {
  const SortedTimes& times = rows.times();
  if (!times.is_dated) {
    fail(ErrorCode::invalid_data,
         "`aggregate` needs dates, but the times are integers; convert them or leave it out");
  }
  if (std::ranges::any_of(rows.rows().values, [](double y) { return std::isnan(y); })) {
    return spacing_of_values(rows.rows(), freq);
  }
  const std::optional<Calendar> declared = declared_calendar(times, freq);
  const std::optional<Grid> grid = declared ? find_grid(times, declared) : infer_grid(times);
  Spacing spacing{.calendar = Calendar::parse("D"), .is_transactions = true};
  if (grid && (declared || !holds_transactions(rows, *grid))) {
    spacing = {.calendar = grid->calendar};
    if (spacing.calendar.is_utc) spacing.calendar.zone = rows.rows().zone;
  }
  if (spacing.calendar.unit != Unit::month && spacing.days_of_row() == 0) {
    spacing.is_closed = closed_weekdays(times.wall);
  }
  if (spacing.calendar.unit == Unit::business_day)
    spacing.is_closed[5] = spacing.is_closed[6] = true;
  return spacing;
}

bool Spacing::is_period(const Periods& periods) const {
  const Calendar& whole = periods.calendar();
  const bool are_days = calendar.unit == Unit::business_day && whole.step == day;
  return !is_transactions &&
         (are_days || (calendar.unit == whole.unit && calendar.step == whole.step));
}

bool Spacing::fits_into(const Periods& periods) const {
  const Calendar& whole = periods.calendar();
  if (calendar.unit == Unit::month) {
    return whole.unit == Unit::month && whole.step % calendar.step == 0;
  }
  return (calendar.unit == Unit::business_day ? calendar.step * day : calendar.step) <=
         (whole.unit == Unit::month ? whole.step * 28 * day : whole.step);
}

std::int64_t Spacing::days_of_row() const {
  const bool is_days = calendar.unit == Unit::microsecond && calendar.step % day == 0;
  return is_days && calendar.step > day ? calendar.step / day : 0;
}

Time Spacing::time(const SortedRows& rows, std::size_t at) const {
  const Time time = rows.time(calendar, at);
  return is_transactions ? day_of(time) * day : time;
}

Time Spacing::before(Time time) const {
  return days_of_row() > 0 ? time - day : next_open(time, -1);
}

Time Spacing::next_open(Time time, std::int64_t direction) const {
  const Time next = calendar.shift(time, direction);
  for (Time open = next; std::abs(open - next) < 7 * day; open = calendar.shift(open, direction)) {
    if (!is_closed[weekday_at(calendar.wall_clock(open))]) return open;
  }
  return next;
}

double Spacing::rows_in(const Periods& periods, Time period) const {
  const auto step = static_cast<double>(calendar.step);
  if (calendar.unit == Unit::month) return static_cast<double>(periods.calendar().step) / step;
  double n_days = 0;
  for (Time time = period, end = periods.shift(period, 1); time < end; time += day) {
    n_days += is_closed[weekday_at(time)] ? 0 : 1;
  }
  return n_days * (calendar.unit == Unit::business_day ? 1 : static_cast<double>(day)) / step;
}

}  // namespace forepanel
