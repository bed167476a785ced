#include "forepanel/panel/calendar.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "forepanel/core/error.hpp"
#include "panel/civil.hpp"

namespace forepanel {
namespace {

/// Weekdays since the Monday before 1970; a weekend counts as its Friday.
std::int64_t business_day_of(Time time) {
  const std::int64_t day = day_of(time);
  return floor_div(day + 3, 7) * 5 + std::min<std::int64_t>(weekday_of(day), 4);
}

std::int64_t day_in_month(const Calendar& calendar, std::int64_t month) {
  namespace chrono = std::chrono;
  const auto year_month = chrono::year(static_cast<int>(floor_div(month, 12))) /
                          static_cast<int>(floor_mod(month, 12) + 1);
  const auto wanted = chrono::day(static_cast<unsigned>(calendar.day_of_month));
  const auto date = year_month / std::min(wanted, (year_month / chrono::last).day());
  const std::int64_t day = chrono::sys_days(date).time_since_epoch().count();
  const std::int64_t weekday = weekday_of(day);
  if (!calendar.weekdays_only || weekday < 5) return day;
  return calendar.day_of_month == 1 ? day + 7 - weekday : day + 4 - weekday;
}

void require_in_range(bool condition) {
  if (!condition) fail(ErrorCode::invalid_data, "a time is too far out to count steps from or to");
}

/// At least the length of one unit.
double longest_unit(Calendar::Unit unit) {
  constexpr auto day = static_cast<double>(microseconds_per_day);
  return unit == Calendar::Unit::month          ? 31 * day
         : unit == Calendar::Unit::business_day ? 3 * day
                                                : 1;
}

}  // namespace

int Calendar::usual_season() const {
  constexpr Time second = 1'000'000;
  constexpr Time day = microseconds_per_day;
  const auto per = [this](std::int64_t cycle) {
    return cycle % step == 0 ? static_cast<int>(cycle / step) : 1;
  };
  switch (unit) {
    case Unit::integer:
      return 1;
    case Unit::business_day:
      return per(5);
    case Unit::month:
      return per(12);
    case Unit::microsecond:
      break;
  }
  if (step < second) return 1;
  if (step < 60 * second) return per(3600 * second);
  if (step < day) return per(day);
  return step == day ? 7 : step % (7 * day) == 0 ? per(364 * day) : 1;
}

Time Calendar::wall_clock(Time time) const {
  if (!is_utc || zone.empty()) return time;
  const auto next = std::ranges::upper_bound(zone, time, {}, &UtcOffset::since);
  return time + (next == zone.begin() ? next : next - 1)->offset;
}

Time Calendar::shift(Time time, std::int64_t steps) const {
  constexpr double largest_time = 9.2e18;  // Some years short of overflowing.
  const double reach = static_cast<double>(steps) * static_cast<double>(step) * longest_unit(unit);
  require_in_range(std::abs(static_cast<double>(time)) + std::abs(reach) < largest_time);
  const std::int64_t units = steps * step;
  if (unit == Unit::month) {
    return day_in_month(*this, month_of(time) + units) * microseconds_per_day + time_of_day(time);
  }
  if (unit == Unit::business_day) {
    const std::int64_t target = business_day_of(time) + units;
    const std::int64_t day = floor_div(target, 5) * 7 + floor_mod(target, 5) - 3;
    return day * microseconds_per_day + time_of_day(time);
  }
  return time + units;
}

std::int64_t Calendar::floor_steps(Time from, Time to) const {
  require_in_range(from < 0 ? to <= INT64_MAX + from : to >= INT64_MIN + from);
  if (unit == Unit::integer || unit == Unit::microsecond) return floor_div(to - from, step);
  const std::int64_t units = unit == Unit::month ? month_of(to) - month_of(from)
                                                 : business_day_of(to) - business_day_of(from);
  const std::int64_t steps = floor_div(units, step);
  return shift(from, steps) > to ? steps - 1 : steps;
}

std::optional<std::int64_t> Calendar::exact_steps(Time from, Time to) const {
  const std::int64_t steps = floor_steps(from, to);
  return shift(from, steps) == to ? std::optional(steps) : std::nullopt;
}

std::string Calendar::format(Time time) const {
  if (!is_dated()) return concat("step ", time);
  const auto date = date_of(time);
  const std::chrono::hh_mm_ss clock{std::chrono::microseconds(time_of_day(time))};
  std::array<char, 96> buffer{};
  std::snprintf(buffer.data(), buffer.size(), "%04d-%02u-%02u %02d:%02d:%02d.%06d",
                static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()), static_cast<int>(clock.hours().count()),
                static_cast<int>(clock.minutes().count()),
                static_cast<int>(clock.seconds().count()),
                static_cast<int>(clock.subseconds().count()));
  std::string text = buffer.data();
  const bool within_day = unit == Unit::microsecond && step < microseconds_per_day;
  if (text.ends_with(".000000")) text.resize(text.size() - 7);
  if (time % 60'000'000 == 0) text.resize(text.size() - 3);
  if (time_of_day(time) == 0 && !within_day) text.resize(text.size() - 6);
  return is_utc ? text + " UTC" : text;
}

}  // namespace forepanel
