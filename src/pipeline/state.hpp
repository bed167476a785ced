#pragma once

#include <optional>
#include <string>
#include <vector>

#include "forepanel/pipeline/run.hpp"
#include "pipeline/block.hpp"
#include "pipeline/changes.hpp"
#include "pipeline/kept_rows.hpp"
#include "pipeline/newcomers.hpp"

namespace forepanel {

/// All that a `Run` holds.
struct RunState {
  Job job;
  Panel history;                    ///< As it was given, on the job's calendar.
  std::vector<std::string> groups;  ///< (series); empty without groups
  std::vector<Block> blocks;        ///< The first one teaches.
  Notes notes;                      ///< On the rows, and on the whole panel.
  KeptRows kept;
  std::optional<UpdateCounts> latest_update;
  bool is_fresh = true;  ///< No update has moved the models on since they were fitted.
  Tally tally;
  Census census;
  Table leaderboard;
  Newcomers newcomers;
  std::optional<Table> backtests;  ///< With `save_backtests`. A saved run does not hold them.

  /// Each series' track, in the order of the history.
  [[nodiscard]] std::vector<const Track*> tracks() const;
};

/// Runs the whole job, with its clock at `clock`. Unless it `issues`, it only backtests.
/// `past` holds the rows behind the history, where they are known.
[[nodiscard]] RunState run_job(const Panel& history, const RunOptions& options,
                               const RunExtras& extras, Notes notes, bool issues, Time clock = 0,
                               const Rows* past = nullptr);

/// The history as it was before the job found its season.
[[nodiscard]] Panel without_found_season(const Panel& history, const Job& job);

[[nodiscard]] Time last_time_of(const Panel& panel);

[[nodiscard]] Census census_of(const RunState& run, const Share& whole);

}  // namespace forepanel
