#pragma once

#include <functional>

#include "forepanel/core/saved.hpp"

namespace forepanel {

/// Loads a run or a forecaster and calls all that it offers. Returns how many of these steps were
/// refused with an `Error`; any other exception passes.
using Use = std::function<int(const Saved&)>;

/// A `Use` for altered copies of `original`, with further rows that suit the original's series.
[[nodiscard]] Use use_like(const Saved& original);

}  // namespace forepanel
