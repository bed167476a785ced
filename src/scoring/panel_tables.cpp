// The tables that say what an aligned panel holds and what it lost.

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "forepanel/scoring/leaderboard.hpp"

namespace forepanel {
namespace {

using Integers = std::vector<std::int64_t>;

/// A text column that is built row by row without a string for each row.
class Texts {
 public:
  void add(std::string_view text) {
    auto found = codes_.find(text);
    if (found == codes_.end()) {
      found = codes_.emplace(text, text.empty() ? -1 : std::ssize(labels_)).first;
      if (!text.empty()) labels_.emplace_back(text);
    }
    rows_.push_back(found->second);
  }

  void move_to(Table& table, std::string name) {
    table.add_coded(std::move(name), std::move(rows_), std::move(labels_));
  }

 private:
  std::map<std::string, std::int64_t, std::less<>> codes_;
  std::vector<std::string> labels_;
  Integers rows_;
};

/// The rows of a table that has some cells, in any number of passes.
class CellRows {
 public:
  explicit CellRows(const HoldoutCells& cells) : cells_(cells) {}

  /// Appends the cells for which `keep(cell)` holds.
  template <class Keep>
  void append(const Keep& keep) {
    for (std::size_t cohort = 0; cohort < cells_.n_cohorts(); ++cohort) {
      for (std::size_t w = cells_.first_window[cohort]; w < cells_.first_window[cohort + 1]; ++w) {
        for (std::size_t cell = cells_.first_cell[w]; cell < cells_.first_cell[w + 1]; ++cell) {
          if (keep(cell)) rows_.push_back({cohort, w, cell});
        }
      }
    }
  }

  struct Row {
    std::size_t cohort;
    std::size_t window;
    std::size_t cell;
  };

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

  template <class T, class Read>
  [[nodiscard]] std::vector<T> column(const Read& read) const {
    std::vector<T> values;
    values.reserve(rows_.size());
    for (const Row& row : rows_) values.push_back(static_cast<T>(read(row)));
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<T> of_cells(const std::vector<T>& values) const {
    return column<T>([&](Row row) { return values[row.cell]; });
  }

  void add_keys(Table& table) const {
    add_cohort_columns(table, cells_, column<std::int64_t>([](Row row) { return row.cohort; }));
    if (cells_.is_triangle) {
      table.add_integers("origin_period", of_cells(cells_.origins), Column::Kind::time);
      table.add_integers("dev_lag", of_cells(cells_.dev_lags));
      return;
    }
    const auto cutoff_of = [&](Row row) { return cells_.cutoffs[row.window]; };
    table.add_integers("cutoff", column<Time>(cutoff_of), Column::Kind::time);
    table.add_integers("time", of_cells(cells_.times), Column::Kind::time);
  }

  void add_flags(Table& table, const ForecastPanel& panel) const {
    for (const ScorePanel& score : panel.scores) {
      const auto is_on = [&](const Row& row) { return score.cells.contains(row.cell); };
      table.add_integers(concat("on_", score.score.name, "_panel"), column<std::int64_t>(is_on),
                         Column::Kind::flag);
    }
  }

 private:
  const HoldoutCells& cells_;
  std::vector<Row> rows_;
};

using Row = CellRows::Row;

/// The cells that a model offers to any score, or to those of one axis.
CellSet offered_by(const ForecastPanel& panel, std::size_t model, std::optional<Axis> axis = {}) {
  CellSet offered(panel.cells->n_cells());
  for (const ScorePanel& score : panel.scores) {
    if (!axis || score.score.kind->axis == axis) offered |= score.entries[model].offered;
  }
  return offered;
}

/// The declared reason for which a cohort lacks an axis; `declined` is sorted.
const Absence& absence_of(const std::vector<ScoredForecast::Declined>& declined, Axis axis,
                          std::size_t cohort) {
  static const Absence not_offered;
  for (const auto scope : {std::optional<std::size_t>(), std::optional(cohort)}) {
    const auto found = std::partition_point(
        declined.begin(), declined.end(),
        [&](const auto& item) { return std::tie(item.axis, item.cohort) < std::tie(axis, scope); });
    if (found != declined.end() && found->axis == axis && found->cohort == scope) {
      return found->absence;
    }
  }
  return not_offered;
}

}  // namespace

void add_cohort_columns(Table& table, const HoldoutCells& cells, Integers cohorts) {
  if (!cells.is_triangle) {
    table.add_coded("id", std::move(cohorts), cells.ids, Column::Kind::series);
    return;
  }
  std::vector<std::vector<std::string>> labels(cells.segments.size() + 1);  // (column)(cohort)
  for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
    std::vector<std::string> parts = cells.id_parts(cohort);
    for (std::size_t k = 0; k < labels.size(); ++k) labels[k].push_back(std::move(parts[k]));
  }
  for (std::size_t k = 0; k < labels.size(); ++k) {
    table.add_coded(k < cells.segments.size() ? cells.segments[k] : "field", cohorts,
                    std::move(labels[k]));
  }
}

Table cells_table(const ForecastPanel& panel) {
  const HoldoutCells& cells = *panel.cells;
  CellSet on_any(cells.n_cells());
  for (const ScorePanel& score : panel.scores) on_any |= score.cells;
  const bool show_all = on_any.count() == 0;
  CellRows rows(cells);
  rows.append([&](std::size_t cell) { return show_all || on_any.contains(cell); });

  Table table;
  rows.add_keys(table);
  if (cells.is_triangle)
    table.add_integers("eval_date", rows.of_cells(cells.times), Column::Kind::time);
  table.add_coded("measure", Integers(rows.rows().size()), {cells.measure});
  table.add_reals("value", rows.of_cells(cells.values));
  if (cells.is_triangle) {
    table.add_reals("premium", rows.of_cells(cells.premiums));
  } else {
    table.add_reals("scale",
                    rows.column<double>([&](Row row) { return cells.scales[row.window]; }));
  }
  rows.add_flags(table, panel);
  return table;
}

Table pointwise_table(const ForecastPanel& panel) {
  CellRows rows(*panel.cells);
  Integers models;
  for (std::size_t model = 0; model < panel.models.size(); ++model) {
    const CellSet offered = offered_by(panel, model);
    rows.append([&](std::size_t cell) { return offered.contains(cell); });
    models.resize(rows.rows().size(), static_cast<std::int64_t>(model));
  }

  Table table;
  table.add_coded("model", models, panel.models);
  rows.add_keys(table);
  const auto add_column = [&](const std::string& name, const auto& read) {
    auto model = models.begin();
    table.add_reals(name, rows.column<double>([&](const Row& row) {
      return read(static_cast<std::size_t>(*model++), row);
    }));
  };
  for (const ScorePanel& score : panel.scores) {
    std::vector<std::vector<double>> roots;  // They exist on the panel only.
    for (std::size_t model = 0; score.score.kind->is_rooted && model < panel.models.size();
         ++model) {
      roots.push_back(panel.terms(score, model));
    }
    add_column(score.score.name, [&](std::size_t model, const Row& row) {
      if (!roots.empty()) return roots[model][row.cell];
      const ScorePanel::Entry& entry = score.entries[model];
      const double scale = score.score.kind->is_scaled ? panel.cells->scales[row.window] : 1;
      return entry.is_member && scale > 0 ? (*entry.losses)(row.cell) / scale : not_a_number;
    });
  }
  for (std::size_t k = 0; k < diagnostic_columns().size(); ++k) {
    add_column(diagnostic_columns()[k].name, [&](std::size_t model, const Row& row) {
      const LossColumn& column = panel.diagnostics[model][k];
      return column ? (*column)(row.cell) : not_a_number;
    });
  }
  rows.add_flags(table, panel);
  return table;
}

Table by_cohort_table(const ForecastPanel& panel) {
  Integers models;
  Integers cohorts;
  for (std::int64_t model = 0; model < std::ssize(panel.models); ++model) {
    for (std::int64_t cohort = 0; cohort < std::ssize(panel.cells->ids); ++cohort) {
      models.push_back(model);
      cohorts.push_back(cohort);
    }
  }

  Table table;
  table.add_coded("model", models, panel.models);
  add_cohort_columns(table, *panel.cells, cohorts);
  for (const ScorePanel& score : panel.scores) {
    std::vector<double> sums;
    Integers counts;
    for (std::size_t row = 0; row < models.size(); ++row) {
      const ScoreSum total = panel.of_cohort(score, static_cast<std::size_t>(models[row]),
                                             static_cast<std::size_t>(cohorts[row]));
      sums.push_back(total.n_cells == 0 ? not_a_number : total.sum);
      counts.push_back(static_cast<std::int64_t>(total.n_cells));
    }
    table.add_reals(score.score.name, std::move(sums));
    table.add_integers("n_cells_" + score.score.name, std::move(counts));
  }
  return table;
}

Table excluded_table(const ForecastPanel& panel) {
  const HoldoutCells& cells = *panel.cells;
  Integers column(cells.n_cohorts());
  std::iota(column.begin(), column.end(), 0);
  Table table;
  add_cohort_columns(table, cells, column);
  for (std::size_t k = 0; k < (cells.is_triangle ? exclusion_names.size() : 1); ++k) {
    for (std::size_t c = 0; c < column.size(); ++c) column[c] = cells.n_excluded[c][k];
    table.add_integers(std::string(exclusion_names[k]), column);
  }
  for (std::size_t c = 0; c < column.size(); ++c) {
    column[c] = static_cast<std::int64_t>(cells.first_cell_of(c + 1) - cells.first_cell_of(c));
  }
  table.add_integers("n_scorable", std::move(column));
  return table;
}

Table absences_table(const ForecastPanel& panel) {
  const HoldoutCells& cells = *panel.cells;
  Texts models;
  Integers cohorts;
  Texts axes;
  Texts reasons;
  Texts scopes;
  Texts details;
  Integers counts;
  for (std::size_t model = 0; model < panel.models.size(); ++model) {
    for (const Axis axis : all_axes) {
      const auto on_axis = [&](const ScorePanel& score) { return score.score.kind->axis == axis; };
      if (std::none_of(panel.scores.begin(), panel.scores.end(), on_axis)) continue;
      const CellSet offered = offered_by(panel, model, axis);
      for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
        const std::size_t begin = cells.first_cell_of(cohort);
        const std::size_t end = cells.first_cell_of(cohort + 1);
        const std::size_t lacking = end - begin - offered.count(begin, end);
        if (lacking == 0) continue;
        const Absence& absence = absence_of(panel.declined[model], axis, cohort);
        models.add(panel.models[model]);
        cohorts.push_back(static_cast<std::int64_t>(cohort));
        axes.add(name_of(axis));
        reasons.add(name_of(absence.reason));
        scopes.add(absence.is_model_scope() ? "model" : "cohort");
        details.add(absence.detail);
        counts.push_back(static_cast<std::int64_t>(lacking));
      }
    }
  }

  Table table;
  models.move_to(table, "model");
  add_cohort_columns(table, cells, std::move(cohorts));
  axes.move_to(table, "axis");
  reasons.move_to(table, "reason");
  scopes.move_to(table, "scope");
  details.move_to(table, "detail");
  table.add_integers("n_cells", std::move(counts));
  return table;
}

Table dropped_table(const ForecastPanel& panel) {
  CellRows rows(*panel.cells);
  Texts scores;
  Texts reasons;
  Texts missing_from;
  for (const ScorePanel& score : panel.scores) {
    CellSet offered(panel.cells->n_cells());
    for (const ScorePanel::Entry& entry : score.entries) {
      if (entry.is_member) offered |= entry.offered;
    }
    if (offered == score.cells) continue;
    const std::size_t first = rows.rows().size();
    rows.append(
        [&](std::size_t cell) { return offered.contains(cell) && !score.cells.contains(cell); });
    std::string lacking;
    for (const Row& row : std::span(rows.rows()).subspan(first)) {
      lacking.clear();
      for (std::size_t model = 0; model < panel.models.size(); ++model) {
        const ScorePanel::Entry& entry = score.entries[model];
        if (!entry.is_member || entry.offered.contains(row.cell)) continue;
        lacking.append(lacking.empty() ? "" : ", ").append(panel.models[model]);
      }
      const bool is_zero = panel.scales_of(score)[row.window] == 0;
      scores.add(score.score.name);
      reasons.add(!lacking.empty() ? "missing" : is_zero ? "zero_scale" : "no_scale");
      missing_from.add(lacking);
    }
  }

  Table table;
  scores.move_to(table, "score");
  rows.add_keys(table);
  reasons.move_to(table, "reason");
  missing_from.move_to(table, "missing_from");
  return table;
}

}  // namespace forepanel
