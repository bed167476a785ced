#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// The series in an order that does not depend on their positions.
[[nodiscard]] inline std::vector<std::size_t> order_by_key(const Panel& panel) {
  std::vector<std::uint64_t> keys(panel.n_series());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = panel.key(i);
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
  return order;
}

}  // namespace forepanel
