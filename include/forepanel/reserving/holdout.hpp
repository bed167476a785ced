#pragma once

// The cells that a fit at a cutoff is scored on, and their place in that fit.

#include <string>
#include <vector>

#include "forepanel/reserving/triangle.hpp"
#include "forepanel/scoring/cells.hpp"

namespace forepanel {

struct DiagonalRequest {
  Time as_of = 0;
  std::vector<std::string> fields;  ///< The fields that are scored.
  std::string premium;              ///< Empty for none.
  std::vector<Time> origins;        ///< Start dates of the origins that are scored; empty for all.
};

/// The cells that were absent at the cutoff, and are present at their cohort's next valuation of
/// the scored fields and origins. They are ordered by cohort, field, origin and lag.
///
/// A cohort without a later valuation is left out. A cell that was entered twice has no outcome.
/// @throws Error with code `invalid_data` if no cohort has a later valuation.
[[nodiscard]] HoldoutDiagonal next_diagonal(const Triangle& triangle,
                                            const DiagonalRequest& request);

/// The cells that are not excluded, or else those that are, with their `reason`.
[[nodiscard]] Table diagonal_table(const HoldoutDiagonal& diagonal, bool excluded);

/// The scorable cells of a fit's own cohort and field, in order, in the fit's coordinates. The
/// diagonal is one of `next_diagonal`.
/// @throws Error with code `misaligned` if the diagonal has other segments, another measure or no
///   such cohort or field, or if a cell lies outside the fit or was used in training.
[[nodiscard]] std::vector<LossCell> index_into(const HoldoutDiagonal& diagonal,
                                               const TriangleCohort& contract);

/// The same, given the cohort's `position` in what `next_diagonal` returned.
[[nodiscard]] std::vector<LossCell> index_into(const HoldoutDiagonal& diagonal,
                                               std::size_t position, const LossCohort& cohort);

/// The known cells. With reported losses, the amounts outstanding come first, then those paid.
[[nodiscard]] std::vector<LossCell> training_index(const LossCohort& cohort);

}  // namespace forepanel
