#pragma once

// A series retires after `patience` zeros in a row, until its next sale.

#include <cstddef>
#include <span>

#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// Sets the missing values of a series to 0 where it had retired, and counts them.
std::size_t fill_retired_pauses(std::span<double> values, int patience);

/// Ends each series that is still retired where it did retire.
void retire_dormant(PanelData& data, int patience, Notes& notes);

}  // namespace forepanel
