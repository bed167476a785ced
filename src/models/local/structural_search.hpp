#pragma once

#include <span>

#include "models/local/structural_filter.hpp"

namespace forepanel {

struct StructuralEstimate {
  StructuralVariances variances;
  bool is_relative = false;   ///< They share a free factor: the mean squared standardised error.
  bool is_cut_short = false;  ///< The search ran out of steps.
};

/// Fills in the variances that are NaN in `given`, by maximum likelihood.
/// `values` neither start nor end with a missing one, and their changes are of order 1.
[[nodiscard]] StructuralEstimate estimate_variances(StructuralForm form, StructuralVariances given,
                                                    std::span<const double> values);

}  // namespace forepanel
