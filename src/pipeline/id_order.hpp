#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace forepanel {

/// The positions of `ids` in the order that a front end would have given them.
///
/// Front ends sort each id column as numbers or as text. The `sorted` lists show which; where they
/// allow both, numbers go by value. If they follow neither, `ids` stay as they are.
[[nodiscard]] std::vector<std::size_t> in_id_order(
    std::span<const std::string> ids, std::span<const std::span<const std::string>> sorted);

}  // namespace forepanel
