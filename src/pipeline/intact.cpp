#include "pipeline/intact.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "panel/intact.hpp"

namespace forepanel {
namespace {

/// The job's clock is negative in the backtests.
bool is_clock(Time clock) { return clock >= -largest_count && clock <= largest_count; }

bool is_intact(const Marks& marks) {
  return is_count(marks.n_cells) && is_count(marks.n_scaled) &&
         std::ranges::all_of(marks.covered, is_count);
}

bool is_intact(const std::vector<GroupStep>& steps, const Job& job) {
  return steps.size() <= job.horizon() &&
         std::ranges::all_of(steps, is_count, &GroupStep::n_series);
}

bool is_intact(const Tally& tally, const Job& job) {
  const auto has_marks = [](const auto& entry) { return is_intact(entry.second); };
  return std::ranges::all_of(tally.by_step, has_marks) &&
         std::ranges::all_of(tally.by_time, has_marks) &&
         std::ranges::all_of(tally.group_errors, [&](const auto& entry) {
           return is_clock(entry.first.second) && !entry.second.empty() &&
                  is_intact(entry.second, job);
         });
}

bool is_intact(const Census& census, const Job& job) {
  return census.weights.size() == job.setup.members.size() &&
         std::ranges::all_of(census.groups,
                             [&](const auto& entry) { return is_intact(entry.second.steps, job); });
}

bool is_intact(const Column& column, std::size_t n_rows) {
  using Kind = Column::Kind;
  const bool is_coded = column.kind == Kind::text || column.kind == Kind::series;
  return column.kind <= Kind::text && column.size() == n_rows &&
         (!is_coded || std::ranges::all_of(column.integers, [&](std::int64_t code) {
           return code >= -1 && code < std::ssize(column.labels);
         }));
}

bool is_intact(const Panel& history, const Job& job) {
  const Calendar& calendar = history.calendar();
  if ((history.n_series() == 0 && job.role != JobRole::part) || !is_intact(calendar) ||
      !is_intact(job.calendar) || calendar.unit != job.calendar.unit ||
      calendar.step != job.calendar.step) {
    return false;
  }
  for (std::size_t i = 0; i < history.n_series(); ++i) {
    if (history.length(i) == 0) return false;
  }
  for (std::size_t c = 0; c < history.n_covariates(); ++c) {
    if (history.covariate_role(c) > Role::historical) return false;
  }
  return true;
}

bool is_intact(const Track* track) {
  return track != nullptr && is_intact(track->in_backtests) && is_intact(track->since_issue) &&
         std::ranges::all_of(track->open, is_clock, &OpenForecast::clock);
}

}  // namespace

bool is_intact(const RunState& run) {
  const Job& job = run.job;
  const std::size_t n_series = run.history.n_series();
  std::size_t n_tracks = 0;
  for (const Block& block : run.blocks) n_tracks += block.tracks.size();
  return n_tracks == n_series && is_intact(run.history, job) && is_clock(job.clock) &&
         run.groups.size() == (job.group_columns.empty() ? 0 : n_series) && run.kept.is_intact() &&
         is_intact(run.tally, job) && (run.is_part() || is_intact(run.census, job)) &&
         job.role <= JobRole::part && run.newcomers.is_intact(job.terms()) &&
         std::ranges::all_of(run.tracks(), [](const Track* one) { return is_intact(one); }) &&
         std::ranges::all_of(run.leaderboard.columns, [&](const Column& column) {
           return is_intact(column, run.leaderboard.n_rows());
         });
}

}  // namespace forepanel
