#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace forepanel {

/// A directed pair of nodes. It borrows the id that it was read from.
struct Lane {
  std::string_view origin;
  std::string_view destination;

  bool operator==(const Lane&) const = default;
};

/// Splits `origin:destination` or `origin->destination` at the first separator. Empty if there
/// is none, or nothing on one side of it.
[[nodiscard]] std::optional<Lane> parse_lane(std::string_view id);

/// @throws Error with code `invalid_data` that lists every id which is not a lane.
[[nodiscard]] std::vector<Lane> parse_lanes(std::span<const std::string> ids);

}  // namespace forepanel
