#pragma once

#include <cstddef>
#include <span>

#include "forepanel/panel/rows.hpp"
#include "panel/grid.hpp"

namespace forepanel {

/// Lays the rows out on their grid, under the policies for duplicates and gaps.
/// `order` maps the positions of `times` and `grid` to rows.
[[nodiscard]] PanelData fill_grid(const Rows& rows, std::span<const std::size_t> order,
                                  const SortedTimes& times, const Grid& grid,
                                  const PanelOptions& options, Notes& notes);

}  // namespace forepanel
