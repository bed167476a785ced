#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// The positions `begin` to `end - 1`.
struct RowRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The times of a long table, ascending within each series. Repeats are allowed.
struct SortedTimes {
  std::span<const std::string> ids;
  std::span<const RowRange> ranges;  ///< (series)
  bool is_dated = false;
  std::span<const Time> wall;
  std::span<const Time> utc;  ///< Empty without a time zone.

  [[nodiscard]] std::span<const Time> on(const Calendar& calendar, std::size_t series) const {
    return (calendar.is_utc ? utc : wall).subspan(ranges[series].begin, ranges[series].size());
  }
};

/// A calendar, and where the rows lie on it.
struct Grid {
  Calendar calendar;
  /// Each row's distance from the first of its series; empty if the grid is full.
  std::vector<std::int64_t> steps;

  /// Whether no series skips or repeats a step.
  [[nodiscard]] bool is_full() const { return steps.empty(); }

  /// The steps from one position to a later one of the same series.
  [[nodiscard]] std::int64_t between(std::size_t from, std::size_t to) const {
    return is_full() ? static_cast<std::int64_t>(to - from) : steps[to] - steps[from];
  }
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
