#pragma once

// Whether loaded values could have been saved. Loaders pass these to `require_intact`.

#include <algorithm>
#include <cstdint>

#include "panel/civil.hpp"

namespace forepanel {

/// Far above any count of rows or steps, and far from overflowing when some are added up.
inline constexpr std::int64_t largest_count = std::int64_t{1} << 48;

[[nodiscard]] constexpr bool is_count(std::int64_t n) { return n >= 0 && n <= largest_count; }

[[nodiscard]] inline bool is_intact(const Calendar& calendar) {
  using Unit = Calendar::Unit;
  constexpr Time all_dates = end_of_dates - start_of_dates;
  const Time longest_step = calendar.unit == Unit::integer       ? INT64_MAX
                            : calendar.unit == Unit::microsecond ? all_dates
                                                                 : all_dates / microseconds_per_day;
  return calendar.unit <= Unit::month && calendar.step >= 1 && calendar.step <= longest_step &&
         calendar.day_of_month >= 0 && calendar.day_of_month <= 31 && calendar.season_length >= 1 &&
         std::ranges::all_of(calendar.zone, [](const UtcOffset& one) {
           return one.offset >= -microseconds_per_day && one.offset <= microseconds_per_day;
         });
}

}  // namespace forepanel
