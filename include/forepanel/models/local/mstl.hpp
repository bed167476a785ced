#pragma once

#include <optional>
#include <vector>

#include "forepanel/models/configured.hpp"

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

/// Several seasons by loess (Bandara, Hyndman and Bergmeir 2021), and ETS on what is left.
struct Mstl {
  static constexpr std::string_view name = "mstl";
  static constexpr std::string_view class_name = "MSTLForecaster";
  static constexpr std::string_view summary =
      "Takes out one or more slowly changing seasons and smooths the rest exponentially.";
  static constexpr bool is_shared = false;

  std::optional<SeasonLengths> season_length;

  static void options(auto& self, auto&& visit) {
    visit("season_length", self.season_length, between(1, 1'000'000),
          "Steps in each cycle. Default: the usual one for the frequency, and with three cycles of "
          "data also the week of hourly series or the year of daily ones.");
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
