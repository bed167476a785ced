#include "forepanel/core/options.hpp"

#include <cmath>

namespace forepanel {
namespace {

bool allows(const Rule& rule, double number) {
  return (rule.low_open ? number > rule.low : number >= rule.low) &&
         (rule.high_open ? number < rule.high : number <= rule.high);
}

std::optional<double> number_in(const Value& value) {
  if (const auto* integer = value.get_if<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* real = value.get_if<double>()) return *real;
  return std::nullopt;
}

std::string expectation(std::string_view noun, const Rule& rule) {
  const std::string range = rule.text();
  return range.empty() ? std::string(noun) : concat(noun, ", ", range);
}

}  // namespace

std::string Rule::text() const {
  std::string range;
  for (const std::string& choice : choices) range += (range.empty() ? "one of " : ", ") + choice;
  if (std::isfinite(low)) range = concat(low_open ? "above " : "at least ", low);
  if (std::isfinite(high)) {
    range += concat(range.empty() ? "" : " and ", high_open ? "below " : "at most ", high);
  }
  return range;
}

Rule any_value() { return {}; }
Rule at_least(double low) { return {.low = low}; }
Rule above(double low) { return {.low = low, .low_open = true}; }
Rule between(double low, double high) { return {.low = low, .high = high}; }
Rule strictly_between(double low, double high) {
  return {.low = low, .high = high, .low_open = true, .high_open = true};
}
Rule above_and_at_most(double low, double high) {
  return {.low = low, .high = high, .low_open = true};
}
Rule one_of(std::vector<std::string> choices) { return {.choices = std::move(choices)}; }
Rule required(Rule rule) {
  rule.is_required = true;
  return rule;
}

namespace detail {

void reject_option(std::string_view name, std::string_view expected, const Value& got) {
  fail(ErrorCode::invalid_argument, "`", name, "` must be ", expected, "; got ", got.text());
}

void reject_unknown_options(const Value::Map& given, const std::vector<std::string>& known) {
  for (const auto& entry : given) {
    if (std::ranges::find(known, entry.first) != known.end()) continue;
    fail(ErrorCode::invalid_argument, "there is no option '", entry.first, "'; ",
         known.empty() ? "this takes none" : "the options are " + list_items(known, known.size()));
  }
}

std::int64_t read_integer(const Value& value, std::string_view name, Rule rule, double lowest,
                          double highest) {
  const auto number = number_in(value);
  if (number && *number < lowest) rule.low = std::max(rule.low, lowest);
  if (number && *number > highest) rule.high = std::min(rule.high, highest);
  const auto* integer = value.get_if<std::int64_t>();
  const bool is_whole = integer != nullptr ||
                        (number && *number == std::trunc(*number) && std::abs(*number) < 0x1p53);
  if (!is_whole || !allows(rule, *number)) {
    reject_option(name, expectation("a whole number", rule), value);
  }
  return integer != nullptr ? *integer : static_cast<std::int64_t>(*number);
}

double read_real(const Value& value, std::string_view name, const Rule& rule) {
  const auto number = number_in(value);
  if (!number || !std::isfinite(*number) || !allows(rule, *number)) {
    reject_option(name, expectation("a finite number", rule), value);
  }
  return *number;
}

std::string read_text(const Value& value, std::string_view name, const Rule& rule) {
  const auto* text = value.get_if<std::string>();
  if (rule.choices.empty()) {
    if (text == nullptr) reject_option(name, "text", value);
  } else if (text == nullptr || std::ranges::find(rule.choices, *text) == rule.choices.end()) {
    reject_option(name, rule.text(), value);
  }
  return *text;
}

std::string text_type(const Rule& rule) {
  if (rule.choices.empty()) return "str";
  std::string type;
  for (const std::string& choice : rule.choices) {
    type += concat(type.empty() ? "Literal['" : ", '", choice, "'");
  }
  return type + "]";
}

}  // namespace detail
}  // namespace forepanel
