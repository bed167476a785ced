#pragma once

// The tables of an aligned panel. The key of a cell is the columns `id`, `cutoff` and `time`; in
// loss triangles it is the segments, `field`, `origin_period` and `dev_lag`.

#include "forepanel/core/table.hpp"
#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

/// A row for each model, in name order: `task`, `as_of`, `model`, `n_cohorts` and, for each score,
/// `<score>` (the sum), `<score>_per_cell`, `<score>_status`, `<score>_members`,
/// `<score>_fingerprint`, `n_cells_<score>`, `n_cells_<score>_own` and `n_cells_<score>_dropped`;
/// then the diagnostics of the densities and draws. A missing score is null.
[[nodiscard]] Table leaderboard(const ForecastPanel& panel);

/// A row for each cell on any panel (all, if none is): its key, `value` and `on_<score>_panel`.
[[nodiscard]] Table cells_table(const ForecastPanel& panel);

/// A row for each model and cell that it offers: the key, each score and `on_<score>_panel`.
[[nodiscard]] Table pointwise_table(const ForecastPanel& panel);

/// A row for each model and cohort: each score's sum and count on its own panel.
[[nodiscard]] Table by_cohort_table(const ForecastPanel& panel);

/// A row for each model: for each score its membership, status and counts of cells.
[[nodiscard]] Table coverage_table(const ForecastPanel& panel);

/// A row for each cohort: its count for each reason of exclusion, and `n_scorable`.
[[nodiscard]] Table excluded_table(const ForecastPanel& panel);

/// Adds the columns that name each of `cohorts`.
void add_cohort_columns(Table& table, const HoldoutCells& cells, std::vector<std::int64_t> cohorts);

/// A row for each model, cohort and axis that lacks cells: `reason`, `scope`, `detail`, `n_cells`.
[[nodiscard]] Table absences_table(const ForecastPanel& panel);

/// A row for each score and cell that a member offered but the panel lost: the key, `reason`
/// (`missing`, `zero_scale` or `no_scale`) and `missing_from`, the members that lack it.
[[nodiscard]] Table dropped_table(const ForecastPanel& panel);

}  // namespace forepanel
