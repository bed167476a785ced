#include "forepanel/core/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace forepanel {

std::string format_number(double value) {
  std::array<char, 48> buffer{};
  char* const end = buffer.data() + buffer.size();
  // Plain digits wherever they are readable: 1000000, not 1e+06.
  const bool plain = std::abs(value) >= 1e-4 && std::abs(value) < 1e15;
  const auto result = plain ? std::to_chars(buffer.data(), end, value, std::chars_format::fixed)
                            : std::to_chars(buffer.data(), end, value);
  return {buffer.data(), result.ptr};
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_all = error == std::errc() && stop == text.data() + text.size();
  return is_all ? std::optional(number) : std::nullopt;
}

namespace detail {

void append_text(std::string& text, std::string_view part) { text += part; }
void append_number(std::string& text, double part) { text += format_number(part); }
void append_number(std::string& text, std::int64_t part) { text += std::to_string(part); }
void append_number(std::string& text, std::uint64_t part) { text += std::to_string(part); }

}  // namespace detail

std::string list_items(std::span<const std::string> items, std::size_t most) {
  const std::size_t shown = std::min(items.size(), most);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  if (shown < items.size()) text += concat(" and ", items.size() - shown, " more");
  return text;
}

std::string count_of(std::size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return concat("1 ", noun);
  return plural.empty() ? concat(count, " ", noun, "s") : concat(count, " ", plural);
}

}  // namespace forepanel
