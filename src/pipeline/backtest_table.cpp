#include "pipeline/backtest_table.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

namespace forepanel {

BacktestTable::BacktestTable(Panel panel, CellsPtr cells, std::vector<std::string> labels,
                             std::vector<double> levels)
    : panel_(std::move(panel)),
      cells_(std::move(cells)),
      labels_(std::move(labels)),
      levels_(std::move(levels)) {
  const Shape<3> shape{labels_.size(), 2 + levels_.size(), cells_->n_cells()};
  require(static_cast<double>(shape[0] * shape[1] * shape[2]) <= max_cells,
          "the backtests would hold more than ", max_cells,
          " numbers; keep those of fewer series, `models` or `cutoffs`");
  forecasts_ = {shape, not_a_number};
}

void BacktestTable::keep(std::size_t label, std::span<const SeriesCutoff> windows,
                         const Forecast& forecast) {
  const View<double, 2> columns = forecasts_[label];
  const Array<double, 3> quantiles =
      forecast.why_not(Offer::quantiles) ? Array<double, 3>() : forecast.quantiles(levels_);
  for (std::size_t k = 0; k < windows.size(); ++k) {
    const auto [series, cutoff] = windows[k];
    const auto outcomes = panel_.values(series).subspan(panel_.rows_until(series, cutoff));
    std::size_t cell = cells_->first_cell[cells_->window_at(windows[k])];
    for (std::size_t h = 0; h < forecast.horizon(); ++h) {
      if (std::isnan(outcomes[h])) continue;  // A missing outcome has no cell.
      columns(0, cell) = forecast.mean()(k, h);
      columns(1, cell) = forecast.median()(k, h);
      for (std::size_t q = 0; q < quantiles.extent(2); ++q)
        columns(2 + q, cell) = quantiles(k, h, q);
      ++cell;
    }
  }
}

Table BacktestTable::table() const {
  const HoldoutCells& cells = *cells_;
  std::vector<std::int64_t> series;
  std::vector<Time> cutoffs;
  for (std::size_t i = 0; i < cells.n_cohorts(); ++i) {
    for (std::size_t w = cells.first_window[i]; w < cells.first_window[i + 1]; ++w) {
      series.resize(cells.first_cell[w + 1], static_cast<std::int64_t>(i));
      cutoffs.resize(cells.first_cell[w + 1], cells.cutoffs[w]);
    }
  }
  Table table;
  table.add_coded("id", std::move(series), cells.ids, Column::Kind::series);
  table.add_integers("time", cells.times, Column::Kind::time);
  table.add_integers("cutoff", std::move(cutoffs), Column::Kind::time);
  table.add_reals("target", cells.values);

  std::vector<std::string> suffixes = {"", "-median"};
  for (const double level : levels_) {
    suffixes.push_back(quantile_column(level).substr(std::string_view("forecast").size()));
  }
  for (std::size_t label = 0; label < labels_.size(); ++label) {
    for (std::size_t k = 0; k < suffixes.size(); ++k) {
      const auto values = forecasts_[label][k];
      if (k >= 2 && std::ranges::all_of(values, [](double y) { return std::isnan(y); })) continue;
      table.add_reals(concat(labels_[label], suffixes[k]), {values.begin(), values.end()});
    }
  }
  return table;
}

}  // namespace forepanel
