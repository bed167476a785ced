#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/panel/rows.hpp"
#include "panel/grid.hpp"

namespace forepanel {

/// An order of rows in which those of each series follow each other by time.
struct RowOrder {
  std::vector<RowRange> ranges;   ///< (series), positions in that order
  std::vector<std::size_t> rows;  ///< The row at each position; empty if each is in its place.
  std::vector<Time> times;        ///< Their instants if they have any, else their times.
};

/// @throws Error with code `invalid_argument` if a row refers to a series without an id.
[[nodiscard]] RowOrder order_rows(const Rows& rows);

}  // namespace forepanel
