#pragma once

#include <optional>

#include "panel/sorted_rows.hpp"

namespace forepanel {

/// Lays the rows out on their grid, under the policies for duplicates, gaps and retirement.
/// `last` is given for rows that sum checked ones: the panel's last time, which may have no row.
/// For `fill_limit` see `make_panel_on`.
[[nodiscard]] PanelData fill_grid(const SortedRows& rows, const Grid& grid,
                                  const PanelOptions& options, Notes& notes,
                                  std::optional<Time> last, std::optional<Time> fill_limit);

}  // namespace forepanel
