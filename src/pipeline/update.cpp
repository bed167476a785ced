#include <algorithm>
#include <mutex>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/pipeline/parts.hpp"
#include "pipeline/advance.hpp"
#include "pipeline/covariate_gaps.hpp"
#include "pipeline/groups.hpp"
#include "pipeline/outlook.hpp"
#include "pipeline/state.hpp"

namespace forepanel {
namespace {

/// All rows of a run, old and new.
struct Merged {
  KeptRows rows;
  Panel history;
  Notes notes;
};

/// A column that was left out of the file would silently keep its last value.
void require_historical_columns(const Panel& history, const Rows& rows) {
  for (std::size_t c = 0; c < history.n_covariates(); ++c) {
    const std::string& name = history.covariate_name(c);
    if (history.covariate_role(c) != Role::historical ||
        std::ranges::find(rows.covariates, name, &Rows::Extra::name) != rows.covariates.end()) {
      continue;
    }
    fail(ErrorCode::invalid_data, "the run reads the column '", name, "', which the new rows lack");
  }
}

/// Builds the panel from all rows at once, so that every policy acts as in a fresh run.
Merged merge(const RunState& run, const Rows& rows, const Rows* future, const Job& moved) {
  if (!rows.times.empty()) require_historical_columns(run.history, rows);
  const PanelOptions& options = run.job.options.panel;
  const KeptRows past = options.aggregate ? KeptRows() : KeptRows::of(run.history);
  std::vector<Rows> layers = {run.kept.view(), past.view(), rows};
  if (future != nullptr) {
    // A plan overrules an older one, but not what happened, and it holds no outcomes.
    Rows plan = *future;
    plan.values = {};
    layers.insert(layers.begin() + 1, std::move(plan));
  }
  KeptRows all = KeptRows::overlay(layers, run.history);
  Notes notes;
  const Rows united = all.view();
  Panel history = run.is_part() && !has_values(united)
                      ? run.history
                      : make_panel_on(moved.calendar, united, options, notes, moved.fill_limit());
  if (future != nullptr || !run.kept.times.empty()) {
    std::erase_if(notes, [](const Note& note) {
      return note.code == "empty_ends" || note.code == "no_values";
    });
  }
  require_room(run.job.options, history.n_series());
  return {std::move(all), std::move(history), std::move(notes)};
}

bool lists_new_id(const RunState& run, const Rows* future) {
  if (future == nullptr) return false;
  const auto positions = origins_with_newcomers(run).find(future->ids);
  return !std::ranges::all_of(positions, [](auto position) { return position.has_value(); });
}

std::vector<std::string> regroup(const RunState& before, const Panel& history,
                                 const Changes& changes, const Groups* groups) {
  if (before.job.group_columns.empty()) return {};
  require(groups == nullptr || groups->columns == before.job.group_columns,
          "the run is grouped by ", list_items(before.job.group_columns));
  std::vector<std::string> known(history.n_series());
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (const auto old = changes.series[i].before) known[i] = before.groups[*old];
  }
  return groups_of(history, groups, std::move(known));
}

void advance_all(RunState& run, const Advance& advance, Time last) {
  const std::size_t n_teaching = run.is_part() ? 0 : 1;
  run.blocks = regrouped(std::move(run.blocks), advance, run.job, !run.is_part());
  if (!run.is_part()) run.tally.add(advance_teaching(run.blocks[0], run.job, last, advance));
  std::mutex mutex;
  parallel_for(run.blocks.size() - n_teaching, [&](std::size_t k) {
    const Tally tally = advance_block(run.blocks[n_teaching + k], run.job, advance);
    const std::scoped_lock lock(mutex);
    run.tally.add(tally);
  });
  if (run.is_part()) return;
  run.tally.forget_oldest();
  run.census = census_of(run, advance.whole);
}

/// Hands the record of what `before` issued, and its open forecasts, to a fresh run of its rows.
void keep_issued(const RunState& before, RunState& fresh) {
  for (const auto marks : {&Tally::by_step, &Tally::by_time}) {
    if (before.is_part()) break;  // Its lead has gathered them.
    const auto& old = before.tally.*marks;
    (fresh.tally.*marks).insert(old.lower_bound({Source::issued, INT64_MIN}), old.end());
  }
  const std::vector<const Track*> tracks = before.tracks();
  for (Block& block : fresh.blocks) {
    for (std::size_t k = 0; k < block.tracks.size(); ++k) {
      const Track& old = *tracks[block.positions[k]];
      Track& track = block.tracks[k];
      track.since_issue = old.since_issue;
      track.open.insert(track.open.begin(), old.open.begin(), old.open.end() - 1);
      // They are still scored, but their models are no longer the job's.
      for (OpenForecast& open : std::span(track.open).first(old.open.size() - 1)) {
        open.offsets = {};
        open.signs = {};
      }
    }
  }
}

}  // namespace

RunState refitted_state(const RunState& run, const RunState* empty_part) {
  const Job& job = run.job;
  const Rows future = run.kept.view();
  const Groups groups = groups_table(run.history, job.group_columns, run.groups);
  Notes notes = run.notes;
  std::erase_if(notes, [](const Note& note) {
    return note.code == "new_series" || note.code == "covariate_filled";
  });
  RunState fresh = empty_part != nullptr && run.history.n_series() == 0
                       ? *empty_part
                       : run_job(without_found_season(run.history, job), job.options,
                                 {&future, &groups}, std::move(notes),
                                 {.clock = job.clock, .whole = &job, .empty_part = empty_part});
  keep_issued(run, fresh);
  fresh.kept = run.kept;
  fresh.latest_update = run.latest_update;
  fresh.newcomers.ids = run.newcomers.ids;
  pool_newcomers(fresh, nullptr);
  return fresh;
}

Run Run::refitted() const {
  return Run(std::make_shared<RunState>(refitted_state(*state_, nullptr)));
}

Run Run::update(const Rows& rows, const RunExtras& extras, bool refit) const {
  const RunState& before = *state_;
  const bool is_whole = before.job.role == JobRole::whole;
  require(is_whole || !refit, "the parts of a run are refitted through its lead's brief");
  const ThreadLimit limit(options().threads);
  report_progress("Merging", 0);
  Job moved{.options = options(),
            .calendar = before.job.calendar,
            .last = before.job.last,
            .shares_clock = before.job.shares_clock};
  if (extras.whole != nullptr) {
    moved.last = std::max(moved.last, extras.whole->last(moved.calendar).value_or(moved.last));
  }
  auto [all, history, notes] = merge(before, rows, extras.future, moved);
  if (is_whole) moved.last = last_time_of(history);
  Changes changes = Changes::between(before.history, history);
  KeptRows kept = options().panel.aggregate ? all : all.after(history);
  const bool has_new_future = !kept.is_same(before.kept);
  changes.counts.n_new_plans = has_new_future || lists_new_id(before, extras.future) ? 1 : 0;
  std::vector<std::string> groups = regroup(before, history, changes, extras.groups);
  if (is_whole && !changes.counts.any() && (!refit || before.is_fresh)) return *this;

  RunState run{.job = before.job,
               .history = history,
               .groups = std::move(groups),
               .blocks = before.blocks,
               .notes = std::move(notes),
               .kept = std::move(kept),
               .latest_update = changes.counts,
               .is_fresh = false,
               .tally = before.is_part() ? Tally() : before.tally,
               .leaderboard = before.leaderboard,
               .newcomers = before.newcomers};
  std::ranges::move(changes.notes, std::back_inserter(run.notes));
  Share whole{fill_covariate_gaps(history, run.job.setup.flags, run.notes), {}, run.groups};
  const Rows future = all.view();
  whole.future = outlook_of(whole.panel, &future, moved, run.notes);
  report_progress("Updating", 0);
  advance_all(run, {whole, changes.series, has_new_future}, moved.last);
  pool_newcomers(run, extras.future != nullptr ? extras.future : &rows);
  if (refit) run = refitted_state(run, nullptr);
  report_progress("Done", 1);
  return Run(std::make_shared<RunState>(std::move(run)));
}

}  // namespace forepanel
