#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"

namespace forepanel {

/// An integer step, or microseconds since 1970.
using Time = std::int64_t;

inline constexpr Time microseconds_per_day = 86'400'000'000;

/// A time zone's clock, from one instant until the next change.
struct UtcOffset {
  Time since = 0;
  Time offset = 0;  ///< Wall-clock time minus UTC.

  static void fields(auto& self, auto&& visit) {
    visit("since", self.since);
    visit("offset", self.offset);
  }
};

/// The spacing of a panel's rows. Each series has its own start on this grid.
struct Calendar {
  enum class Unit : std::uint8_t { integer, microsecond, business_day, month };

  /// The `day_of_month` of a frequency such as "M", until `make_panel` has seen the dates.
  static constexpr int day_from_data = 0;

  Unit unit = Unit::integer;
  std::int64_t step = 1;        ///< Units from one row to the next.
  int day_of_month = 1;         ///< For months. Short months clip it, so 31 is the month's end.
  bool weekdays_only = false;   ///< For months: a start or end moves off the weekend.
  bool is_utc = false;          ///< Times are instants; otherwise they are wall-clock times.
  int season_length = 1;        ///< Steps in one cycle, for models that are not given one.
  std::vector<UtcOffset> zone;  ///< Ascending. For instants; without it the clock is UTC.

  /// Reads a frequency such as "15min", "h", "D", "B", "W", "MS", "ME", "QS", "YE" or "1".
  [[nodiscard]] static Calendar parse(std::string_view frequency);

  /// The usual cycle at this frequency: 24 for hours, 7 for days, 12 for months, 1 for integers.
  [[nodiscard]] int usual_season() const;

  /// A model's own season length if it has one, else this calendar's.
  [[nodiscard]] std::size_t season_or(std::optional<int> own) const {
    return static_cast<std::size_t>(own.value_or(season_length));
  }

  [[nodiscard]] bool is_dated() const { return unit != Unit::integer; }

  /// What the local clock shows at `time`.
  [[nodiscard]] Time wall_clock(Time time) const;

  /// The time `steps` rows after `time`.
  [[nodiscard]] Time shift(Time time, std::int64_t steps) const;

  /// The largest k for which `shift(from, k) <= to`.
  [[nodiscard]] std::int64_t floor_steps(Time from, Time to) const;

  /// The k for which `shift(from, k) == to`, if there is one.
  [[nodiscard]] std::optional<std::int64_t> exact_steps(Time from, Time to) const;

  /// The frequency as `parse` reads it.
  [[nodiscard]] std::string name() const;

  /// The frequency in words, such as "monthly (month start)".
  [[nodiscard]] std::string description() const;

  /// A time as messages show it: ISO 8601 without the parts that are zero.
  [[nodiscard]] std::string format(Time time) const;

  static void fields(auto& self, auto&& visit) {
    visit("unit", self.unit);
    visit("step", self.step);
    visit("day_of_month", self.day_of_month);
    visit("weekdays_only", self.weekdays_only);
    visit("is_utc", self.is_utc);
    visit("season_length", self.season_length);
    visit("zone", self.zone);
  }
};

/// Declares the option `season_length`, which panels and models share.
void visit_season_length(auto& season_length, auto&& visit) {
  visit("season_length", season_length, between(1, 1'000'000),
        "Steps in one cycle. Default: the usual one for the frequency.");
}

}  // namespace forepanel
