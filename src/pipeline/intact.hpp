#pragma once

#include "pipeline/state.hpp"

namespace forepanel {

/// Whether the parts of a loaded run, each of which has checked its own sizes, agree.
[[nodiscard]] bool is_intact(const RunState& run);

}  // namespace forepanel
