#include "forepanel/scoring/forecast_panel.hpp"

#include <cmath>
#include <map>

namespace forepanel {
namespace {

/// The cells of the windows whose scale can divide a loss.
CellSet scalable_cells(const HoldoutCells& cells, const std::vector<double>& scales) {
  std::size_t window = 0;
  return CellSet::where(cells.n_cells(), [&](std::size_t cell) {
    while (cell >= cells.first_cell[window + 1]) ++window;
    return scales[window] > 0 && std::isfinite(scales[window]);
  });
}

ScoreSum sum_windows(const ForecastPanel& whole, const ScorePanel& panel, std::size_t model,
                     std::size_t first_window, std::size_t end_window) {
  const ScorePanel::Entry& entry = panel.entries[model];
  const HoldoutCells& cells = *whole.cells;
  const std::vector<double>& scales = whole.scales_of(panel);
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
    if (panel.score.kind->is_rooted) sum = std::sqrt(sum * static_cast<double>(count));
    total.sum += panel.score.kind->is_scaled ? sum / scales[window] : sum;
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
  return sum_windows(*this, panel, model, 0, cells->n_windows());
}

ScoreSum ForecastPanel::of_cohort(const ScorePanel& panel, std::size_t model,
                                  std::size_t cohort) const {
  return sum_windows(*this, panel, model, cells->first_window[cohort],
                     cells->first_window[cohort + 1]);
}

ScoreSum ForecastPanel::of_window(const ScorePanel& panel, std::size_t model,
                                  std::size_t window) const {
  return sum_windows(*this, panel, model, window, window + 1);
}

std::vector<double> ForecastPanel::terms(const ScorePanel& panel, std::size_t model) const {
  std::vector<double> values(cells->n_cells(), not_a_number);
  const ScorePanel::Entry& entry = panel.entries[model];
  if (!entry.is_member) return values;
  const ScoreKind& kind = *panel.score.kind;
  for (std::size_t w = 0; w < cells->n_windows(); ++w) {
    const double root = kind.is_rooted ? of_window(panel, model, w).per_cell() : 0;
    const double scale = kind.is_scaled ? scales_of(panel)[w] : 1;
    for (std::size_t cell = cells->first_cell[w]; cell < cells->first_cell[w + 1]; ++cell) {
      if (!panel.cells.contains(cell)) continue;
      values[cell] = kind.is_rooted ? root : (*entry.losses)(cell) / scale;
    }
  }
  return values;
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
  std::map<const std::vector<double>*, CellSet> scalable;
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
    if (!score.score.kind->is_scaled) continue;
    const auto [known, is_new] = scalable.try_emplace(&scales_of(score));
    if (is_new) known->second = scalable_cells(*cells, scales_of(score));
    score.cells &= known->second;
  }
}

}  // namespace forepanel
