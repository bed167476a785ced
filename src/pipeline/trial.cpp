#include "pipeline/trial.hpp"

#include <cmath>

#include "forepanel/backtest/backtest.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/ranked_board.hpp"
#include "pipeline/spread.hpp"

namespace forepanel {
namespace {

SeriesCutoff cutoff_of(const Panel& panel, std::size_t series, std::size_t train_length) {
  return {series, panel.time(series, static_cast<std::int64_t>(train_length) - 1)};
}

CellsPtr cells_of(const Panel& panel, const Plan& plan) {
  std::vector<SeriesCutoff> windows;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (std::size_t w = 0; w < plan.n_windows(); ++w) {
      const std::size_t rows = plan.train_length(panel, i, w);
      if (rows > 0) windows.push_back(cutoff_of(panel, i, rows));
    }
  }
  auto cells = std::make_shared<HoldoutCells>(HoldoutCells::of(panel, windows, plan.horizon));
  scale_young_windows(*cells, panel);
  return cells;
}

/// Copies a forecast to its cells. A missing outcome has none.
void keep(Trial& trial, const Panel& panel, std::span<const SeriesCutoff> windows,
          const Forecast& forecast, std::span<const double> levels) {
  const HoldoutCells& cells = *trial.scored->cells();
  if (forecast.why_not(Offer::quantiles)) levels = {};
  const Array<double, 3> quantiles =
      levels.empty() ? Array<double, 3>() : forecast.quantiles(levels);
  for (std::size_t k = 0; k < windows.size(); ++k) {
    const auto [series, cutoff] = windows[k];
    const auto outcomes = panel.values(series).subspan(panel.rows_until(series, cutoff));
    std::size_t cell = cells.first_cell[cells.window_at(windows[k])];
    for (std::size_t h = 0; h < forecast.horizon(); ++h) {
      if (std::isnan(outcomes[h])) continue;
      trial.forecasts(0, cell) = forecast.mean()(k, h);
      trial.forecasts(1, cell) = forecast.median()(k, h);
      for (std::size_t q = 0; q < levels.size(); ++q)
        trial.forecasts(2 + q, cell) = quantiles(k, h, q);
      ++cell;
    }
  }
}

Trial run_trial(const ModelPtr& model, const Panel& panel, const Setup& setup,
                const CellsPtr& cells) {
  const Plan& plan = setup.plan;
  const ScoreOptions scoring{.scores = {"mase", "scaled_pinball", "scaled_crps", "pinball", "crps",
                                        "absolute_error", "squared_error"},
                             .levels = {0.1, 0.25, 0.5, 0.75, 0.9},
                             .each_level = false};
  const auto scored = std::make_shared<ScoredForecast>(std::string(model->name()), cells, scoring);
  Trial trial{model, scored,
              Array<float, 3>({panel.n_series(), plan.horizon, plan.n_windows()},
                              static_cast<float>(not_a_number))};
  if (setup.kept_levels) {
    trial.forecasts =
        Array<double, 2>({2 + setup.kept_levels->size(), cells->n_cells()}, not_a_number);
  }
  trial.failures =
      backtest(*model, panel, plan, setup.refit_every(*model), [&](const Issued& issued) {
        std::vector<SeriesCutoff> windows;
        std::vector<double> scales;
        for (const std::size_t i : issued.series) {
          windows.push_back(cutoff_of(panel, i, plan.train_length(panel, i, issued.window)));
          scales.push_back(cells->scales[cells->window_at(windows.back())]);
        }
        scored->add(windows, issued.forecast);
        if (setup.kept_levels) keep(trial, panel, windows, issued.forecast, *setup.kept_levels);
        const Spread spread(issued.forecast, scales);
        for (std::size_t k = 0; k < issued.series.size(); ++k) {
          const std::size_t i = issued.series[k];
          const auto outcomes = panel.values(i).subspan(plan.train_length(panel, i, issued.window));
          for (std::size_t h = 0; h < plan.horizon; ++h) {
            const double error = outcomes[h] - issued.forecast.median()(k, h);
            trial.errors(i, h, issued.window) = static_cast<float>(spread.measure(k, h, error));
          }
        }
      });
  return trial;
}

}  // namespace

std::vector<Trial> run_trials(const Panel& panel, const Setup& setup) {
  const auto cost = [](const ModelPtr& model) { return model->is_shared() ? 10.0 : 1.0; };
  double total = 0;
  for (const ModelPtr& model : setup.roster) total += cost(model);
  const CellsPtr cells = cells_of(panel, setup.plan);
  std::vector<Trial> trials;
  double done = 0;
  for (const ModelPtr& model : setup.roster) {
    report_progress(concat("Backtesting ", model->name()), trials_progress * done / total);
    trials.push_back(run_trial(model, panel, setup, cells));
    done += cost(model);
  }
  return trials;
}

std::string cause_of(const Failure& failure) {
  return failure.reason.substr(0, failure.reason.rfind("; "));
}

}  // namespace forepanel
