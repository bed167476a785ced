#pragma once

#include <cstddef>
#include <span>

#include "forepanel/panel/panel.hpp"

namespace forepanel::neural {

/// The period, of at most `longest` steps, that the series clearly share; 1 if there is none.
///
/// It is the first deep dip in the variogram, the mean size of a change over k steps. Only the
/// ends of the first series in `order` are read, so the cost is bounded.
[[nodiscard]] std::size_t find_season(const Panel& panel, std::span<const std::size_t> order,
                                      std::size_t longest);

}  // namespace forepanel::neural
