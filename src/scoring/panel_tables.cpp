// The tables that say what an aligned panel holds and what it lost.

#include <algorithm>
#include <cstdint>
#include <map>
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

  void add_keys(Table& table) const {
    table.add_coded("id", column<std::int64_t>([](Row row) { return row.cohort; }), cells_.ids,
                    Column::Kind::series);
    const auto cutoff_of = [&](Row row) { return cells_.cutoffs[row.window]; };
    const auto time_of = [&](Row row) { return cells_.times[row.cell]; };
    table.add_integers("cutoff", column<Time>(cutoff_of), Column::Kind::time);
    table.add_integers("time", column<Time>(time_of), Column::Kind::time);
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

Table cells_table(const ForecastPanel& panel) {
  const HoldoutCells& cells = *panel.cells;
  CellSet on_any(cells.n_cells());
  for (const ScorePanel& score : panel.scores) on_any |= score.cells;
  const bool show_all = on_any.count() == 0;
  CellRows rows(cells);
  rows.append([&](std::size_t cell) { return show_all || on_any.contains(cell); });

  Table table;
  rows.add_keys(table);
  table.add_reals("value", rows.column<double>([&](Row row) { return cells.values[row.cell]; }));
  table.add_reals("scale", rows.column<double>([&](Row row) { return cells.scales[row.window]; }));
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
  for (const ScorePanel& score : panel.scores) {
    auto model = models.begin();
    const auto loss_of = [&](const Row& row) {
      const ScorePanel::Entry& entry = score.entries[static_cast<std::size_t>(*model++)];
      const double scale = score.score.kind->is_scaled ? panel.cells->scales[row.window] : 1;
      return entry.is_member && scale > 0 ? (*entry.losses)(row.cell) / scale : not_a_number;
    };
    table.add_reals(score.score.name, rows.column<double>(loss_of));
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
  table.add_coded("id", cohorts, panel.cells->ids, Column::Kind::series);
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
  table.add_coded("id", std::move(cohorts), cells.ids, Column::Kind::series);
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
      const bool is_zero = panel.cells->scales[row.window] == 0;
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
