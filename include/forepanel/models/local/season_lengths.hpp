#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// The lengths of one or more seasons. As an option it is a number or a list.
struct SeasonLengths : std::vector<int> {
  using std::vector<int>::vector;
};

template <>
struct detail::Codec<SeasonLengths> {
  static Value write(const SeasonLengths& field, const Rule& rule) {
    return field.size() == 1 ? Value(field[0]) : Codec<std::vector<int>>::write(field, rule);
  }
  static SeasonLengths read(const Value& value, std::string_view name, const Rule& rule) {
    if (value.get_if<Value::List>() == nullptr) return {Codec<int>::read(value, name, rule)};
    const auto list = Codec<std::vector<int>>::read(value, name, rule);
    if (list.empty() || list.size() > 4) reject_option(name, "one to four periods", value);
    return {list.begin(), list.end()};
  }
  static std::string type(const Rule& /*rule*/) { return "int | Sequence[int]"; }
};

/// The week above a daily cycle, or the year above a weekly one; otherwise 0.
[[nodiscard]] std::size_t longer_season(const Calendar& calendar);

/// The two seasons of a model that reads no more.
struct SeasonPair {
  std::size_t first = 1;   ///< 1 if there is none.
  std::size_t longer = 0;  ///< 0 if there is none.

  /// The two shortest of `given`. Without any: the calendar's, and the week above a daily one.
  [[nodiscard]] static SeasonPair of(const std::optional<SeasonLengths>& given,
                                     const Calendar& calendar);

  static void fields(auto& self, auto&& visit) {
    visit("first", self.first);
    visit("longer", self.longer);
  }
};

/// Declares the option that `SeasonPair::of` reads.
void visit_season_pair(auto& season_length, auto&& visit) {
  visit("season_length", season_length, between(1, 1'000'000),
        "Steps in a cycle, and in a longer one. Default: the usual cycle for the frequency, and "
        "the week of series finer than daily.");
}

}  // namespace forepanel
