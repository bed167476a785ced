#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// The times of a long table, ascending within each series. Repeats are allowed.
struct SortedTimes {
  std::span<const std::string> ids;
  std::span<const std::size_t> offsets;  ///< (series + 1)
  bool is_dated = false;
  std::span<const Time> wall;
  std::span<const Time> utc;  ///< Empty without a time zone.

  [[nodiscard]] std::span<const Time> on(const Calendar& calendar, std::size_t series) const {
    return (calendar.is_utc ? utc : wall)
        .subspan(offsets[series], offsets[series + 1] - offsets[series]);
  }
};

/// A calendar, and each row's distance in steps from the first row of its series.
struct Grid {
  Calendar calendar;
  std::vector<std::int64_t> steps;
};

/// The calendar that `freq` names for these times.
[[nodiscard]] std::optional<Calendar> declared_calendar(const SortedTimes& times,
                                                        const std::optional<std::string>& freq);

/// The coarsest calendar that holds all the times, if there is one.
[[nodiscard]] std::optional<Grid> infer_grid(const SortedTimes& times);

/// Places the times on `declared`, or on the coarsest calendar that holds them all.
/// @throws Error with code `invalid_data` if they are not on such a grid.
[[nodiscard]] Grid find_grid(const SortedTimes& times, const std::optional<Calendar>& declared);

}  // namespace forepanel
