// Checks and scores forecasts that arrive as plain arrays.

#include <algorithm>
#include <cmath>
#include <string_view>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/scored_forecast.hpp"

namespace forepanel {
namespace {

void check_shapes(const ForecastArrays& arrays, const ScoreOptions& options, std::size_t n_cells) {
  require(arrays.mean || arrays.median || !arrays.quantiles.empty() || arrays.draws,
          "no forecast was given; pass `mean`, `median`, `quantiles` or `draws`");
  const auto check_width = [&](std::size_t width, std::string_view name) {
    require(width == arrays.cells.size(), "`", name, "` covers ", count_of(width, "row"),
            " but the cells have ", arrays.cells.size());
  };
  if (arrays.mean) check_width(arrays.mean->size(), "mean");
  if (arrays.median) check_width(arrays.median->size(), "median");
  require(arrays.quantiles.empty() || arrays.quantiles.size() == options.levels.size(),
          "`quantiles` needs one column for each level");
  for (const auto& column : arrays.quantiles) check_width(column.size(), "quantiles");
  if (arrays.draws) {
    check_width(arrays.draws->n_cells, "draws");
    require(arrays.draws->n_draws >= (arrays.exact && !options.fair ? 1U : 2U),
            "`draws` needs at least 2 draws; give a point forecast as `mean`, or declare a true "
            "point mass with `exact=True`");
  }
  std::vector<bool> seen(n_cells);
  for (const std::int64_t cell : arrays.cells) {
    if (cell < 0) continue;
    const auto at = static_cast<std::size_t>(cell);
    require(at < n_cells && !seen[at], "a row names an unknown or repeated cell");
    seen[at] = true;
  }
}

void check_values(const ForecastArrays& arrays, const std::string& model,
                  const HoldoutCells& cells) {
  const Draws draws = arrays.draws.value_or(Draws());
  bool has_rows = false;
  bool varies = false;
  for (std::size_t row = 0; row < arrays.cells.size(); ++row) {
    if (arrays.cells[row] < 0) continue;
    has_rows = true;
    const auto refuse = [&](const std::string& problem) {
      fail(ErrorCode::invalid_data, model, " on ",
           cells.describe(static_cast<std::size_t>(arrays.cells[row])), ": ", problem);
    };
    const auto check_finite = [&](double value, std::string_view name) {
      if (std::isfinite(value)) return;
      refuse(concat("`", name, "` holds ", value, "; leave such rows out with `where`"));
    };
    if (arrays.mean) check_finite((*arrays.mean)[row], "mean");
    if (arrays.median) check_finite((*arrays.median)[row], "median");
    double below = -infinity;
    for (const auto& column : arrays.quantiles) {
      check_finite(column[row], "quantiles");
      if (column[row] < below) refuse("the quantiles cross; sort them in each row");
      below = column[row];
    }
    for (std::size_t d = 0; d < draws.n_draws; ++d) {
      check_finite(draws(row, d), "draws");
      varies |= draws(row, d) != draws(row, 0);
    }
  }
  if (draws.n_draws > 0 && has_rows && !varies && !arrays.exact) {
    fail(ErrorCode::invalid_data, model,
         ": the draws never vary, so they repeat a point forecast; ",
         "give it as `mean`, or declare a true point mass with `exact=True`");
  }
}

}  // namespace

void ScoredForecast::add(const ForecastArrays& arrays) {
  check_shapes(arrays, options_, cells_->n_cells());
  check_values(arrays, model_, *cells_);

  const bool has_draws = arrays.draws.has_value();
  const std::size_t n_draws = has_draws ? arrays.draws->n_draws : 0;
  std::vector<Axis> axes;
  for (const Axis axis : all_axes) {
    const bool is_given = axis == Axis::point       ? arrays.mean || arrays.median
                          : axis == Axis::quantiles ? !arrays.quantiles.empty()
                                                    : has_draws;
    if (is_declined(axis)) {
      require(!is_given, "the ", name_of(axis), " axis has both values and an absence; drop one");
    } else if (!is_given && !has_draws) {
      decline(axis, {natural_reason(axis), {}});
    } else if (wants(axis)) {
      open(axis);
      axes.push_back(axis);
    }
  }

  const std::size_t grain = grain_for(10 + n_draws);
  parallel_blocks(arrays.cells.size(), grain, [&](std::size_t begin, std::size_t end) {
    std::vector<double> draws(n_draws);
    std::vector<double> quantiles(has_draws || !arrays.quantiles.empty() ? options_.levels.size()
                                                                         : 0);
    const auto& mean = !arrays.mean && !has_draws ? arrays.median : arrays.mean;
    const auto& median = !arrays.median && !has_draws ? arrays.mean : arrays.median;
    for (std::size_t row = begin; row < end; ++row) {
      if (arrays.cells[row] < 0) continue;
      CellForecast forecast{.draws = draws};
      if (has_draws) {
        arrays.draws->sorted(row, draws);
        forecast.mean = mean_of(draws);
        forecast.median = quantile_of_sorted(draws, 0.5);
      }
      if (mean) forecast.mean = (*mean)[row];
      if (median) forecast.median = (*median)[row];
      for (std::size_t k = 0; k < quantiles.size(); ++k) {
        quantiles[k] = arrays.quantiles.empty() ? quantile_of_sorted(draws, options_.levels[k])
                                                : arrays.quantiles[k][row];
      }
      const auto cell = static_cast<std::size_t>(arrays.cells[row]);
      for (const Axis axis : axes) store(axis, cell, quantiles, forecast);
    }
  });
}

}  // namespace forepanel
