#include "forepanel/scoring/leaderboard.hpp"

#include <cmath>
#include <cstdint>
#include <utility>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

std::int64_t as_integer(std::size_t count) { return static_cast<std::int64_t>(count); }

/// Cohorts with a cell on some panel.
std::int64_t count_cohorts(const ForecastPanel& panel) {
  const HoldoutCells& cells = *panel.cells;
  CellSet scored(cells.n_cells());
  for (const ScorePanel& score : panel.scores) scored |= score.cells;
  std::int64_t count = 0;
  for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
    if (scored.count(cells.first_cell_of(cohort), cells.first_cell_of(cohort + 1)) > 0) ++count;
  }
  return count;
}

void add_status(Table& table, const ScorePanel& score) {
  std::vector<std::string> statuses(score.entries.size());
  for (std::size_t model = 0; model < statuses.size(); ++model)
    statuses[model] = score.status(model);
  table.add_texts(score.score.name + "_status", statuses);
}

/// The cells that each model offers, and how many of them the panel lost.
void add_counts(Table& table, const ScorePanel& score) {
  std::vector<std::int64_t> own;
  std::vector<std::int64_t> dropped;
  for (const ScorePanel::Entry& entry : score.entries) {
    own.push_back(entry.is_member ? as_integer(entry.offered.count()) : 0);
    dropped.push_back(entry.is_member ? own.back() - as_integer(score.cells.count()) : 0);
  }
  table.add_integers(concat("n_cells_", score.score.name, "_own"), std::move(own));
  table.add_integers(concat("n_cells_", score.score.name, "_dropped"), std::move(dropped));
}

void add_score(Table& board, const ForecastPanel& panel, const ScorePanel& score,
               std::span<const ScoreSum> totals, const std::string& fingerprint) {
  std::vector<double> sums;
  std::vector<double> means;
  for (const ScoreSum& total : totals) {
    sums.push_back(total.n_cells == 0 ? not_a_number : total.sum);
    means.push_back(total.per_cell());
  }
  std::string members;
  for (const std::string& model : panel.members(score)) {
    members += concat(members.empty() ? "" : ", ", model);
  }
  const std::string& name = score.score.name;
  board.add_reals(name, std::move(sums));
  board.add_reals(name + "_per_cell", std::move(means));
  if (!score.score.kind->is_ranked) {
    board.add_reals(name + "_nominal", std::vector(totals.size(), score.score.levels[0] / 100));
  }
  add_status(board, score);
  board.add_texts(name + "_members", std::vector(totals.size(), members));
  board.add_texts(name + "_fingerprint", std::vector(totals.size(), fingerprint));
  board.add_integers("n_cells_" + name,
                     std::vector(totals.size(), as_integer(score.cells.count())));
  add_counts(board, score);
}

/// Folds each member's column over the cells of a panel, starting from NaN.
template <class ColumnOf, class Fold>
std::vector<double> fold_cells(const ScorePanel& score, const ColumnOf& column_of,
                               const Fold& fold) {
  std::vector<double> results(score.entries.size(), not_a_number);
  for (std::size_t model = 0; model < results.size(); ++model) {
    const LossColumn column = column_of(model);
    if (!column || !score.entries[model].is_member) continue;
    for (std::size_t cell = 0; cell < column->size(); ++cell) {
      if (score.cells.contains(cell)) results[model] = fold(results[model], (*column)(cell));
    }
  }
  return results;
}

/// Each comes from the panel of its own score.
void add_diagnostics(Table& board, const ForecastPanel& panel) {
  const auto least = [&](const ScorePanel& score, Diagnostic which) {
    return fold_cells(
        score,
        [&](std::size_t model) {
          return panel.diagnostics[model][static_cast<std::size_t>(which)];
        },
        [](double a, double b) { return std::fmin(a, b); });
  };
  for (const ScorePanel& score : panel.scores) {
    if (score.score.name == "crps") {
      board.add_reals("n_draws_sample_min", least(score, Diagnostic::n_draws_sample));
    } else if (score.score.name == "elpd") {
      const auto elpd_of = [&](std::size_t model) { return score.entries[model].losses; };
      const auto count_zero = [](double count, double elpd) {
        return std::fmax(count, 0.0) + (std::isinf(elpd) ? 1 : 0);
      };
      board.add_reals("n_cells_zero_density", fold_cells(score, elpd_of, count_zero));
      board.add_reals("min_ess_kish", least(score, Diagnostic::ess_kish));
      board.add_reals("n_draws_density_min", least(score, Diagnostic::n_draws_density));
    }
  }
}

}  // namespace

Table leaderboard(const ForecastPanel& panel) {
  const std::size_t n_models = panel.models.size();
  std::vector<ScoreSum> totals(panel.scores.size() * n_models);  // (score, model)
  parallel_each(totals.size(), grain_for(panel.cells->n_cells()), [&](std::size_t i) {
    totals[i] = panel.total(panel.scores[i / n_models], i % n_models);
  });

  Table board;
  board.add_texts("task", std::vector(n_models, panel.task));
  if (panel.cells->is_triangle) {
    board.add_integers("as_of", std::vector(n_models, panel.cells->cutoffs[0]), Column::Kind::time);
  } else {
    board.add_texts("as_of", std::vector(n_models, panel.cells->as_of()));
  }
  board.add_texts("model", panel.models);
  board.add_integers("n_cohorts", std::vector(n_models, count_cohorts(panel)));
  const std::vector<std::string> fingerprints = panel.fingerprints();
  for (std::size_t s = 0; s < panel.scores.size(); ++s) {
    add_score(board, panel, panel.scores[s], std::span(totals).subspan(s * n_models, n_models),
              fingerprints[s]);
  }
  add_diagnostics(board, panel);
  return board;
}

Table coverage_table(const ForecastPanel& panel) {
  Table table;
  table.add_texts("model", panel.models);
  for (const ScorePanel& score : panel.scores) {
    std::vector<std::int64_t> is_member;
    std::vector<std::int64_t> on_panel;
    for (const ScorePanel::Entry& entry : score.entries) {
      is_member.push_back(entry.is_member ? 1 : 0);
      on_panel.push_back(entry.is_member ? as_integer(score.cells.count()) : 0);
    }
    table.add_integers(concat("is_", score.score.name, "_member"), std::move(is_member),
                       Column::Kind::flag);
    add_status(table, score);
    table.add_integers(concat("n_cells_", score.score.name, "_on_panel"), std::move(on_panel));
    add_counts(table, score);
  }
  return table;
}

}  // namespace forepanel
