#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace forepanel {

/// The shortest text that reads back as the same number, whatever the locale.
[[nodiscard]] std::string format_number(double value);

/// The number that all of `text` spells, if it does.
[[nodiscard]] std::optional<std::int64_t> whole_number(std::string_view text);

namespace detail {

// Out of line, since every message in the library would otherwise compile its own copy.
void append_text(std::string& text, std::string_view part);
void append_number(std::string& text, double part);
void append_number(std::string& text, std::int64_t part);
void append_number(std::string& text, std::uint64_t part);

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_same_v<Part, char>) {
    append_text(text, {&part, 1});
  } else if constexpr (std::is_floating_point_v<Part>) {
    append_number(text, static_cast<double>(part));
  } else if constexpr (std::is_signed_v<Part>) {
    append_number(text, static_cast<std::int64_t>(part));
  } else if constexpr (std::is_unsigned_v<Part>) {
    append_number(text, static_cast<std::uint64_t>(part));
  } else {
    append_text(text, part);
  }
}

}  // namespace detail

/// Joins text and numbers; stands in for `std::format`, which GCC 12 lacks.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

/// "a, b, c and 4 more": at most `most` items are spelled out.
[[nodiscard]] std::string list_items(std::span<const std::string> items, std::size_t most = 5);

/// "1 row", "3 rows". `plural` defaults to the noun plus "s".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun,
                                   std::string_view plural = {});

}  // namespace forepanel
