#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/scoring/scored_forecast.hpp"
#include "pipeline/backtest_table.hpp"
#include "pipeline/census.hpp"
#include "pipeline/forecasters.hpp"
#include "pipeline/track.hpp"

namespace forepanel {

/// The state of some series. The job works on one block at a time, so that the backtests of a whole
/// panel are never held at once.
struct Block {
  std::vector<std::size_t> positions;  ///< (series), in the run's history
  std::vector<Track> tracks;           ///< (series)
  Forecasters forecasters;
  Notes backtest_notes;
  Notes notes;  ///< On the latest forecasts.

  /// Notes how the `issued` series were forecast, in place of their earlier notes.
  void conclude(std::span<const std::size_t> issued, Consultation answers, const Panel& panel,
                const Job& job);

  /// `share` holds the block's series.
  [[nodiscard]] Census census(const Share& share, const Job& job) const;

  void save(Writer& writer) const;
  [[nodiscard]] static Block load(Reader& reader, const Job& job, const Panel& history);
};

/// A new block, and how its backtests went.
struct StartedBlock {
  Block block;
  Tally tally;
  std::vector<ScoredPtr> scored;  ///< (label)
};

/// How a block is started.
struct Start {
  const Share& whole;
  std::vector<std::size_t> positions;  ///< Of the block's series, in `whole`.
  BacktestTable* kept = nullptr;
  bool issues = true;  ///< Otherwise it only backtests.
};

/// Fits the job's shared members to the series, backtests all members, and draws the job's lessons.
/// `progress` is the share of the whole job that this takes.
[[nodiscard]] StartedBlock start_teaching(Job& job, const Start& start, double progress);

/// Backtests and forecasts further series with what the job has learned.
[[nodiscard]] StartedBlock start_block(const Job& job, const Start& start);

/// The series of a block that does not teach.
[[nodiscard]] std::size_t block_size(const Job& job);

}  // namespace forepanel
