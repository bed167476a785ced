#include "forepanel/pipeline/run.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "pipeline/covariate_gaps.hpp"
#include "pipeline/groups.hpp"
#include "pipeline/outlook.hpp"
#include "pipeline/sample.hpp"
#include "pipeline/standings.hpp"
#include "pipeline/state.hpp"
#include "pipeline/trial.hpp"

namespace forepanel {
namespace {

/// A series that teaches takes about so many times as long as another.
constexpr double cost_of_teaching = 3;

Job plan_job(const Panel& history, const Sample& sample, const RunOptions& options,
             const RunExtras& extras) {
  Job job{.options = options, .calendar = history.calendar(), .sample_limit = sample.limit};
  job.calendar.season_length = options.panel.season_length.value_or(job.calendar.season_length);
  job.setup = Setup::choose(history.select(sample.teachers).with_season(job.calendar.season_length),
                            options);
  job.calendar.season_length = job.setup.season_length();
  if (extras.groups != nullptr) job.group_columns = extras.groups->columns;
  job.last = last_time_of(history);
  return job;
}

/// Starts the blocks of `series`, a few at a time.
void serve(RunState& run, const Start& like, std::span<const std::size_t> series,
           Standings& standings, double progress) {
  const std::size_t size = block_size(run.job);
  const std::vector<std::string> ranked = standings.ranked();
  run.blocks.resize(1 + (series.size() + size - 1) / size);
  std::mutex mutex;
  std::atomic<std::size_t> n_done = 0;
  parallel_blocks(series.size(), size, [&](std::size_t begin, std::size_t end) {
    const auto own = series.subspan(begin, end - begin);
    auto [block, tally, scored] =
        start_block(run.job, {like.whole, {own.begin(), own.end()}, like.kept, like.issues});
    const BoardTotals totals = shared_totals(std::move(scored), ranked);
    run.blocks[1 + begin / size] = std::move(block);
    const double done = static_cast<double>(n_done += own.size());
    report_progress("Forecasting",
                    std::lerp(progress, 1, done / static_cast<double>(series.size())));
    const std::scoped_lock lock(mutex);
    run.tally.add(tally);
    standings.add(totals);
  });
}

/// What a later update needs beside the panel. `rows` are those behind it, if they are known.
KeptRows rows_to_keep(const RunState& run, const Rows* rows, const Rows* future) {
  std::vector<Rows> layers;
  if (future != nullptr && (future != rows || !rows->covariates.empty())) layers.push_back(*future);
  if (rows == nullptr || !run.job.options.panel.aggregate) {
    return KeptRows::overlay(layers, run.history).after(run.history);
  }
  layers.push_back(*rows);
  return KeptRows::overlay(layers, run.history);
}

Run finished(RunState run, const Rows* rows, const Rows* future) {
  run.kept = rows_to_keep(run, rows, future);
  return Run(std::make_shared<RunState>(std::move(run)));
}

}  // namespace

Time last_time_of(const Panel& panel) {
  Time last = panel.last_time(0);
  for (std::size_t i = 1; i < panel.n_series(); ++i) last = std::max(last, panel.last_time(i));
  return last;
}

Census census_of(const RunState& run, const Share& whole) {
  Census census;
  for (const Block& block : run.blocks)
    census.add(block.census(whole.select(block.positions), run.job));
  return census;
}

Panel without_found_season(const Panel& history, const Job& job) {
  return job.setup.was_searched ? history.with_season(1) : history;
}

RunState run_job(const Panel& history, const RunOptions& options, const RunExtras& extras,
                 Notes notes, bool issues, Time clock, const Rows* past) {
  const ThreadLimit limit(checked(options).threads);
  require(history.n_series() > 0, "the panel has no series");
  history.require_length(1, "a forecast");
  static_cast<void>(
      checked_horizon(options.horizon, history.n_series() * (4 + 2 * options.level.size())));
  const Sample sample = Sample::of(history, options);
  Job planned = plan_job(history, sample, options, extras);
  const int season_length = planned.calendar.season_length;
  RunState run{.job = std::move(planned),
               .history = history.with_season(season_length),
               .groups = groups_of(history, extras.groups),
               .notes = std::move(notes)};
  Job& job = run.job;
  job.clock = clock;
  Share whole{fill_covariate_gaps(run.history, job.setup.flags, run.notes), {}, run.groups};
  if (issues) whole.future = outlook_of(whole.panel, extras.future, job, run.notes, past);
  std::optional<BacktestTable> kept;
  if (options.save_backtests) {
    kept.emplace(whole.panel, cells_of(whole.panel, job.setup), job.labels(),
                 interval_quantiles(options.level));
  }

  const Start start{whole, sample.teachers, kept ? &*kept : nullptr, issues};
  const double teaching = cost_of_teaching * static_cast<double>(sample.teachers.size());
  const double progress = teaching / (teaching + static_cast<double>(sample.others.size()));
  StartedBlock first = start_teaching(job, start, progress);
  Standings standings(std::move(first.scored), first.block.backtest_notes);
  run.blocks.push_back(std::move(first.block));
  run.tally = std::move(first.tally);
  serve(run, start, sample.others, standings, progress);
  job.backtest_fits.clear();

  run.leaderboard = standings.board();
  if (kept) run.backtests = kept->table();
  if (issues) run.census = census_of(run, whole);
  if (issues) pool_newcomers(run, extras.future);
  report_progress("Done", 1);
  return run;
}

Run::Run(std::shared_ptr<const RunState> state) : state_(std::move(state)) {}

Table Run::backtests() const {
  if (state_->backtests) return *state_->backtests;
  RunOptions keeping = options();
  keeping.save_backtests = true;
  const Panel given = without_found_season(history(), state_->job);
  return run_job(given, keeping, {}, {}, false).backtests.value_or(Table());
}

Run run_forecast(const Panel& history, const RunOptions& options, const RunExtras& extras,
                 Notes notes) {
  return finished(run_job(history, options, extras, std::move(notes), true), nullptr,
                  extras.future);
}

Run run_forecast(const Rows& rows, const RunOptions& options, RunExtras extras) {
  const ThreadLimit limit(checked(options).threads);
  Notes notes;
  const Panel panel = make_panel(rows, options.panel, notes);
  if (extras.future == nullptr) extras.future = &rows;
  return finished(run_job(panel, options, extras, std::move(notes), true, 0, &rows), &rows,
                  extras.future);
}

}  // namespace forepanel
