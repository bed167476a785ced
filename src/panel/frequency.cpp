// How frequencies are spelled: the aliases of pandas and Polars, and plain words.

#include <algorithm>
#include <array>
#include <cctype>

#include "forepanel/core/error.hpp"
#include "forepanel/panel/calendar.hpp"

namespace forepanel {
namespace {

using Unit = Calendar::Unit;

struct Spelling {
  std::string_view name;
  std::string_view noun;
  std::string_view adverb;
  Unit unit;
  std::int64_t step;
  int day_of_month = 1;
  bool weekdays_only = false;
  std::array<std::string_view, 3> aliases = {};  ///< In lower case.
};

constexpr std::int64_t second = 1'000'000;
constexpr std::int64_t day = microseconds_per_day;
constexpr int any_day = Calendar::day_from_data;

/// Longest first, so that a calendar is named in its largest unit.
constexpr auto spellings = std::to_array<Spelling>({
    {"YS", "year", "yearly", Unit::month, 12, 1, false, {"as"}},
    {"YE", "year", "yearly", Unit::month, 12, 31},
    {"Y", "year", "yearly", Unit::month, 12, any_day, false, {"a", "annual"}},
    {"QS", "quarter", "quarterly", Unit::month, 3, 1},
    {"QE", "quarter", "quarterly", Unit::month, 3, 31},
    {"Q", "quarter", "quarterly", Unit::month, 3, any_day},
    {"MS", "month", "monthly", Unit::month, 1, 1},
    {"ME", "month", "monthly", Unit::month, 1, 31},
    {"BMS", "month", "monthly", Unit::month, 1, 1, true},
    {"BME", "month", "monthly", Unit::month, 1, 31, true, {"bm"}},
    {"M", "month", "monthly", Unit::month, 1, any_day, false, {"mo"}},
    {"B", "business day", "every business day", Unit::business_day, 1},
    {"W", "week", "weekly", Unit::microsecond, 7 * day},
    {"D", "day", "daily", Unit::microsecond, day},
    {"h", "hour", "hourly", Unit::microsecond, 3600 * second},
    {"min", "minute", "every minute", Unit::microsecond, 60 * second, 1, false, {"t", "m"}},
    {"s", "second", "every second", Unit::microsecond, second},
    {"ms", "millisecond", "every millisecond", Unit::microsecond, 1000},
    {"us", "microsecond", "every microsecond", Unit::microsecond, 1},
    {"", "step", "integer steps", Unit::integer, 1, 1, false, {"i"}},
});

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

/// Letter case matters only where it tells units apart: MS and ms, M and m.
const Spelling* find_spelling(std::string_view name) {
  const auto first = [](const auto& matches) -> const Spelling* {
    const auto found = std::ranges::find_if(spellings, matches);
    return found == spellings.end() ? nullptr : &*found;
  };
  if (const auto* exact = first([&](const Spelling& s) { return s.name == name; })) return exact;
  const std::string lower = lower_case(name);
  const auto* alias = first([&](const Spelling& s) {
    const bool is_anchored = s.unit == Unit::month && s.day_of_month != any_day;
    return std::ranges::find(s.aliases, lower) != s.aliases.end() ||
           (!is_anchored && (lower == s.noun || lower == s.adverb));
  });
  return alias ? alias : first([&](const Spelling& s) { return lower_case(s.name) == lower; });
}

const Spelling& spelling_of(const Calendar& calendar) {
  const auto found = std::ranges::find_if(spellings, [&](const Spelling& s) {
    const bool same_day = s.day_of_month == calendar.day_of_month || s.day_of_month == any_day;
    return s.unit == calendar.unit && calendar.step % s.step == 0 &&
           (s.unit != Unit::month || (same_day && s.weekdays_only == calendar.weekdays_only));
  });
  return found == spellings.end() ? spellings.back() : *found;
}

}  // namespace

Calendar Calendar::parse(std::string_view frequency) {
  // An anchor such as W-MON adds nothing: each series starts on its own first date.
  const std::string_view text = frequency.substr(0, frequency.find('-'));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::int64_t count = digits == 0 ? 1 : whole_number(text.substr(0, digits)).value_or(0);
  const Spelling* spelling = text.empty() ? nullptr : find_spelling(text.substr(digits));
  require(spelling != nullptr && count >= 1 && count <= 1'000'000, "`freq` '", frequency,
          "' is not a frequency; use one such as 15min, h, D, B, W, MS, ME, QS, YS or 1");
  Calendar calendar{.unit = spelling->unit,
                    .step = count * spelling->step,
                    .day_of_month = spelling->day_of_month,
                    .weekdays_only = spelling->weekdays_only};
  calendar.season_length = calendar.usual_season();
  return calendar;
}

std::string Calendar::name() const {
  const Spelling& spelling = spelling_of(*this);
  const std::int64_t count = step / spelling.step;
  return count == 1 && is_dated() ? std::string(spelling.name) : concat(count, spelling.name);
}

std::string Calendar::description() const {
  const Spelling& spelling = spelling_of(*this);
  const std::int64_t count = step / spelling.step;
  std::string text =
      count == 1 ? std::string(spelling.adverb) : concat("every ", count, " ", spelling.noun, "s");
  if (unit != Unit::month || day_of_month == any_day) return text;
  if (day_of_month != 1 && day_of_month != 31) return concat(text, " (day ", day_of_month, ")");
  return concat(text, weekdays_only ? " (business month " : " (month ",
                day_of_month == 1 ? "start)" : "end)");
}

}  // namespace forepanel
