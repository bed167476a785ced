#pragma once

#include <memory>
#include <string>
#include <vector>

#include "forepanel/scoring/scored_forecast.hpp"
#include "pipeline/backtest_table.hpp"
#include "pipeline/fan.hpp"
#include "pipeline/job.hpp"
#include "pipeline/opinions.hpp"

namespace forepanel {

/// The backtests of some series.
class Trial {
 public:
  /// `kept` may be null. `positions` are those of the series in its panel.
  Trial(const Job& job, const Panel& panel, BacktestTable* kept,
        std::span<const std::size_t> positions);

  /// Backtests one member, and notes the series that it refuses.
  void run(std::size_t member, Notes& notes);

  /// (model, step)
  [[nodiscard]] View<const Opinion, 2> opinions(std::size_t series, std::size_t window) const {
    return opinions_[origin(series, window)];
  }

  /// Where the combination's forecast goes. It stays empty if no model gave one.
  [[nodiscard]] Fan& fan(std::size_t series, std::size_t window) {
    return fans_[origin(series, window)];
  }

  /// Scores the combination, and returns all scores in the order of `Job::labels`.
  [[nodiscard]] std::vector<ScoredPtr> finish();

 private:
  [[nodiscard]] std::size_t origin(std::size_t series, std::size_t window) const {
    return series * job_.setup.plan.n_windows() + window;
  }

  void score(std::size_t row, std::span<const std::size_t> series, std::size_t window,
             const Forecast& forecast);

  const Job& job_;
  const Panel& panel_;
  BacktestTable* kept_;
  std::span<const std::size_t> positions_;
  std::vector<std::shared_ptr<ScoredForecast>> scored_;  ///< (label)
  Opinions opinions_;
  std::vector<Fan> fans_;
};

/// The outcomes of the windows that are scored, with their scales.
[[nodiscard]] CellsPtr cells_of(const Panel& panel, const Setup& setup);

/// Why a model refused a series, without the way out: the main job takes its own.
[[nodiscard]] std::string cause_of(const Failure& failure);

}  // namespace forepanel
