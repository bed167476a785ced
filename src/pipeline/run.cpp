#include "forepanel/pipeline/run.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/pipeline/parts.hpp"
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
             const RunExtras& extras, const JobStart& start) {
  Job job{.options = options,
          .calendar = history.calendar(),
          .sample_limit = sample.limit,
          .last = last_time_of(history),
          .clock = start.clock};
  job.calendar.season_length = options.panel.season_length.value_or(job.calendar.season_length);
  job.setup = Setup::choose(history.select(sample.teachers).with_season(job.calendar.season_length),
                            options);
  job.calendar.season_length = job.setup.season_length();
  if (extras.groups != nullptr) job.group_columns = extras.groups->columns;
  if (const Job* whole = start.whole) {
    job.role = whole->role;
    job.routing = whole->routing;
    job.shares_clock = whole->shares_clock;
    job.last = std::max(job.last, whole->last);
  }
  return job;
}

/// Starts the blocks of `series`, a few at a time. Returns the totals of their backtests.
BoardTotals serve(RunState& run, const Start& like, std::span<const std::size_t> series,
                  double progress) {
  const std::size_t size = block_size(run.job);
  const std::size_t n_before = run.blocks.size();
  run.blocks.resize(n_before + (series.size() + size - 1) / size);
  BoardTotals all;
  std::mutex mutex;
  std::atomic<std::size_t> n_done = 0;
  parallel_blocks(series.size(), size, [&](std::size_t begin, std::size_t end) {
    const auto own = series.subspan(begin, end - begin);
    auto [block, tally, scored] =
        start_block(run.job, {like.whole, {own.begin(), own.end()}, like.kept, like.issues});
    const BoardTotals totals = shared_totals(std::move(scored), run.job.ranked);
    run.blocks[n_before + begin / size] = std::move(block);
    const double done = static_cast<double>(n_done += own.size());
    report_progress("Forecasting",
                    std::lerp(progress, 1, done / static_cast<double>(series.size())));
    const std::scoped_lock lock(mutex);
    run.tally.add(tally);
    all.add(totals);
  });
  return all;
}

/// Lets the sample teach the job, and serves the other series.
void teach_and_serve(RunState& run, const Start& start, std::span<const std::size_t> others) {
  const double teaching = cost_of_teaching * static_cast<double>(start.positions.size());
  const double progress = teaching / (teaching + static_cast<double>(others.size()));
  StartedBlock first = start_teaching(run.job, start, progress);
  Standings standings(std::move(first.scored), first.block.backtest_notes);
  run.job.ranked = standings.ranked();
  run.blocks.push_back(std::move(first.block));
  run.tally = std::move(first.tally);
  standings.add(serve(run, start, others, progress));
  run.leaderboard = standings.board();
  if (run.job.role == JobRole::lead) {
    run.standings = std::move(standings);
  } else {
    run.job.backtest_fits.clear();
  }
}

/// Integer series that all start together are taken to count their own steps.
bool shares_clock(const Panel& panel) {
  for (std::size_t i = 1; i < panel.n_series(); ++i) {
    if (panel.time(i, 0) != panel.time(0, 0)) return true;
  }
  return panel.calendar().is_dated();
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

}  // namespace

Run finished(RunState run, const Rows* rows, const Rows* future) {
  run.kept = rows_to_keep(run, rows, future);
  return Run(std::make_shared<RunState>(std::move(run)));
}

void require_room(const RunOptions& options, std::size_t n_series) {
  const std::size_t n_columns = 4 + 2 * options.level.size();
  static_cast<void>(checked_horizon(options.horizon, n_series * n_columns));
}

bool has_values(const Rows& rows) {
  return !std::ranges::all_of(rows.values, [](double y) { return std::isnan(y); });
}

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
                 Notes notes, const JobStart& start) {
  const ThreadLimit limit(checked(options).threads);
  require(history.n_series() > 0, "the panel has no series");
  history.require_length(1, "a forecast");
  require_room(options, history.n_series());
  const RunState* taught = start.empty_part;
  const Sample sample = taught != nullptr ? Sample::none_of(history) : Sample::of(history, options);
  RunState run =
      taught != nullptr
          ? *taught
          : RunState{.job = plan_job(history, sample, options, extras, start), .history = history};
  const Job& job = run.job;
  run.history = history.with_season(job.calendar.season_length);
  run.groups = groups_of(history, extras.groups);
  run.notes = std::move(notes);
  Share whole{fill_covariate_gaps(run.history, job.setup.flags, run.notes), {}, run.groups};
  if (start.issues)
    whole.future = outlook_of(whole.panel, extras.future, job, run.notes, start.past);
  std::optional<BacktestTable> kept;
  if (options.save_backtests) {
    kept.emplace(whole.panel, cells_of(whole.panel, job.setup), job.labels(),
                 interval_quantiles(options.level));
  }

  const Start first{whole, sample.teachers, kept ? &*kept : nullptr, start.issues};
  if (run.is_part()) {
    run.totals = serve(run, first, sample.others, 0);
  } else {
    teach_and_serve(run, first, sample.others);
  }
  if (kept) run.backtests = kept->table();
  if (start.issues && !run.is_part()) run.census = census_of(run, whole);
  if (start.issues) pool_newcomers(run, extras.future);
  report_progress("Done", 1);
  return run;
}

Run::Run(std::shared_ptr<const RunState> state) : state_(std::move(state)) {}

bool Run::has_kept_backtests() const { return state_->backtests.has_value(); }
const Routing& Run::routing() const { return state_->job.routing; }

Table Run::backtests() const {
  if (state_->backtests) return *state_->backtests;
  require(state_->job.role == JobRole::whole,
          "a run in parts has backtests only after a fit with `save_backtests`");
  RunOptions keeping = options();
  keeping.save_backtests = true;
  const Panel given = without_found_season(history(), state_->job);
  return run_job(given, keeping, {}, {}, {.issues = false}).backtests.value_or(Table());
}

Run run_forecast(const Panel& history, const RunOptions& options, const RunExtras& extras,
                 Notes notes) {
  RunOptions settled = options;
  settled.panel.aggregate.reset();  // The rows behind it are gone, so updates take whole periods.
  return finished(run_job(history, settled, extras, std::move(notes), {}), nullptr, extras.future);
}

Run run_forecast(const Rows& rows, const RunOptions& options, RunExtras extras) {
  const ThreadLimit limit(checked(options).threads);
  Notes notes;
  Panel panel = make_panel(rows, options.panel, notes);
  if (extras.future == nullptr) extras.future = &rows;
  std::optional<Job> whole;
  if (extras.whole != nullptr) {
    whole =
        Job{.last = extras.whole->last(panel.calendar()).value_or(last_time_of(panel)),
            .role = JobRole::lead,
            .routing = extras.whole->routing(),
            .shares_clock = options.panel.gaps == PanelOptions::Gaps::zero && shares_clock(panel)};
    if (whole->shares_clock) {
      notes.clear();
      panel = make_panel_on(Calendar(panel.calendar()), rows, options.panel, notes, whole->last);
    }
  }
  const JobStart start{.past = &rows, .whole = whole ? &*whole : nullptr};
  return finished(run_job(panel, options, extras, std::move(notes), start), &rows, extras.future);
}

}  // namespace forepanel
