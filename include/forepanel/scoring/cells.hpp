#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/panel.hpp"
#include "forepanel/panel/rows.hpp"

namespace forepanel {

/// One series at one cutoff.
struct SeriesCutoff {
  std::size_t series = 0;  ///< Its position in the panel.
  Time cutoff = 0;         ///< The time of the last row that the model saw.
};

/// Held-out outcomes as a long table in any order, borrowed from the caller.
struct HoldoutRows {
  const Rows& outcomes;
  std::span<const Time> cutoffs;          ///< (row), like `Rows::times`
  std::span<const Time> cutoff_instants;  ///< (row), like `Rows::instants`
  const Panel* history = nullptr;         ///< For scales. A window reads only up to its cutoff.
  std::optional<int> season_length;       ///< Default: that of the history's calendar.
};

/// The outcomes that forecasts are scored on, in columns.
///
/// A cohort (a series) has windows, ordered by cutoff; a window has cells, ordered by time. The
/// key of a cell is (id, cutoff, time). A missing outcome is no cell, and is only counted.
struct HoldoutCells {
  /// Marks a row whose outcome is missing.
  static constexpr std::int64_t no_cell = -1;

  Calendar calendar;
  bool knows_steps = false;  ///< Whether `calendar` has the spacing of the rows, or only formats.
  std::string segments = "unique_id";  ///< What the ids identify: the name of their column.
  std::string measure = "level";       ///< What the outcomes are, such as "level" or "difference".

  std::vector<std::string> ids;              ///< (cohort)
  std::vector<std::int64_t> n_missing;       ///< (cohort)
  std::vector<std::size_t> first_window{0};  ///< (cohort + 1)

  std::vector<Time> cutoffs;               ///< (window)
  std::vector<std::int64_t> n_train;       ///< (window), rows up to the cutoff; -1 if unknown
  std::vector<double> scales;              ///< (window), `mase_scale` of those rows; NaN if unknown
  std::vector<std::size_t> first_cell{0};  ///< (window + 1)

  std::vector<Time> times;     ///< (cell)
  std::vector<double> values;  ///< (cell)

  /// The `horizon` rows of `panel` after each cutoff, scaled at the season of its calendar.
  /// Cohorts are the panel's series, in order. `windows` may have any order, and repeats.
  [[nodiscard]] static HoldoutCells of(const Panel& panel, std::span<const SeriesCutoff> windows,
                                       std::size_t horizon);

  /// The cells of a table, with cohorts ordered by id. Each row's cell goes to `cell_of_row`.
  /// @throws Error with code `invalid_data` for a repeated key, an infinite outcome, one that
  ///   is not later than its cutoff, or a series that the history lacks.
  [[nodiscard]] static HoldoutCells of(const HoldoutRows& table,
                                       std::vector<std::int64_t>& cell_of_row);

  [[nodiscard]] std::size_t n_cohorts() const { return ids.size(); }
  [[nodiscard]] std::size_t n_windows() const { return cutoffs.size(); }
  [[nodiscard]] std::size_t n_cells() const { return values.size(); }

  /// A cohort's cells run from its own first one to that of the next cohort.
  [[nodiscard]] std::size_t first_cell_of(std::size_t cohort) const {
    return first_cell[first_window[cohort]];
  }

  /// @throws Error with code `invalid_argument` if there is no such window.
  [[nodiscard]] std::size_t window_at(SeriesCutoff where) const;

  /// A cell as messages show it: "series A, cutoff 2024-01-31, outcome at 2024-02-02".
  [[nodiscard]] std::string describe(std::size_t cell) const;

  /// The plan of cutoffs in words: its only cutoff, or "first to last (3 cutoffs)".
  [[nodiscard]] std::string as_of() const;
};

using CellsPtr = std::shared_ptr<const HoldoutCells>;

}  // namespace forepanel
