#pragma once

#include <optional>
#include <string>
#include <vector>

#include "forepanel/pipeline/run.hpp"
#include "pipeline/block.hpp"
#include "pipeline/changes.hpp"
#include "pipeline/kept_rows.hpp"
#include "pipeline/newcomers.hpp"
#include "pipeline/standings.hpp"

namespace forepanel {

/// All that a `Run` holds.
struct RunState {
  Job job;
  Panel history;                    ///< As it was given, on the job's calendar.
  std::vector<std::string> groups;  ///< (series); empty without groups
  std::vector<Block> blocks;        ///< The first one teaches, except in a part.
  Notes notes;                      ///< On the rows, and on the whole panel.
  KeptRows kept;
  std::optional<UpdateCounts> latest_update;
  bool is_fresh = true;  ///< No update has moved the models on since they were fitted.
  Tally tally;
  Census census;
  Table leaderboard;
  Newcomers newcomers;
  std::optional<Table> backtests;  ///< With `save_backtests`. A saved run does not hold them.

  std::optional<Standings> standings;  ///< Of a lead, until it has gathered its parts.
  BoardTotals totals;                  ///< Of a part's backtests, for its digest.

  [[nodiscard]] bool is_part() const { return job.role == JobRole::part; }

  /// Each series' track, in the order of the history.
  [[nodiscard]] std::vector<const Track*> tracks() const;
};

/// Where a job starts from, beside its rows.
struct JobStart {
  bool issues = true;  ///< Otherwise it only backtests.
  Time clock = 0;
  const Rows* past = nullptr;  ///< The rows behind the history, where they are known.
  /// For a lead: a job with the role, the routing and the clock's traits that it is to have.
  const Job* whole = nullptr;
  const RunState* empty_part = nullptr;  ///< For a part: that of its brief.
};

[[nodiscard]] RunState run_job(const Panel& history, const RunOptions& options,
                               const RunExtras& extras, Notes notes, const JobStart& start);

/// Keeps what a later update needs of `rows`, those behind the history, and of `future`.
[[nodiscard]] Run finished(RunState run, const Rows* rows, const Rows* future);

/// The job again on the rows of `run`. A part needs the `empty_part` of its new brief.
[[nodiscard]] RunState refitted_state(const RunState& run, const RunState* empty_part);

[[nodiscard]] Saved save_state(const RunState& run, bool with_job);
/// `job` stands in for one that was not saved.
[[nodiscard]] RunState load_state(const Saved& saved, const Job* job);

/// @throws Error with code `invalid_argument` if the forecast of so many series would be too large.
void require_room(const RunOptions& options, std::size_t n_series);

[[nodiscard]] bool has_values(const Rows& rows);

/// The history as it was before the job found its season.
[[nodiscard]] Panel without_found_season(const Panel& history, const Job& job);

[[nodiscard]] Time last_time_of(const Panel& panel);

[[nodiscard]] Census census_of(const RunState& run, const Share& whole);

}  // namespace forepanel
