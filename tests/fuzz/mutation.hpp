#pragma once

#include <cstdint>
#include <string>

#include "forepanel/core/saved.hpp"

namespace forepanel {

/// Makes one to three changes to the blocks, behind the checksum, and says what they were.
///
/// Most changes keep the bytes readable, so that they reach the checks of each loader and the code
/// after them: a member goes missing, a list loses items, a number becomes extreme.
std::string mutate(Saved& saved, std::uint64_t seed);

}  // namespace forepanel
