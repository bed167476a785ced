#include "pipeline/backtest_table.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

namespace forepanel {

Table backtest_table(const std::vector<Trial>& trials, const Setup& setup) {
  const HoldoutCells& cells = *trials.front().scored->cells();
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
  for (const double level : setup.kept_levels.value_or(std::vector<double>())) {
    suffixes.push_back(quantile_column(level).substr(std::string_view("forecast").size()));
  }
  for (const Trial& trial : trials) {
    for (std::size_t k = 0; k < suffixes.size(); ++k) {
      const auto values = trial.forecasts[k];
      if (k >= 2 && std::ranges::all_of(values, [](double y) { return std::isnan(y); })) continue;
      table.add_reals(concat(trial.model->name(), suffixes[k]), {values.begin(), values.end()});
    }
  }
  return table;
}

}  // namespace forepanel
