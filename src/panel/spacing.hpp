#pragma once

// The two sides of an aggregation: the periods, and the spacing of the rows that fill them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "panel/civil.hpp"
#include "panel/sorted_rows.hpp"

namespace forepanel {

/// Days, weeks from Monday, months, quarters or years. Each goes by its start on the wall clock.
class Periods {
 public:
  explicit Periods(PanelOptions::Period period);

  [[nodiscard]] const Calendar& calendar() const { return calendar_; }
  [[nodiscard]] std::string_view noun() const { return noun_; }

  /// The period that holds a wall-clock time.
  [[nodiscard]] Time of(Time wall) const {
    return shift(anchor_, calendar_.floor_steps(anchor_, wall));
  }
  [[nodiscard]] Time shift(Time period, std::int64_t steps) const {
    return calendar_.shift(period, steps);
  }

 private:
  Calendar calendar_;
  std::string_view noun_;
  Time anchor_;
};

/// When rows are to be expected. Its times are on its own calendar, so they may be instants.
struct Spacing {
  Calendar calendar;                ///< Days, for transactions.
  bool is_transactions = false;     ///< A row is an event, so no single day can be absent.
  std::array<bool, 7> is_closed{};  ///< The weekdays that never have a row, from Monday.

  /// That of the rows with a value.
  /// @throws Error with code `invalid_data` for times that are not dates, or not on `freq`.
  [[nodiscard]] static Spacing of(const SortedRows& rows, const std::optional<std::string>& freq);

  /// Whether a row is a period already, and whether one or more make up a period.
  [[nodiscard]] bool is_period(const Periods& periods) const;
  [[nodiscard]] bool fits_into(const Periods& periods) const;

  /// The days that a row covers from its date on; 0 unless there are several, as in a week.
  [[nodiscard]] std::int64_t days_of_row() const;

  /// The time of a row; for a transaction, its day.
  [[nodiscard]] Time time(const SortedRows& rows, std::size_t at) const;

  /// The first expected time that the row at `time` does not cover, and the last one before it.
  [[nodiscard]] Time after(Time time) const { return next_open(time, 1); }
  [[nodiscard]] Time before(Time time) const;

  /// How many rows fill a period.
  [[nodiscard]] double rows_in(const Periods& periods, Time period) const;

  /// Calls `visit(period, share)` for each period that the row at `time` reaches into.
  template <class Visit>
  void share_out(const Periods& periods, Time time, const Visit& visit) const {
    const Time wall = calendar.wall_clock(time);
    const std::int64_t days = days_of_row();
    Time period = periods.of(wall);
    if (days == 0) return visit(period, 1.0);
    for (std::int64_t day = day_of(wall), end = day + days; day < end;) {
      const Time next = periods.shift(period, 1);
      const std::int64_t stop = std::min(end, day_of(next));
      visit(period, static_cast<double>(stop - day) / static_cast<double>(days));
      day = stop;
      period = next;
    }
  }

 private:
  [[nodiscard]] Time next_open(Time time, std::int64_t direction) const;
};

}  // namespace forepanel
