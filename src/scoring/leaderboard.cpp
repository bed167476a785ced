#include "forepanel/scoring/leaderboard.hpp"

#include <cstdint>
#include <utility>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

std::int64_t as_integer(std::size_t count) { return static_cast<std::int64_t>(count); }

/// Cohorts with a cell on some panel of which the model is a member.
std::int64_t count_cohorts(const ForecastPanel& panel, std::size_t model) {
  const HoldoutCells& cells = *panel.cells;
  CellSet scored(cells.n_cells());
  for (const ScorePanel& score : panel.scores) {
    if (score.entries[model].is_member) scored |= score.cells;
  }
  std::int64_t count = 0;
  for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
    if (scored.count(cells.first_cell_of(cohort), cells.first_cell_of(cohort + 1)) > 0) ++count;
  }
  return count;
}

void add_score(Table& board, const ForecastPanel& panel, const ScorePanel& score,
               std::span<const ScoreSum> totals) {
  std::vector<double> sums;
  std::vector<double> means;
  std::vector<std::string> statuses;
  std::vector<std::int64_t> shared;
  std::vector<std::int64_t> own;
  std::vector<std::int64_t> dropped;
  for (std::size_t model = 0; model < panel.models.size(); ++model) {
    const ScorePanel::Entry& entry = score.entries[model];
    const ScoreSum& total = totals[model];
    sums.push_back(total.n_cells == 0 ? not_a_number : total.sum);
    means.push_back(total.per_cell());
    statuses.push_back(score.status(model));
    shared.push_back(as_integer(total.n_cells));
    own.push_back(entry.is_member ? as_integer(entry.offered.count()) : 0);
    dropped.push_back(own.back() - shared.back());
  }
  std::string members;
  for (const std::string& model : panel.members(score)) {
    members += concat(members.empty() ? "" : ", ", model);
  }
  const std::string& name = score.score.name;
  board.add_reals(name, std::move(sums));
  board.add_reals(name + "_per_cell", std::move(means));
  board.add_texts(name + "_status", statuses);
  board.add_texts(name + "_members", std::vector(panel.models.size(), members));
  board.add_integers("n_cells_" + name, std::move(shared));
  board.add_integers("n_cells_" + name + "_own", std::move(own));
  board.add_integers("n_cells_" + name + "_dropped", std::move(dropped));
}

}  // namespace

Table leaderboard(const ForecastPanel& panel) {
  const std::size_t n_models = panel.models.size();
  std::vector<ScoreSum> totals(panel.scores.size() * n_models);  // (score, model)
  parallel_each(totals.size(), grain_for(panel.cells->n_cells()), [&](std::size_t i) {
    totals[i] = panel.total(panel.scores[i / n_models], i % n_models);
  });
  std::vector<std::int64_t> n_cohorts(n_models);
  for (std::size_t model = 0; model < n_models; ++model) {
    n_cohorts[model] = count_cohorts(panel, model);
  }

  Table board;
  board.add_texts("task", std::vector(n_models, panel.task));
  board.add_texts("as_of", std::vector(n_models, panel.cells->as_of()));
  board.add_texts("model", panel.models);
  board.add_integers("n_cohorts", std::move(n_cohorts));
  for (std::size_t s = 0; s < panel.scores.size(); ++s) {
    add_score(board, panel, panel.scores[s], std::span(totals).subspan(s * n_models, n_models));
  }
  return board;
}

}  // namespace forepanel
