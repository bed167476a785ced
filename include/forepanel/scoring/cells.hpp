#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "forepanel/core/array.hpp"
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

/// Why a held-out outcome is no cell. All but the first arise in loss triangles only.
enum class Exclusion : std::uint8_t {
  missing_outcome,
  new_origin,
  dev_beyond_trained,
  no_predecessor
};

inline constexpr auto exclusion_names = std::to_array<std::string_view>(
    {"missing_outcome", "new_origin", "dev_beyond_trained", "no_predecessor"});

using ExclusionCounts = std::array<std::int64_t, exclusion_names.size()>;

/// @throws Error with code `invalid_argument` for an unknown name.
[[nodiscard]] Exclusion exclusion_named(std::string_view name);

/// The cells of loss triangles that became known after one cutoff, in any order.
struct HoldoutDiagonal {
  /// One field of one triangle.
  struct Cohort {
    std::vector<std::string> segments;  ///< A value for each column of the schema.
    std::string field;
    std::vector<Time> train_origins;
  };

  struct Cell {
    std::size_t cohort = 0;
    Time origin = 0;
    std::int64_t dev_lag = 0;
    Time eval_date = 0;
    double value = not_a_number;
    double prev_value = not_a_number;  ///< One step earlier, from the training slice.
    double premium = not_a_number;
    std::optional<Exclusion> exclusion;
  };

  Time as_of = 0;
  bool is_dated = true;               ///< Otherwise times are whole numbers, such as years.
  std::vector<std::string> segments;  ///< The schema: the columns that identify a triangle.
  std::string measure = "cumulative";
  std::vector<Cohort> cohorts;
  std::vector<Cell> cells;
};

/// The outcomes that forecasts are scored on, in columns.
///
/// A cohort (a series) has windows, ordered by cutoff; a window has cells, ordered by time. The
/// key of a cell is (id, cutoff, time). An excluded outcome is no cell, and is only counted.
///
/// Of loss triangles, a cohort is one field of one triangle, and its id joins the segments and the
/// field. It has one window, whose cells are keyed and ordered by (origin, development lag).
struct HoldoutCells {
  /// Marks a row whose outcome is excluded.
  static constexpr std::int64_t no_cell = -1;
  /// Joins the parts of a triangle's id, and those of a key in a fingerprint.
  static constexpr char separator = '\x1f';

  Calendar calendar;
  bool knows_steps = false;  ///< Whether `calendar` has the spacing of the rows, or only formats.
  bool is_triangle = false;
  std::vector<std::string> segments{"unique_id"};  ///< The columns that identify a cohort.
  std::string measure = "level";  ///< What the outcomes are, such as "level" or "difference".

  std::vector<std::string> ids;              ///< (cohort)
  std::vector<ExclusionCounts> n_excluded;   ///< (cohort)
  std::vector<std::size_t> first_window{0};  ///< (cohort + 1)

  std::vector<Time> cutoffs;               ///< (window)
  std::vector<std::int64_t> n_train;       ///< (window), rows up to the cutoff; -1 if unknown
  std::vector<double> scales;              ///< (window), `mase_scale` of those rows; NaN if unknown
  std::vector<double> rms_scales;          ///< (window), likewise for the RMSSE
  std::vector<std::size_t> first_cell{0};  ///< (window + 1)

  std::vector<Time> times;     ///< (cell), when the outcome became known
  std::vector<double> values;  ///< (cell)

  // Empty unless `is_triangle`.
  std::vector<std::vector<Time>> train_origins;  ///< (cohort), ascending
  std::vector<Time> origins;                     ///< (cell)
  std::vector<std::int64_t> dev_lags;            ///< (cell)
  std::vector<double> prev_values;               ///< (cell), NaN if unknown
  std::vector<double> premiums;                  ///< (cell), NaN if unknown

  /// The `horizon` rows of `panel` after each cutoff, scaled at the season of its calendar.
  /// Cohorts are the panel's series, in order. `windows` may have any order, and repeats.
  [[nodiscard]] static HoldoutCells of(const Panel& panel, std::span<const SeriesCutoff> windows,
                                       std::size_t horizon);

  /// The cells of a table, with cohorts ordered by id. Each row's cell goes to `cell_of_row`.
  /// @throws Error with code `invalid_data` for a repeated key, an infinite outcome, one that
  ///   is not later than its cutoff, or a series that the history lacks.
  [[nodiscard]] static HoldoutCells of(const HoldoutRows& table,
                                       std::vector<std::int64_t>& cell_of_row);

  /// The same for loss triangles; a row is an element of `diagonal.cells`.
  [[nodiscard]] static HoldoutCells of(const HoldoutDiagonal& diagonal,
                                       std::vector<std::int64_t>& cell_of_row);

  [[nodiscard]] std::size_t n_cohorts() const { return ids.size(); }
  [[nodiscard]] std::size_t n_windows() const { return cutoffs.size(); }
  [[nodiscard]] std::size_t n_cells() const { return values.size(); }

  /// A cohort's cells run from its own first one to that of the next cohort.
  [[nodiscard]] std::size_t first_cell_of(std::size_t cohort) const {
    return first_cell[first_window[cohort]];
  }

  [[nodiscard]] std::size_t window_of(std::size_t cell) const;
  [[nodiscard]] std::size_t cohort_of(std::size_t cell) const;

  /// What identifies and orders a cell within its window.
  [[nodiscard]] std::pair<Time, std::int64_t> key_of(std::size_t cell) const {
    if (is_triangle) return {origins[cell], dev_lags[cell]};
    return {times[cell], 0};
  }

  /// The values of a triangle's segments, then its field.
  [[nodiscard]] std::vector<std::string> id_parts(std::size_t cohort) const;

  /// A cohort as messages show it: "series A", or "cohort 353 / auto / paid_loss".
  [[nodiscard]] std::string describe_cohort(std::size_t cohort) const;

  /// @throws Error with code `invalid_argument` if there is no such window.
  [[nodiscard]] std::size_t window_at(SeriesCutoff where) const;

  /// A cell as messages show it: "series A, cutoff 2024-01-31, outcome at 2024-02-02".
  [[nodiscard]] std::string describe(std::size_t cell) const;

  /// The plan of cutoffs in words: its only cutoff, or "first to last (3 cutoffs)".
  [[nodiscard]] std::string as_of() const;
};

using CellsPtr = std::shared_ptr<const HoldoutCells>;

}  // namespace forepanel
