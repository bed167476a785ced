#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace forepanel {

/// The shortest text that reads back as the same number, whatever the locale.
[[nodiscard]] std::string format_number(double value);

/// Joins text and numbers; stands in for `std::format`, which GCC 12 lacks.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_floating_point_v<Part>) {
      text += format_number(part);
    } else if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// "a, b, c and 4 more": at most `most` items are spelled out.
[[nodiscard]] std::string list_items(std::span<const std::string> items, std::size_t most = 5);

/// "1 row", "3 rows". `plural` defaults to the noun plus "s".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun,
                                   std::string_view plural = {});

}  // namespace forepanel
