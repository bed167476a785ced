#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/panel/rows.hpp"
#include "panel/grid.hpp"

namespace forepanel {

/// Maps a position in sorted order to a row. Rows that come sorted need no table.
struct RowOrder {
  std::vector<std::size_t> rows;

  std::size_t operator[](std::size_t at) const { return rows.empty() ? at : rows[at]; }
};

/// Lays the rows out on their grid, under the policies for duplicates and gaps.
[[nodiscard]] PanelData fill_grid(const Rows& rows, const RowOrder& order, const SortedTimes& times,
                                  const Grid& grid, const PanelOptions& options, Notes& notes);

}  // namespace forepanel
