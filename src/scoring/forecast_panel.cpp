#include "forepanel/scoring/forecast_panel.hpp"

#include <cmath>

namespace forepanel {
namespace {

/// The cells of the windows whose scale can divide a loss.
CellSet scalable_cells(const HoldoutCells& cells) {
  std::size_t window = 0;
  return CellSet::where(cells.n_cells(), [&](std::size_t cell) {
    while (cell >= cells.first_cell[window + 1]) ++window;
    return cells.scales[window] > 0 && std::isfinite(cells.scales[window]);
  });
}

ScoreSum sum_windows(const HoldoutCells& cells, const ScorePanel& panel, std::size_t model,
                     std::size_t first_window, std::size_t end_window) {
  const ScorePanel::Entry& entry = panel.entries[model];
  ScoreSum total;
  if (!entry.is_member) return total;
  const double* losses = entry.losses->data();
  for (std::size_t window = first_window; window < end_window; ++window) {
    const std::size_t begin = cells.first_cell[window];
    const std::size_t end = cells.first_cell[window + 1];
    const std::size_t count = panel.cells.count(begin, end);
    if (count == 0) continue;
    double sum = 0;
    for (std::size_t cell = begin; cell < end; ++cell) {
      if (count == end - begin || panel.cells.contains(cell)) sum += losses[cell];
    }
    total.sum += panel.score.kind->is_scaled ? sum / cells.scales[window] : sum;
    total.n_cells += count;
  }
  return total;
}

}  // namespace

std::string ScorePanel::status(std::size_t model) const {
  const Entry& entry = entries[model];
  if (entry.is_member && cells.count() > 0) return "scored";
  return concat("na: ", entry.reason.empty() ? "no_scored_cohorts" : entry.reason);
}

const ScorePanel& ForecastPanel::operator[](std::string_view score) const {
  std::vector<std::string> names;
  for (const ScorePanel& panel : scores) {
    if (panel.score.name == score) return panel;
    names.push_back(panel.score.name);
  }
  fail(ErrorCode::invalid_argument, "the panel has no score '", score, "'; it has ",
       list_items(names, names.size()));
}

std::vector<std::string> ForecastPanel::members(const ScorePanel& panel) const {
  std::vector<std::string> names;
  for (std::size_t model = 0; model < models.size(); ++model) {
    if (panel.entries[model].is_member) names.push_back(models[model]);
  }
  return names;
}

ScoreSum ForecastPanel::total(const ScorePanel& panel, std::size_t model) const {
  return sum_windows(*cells, panel, model, 0, cells->n_windows());
}

ScoreSum ForecastPanel::of_cohort(const ScorePanel& panel, std::size_t model,
                                  std::size_t cohort) const {
  return sum_windows(*cells, panel, model, cells->first_window[cohort],
                     cells->first_window[cohort + 1]);
}

ScoreSum ForecastPanel::of_window(const ScorePanel& panel, std::size_t model,
                                  std::size_t window) const {
  return sum_windows(*cells, panel, model, window, window + 1);
}

ForecastPanel ForecastPanel::restricted(const CellSet& kept) const {
  ForecastPanel panel = *this;
  for (ScorePanel& score : panel.scores) {
    for (ScorePanel::Entry& entry : score.entries) entry.offered &= kept;
  }
  panel.intersect();
  return panel;
}

ForecastPanel ForecastPanel::until(Time limit) const {
  const auto& times = cells->times;
  return restricted(
      CellSet::where(times.size(), [&](std::size_t cell) { return times[cell] <= limit; }));
}

void ForecastPanel::intersect() {
  const CellSet scalable = scalable_cells(*cells);
  for (ScorePanel& score : scores) {
    score.cells = CellSet(cells->n_cells());
    bool is_first = true;
    for (ScorePanel::Entry& entry : score.entries) {
      entry.is_member = entry.reason.empty() && entry.offered.count() > 0;
      if (!entry.is_member) continue;
      if (is_first) score.cells = entry.offered;
      score.cells &= entry.offered;
      is_first = false;
    }
    if (score.score.kind->is_scaled) score.cells &= scalable;
  }
}

}  // namespace forepanel
