#pragma once

#include <span>
#include <vector>

#include "pipeline/block.hpp"
#include "pipeline/changes.hpp"

namespace forepanel {

/// How the rows of a run have changed.
struct Advance {
  const Share& whole;                        ///< All series, with their new rows.
  std::span<const Changes::Series> changes;  ///< (series of `whole`)
  bool has_new_future = false;
};

/// The blocks with the positions that their series have now, and with the new series. Those that
/// teach join the first block, if `has_teachers` says that it is one.
[[nodiscard]] std::vector<Block> regrouped(std::vector<Block> blocks, const Advance& advance,
                                           const Job& job, bool has_teachers);

/// Moves the job on to `last`, the panel's new last time. The teaching block takes in its new
/// outcomes, the job learns from them, and the series that changed are forecast again.
[[nodiscard]] Tally advance_teaching(Block& block, Job& job, Time last, const Advance& advance);

/// The same for another block, once the job has moved on.
[[nodiscard]] Tally advance_block(Block& block, const Job& job, const Advance& advance);

}  // namespace forepanel
