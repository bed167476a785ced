#include "scoring/array_checks.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "forepanel/core/numerics.hpp"
#include "forepanel/scoring/cell_set.hpp"
#include "scoring/refusal.hpp"

namespace forepanel {
namespace {

void check_shapes(const ForecastArrays& arrays, const ScoreOptions& options, std::size_t n_cells) {
  require(n_cells > 0, "there are no cells to score: every held-out outcome is excluded");
  const auto check_width = [&](std::size_t width, std::string_view name) {
    require(width == arrays.cells.size(), "`", name, "` covers ", count_of(width, "row"),
            " but the cells have ", arrays.cells.size());
  };
  const auto check_levels = [&](const auto& columns, std::size_t count, std::string_view name) {
    require(columns.empty() || columns.size() == count, "`", name,
            "` needs one column for each level");
    for (const auto& column : columns) check_width(column.size(), name);
  };
  if (arrays.mean) check_width(arrays.mean->size(), "mean");
  if (arrays.median) check_width(arrays.median->size(), "median");
  check_levels(arrays.quantiles, options.levels.size(), "quantiles");
  require(arrays.lower.size() == arrays.upper.size(), "an interval needs two bounds");
  check_levels(arrays.lower, options.coverages.size(), "intervals");
  check_levels(arrays.upper, options.coverages.size(), "intervals");
  if (!arrays.calibrated_until.empty())
    check_width(arrays.calibrated_until.size(), "calibrated_until");
  if (arrays.draws) {
    check_width(arrays.draws->n_cells, "draws");
    require(arrays.draws->n_draws >= (arrays.exact && !options.fair ? 1U : 2U),
            "`draws` needs at least 2 draws; give a point forecast as `mean`, or declare a true "
            "point mass with `exact=True`");
  }
  if (arrays.log_density) {
    check_width(arrays.log_density->n_cells, "log_density");
    require(arrays.log_density->n_draws >= (arrays.exact ? 1U : 2U),
            "`log_density` needs at least 2 draws; declare a closed form with `exact=True`");
  }
}

/// The cost follows the span of the rows' cells, so that a small part of a large panel is cheap.
void check_cells(std::span<const std::int64_t> cells, std::size_t n_cells) {
  std::size_t first = n_cells;
  std::size_t end = 0;
  for (const std::int64_t cell : cells) {
    if (cell < 0) continue;
    first = std::min(first, static_cast<std::size_t>(cell));
    end = std::max(end, static_cast<std::size_t>(cell) + 1);
  }
  require(end <= n_cells, "a row names an unknown cell");
  CellSet seen(end - std::min(first, end));
  std::size_t n_rows = 0;
  for (const std::int64_t cell : cells) {
    if (cell < 0) continue;
    seen.insert(static_cast<std::size_t>(cell) - first);
    ++n_rows;
  }
  require(seen.count() == n_rows, "two rows name the same cell");
}

/// Visits the offered rows, and throws or collects what is wrong with their values.
class ValueCheck {
 public:
  ValueCheck(const ForecastArrays& arrays, const ScoredForecast& forecast)
      : arrays_(arrays), model_(forecast.model()), cells_(*forecast.cells()) {}

  RefusedCohorts run() && {
    check_calibration();
    each_row([&](std::size_t row) { check_row(row); });
    if (arrays_.draws) {
      check_matrix(Axis::draws, *arrays_.draws, "draws",
                   "the draws never vary, so they repeat a point forecast; give it as `mean`, or "
                   "declare a true point mass with `exact=True`");
    }
    if (arrays_.log_density) {
      check_matrix(Axis::density, *arrays_.log_density, "log_density",
                   "the log densities never vary, so they repeat a point estimate; declare a "
                   "closed form with `exact=True`");
    }
    return std::move(refused_);
  }

 private:
  template <class Visit>
  void each_row(const Visit& visit) const {
    for (std::size_t row = 0; row < arrays_.cells.size(); ++row) {
      if (arrays_.cells[row] >= 0) visit(row);
    }
  }

  [[nodiscard]] std::size_t cell_of(std::size_t row) const {
    return static_cast<std::size_t>(arrays_.cells[row]);
  }

  void refuse(Axis axis, std::size_t row, const std::string& problem, std::string_view way_out) {
    if (arrays_.strict) {
      fail(ErrorCode::invalid_data, model_, " on ", cells_.describe(cell_of(row)), ": ", problem,
           "; ", way_out);
    }
    // The least of a cohort's problems, so that the order of rows changes nothing.
    std::string& kept = refused_[{axis, cells_.cohort_of(cell_of(row))}];
    if (kept.empty() || problem < kept) kept = problem;
    if (!arrays_.refusal_detail.empty()) kept = arrays_.refusal_detail;
  }

  void refuse_value(Axis axis, std::size_t row, double value, std::string_view name) {
    refuse(axis, row, concat("`", name, "` holds ", value), "leave such rows out with `where`");
  }

  void check_row(std::size_t row) {
    const auto check_finite = [&](Axis axis, double value, std::string_view name) {
      if (!std::isfinite(value)) refuse_value(axis, row, value, name);
    };
    if (arrays_.mean) check_finite(Axis::point, (*arrays_.mean)[row], "mean");
    if (arrays_.median) check_finite(Axis::point, (*arrays_.median)[row], "median");
    double below = -infinity;
    for (const auto& column : arrays_.quantiles) {
      check_finite(Axis::quantiles, column[row], "quantiles");
      if (column[row] < below)
        refuse(Axis::quantiles, row, "the quantiles cross", "sort them in each row");
      below = column[row];
    }
    for (std::size_t k = 0; k < arrays_.lower.size(); ++k) {
      check_finite(Axis::intervals, arrays_.lower[k][row], "intervals");
      check_finite(Axis::intervals, arrays_.upper[k][row], "intervals");
      if (arrays_.lower[k][row] > arrays_.upper[k][row]) {
        refuse(Axis::intervals, row, "the bounds cross", "give the lower one first");
      }
    }
  }

  void check_matrix(Axis axis, const Draws& matrix, std::string_view name,
                    std::string_view if_constant) {
    bool has_finite = false;
    bool varies = false;
    each_row([&](std::size_t row) {
      double first = not_a_number;
      for (std::size_t d = 0; d < matrix.n_draws; ++d) {
        const double value = matrix(row, d);
        if (std::isfinite(value)) {
          if (std::isnan(first)) first = value;
          varies |= value != first;
        } else if (axis != Axis::density || value != -infinity) {
          refuse_value(axis, row, value, name);
          return;
        }
      }
      has_finite |= !std::isnan(first);
    });
    if (varies || !has_finite || arrays_.exact) return;
    if (arrays_.strict) fail(ErrorCode::invalid_data, model_, ": ", if_constant);
    each_row([&](std::size_t row) { refuse(axis, row, concat("`", name, "` never varies"), {}); });
  }

  void check_calibration() const {
    if (arrays_.calibrated_until.empty()) return;
    Refusal late("calibrated_after_cutoff", "cell",
                 "calibrate each window on outcomes up to its cutoff");
    each_row([&](std::size_t row) {
      if (arrays_.calibrated_until[row] <= cells_.cutoffs[cells_.window_of(cell_of(row))]) return;
      late.add([&] { return concat(model_, " on ", cells_.describe(cell_of(row))); });
    });
    late.raise();
  }

  const ForecastArrays& arrays_;
  const std::string& model_;
  const HoldoutCells& cells_;
  RefusedCohorts refused_;
};

}  // namespace

void refuse_repeat(const ScoredForecast& forecast, std::size_t cell) {
  Refusal duplicates = duplicate_cells();
  duplicates.add(
      [&] { return concat(forecast.model(), " on ", forecast.cells()->describe(cell)); });
  duplicates.raise();
}

RefusedCohorts check_arrays(const ForecastArrays& arrays, const ScoredForecast& forecast) {
  check_shapes(arrays, forecast.options(), forecast.cells()->n_cells());
  check_cells(arrays.cells, forecast.cells()->n_cells());
  return ValueCheck(arrays, forecast).run();
}

}  // namespace forepanel
