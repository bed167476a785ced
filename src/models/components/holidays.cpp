#include "forepanel/models/components/holidays.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "panel/civil.hpp"

namespace forepanel {
namespace {

constexpr int years_before = 10;  // For histories that start earlier than the fitted one.
constexpr int years_after = 30;

CountryHolidays& country_source() {
  static CountryHolidays source;
  return source;
}

std::int64_t days_of(std::chrono::sys_days date) { return date.time_since_epoch().count(); }

/// The first day of a month, counted as by `month_of`.
std::int64_t first_day_of(std::int64_t month) {
  return days_of(std::chrono::year(static_cast<int>(floor_div(month, 12))) /
                 static_cast<int>(floor_mod(month, 12) + 1) / 1);
}

std::int64_t day_from(const Holiday& holiday) {
  const std::string& text = holiday.ds;
  const auto number = [&](std::size_t begin, std::size_t end) {
    return static_cast<int>(whole_number(text.substr(begin, end - begin)).value_or(0));
  };
  if (text.size() == 10 && text[4] == '-' && text[7] == '-') {
    const auto date = std::chrono::year(number(0, 4)) / number(5, 7) / number(8, 10);
    if (date.ok() && number(0, 4) > 0) return days_of(date);
  }
  fail(ErrorCode::invalid_argument, "holiday '", holiday.holiday, "' is dated '", text,
       "'; write dates as YYYY-MM-DD");
}

/// The first and last day of the period of a row.
std::pair<std::int64_t, std::int64_t> days_touched(const Calendar& calendar, Time time) {
  if (calendar.unit == Calendar::Unit::month) {
    const bool marks_end = calendar.day_of_month >= 28;
    const std::int64_t first = month_of(time) - (marks_end ? calendar.step - 1 : 0);
    return {first_day_of(first), first_day_of(first + calendar.step) - 1};
  }
  const std::int64_t first = day_of(calendar.wall_clock(time));
  if (calendar.unit == Calendar::Unit::business_day) {
    const Time last = Calendar{.unit = calendar.unit}.shift(time, calendar.step - 1);
    return {first, day_of(last)};
  }
  // A day stamped 09:00 is still that one day.
  if (!calendar.is_utc && calendar.step % microseconds_per_day == 0) {
    return {first, first + calendar.step / microseconds_per_day - 1};
  }
  return {first, day_of(calendar.wall_clock(time + calendar.step - 1))};
}

/// The years in which the panel starts and ends.
std::pair<int, int> years_of(const Panel& panel) {
  int first = 9999;
  int last = 1;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    first = std::min(first, static_cast<int>(date_of(panel.time(i, 0)).year()));
    last = std::max(last, static_cast<int>(date_of(panel.last_time(i)).year()));
  }
  return {std::min(first, last), last};
}

}  // namespace

void Holiday::check() const {
  require(!holiday.empty(), "the holiday on ", ds, " has no name");
  require(lower_window <= upper_window, "holiday '", holiday,
          "' has a `lower_window` above its `upper_window`");
  day_from(*this);
}

void set_country_holidays(CountryHolidays source) { country_source() = std::move(source); }

HolidayTable::HolidayTable(const HolidayOptions& options, const Panel& panel) {
  if (!options.has_holidays()) return;
  require(panel.calendar().is_dated(),
          "holidays need dates, and these times are integers; mark them with `events` instead");
  std::vector<Holiday> all = options.holidays.value_or(std::vector<Holiday>());
  std::set<std::string> names;
  for (const Holiday& holiday : all) names.insert(holiday.holiday);

  if (options.country_holidays) {
    if (!country_source()) {
      fail(ErrorCode::unsupported, "`country_holidays` has no source in this program; call ",
           "set_country_holidays, or list the dates in `holidays`");
    }
    const auto [first, last] = years_of(panel);
    const int from = std::max(first - years_before, 1);
    std::vector<int> years(static_cast<std::size_t>(std::min(last + years_after, 9999) - from + 1));
    std::iota(years.begin(), years.end(), from);
    years = options.country_holiday_years.value_or(years);
    const std::int64_t start = first_day_of(std::int64_t{first} * 12);
    std::int64_t latest = start - 1;
    for (Holiday& holiday :
         country_source()(*options.country_holidays, options.country_holiday_subdivision, years)) {
      if (day_from(holiday) >= start) names.insert(holiday.holiday);
      latest = std::max(latest, day_from(holiday));
      all.push_back(std::move(holiday));
    }
    // The source may know fewer years than were asked for.
    last_day_ = first_day_of(month_of(latest * microseconds_per_day) / 12 * 12 + 12) - 1;
  }

  names_.assign(names.begin(), names.end());
  std::vector<std::pair<std::int64_t, std::uint32_t>> marks;
  for (const Holiday& holiday : all) {
    if (!names.contains(holiday.holiday)) continue;
    const auto owner = std::ranges::lower_bound(names_, holiday.holiday) - names_.begin();
    const std::int64_t day = day_from(holiday);
    for (int k = holiday.lower_window; k <= holiday.upper_window; ++k) {
      marks.emplace_back(day + k, static_cast<std::uint32_t>(owner));
    }
  }
  std::ranges::sort(marks);
  for (const auto& [day, owner] : marks) {
    days_.push_back(day);
    owners_.push_back(owner);
  }
}

void HolidayTable::mark(const Calendar& calendar, Time time, std::span<double> flags) const {
  if (days_.empty() && last_day_ == no_end) return;
  std::ranges::fill(flags, 0.0);
  const auto [first, last] = days_touched(calendar, time);
  if (first > last_day_) {
    fail(ErrorCode::invalid_data, "the country's holidays are known up to ",
         floor_div(month_of(last_day_ * microseconds_per_day), 12), ", but ", calendar.format(time),
         " needs them; fit again with `country_holiday_years` that include it");
  }
  auto k = static_cast<std::size_t>(std::ranges::lower_bound(days_, first) - days_.begin());
  for (; k < days_.size() && days_[k] <= last; ++k) flags[owners_[k]] = 1;
}

void HolidayTable::check_intact() const {
  constexpr std::int64_t far_day = 2 * day_of(end_of_dates);
  const bool has_end = last_day_ >= -far_day && last_day_ <= far_day;
  require_intact(days_.size() == owners_.size() && (has_end || last_day_ == no_end) &&
                 std::ranges::all_of(owners_, [&](auto owner) { return owner < names_.size(); }));
}

}  // namespace forepanel
