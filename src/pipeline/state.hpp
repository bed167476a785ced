#pragma once

#include <optional>
#include <string>
#include <vector>

#include "forepanel/pipeline/run.hpp"
#include "pipeline/block.hpp"

namespace forepanel {

/// All that a `Run` holds.
struct RunState {
  Job job;
  Panel history;                    ///< As it was given, on the job's calendar.
  std::vector<std::string> groups;  ///< (series); empty without groups
  std::vector<Block> blocks;        ///< The first one teaches.
  Notes notes;                      ///< On the rows, and on the whole panel.
  Tally tally;
  Census census;
  Table leaderboard;
  std::optional<Table> backtests;  ///< With `save_backtests`. A saved run does not hold them.

  /// Each series' track, in the order of the history.
  [[nodiscard]] std::vector<const Track*> tracks() const;
};

}  // namespace forepanel
