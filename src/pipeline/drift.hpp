#pragma once

#include <span>

#include "forepanel/panel/note.hpp"
#include "pipeline/tally.hpp"

namespace forepanel {

/// Notes a bias or a loss of coverage in the latest outcomes of the issued forecasts, if it is
/// large and no stretch of the backtests had the like. `coverages` are in percent, ascending.
void note_drift(const Tally& tally, std::span<const double> coverages, Notes& notes);

}  // namespace forepanel
