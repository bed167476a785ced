// A panel is saved as its cells and losses. Members and shared cells follow from them again.

#include "forepanel/scoring/saved_panel.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>

#include "forepanel/core/archive.hpp"

namespace forepanel {
namespace {

/// A position among `SavedCells::columns`; empty for no column.
using ColumnRef = std::optional<std::uint64_t>;

struct SavedScore {
  std::string name;
  std::string kind;
  std::vector<double> levels;
  std::vector<ColumnRef> losses;     ///< (model)
  std::vector<std::string> reasons;  ///< (model)

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("kind", self.kind);
    visit("levels", self.levels);
    visit("losses", self.losses);
    visit("reasons", self.reasons);
  }
};

struct SavedAbsence : ScoredForecast::Declined {
  static void fields(auto& self, auto&& visit) {
    visit("axis", self.axis);
    visit("cohort", self.cohort);
    visit("reason", self.absence.reason);
    visit("detail", self.absence.detail);
  }
};

struct SavedBoard {
  std::string task;
  std::string units;
  bool fair = false;
  std::vector<std::string> models;
  std::vector<SavedScore> scores;
  std::vector<std::vector<SavedAbsence>> declined;  ///< (model)
  std::vector<std::vector<ColumnRef>> diagnostics;  ///< (model)(`Diagnostic`)

  static void fields(auto& self, auto&& visit) {
    visit("task", self.task);
    visit("units", self.units);
    visit("fair", self.fair);
    visit("models", self.models);
    visit("scores", self.scores);
    visit("declined", self.declined);
    visit("diagnostics", self.diagnostics);
  }
};

struct SavedCells {
  HoldoutCells cells;
  std::vector<std::int64_t> n_excluded;   ///< (cohort x reason)
  std::vector<Array<double, 1>> columns;  ///< (column)(cell); NaN where it is not offered

  static void fields(auto& self, auto&& visit) {
    visit("calendar", self.cells.calendar);
    visit("is_triangle", self.cells.is_triangle);
    visit("segments", self.cells.segments);
    visit("measure", self.cells.measure);
    visit("ids", self.cells.ids);
    visit("first_window", self.cells.first_window);
    visit("cutoffs", self.cells.cutoffs);
    visit("n_train", self.cells.n_train);
    visit("scales", self.cells.scales);
    visit("rms_scales", self.cells.rms_scales);
    visit("first_cell", self.cells.first_cell);
    visit("times", self.cells.times);
    visit("values", self.cells.values);
    visit("train_origins", self.cells.train_origins);
    visit("origins", self.cells.origins);
    visit("dev_lags", self.cells.dev_lags);
    visit("prev_values", self.cells.prev_values);
    visit("premiums", self.cells.premiums);
    visit("n_excluded", self.n_excluded);
    visit("columns", self.columns);
  }
};

bool are_offsets(const std::vector<std::size_t>& offsets, std::size_t n_groups,
                 std::size_t n_items) {
  return offsets.size() == n_groups + 1 && offsets.front() == 0 && offsets.back() == n_items &&
         std::ranges::is_sorted(offsets);
}

bool is_intact(const HoldoutCells& cells) {
  const auto have = [](std::size_t size, const auto&... columns) {
    return ((columns.size() == size) && ...);
  };
  const auto has_segments = [&](const std::string& id) {
    return std::ranges::count(id, HoldoutCells::separator) == std::ssize(cells.segments);
  };
  return are_offsets(cells.first_window, cells.n_cohorts(), cells.n_windows()) &&
         are_offsets(cells.first_cell, cells.n_windows(), cells.n_cells()) &&
         have(cells.n_windows(), cells.n_train, cells.scales, cells.rms_scales) &&
         have(cells.n_cells(), cells.times) &&
         (!cells.is_triangle ||
          (cells.n_windows() > 0 && have(cells.n_cohorts(), cells.train_origins) &&
           have(cells.n_cells(), cells.origins, cells.dev_lags, cells.prev_values,
                cells.premiums) &&
           std::ranges::all_of(cells.ids, has_segments)));
}

CellsPtr restore_cells(SavedCells& saved) {
  constexpr std::size_t n_reasons = exclusion_names.size();
  HoldoutCells& cells = saved.cells;
  require_intact(is_intact(cells) && saved.n_excluded.size() == cells.n_cohorts() * n_reasons);
  cells.n_excluded.resize(cells.n_cohorts());
  for (std::size_t k = 0; k < saved.n_excluded.size(); ++k) {
    cells.n_excluded[k / n_reasons].at(k % n_reasons) = saved.n_excluded[k];
  }
  return std::make_shared<const HoldoutCells>(std::move(cells));
}

LossColumn column_at(std::span<const LossColumn> columns, ColumnRef ref) {
  require_intact(!ref || *ref < columns.size());
  return ref ? columns[static_cast<std::size_t>(*ref)] : nullptr;
}

ScorePanel restore_score(const SavedScore& saved, const ForecastPanel& panel,
                         std::span<const LossColumn> columns) {
  const auto kinds = score_kinds();
  const auto kind = std::ranges::find(kinds, saved.kind, &ScoreKind::name);
  require_intact(kind != kinds.end() && (kind->axis != Axis::intervals || !saved.levels.empty()) &&
                 saved.losses.size() == panel.models.size() &&
                 saved.reasons.size() == panel.models.size());
  ScorePanel score{{saved.name, &*kind, saved.levels}};
  for (std::size_t model = 0; model < panel.models.size(); ++model) {
    const LossColumn losses = column_at(columns, saved.losses[model]);
    const auto is_offered = [&](std::size_t cell) {
      return losses && !std::isnan((*losses)(cell));
    };
    score.entries.push_back({.losses = losses,
                             .offered = CellSet::where(panel.cells->n_cells(), is_offered),
                             .reason = saved.reasons[model]});
  }
  return score;
}

}  // namespace

Saved save_panel(const ForecastPanel& panel) {
  SavedCells series{.cells = *panel.cells};
  for (const ExclusionCounts& counts : panel.cells->n_excluded) {
    series.n_excluded.insert(series.n_excluded.end(), counts.begin(), counts.end());
  }
  std::map<LossColumn, std::uint64_t> places;  // A scaled score shares its column.
  const auto keep = [&](const LossColumn& column, const CellSet* offered) -> ColumnRef {
    if (!column) return std::nullopt;
    const auto [place, is_new] = places.try_emplace(column, places.size());
    if (!is_new) return place->second;
    Array<double, 1>& copy = series.columns.emplace_back(*column);
    for (std::size_t cell = 0; offered != nullptr && cell < copy.size(); ++cell) {
      if (!offered->contains(cell)) copy(cell) = not_a_number;
    }
    return place->second;
  };

  SavedBoard board{panel.task, panel.units, panel.fair, panel.models};
  for (const ScorePanel& score : panel.scores) {
    board.scores.push_back(
        {score.score.name, std::string(score.score.kind->name), score.score.levels});
    for (const ScorePanel::Entry& entry : score.entries) {
      board.scores.back().losses.push_back(keep(entry.losses, &entry.offered));
      board.scores.back().reasons.push_back(entry.reason);
    }
  }
  for (std::size_t model = 0; model < panel.models.size(); ++model) {
    auto& declined = board.declined.emplace_back();
    for (const auto& item : panel.declined[model]) declined.push_back({item});
    auto& diagnostics = board.diagnostics.emplace_back();
    for (const LossColumn& column : panel.diagnostics[model])
      diagnostics.push_back(keep(column, nullptr));
  }

  const auto bytes_of = [](const auto& record) {
    Writer writer;
    writer.write(record);
    return writer.take();
  };
  Saved saved{.kind = "forecast panel", .global = bytes_of(board)};
  saved.series.push_back(bytes_of(series));
  return saved;
}

ForecastPanel load_panel(const Saved& saved) {
  saved.expect("forecast panel");
  require_intact(saved.series.size() == 1);
  const auto board = Reader(saved.global).read<SavedBoard>();
  auto series = Reader(saved.series[0]).read<SavedCells>();
  const std::size_t n_models = board.models.size();
  require_intact(n_models > 0 && board.declined.size() == n_models &&
                 board.diagnostics.size() == n_models);

  ForecastPanel panel{board.task, board.units, board.fair, restore_cells(series), board.models};
  std::vector<LossColumn> columns;
  for (Array<double, 1>& column : series.columns) {
    require_intact(column.size() == panel.cells->n_cells());
    columns.push_back(std::make_shared<const Array<double, 1>>(std::move(column)));
  }
  for (const SavedScore& score : board.scores)
    panel.scores.push_back(restore_score(score, panel, columns));
  for (std::size_t model = 0; model < n_models; ++model) {
    const auto& declined = board.declined[model];
    require_intact(board.diagnostics[model].size() == diagnostic_columns().size() &&
                   std::ranges::all_of(declined, [](const SavedAbsence& item) {
                     return item.axis <= Axis::density &&
                            item.absence.reason <= Reason::not_offered;
                   }));
    panel.declined.emplace_back(declined.begin(), declined.end());
    auto& diagnostics = panel.diagnostics.emplace_back();
    for (const ColumnRef ref : board.diagnostics[model])
      diagnostics.push_back(column_at(columns, ref));
  }
  panel.intersect();
  return panel;
}

}  // namespace forepanel
