#include "panel/grid.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "forepanel/core/error.hpp"
#include "forepanel/core/memory.hpp"
#include "forepanel/core/parallel.hpp"
#include "panel/civil.hpp"
#include "panel/remembered.hpp"

namespace forepanel {
namespace {

using Unit = Calendar::Unit;
constexpr Time day = microseconds_per_day;
constexpr Time unknown = std::numeric_limits<Time>::max();

/// Calls `visit(earlier, later)` for each pair of distinct neighbours within a series.
template <class Visit>
void each_step(const SortedTimes& times, const Calendar& axis, const Visit& visit) {
  for (std::size_t i = 0; i < times.ids.size(); ++i) {
    const auto series = times.on(axis, i);
    for (std::size_t t = 1; t < series.size(); ++t) {
      if (series[t] > series[t - 1]) visit(series[t - 1], series[t]);
    }
  }
}

struct Steps {
  Time smallest = unknown;
  bool skips_weekend = false;  ///< Some row on a Friday is followed by one on Monday.
};

Steps steps_of(const SortedTimes& times, const Calendar& axis) {
  Steps steps;
  each_step(times, axis, [&](Time a, Time b) {
    steps.smallest = std::min(steps.smallest, b - a);
    if (b - a == 3 * day && weekday_of(day_of(b)) == 0) steps.skips_weekend = true;
  });
  return steps;
}

/// The ways that rows `step` months apart may be anchored, likeliest first.
void add_monthly(std::vector<Calendar>& candidates, const SortedTimes& times, std::int64_t step) {
  unsigned latest_day = 1;
  Remembered day_of_month([](Time time) { return static_cast<unsigned>(date_of(time).day()); });
  for (const Time time : times.wall) latest_day = std::max(latest_day, day_of_month(time));
  const int anchor = latest_day >= 28 ? 31 : 1;
  const Calendar usual{.unit = Unit::month, .step = step, .day_of_month = anchor};
  candidates.insert(candidates.end(), 3, usual);
  candidates.end()[-2].day_of_month = static_cast<int>(latest_day);
  candidates.back().weekdays_only = true;
}

/// Calendars that the times may follow, to be tried in order.
std::vector<Calendar> infer_candidates(const SortedTimes& times) {
  const auto [step, skips_weekend] = steps_of(times, {});
  if (!times.is_dated) return {{.step = step == unknown ? 1 : step}};
  std::vector<Calendar> candidates;
  if (step == unknown) return candidates;
  if (step >= 26 * day) {  // Business month starts and ends can be this close.
    std::int64_t months = unknown;
    Remembered month([](Time time) { return month_of(time); });
    each_step(times, {}, [&](Time a, Time b) { months = std::min(months, month(b) - month(a)); });
    if (months > 0) add_monthly(candidates, times, months);
  }
  if (step == day && skips_weekend) candidates.push_back({.unit = Unit::business_day});
  candidates.push_back({.unit = Unit::microsecond, .step = step});
  if (!times.utc.empty()) {
    // Hours follow the instant through a clock change; days stay at their local time.
    Calendar utc{.unit = Unit::microsecond, .is_utc = true};
    utc.step = steps_of(times, utc).smallest;
    const bool first = utc.step % day == 0 ? step % day != 0 : utc.step >= step && step < day;
    candidates.insert(first ? candidates.begin() : candidates.end(), utc);
  }
  return candidates;
}

std::vector<Calendar> declared_candidates(const SortedTimes& times, const Calendar& declared) {
  if (declared.is_dated() != times.is_dated) {
    fail(ErrorCode::invalid_data, "the frequency is ", declared.description(),
         ", but the times are ", times.is_dated ? "dates" : "integers",
         "; correct `freq` or the time column");
  }
  if (declared.is_utc && times.utc.empty()) {
    fail(ErrorCode::invalid_data, "the earlier times had a time zone, and these have none");
  }
  std::vector<Calendar> candidates;
  if (declared.unit == Unit::month && declared.day_of_month == Calendar::day_from_data) {
    add_monthly(candidates, times, declared.step);
  } else {
    candidates.push_back(declared);
  }
  return candidates;
}

bool is_even(const Calendar& calendar) {
  return calendar.unit == Unit::integer || calendar.unit == Unit::microsecond;
}

/// Whether each series has one row on every step from its first to its last.
bool fills(const SortedTimes& times, const Calendar& calendar) {
  const auto all_series = [&](const auto& is_full) {
    for (std::size_t i = 0; i < times.ids.size(); ++i) {
      const auto series = times.on(calendar, i);
      if (!series.empty() && !is_full(series)) return false;
    }
    return true;
  };
  if (is_even(calendar)) {
    const auto skips = [step = calendar.step](Time a, Time b) { return b - a != step; };
    return all_series(
        [&](auto series) { return std::ranges::adjacent_find(series, skips) == series.end(); });
  }
  Remembered next([&](Time time) { return calendar.shift(time, 1); });
  const auto skips = [&](Time a, Time b) { return next(a) != b; };
  return all_series([&](auto series) {
    return calendar.shift(series[0], 0) == series[0] &&
           std::ranges::adjacent_find(series, skips) == series.end();
  });
}

/// Fills `steps`, and returns the series with a time off the grid.
std::vector<std::size_t> place(const SortedTimes& times, const Calendar& calendar,
                               std::vector<std::int64_t>& steps) {
  std::vector<char> is_off(times.ids.size());
  const bool is_spaced_evenly = is_even(calendar);
  const std::size_t grain = grain_for(10 * steps.size() / is_off.size());
  parallel_each(is_off.size(), grain, [&](std::size_t i) {
    const auto series = times.on(calendar, i);
    std::int64_t expected = 0;
    for (std::size_t t = 0; t < series.size() && is_off[i] == 0; ++t) {
      const bool is_next = is_spaced_evenly ? t == 0 || series[t] - series[t - 1] == calendar.step
                                            : calendar.shift(series[0], expected) == series[t];
      const auto step = is_next ? expected : calendar.exact_steps(series[0], series[t]);
      is_off[i] = step && *step >= expected - 1 ? 0 : 1;
      steps[times.ranges[i].begin + t] = step.value_or(0);
      expected = step.value_or(0) + 1;
    }
  });
  std::vector<std::size_t> offenders;
  for (std::size_t i = 0; i < is_off.size(); ++i) {
    if (is_off[i] != 0) offenders.push_back(i);
  }
  return offenders;
}

std::optional<Grid> first_fit(const SortedTimes& times, const std::vector<Calendar>& candidates) {
  std::vector<std::int64_t> steps;
  for (const Calendar& calendar : candidates) {
    if (fills(times, calendar)) return Grid{calendar, {}};
    if (steps.empty()) steps = large_vector<std::int64_t>(times.wall.size());
    if (place(times, calendar, steps).empty()) return Grid{calendar, std::move(steps)};
  }
  return std::nullopt;
}

/// The calendar that most rows follow, against which a stray time stands out.
Calendar commonest_calendar(const SortedTimes& times) {
  std::vector<Time> samples;
  const auto median = [&samples] {
    const auto middle = samples.begin() + std::ssize(samples) / 2;
    std::ranges::nth_element(samples, middle);
    return *middle;
  };
  each_step(times, {}, [&](Time a, Time b) { samples.push_back(b - a); });
  const Time step = median();
  if (!times.is_dated) return {.step = step};
  if (step <= 28 * day) return {.unit = Unit::microsecond, .step = step};
  samples.clear();
  for (const Time time : times.wall) samples.push_back(static_cast<unsigned>(date_of(time).day()));
  return {.unit = Unit::month,
          .step = (step + 15 * day) / (30 * day + 10 * day / 24),
          .day_of_month = static_cast<int>(median())};
}

[[noreturn]] void reject_off_grid(const SortedTimes& times, const Calendar& calendar,
                                  const std::string& way_out) {
  std::vector<std::int64_t> steps(times.wall.size());
  const auto offenders = place(times, calendar, steps);
  std::string stray = "some times are";
  if (!offenders.empty()) {
    const auto series = times.on(calendar, offenders[0]);
    const auto time = std::ranges::find_if(
        series, [&](Time t) { return !calendar.exact_steps(series[0], t).has_value(); });
    stray = concat("series ", times.ids[offenders[0]], " has a row on ",
                   calendar.format(time == series.end() ? series[0] : *time), ", which is");
  }
  Error error(ErrorCode::invalid_data,
              concat(stray, " off the frequency, ", calendar.description(), "; ", way_out),
              offenders);
  for (const std::size_t i : offenders) error.ids.push_back(times.ids[i]);
  throw std::move(error);
}

}  // namespace

std::optional<Calendar> declared_calendar(const SortedTimes& times,
                                          const std::optional<std::string>& freq) {
  if (!freq) return std::nullopt;
  Calendar declared = Calendar::parse(*freq);
  declared.is_utc =
      !times.utc.empty() && declared.unit == Unit::microsecond && declared.step % day != 0;
  return declared;
}

std::optional<Grid> infer_grid(const SortedTimes& times) {
  return first_fit(times, infer_candidates(times));
}

Grid find_grid(const SortedTimes& times, const std::optional<Calendar>& declared) {
  const auto candidates =
      declared ? declared_candidates(times, *declared) : infer_candidates(times);
  if (auto grid = first_fit(times, candidates)) return std::move(*grid);
  if (candidates.empty()) {
    fail(ErrorCode::invalid_data,
         "no series has two dates, so the frequency is unknown; give it with `freq`");
  }
  if (!declared) {
    reject_off_grid(times, commonest_calendar(times),
                    times.is_dated ? "correct the time, set `freq`, or sum transactions with "
                                     "`aggregate`"
                                   : "correct the time, or set `freq`");
  }
  const auto inferred = infer_grid(times);
  reject_off_grid(times, candidates[0],
                  inferred ? concat("the times are ", inferred->calendar.description(),
                                    ": use `freq=", inferred->calendar.name(), "`")
                           : "correct the time or `freq`");
}

}  // namespace forepanel
