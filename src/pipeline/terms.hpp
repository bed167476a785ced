#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pipeline/widths.hpp"

namespace forepanel {

/// What the combination needs to know of the job's options.
struct Terms {
  std::size_t n_models;
  std::size_t horizon;
  std::size_t total_steps;     ///< 0 without totals.
  std::vector<double> scores;  ///< Standard normal quantiles of the bounds, ascending.
  bool allow_negative;
  std::uint64_t seed;
  RecentErrors::Pace pace{horizon};
};

}  // namespace forepanel
