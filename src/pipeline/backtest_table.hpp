#pragma once

#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/forecast.hpp"
#include "forepanel/scoring/cells.hpp"

namespace forepanel {

/// Gathers the backtest forecasts of a whole panel, for `Run::backtests`.
class BacktestTable {
 public:
  /// `levels` are those of the quantiles.
  BacktestTable(Panel panel, CellsPtr cells, std::vector<std::string> labels,
                std::vector<double> levels);

  /// Copies a forecast to its cells. Several threads may keep different windows at once.
  void keep(std::size_t label, std::span<const SeriesCutoff> windows, const Forecast& forecast);

  [[nodiscard]] Table table() const;

 private:
  Panel panel_;
  CellsPtr cells_;
  std::vector<std::string> labels_;
  std::vector<double> levels_;
  Array<double, 3> forecasts_;  ///< (label, mean | median | levels, cell)
};

}  // namespace forepanel
