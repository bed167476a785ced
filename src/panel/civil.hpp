#pragma once

#include <chrono>
#include <cstdint>

#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// The start of the year 1, and the end of the year 9999.
constexpr Time start_of_dates = -719'162 * microseconds_per_day;
constexpr Time end_of_dates = 2'932'897 * microseconds_per_day;

[[nodiscard]] constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

[[nodiscard]] constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) {
  return a % b + (a % b < 0 ? b : 0);
}

/// Days since 1970.
[[nodiscard]] constexpr std::int64_t day_of(Time time) {
  return floor_div(time, microseconds_per_day);
}

[[nodiscard]] constexpr Time time_of_day(Time time) {
  return floor_mod(time, microseconds_per_day);
}

/// 0 for Monday to 6 for Sunday. 1970 began on a Thursday.
[[nodiscard]] constexpr std::int64_t weekday_of(std::int64_t day) { return floor_mod(day + 3, 7); }

[[nodiscard]] constexpr std::chrono::year_month_day date_of(Time time) {
  return std::chrono::sys_days(std::chrono::days(day_of(time)));
}

/// Months since year 0.
[[nodiscard]] constexpr std::int64_t month_of(Time time) {
  const auto date = date_of(time);
  return std::int64_t{static_cast<int>(date.year())} * 12 + static_cast<unsigned>(date.month()) - 1;
}

}  // namespace forepanel
