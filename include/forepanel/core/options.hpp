#pragma once

// A config lists its options once; checks, saving, flags, signatures and help derive from it:
//
//   struct Theta {
//     double theta = 2;
//     static void options(auto& self, auto&& visit) {
//       visit("theta", self.theta, at_least(1), "Weight of the local curvature.");
//     }
//     void check() const;  // Optional: rules that span several options.
//   };
//
// An option is a bool, an integer, a double, a string, an enum (`one_of` names its values in
// order), a `Value`, another config, or an optional, `Auto`, vector or string map of these.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/core/value.hpp"

namespace forepanel {

/// The values that an option accepts. In a list or map it applies to each element.
struct Rule {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool low_open = false;
  bool high_open = false;
  std::vector<std::string> choices;
  bool is_required = false;

  /// "at least 1", "one of a, b"; empty if anything goes.
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] Rule any_value();
[[nodiscard]] Rule at_least(double low);
[[nodiscard]] Rule above(double low);
[[nodiscard]] Rule between(double low, double high);
[[nodiscard]] Rule strictly_between(double low, double high);
[[nodiscard]] Rule above_and_at_most(double low, double high);
[[nodiscard]] Rule one_of(std::vector<std::string> choices);
/// Marks an option that has no default.
[[nodiscard]] Rule required(Rule rule);

/// An optional whose empty state is spelled "auto".
template <class T>
struct Auto : std::optional<T> {
  using std::optional<T>::optional;
};

/// One option, as the front ends show it.
struct OptionInfo {
  std::string name;
  std::string type;  ///< In Python's notation, such as `int | None`.
  Value default_value;
  Rule rule;
  std::string help;
};

template <class T>
concept Configurable = requires(T& config) { T::options(config, [](auto&&...) {}); };

template <Configurable Config>
[[nodiscard]] Value::Map to_options(const Config& config);

/// Builds a config from named values; the rest keep their defaults.
/// @throws Error with code `invalid_argument` for an unknown name or a value out of range.
template <Configurable Config>
[[nodiscard]] Config from_options(const Value::Map& given);

namespace detail {

[[noreturn]] void reject_option(std::string_view name, std::string_view expected, const Value& got);
void reject_unknown_options(const Value::Map& given, const std::vector<std::string>& known);
[[nodiscard]] std::int64_t read_integer(const Value& value, std::string_view name, Rule rule,
                                        double lowest, double highest);
[[nodiscard]] double read_real(const Value& value, std::string_view name, const Rule& rule);
[[nodiscard]] std::string read_text(const Value& value, std::string_view name, const Rule& rule);
[[nodiscard]] std::string text_type(const Rule& rule);

template <class T>
const T& read_as(const Value& value, std::string_view name, std::string_view expected) {
  const T* content = value.get_if<T>();
  if (content == nullptr) reject_option(name, expected, value);
  return *content;
}

/// Translates one type of option. Specialise it for a type with a spelling of its own.
template <class T>
struct Codec {
  static Value write(const T& field, [[maybe_unused]] const Rule& rule) {
    if constexpr (std::is_enum_v<T>) {
      return rule.choices.at(static_cast<std::size_t>(field));
    } else if constexpr (Configurable<T>) {
      return to_options(field);
    } else {
      return field;
    }
  }

  static T read(const Value& value, [[maybe_unused]] std::string_view name,
                [[maybe_unused]] const Rule& rule) {
    if constexpr (std::is_same_v<T, bool>) {
      return read_as<bool>(value, name, "true or false");
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(read_integer(value, name, rule,
                                         static_cast<double>(std::numeric_limits<T>::min()),
                                         static_cast<double>(std::numeric_limits<T>::max())));
    } else if constexpr (std::is_same_v<T, double>) {
      return read_real(value, name, rule);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return read_text(value, name, rule);
    } else if constexpr (std::is_enum_v<T>) {
      const std::string choice = read_text(value, name, rule);
      return static_cast<T>(std::find(rule.choices.begin(), rule.choices.end(), choice) -
                            rule.choices.begin());
    } else if constexpr (Configurable<T>) {
      return from_options<T>(read_as<Value::Map>(value, name, "a mapping"));
    } else {
      return value;
    }
  }

  static std::string type([[maybe_unused]] const Rule& rule) {
    if constexpr (std::is_same_v<T, bool>) {
      return "bool";
    } else if constexpr (std::is_integral_v<T>) {
      return "int";
    } else if constexpr (std::is_same_v<T, double>) {
      return "float";
    } else if constexpr (std::is_same_v<T, std::string> || std::is_enum_v<T>) {
      return text_type(rule);
    } else {
      return Configurable<T> ? "Mapping[str, Any]" : "Any";
    }
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static Value write(const std::optional<T>& field, const Rule& rule) {
    return field ? Codec<T>::write(*field, rule) : Value();
  }
  static std::optional<T> read(const Value& value, std::string_view name, const Rule& rule) {
    if (value.is_null()) return std::nullopt;
    return Codec<T>::read(value, name, rule);
  }
  static std::string type(const Rule& rule) { return Codec<T>::type(rule) + " | None"; }
};

template <class T>
struct Codec<Auto<T>> {
  static Value write(const Auto<T>& field, const Rule& rule) {
    return field ? Codec<T>::write(*field, rule) : Value("auto");
  }
  static Auto<T> read(const Value& value, std::string_view name, const Rule& rule) {
    if (value == Value("auto")) return std::nullopt;
    return Codec<T>::read(value, name, rule);
  }
  static std::string type(const Rule& rule) { return Codec<T>::type(rule) + " | Literal['auto']"; }
};

template <class T>
struct Codec<std::vector<T>> {
  static Value write(const std::vector<T>& field, const Rule& rule) {
    Value::List list;
    list.reserve(field.size());
    for (const T& item : field) list.push_back(Codec<T>::write(item, rule));
    return list;
  }
  static std::vector<T> read(const Value& value, std::string_view name, const Rule& rule) {
    std::vector<T> field;
    for (const Value& item : read_as<Value::List>(value, name, "a list")) {
      field.push_back(Codec<T>::read(item, name, rule));
    }
    return field;
  }
  static std::string type(const Rule& rule) { return "Sequence[" + Codec<T>::type(rule) + "]"; }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static Value write(const std::map<std::string, T>& field, const Rule& rule) {
    Value::Map map;
    for (const auto& [key, item] : field) map.emplace_back(key, Codec<T>::write(item, rule));
    return map;
  }
  static std::map<std::string, T> read(const Value& value, std::string_view name,
                                       const Rule& rule) {
    std::map<std::string, T> field;
    for (const auto& [key, item] : read_as<Value::Map>(value, name, "a mapping")) {
      field.emplace(key, Codec<T>::read(item, name, rule));
    }
    return field;
  }
  static std::string type(const Rule& rule) { return "Mapping[str, " + Codec<T>::type(rule) + "]"; }
};

}  // namespace detail

template <Configurable Config>
Value::Map to_options(const Config& config) {
  Value::Map map;
  Config::options(config, [&]<class T>(std::string_view name, const T& field, const Rule& rule,
                                       std::string_view /*help*/) {
    map.emplace_back(name, detail::Codec<T>::write(field, rule));
  });
  return map;
}

template <Configurable Config>
[[nodiscard]] std::vector<OptionInfo> describe_options() {
  std::vector<OptionInfo> infos;
  const Config defaults{};
  Config::options(defaults, [&]<class T>(std::string_view name, const T& field, const Rule& rule,
                                         std::string_view help) {
    infos.push_back({std::string(name), detail::Codec<T>::type(rule),
                     rule.is_required ? Value() : detail::Codec<T>::write(field, rule), rule,
                     std::string(help)});
  });
  return infos;
}

template <Configurable Config>
Config from_options(const Value::Map& given) {
  Config config{};
  std::vector<std::string> known;
  Config::options(config, [&](std::string_view name, auto&&...) { known.emplace_back(name); });
  detail::reject_unknown_options(given, known);
  Config::options(config, [&]<class T>(std::string_view name, T& field, const Rule& rule,
                                       std::string_view /*help*/) {
    for (const auto& [key, value] : given) {
      if (key != name) continue;
      field = detail::Codec<T>::read(value, name, rule);
      return;
    }
    require(!rule.is_required, "`", name, "` is required");
  });
  if constexpr (requires { config.check(); }) config.check();
  return config;
}

/// Applies the checks of `from_options` to a config that was filled in by hand.
template <Configurable Config>
[[nodiscard]] Config checked(const Config& config) {
  return from_options<Config>(to_options(config));
}

}  // namespace forepanel
