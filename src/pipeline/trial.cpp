#include "pipeline/trial.hpp"

#include <algorithm>
#include <utility>

#include "forepanel/scoring/ranked_board.hpp"

namespace forepanel {
namespace {

SeriesCutoff cutoff_of(const Panel& panel, std::size_t series, std::size_t train_length) {
  return {series, panel.time(series, static_cast<std::int64_t>(train_length) - 1)};
}

/// The panel was too young for a model that it could train later, which says nothing of a series.
bool is_before_first_fit(const Failure& failure, const SharedFits& shared) {
  return !shared.fits.empty() && failure.reason == shared.unserved.reason;
}

}  // namespace

Trial::Trial(const Job& job, const Panel& panel, BacktestTable* kept,
             std::span<const std::size_t> positions)
    : job_(job), panel_(panel), kept_(kept), positions_(positions) {
  const Plan& plan = job.setup.plan;
  const ScoreOptions scoring{.scores = {"mase", "scaled_pinball", "scaled_crps", "pinball", "crps",
                                        "absolute_error", "squared_error"},
                             .levels = {0.1, 0.25, 0.5, 0.75, 0.9},
                             .each_level = false};
  const CellsPtr cells = cells_of(panel, job.setup);
  for (const std::string& label : job.labels()) {
    scored_.push_back(std::make_shared<ScoredForecast>(label, cells, scoring));
  }
  fans_.resize(panel.n_series() * plan.n_windows());
  opinions_ = {{fans_.size(), job.setup.members.size(), plan.horizon}, Opinion{}};
}

void Trial::score(std::size_t row, std::span<const std::size_t> series, std::size_t window,
                  const Forecast& forecast) {
  if (window < job_.setup.n_warm_up) return;
  std::vector<SeriesCutoff> windows;
  windows.reserve(series.size());
  for (const std::size_t i : series) {
    windows.push_back(cutoff_of(panel_, i, job_.setup.plan.train_length(panel_, i, window)));
  }
  scored_[row]->add(windows, forecast);
  if (kept_ == nullptr) return;
  for (SeriesCutoff& where : windows) where.series = positions_[where.series];
  kept_->keep(row, windows, forecast);
}

void Trial::run(std::size_t member, Notes& notes) {
  const auto& [label, model, refit_every] = job_.setup.members[member];
  const std::size_t row = scored_.size() - job_.setup.members.size() + member;
  const auto receive = [&](const Issued& issued) {
    score(row, issued.series, issued.window, issued.forecast);
    std::vector<std::size_t> origins;
    origins.reserve(issued.series.size());
    for (const std::size_t i : issued.series) origins.push_back(origin(i, issued.window));
    take_opinions(issued.forecast, origins, member, opinions_);
  };
  const Plan& plan = job_.setup.plan;
  const Failures failures =
      model->is_shared() ? backtest(*model, job_.backtest_fits[member], panel_, plan, receive)
                         : backtest(*model, panel_, plan, refit_every, receive);
  for (const Failure& failure : failures) {
    if (model->is_shared() && is_before_first_fit(failure, job_.backtest_fits[member])) continue;
    notes.push_back(
        {panel_.id(failure.series), "backtest_skipped",
         concat("Left out of some backtests of ", label, ": ", cause_of(failure), ".")});
  }
}

std::vector<ScoredPtr> Trial::finish() {
  opinions_ = {};
  for (std::size_t w = 0; w < job_.setup.plan.n_windows() && scored_.size() > 1; ++w) {
    std::vector<std::size_t> series;
    std::vector<std::uint64_t> keys;
    std::vector<Fan> fans;
    for (std::size_t i = 0; i < panel_.n_series(); ++i) {
      if (fan(i, w).steps.empty()) continue;
      series.push_back(i);
      keys.push_back(panel_.key(i));
      fans.push_back(std::move(fan(i, w)));
    }
    if (!series.empty()) score(0, series, w, forecast_of(std::move(keys), std::move(fans)));
  }
  return {scored_.begin(), scored_.end()};
}

CellsPtr cells_of(const Panel& panel, const Setup& setup) {
  const Plan& plan = setup.plan;
  std::vector<SeriesCutoff> windows;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (std::size_t w = setup.n_warm_up; w < plan.n_windows(); ++w) {
      const std::size_t rows = plan.train_length(panel, i, w);
      if (rows > 0) windows.push_back(cutoff_of(panel, i, rows));
    }
  }
  auto cells = std::make_shared<HoldoutCells>(HoldoutCells::of(panel, windows, plan.horizon));
  scale_young_windows(*cells, panel);
  return cells;
}

std::string cause_of(const Failure& failure) {
  return failure.reason.substr(0, failure.reason.rfind("; "));
}

}  // namespace forepanel
