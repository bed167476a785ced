#include "forepanel/pipeline/run.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "pipeline/backtest_table.hpp"
#include "pipeline/covariate_gaps.hpp"
#include "pipeline/issuer.hpp"

namespace forepanel {
namespace {

/// Returns whether each series ends before the panel does.
std::vector<bool> note_stale_series(const Panel& panel, Notes& notes) {
  std::vector<bool> is_stale(panel.n_series());
  const Calendar& calendar = panel.calendar();
  if (!calendar.is_dated()) return is_stale;
  Time latest = panel.last_time(0);
  for (std::size_t i = 1; i < panel.n_series(); ++i) latest = std::max(latest, panel.last_time(i));
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    if (calendar.floor_steps(panel.last_time(i), latest) < 1) continue;
    is_stale[i] = true;
    notes.push_back(
        {panel.id(i), "stale",
         concat("It ends on ", calendar.format(panel.last_time(i)), " and the panel on ",
                calendar.format(latest), "; its forecast follows its own end.")});
  }
  return is_stale;
}

void note_backtests(const Panel& panel, const Setup& setup, const std::vector<Trial>& trials,
                    const RunOptions& options, Notes& notes) {
  if (std::cmp_less(setup.plan.horizon, options.horizon)) {
    notes.push_back(
        {"", "short_backtest",
         concat("The series are short, so the backtests cover ", setup.plan.horizon, " of the ",
                options.horizon, " steps; later bounds are extrapolated.")});
  }
  for (std::size_t i = 0; i < panel.n_series() && !setup.plan.fixed.empty(); ++i) {
    std::size_t n_missed = 0;
    for (std::size_t w = 0; w < setup.plan.n_windows(); ++w) {
      n_missed += static_cast<std::size_t>(setup.plan.train_length(panel, i, w) == 0);
    }
    if (n_missed == 0) continue;
    notes.push_back({panel.id(i), "cutoffs_missed",
                     concat("It misses ", n_missed, " of the ", setup.plan.n_windows(),
                            " `cutoffs`: each needs a new row up to it and ",
                            count_of(setup.plan.horizon, "row"), " after it.")});
  }
  for (const Trial& trial : trials) {
    for (const Failure& failure : trial.failures) {
      notes.push_back({panel.id(failure.series), "backtest_skipped",
                       concat("Left out of some backtests of ", trial.model->name(), ": ",
                              cause_of(failure), ".")});
    }
  }
}

/// Each era has its own winner, since later outcomes must not choose for it.
void issue_all(const Panel& panel, const Ranking& ranking, std::size_t horizon, Issuer& issuer,
               Notes& notes) {
  const std::vector<Era> eras = find_eras(panel, horizon);
  std::vector<bool> is_served(panel.n_series());
  for (std::size_t k = 0; k < eras.size(); ++k) {
    report_progress("Forecasting", trials_progress + (1 - trials_progress) *
                                                         static_cast<double>(k) /
                                                         static_cast<double>(eras.size()));
    std::optional<Order> order = ranking.known_at(eras[k].moment);
    if (!order) continue;
    issuer.issue(eras[k].series, *order, eras[k].moment);
    for (const std::size_t i : eras[k].series) is_served[i] = true;
  }
  std::map<Order, std::vector<std::size_t>> alone;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    if (is_served[i]) continue;
    alone[ranking.own(i)].push_back(i);
    notes.push_back({panel.id(i), "local_only",
                     "Up to its end, the panel is too short or too flat to rank the models, so a "
                     "model of this series alone forecasts it."});
  }
  for (const auto& [order, series] : alone) issuer.issue(series, order, std::nullopt);
}

void note_unused_covariates(const Setup& setup, const Issuer& issuer, Notes& notes) {
  if (!setup.has_covariates) return;
  for (const auto& [name, count] : issuer.winners()) {
    if (reads_covariates(name)) continue;
    notes.push_back({"", "covariates_unused",
                     concat(name, " forecast ", count,
                            " series, and it reads neither covariates nor holidays.")});
  }
}

Value summarise(const Panel& panel, const RunOptions& options, const Setup& setup,
                const Issuer& issuer) {
  Value::List models;
  for (const ModelPtr& model : setup.roster) models.emplace_back(std::string(model->name()));
  return Value::Map{{"n_series", panel.n_series()},
                    {"n_rows", panel.n_values()},
                    {"frequency", panel.calendar().description()},
                    {"season_length", panel.calendar().season_length},
                    {"horizon", options.horizon},
                    {"n_windows", setup.plan.n_windows()},
                    {"step_size", setup.step},
                    {"models", models},
                    {"winners", Value::Map(issuer.winners().begin(), issuer.winners().end())}};
}

}  // namespace

Run run_forecast(const Panel& history, const RunOptions& options, const Rows* future, Notes notes) {
  const ThreadLimit limit(checked(options).threads);
  require(history.n_series() > 0, "the panel has no series");
  history.require_length(1, "a forecast");
  if (const auto season = options.panel.season_length;
      season && *season != history.calendar().season_length) {
    PanelData data = history.copy_data();
    data.calendar.season_length = *season;
    return run_forecast(Panel(std::move(data)), options, future, std::move(notes));
  }
  const Panel panel = fill_covariate_gaps(history, notes);
  const std::size_t horizon =
      checked_horizon(options.horizon, panel.n_series() * (4 + 2 * options.level.size()));
  const Setup setup = Setup::choose(panel, options);
  const Outlook outlook(future, horizon);
  outlook.require_complete(panel, note_stale_series(panel, notes));

  const std::vector<Trial> trials = run_trials(panel, setup);
  note_backtests(panel, setup, trials, options, notes);
  const Ranking ranking(trials, notes);
  Issuer issuer(panel, options, setup, trials, outlook, notes);
  issue_all(panel, ranking, horizon, issuer, notes);
  note_unused_covariates(setup, issuer, notes);

  std::ranges::stable_sort(notes, {}, &Note::id);
  report_progress("Done", 1);
  Run run{options,         history,          issuer.table(),
          ranking.board(), std::move(notes), summarise(panel, options, setup, issuer)};
  if (options.save_backtests) run.kept_backtests = backtest_table(trials, setup);
  return run;
}

Table Run::backtests() const {
  if (kept_backtests) return *kept_backtests;
  const ThreadLimit limit(options.threads);
  RunOptions keeping = options;
  keeping.save_backtests = true;
  Notes repeated;
  const Panel panel = fill_covariate_gaps(history, repeated);
  const Setup setup = Setup::choose(panel, keeping);
  return backtest_table(run_trials(panel, setup), setup);
}

Run run_forecast(const Rows& rows, const RunOptions& options, const Rows* future) {
  const ThreadLimit limit(checked(options).threads);
  Notes notes;
  const Panel panel = make_panel(rows, options.panel, notes);
  return run_forecast(panel, options, future != nullptr ? future : &rows, std::move(notes));
}

}  // namespace forepanel
