#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// One date of a holiday, with the days around it that count too.
struct Holiday {
  std::string holiday;
  std::string ds;
  int lower_window = 0;
  int upper_window = 0;

  static void options(auto& self, auto&& visit) {
    visit("holiday", self.holiday, required(any_value()), "Its name.");
    visit("ds", self.ds, required(any_value()), "Its date, as YYYY-MM-DD.");
    visit("lower_window", self.lower_window, between(-366, 366), "First day, from the date.");
    visit("upper_window", self.upper_window, between(-366, 366), "Last day, from the date.");
  }
  void check() const;
};

/// Which holidays a model knows.
struct HolidayOptions {
  std::optional<std::vector<Holiday>> holidays;
  std::optional<std::string> country_holidays;
  std::optional<std::vector<int>> country_holiday_years;
  std::optional<std::string> country_holiday_subdivision;

  static void options(auto& self, auto&& visit) {
    visit("holidays", self.holidays, any_value(),
          "Table of holiday, ds and optionally lower_window and upper_window, in days.");
    visit("country_holidays", self.country_holidays, any_value(),
          "Country whose public holidays to add, such as US.");
    visit("country_holiday_years", self.country_holiday_years, between(1, 9999),
          "Years of those holidays. Default: those of the data and 30 more.");
    visit("country_holiday_subdivision", self.country_holiday_subdivision, any_value(),
          "State or province of that country.");
  }

  [[nodiscard]] bool has_holidays() const {
    return country_holidays || (holidays && !holidays->empty());
  }
};

/// Lists a country's holidays in some years. It may be called from any thread.
using CountryHolidays = std::function<std::vector<Holiday>(
    const std::string& country, const std::optional<std::string>& subdivision,
    const std::vector<int>& years)>;

/// Says where `country_holidays` are looked up. Call it before any fit; the Python package does.
/// A fitted model keeps the dates, and needs no source.
void set_country_holidays(CountryHolidays source);

/// Tells which holidays touch a row's period.
class HolidayTable {
 public:
  HolidayTable() = default;

  /// The holidays of `options`, for the years of `panel` and well beyond.
  /// @throws Error if the panel has no dates, or the country is unknown.
  HolidayTable(const HolidayOptions& options, const Panel& panel);

  /// Sorted and distinct.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// Writes 1 or 0 for each name.
  /// @throws Error with code `invalid_data` if `time` lies after the years of the country.
  void mark(const Calendar& calendar, Time time, std::span<double> flags) const;

  void check_intact() const;

  static void fields(auto& self, auto&& visit) {
    visit("names", self.names_);
    visit("days", self.days_);
    visit("owners", self.owners_);
    visit("last_day", self.last_day_);
  }

 private:
  static constexpr std::int64_t no_end = std::numeric_limits<std::int64_t>::max();

  std::vector<std::string> names_;
  std::vector<std::int64_t> days_;     ///< Ascending, since 1970; windows are written out.
  std::vector<std::uint32_t> owners_;  ///< (days), positions in `names_`
  std::int64_t last_day_ = no_end;     ///< Of the years for which the country is known.
};

}  // namespace forepanel
