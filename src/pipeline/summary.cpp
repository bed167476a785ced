// What a run says about itself: its summary and its notes.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "pipeline/drift.hpp"
#include "pipeline/state.hpp"

namespace forepanel {
namespace {

/// Below this mean weight of the models that read them, covariates hardly move the forecast.
constexpr double least_covariate_weight = 0.1;

double mean_weight(const Census& census, std::size_t member) {
  return census.weights[member].value() / static_cast<double>(census.n_series);
}

void note_panel(const RunState& run, Notes& notes) {
  const Job& job = run.job;
  note_drift(run.tally, job.coverages(), notes);
  if (job.setup.plan.horizon < job.horizon()) {
    notes.push_back({"", "short_backtest",
                     concat("The series are short, so the backtests cover ", job.setup.plan.horizon,
                            " of the ", job.horizon(), " steps; later bounds are extrapolated.")});
  }
  if (run.census.n_short > 0) {
    notes.push_back({"", "partial_totals",
                     concat("Group totals lack ",
                            count_of(static_cast<std::size_t>(run.census.n_short), "stale series",
                                     "stale series"),
                            " from where their forecasts end; see `n_series`.")});
  }
  if (run.history.n_covariates() == 0 && !job.options.country) return;
  double weight = 0;
  for (std::size_t m = 0; m < job.setup.members.size(); ++m) {
    if (job.setup.members[m].reads_covariates()) weight += mean_weight(run.census, m);
  }
  if (weight >= least_covariate_weight) return;
  notes.push_back({"", "covariates_unused",
                   concat("Models that read covariates or holidays have ",
                          static_cast<int>(std::lround(100 * weight)),
                          "% of the weight, so those hardly move the forecast.")});
}

void note_stale_series(const Panel& panel, const Job& job, Notes& notes) {
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    const std::size_t lag = job.lag(panel, i);
    if (lag == 0) continue;
    notes.push_back(
        {panel.id(i), "stale",
         concat("It ends on ", job.calendar.format(panel.last_time(i)), " and the panel on ",
                job.calendar.format(job.last), "; its forecast follows its own end",
                lag < job.horizon() ? "." : ", and so lies wholly in the past.")});
  }
}

}  // namespace

Notes Run::notes() const {
  Notes notes = state_->notes;
  if (!state_->is_part()) note_panel(*state_, notes);
  note_stale_series(history(), state_->job, notes);
  state_->newcomers.add_notes(notes);
  for (const Block& block : state_->blocks) {
    notes.insert(notes.end(), block.backtest_notes.begin(), block.backtest_notes.end());
    notes.insert(notes.end(), block.notes.begin(), block.notes.end());
  }
  // The lead speaks for the whole panel.
  if (state_->is_part()) std::erase_if(notes, [](const Note& note) { return note.id.empty(); });
  std::ranges::stable_sort(notes, {}, &Note::id);
  return notes;
}

Value Run::summary() const {
  require(!state_->is_part(), "the lead of a run in parts has its summary");
  const Job& job = state_->job;
  const Census& census = state_->census;
  const Setup& setup = job.setup;
  Value::Map weights;
  for (std::size_t m = 0; m < setup.members.size(); ++m) {
    weights.emplace_back(setup.members[m].label, mean_weight(census, m));
  }
  const Value options = to_options(job.options);
  Value::Map summary{{"n_series", census.n_series},
                     {"n_rows", census.n_values},
                     {"n_sparse", census.n_sparse},
                     {"n_sampled", state_->blocks[0].tracks.size()},
                     {"n_parts", job.role == JobRole::lead ? job.routing.n_parts + 1 : 1},
                     {"frequency", job.calendar.description()},
                     {"last_time", job.calendar.format(job.last)},
                     {"season_length", job.calendar.season_length},
                     {"seasons", Value::list_of(setup.seasons)},
                     {"n_windows", setup.plan.n_windows() - setup.n_warm_up},
                     {"backtest_horizon", setup.plan.horizon},
                     {"step_size", setup.step},
                     {"forecast_by", job.labels().front()},
                     {"weights", std::move(weights)},
                     {"choices", Value::list_of(setup.choices)},
                     {"group_cols", Value::list_of(job.group_columns)}};
  Value::Map roles;
  for (std::size_t c = 0; c < history().n_covariates(); ++c) {
    constexpr std::array names = {"static", "known_future", "historical"};
    roles.emplace_back(history().covariate_name(c),
                       names.at(static_cast<std::size_t>(history().covariate_role(c))));
  }
  summary.emplace_back("covariates", std::move(roles));
  for (const char* name : {"horizon", "level", "preset", "total_steps", "save_backtests"}) {
    summary.emplace_back(name, *options.find(name));
  }
  if (const auto& counts = state_->latest_update) {
    Value::Map update{{"was_refitted", state_->is_fresh}, {"has_news", counts->any()}};
    UpdateCounts::fields(*counts,
                         [&](const char* name, auto count) { update.emplace_back(name, count); });
    summary.emplace_back("update", std::move(update));
  }
  return summary;
}

}  // namespace forepanel
