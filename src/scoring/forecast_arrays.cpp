// Scores forecasts that arrive as plain arrays.

#include <algorithm>
#include <cmath>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/scored_forecast.hpp"
#include "scoring/array_checks.hpp"

namespace forepanel {
namespace {

bool is_given(const ForecastArrays& arrays, Axis axis) {
  switch (axis) {
    case Axis::point:
      return arrays.mean || arrays.median;
    case Axis::quantiles:
      return !arrays.quantiles.empty();
    case Axis::intervals:
      return !arrays.lower.empty();
    case Axis::draws:
      return arrays.draws.has_value();
    case Axis::density:
      return arrays.log_density.has_value();
  }
  return false;
}

/// Reads rows, and derives what the arrays lack from what they hold.
class RowReader {
 public:
  RowReader(const ForecastArrays& arrays, const ScoreOptions& options)
      : arrays_(arrays),
        levels_(options.levels),
        bound_levels_(options.bound_levels()),
        middle_(column_at(0.5)),
        densities_(arrays.log_density ? arrays.log_density->n_draws : 0),
        quantiles_(source_of(Axis::quantiles) ? levels_.size() : 0) {
    for (const double level : bound_levels_) {
      if (const double* column = column_at(level)) bound_columns_.push_back(column);
    }
    if (bound_columns_.size() < bound_levels_.size()) bound_columns_.clear();
    if (source_of(Axis::intervals)) bounds_.resize(bound_levels_.size());
  }

  /// The axis whose arrays supply `axis`.
  [[nodiscard]] std::optional<Axis> source_of(Axis axis) const {
    if (is_given(arrays_, axis)) return axis;
    if (axis == Axis::intervals && !bound_columns_.empty()) return Axis::quantiles;
    if (axis != Axis::density && arrays_.draws) return Axis::draws;
    return std::nullopt;
  }

  /// Valid until the next call.
  const CellForecast& read(std::size_t row) {
    if (arrays_.draws) {
      if (!sorter_) sorter_.emplace(*arrays_.draws);
      draws_ = (*sorter_)(row);
    }
    if (const auto& matrix = arrays_.log_density) {
      for (std::size_t d = 0; d < densities_.size(); ++d) densities_[d] = (*matrix)(row, d);
      cell_.density = density_score(densities_);
      cell_.n_densities = densities_.size();
    }
    for (std::size_t k = 0; k < quantiles_.size(); ++k) {
      quantiles_[k] = arrays_.quantiles.empty() ? quantile_of_sorted(draws_, levels_[k])
                                                : arrays_.quantiles[k][row];
    }
    read_points(row);
    read_bounds(row);
    cell_.quantiles = quantiles_;
    cell_.draws = draws_;
    return cell_;
  }

 private:
  /// The given quantiles at a level; null if there are none.
  [[nodiscard]] const double* column_at(double level) const {
    for (std::size_t k = 0; k < arrays_.quantiles.size(); ++k) {
      if (levels_[k] == level) return arrays_.quantiles[k].data();
    }
    return nullptr;
  }

  void read_points(std::size_t row) {
    double mean = not_a_number;
    double median = not_a_number;
    if (arrays_.draws) {
      mean = mean_of(draws_);
      median = quantile_of_sorted(draws_, 0.5);
    }
    if (middle_ != nullptr && std::isfinite(middle_[row])) median = middle_[row];
    if (arrays_.mean) mean = (*arrays_.mean)[row];
    if (arrays_.median) median = (*arrays_.median)[row];
    cell_.mean = std::isnan(mean) ? median : mean;
    cell_.median = std::isnan(median) ? mean : median;
  }

  void read_bounds(std::size_t row) {
    const std::size_t count = bounds_.size() / 2;
    const auto bound = [&](std::size_t at) {
      return bound_columns_.empty() ? quantile_of_sorted(draws_, bound_levels_[at])
                                    : bound_columns_[at][row];
    };
    for (std::size_t k = 0; k < count; ++k) {
      bounds_[k] = arrays_.lower.empty() ? bound(count - 1 - k) : arrays_.lower[k][row];
      bounds_[count + k] = arrays_.upper.empty() ? bound(count + k) : arrays_.upper[k][row];
    }
    cell_.lower = std::span(bounds_).first(count);
    cell_.upper = std::span(bounds_).last(count);
  }

  const ForecastArrays& arrays_;
  std::span<const double> levels_;
  std::vector<double> bound_levels_;
  std::vector<const double*> bound_columns_;  ///< Given quantiles at all of those levels, or none.
  const double* middle_;
  std::optional<DrawSorter> sorter_;
  std::span<const double> draws_;
  std::vector<double> densities_;
  std::vector<double> quantiles_;
  std::vector<double> bounds_;  ///< The lower ones, then the upper.
  CellForecast cell_;
};

}  // namespace

void ScoredForecast::add(const ForecastArrays& arrays) {
  for (const Axis axis : all_axes) {
    require(!is_given(arrays, axis) || !is_declined(axis), "the ", name_of(axis),
            " axis has both values and an absence; drop one");
  }
  const auto is_stated = [&](Axis axis) { return is_given(arrays, axis) || is_declined(axis); };
  for (const Axis axis : {Axis::density, Axis::draws}) {
    require(!cells_->is_triangle || is_stated(axis), "the ", name_of(axis),
            " axis has neither values nor an absence; give one, such as ",
            name_of(natural_reason(axis)));
  }
  require(std::ranges::any_of(all_axes, is_stated),
          "no forecast was given; pass `mean`, `median`, `quantiles`, `intervals`, `draws` or "
          "`log_density`");
  const RefusedCohorts refused = check_arrays(arrays, *this);

  const RowReader reader(arrays, options_);
  std::vector<std::pair<Axis, Axis>> sources;
  for (const Axis axis : all_axes) {
    if (is_declined(axis)) continue;
    const auto source = reader.source_of(axis);
    if (!source) {
      decline_lacking(axis);
    } else if (wants(axis)) {
      open(axis, true);
      sources.emplace_back(axis, *source);
      for (const auto& [where, problem] : refused) {
        if (where.first == source) decline(axis, {Reason::scoring_refused, problem}, where.second);
      }
    }
  }

  // Points alone are the commonest forecast, and several times quicker a column at a time.
  if (sources.size() == 1 && sources[0].second == Axis::point && !arrays.draws &&
      arrays.quantiles.empty() && refused.empty()) {
    const std::span<const double> mean =
        arrays.mean ? *arrays.mean : arrays.median.value_or(std::span<const double>());
    const std::span<const double> median = arrays.median.value_or(mean);
    parallel_blocks(arrays.cells.size(), grain_for(4), [&](std::size_t begin, std::size_t end) {
      for (const Loss& loss : losses_) {
        if (loss.score.kind->axis != Axis::point) continue;
        CellForecast own;
        for (std::size_t row = begin; row < end; ++row) {
          if (arrays.cells[row] < 0) continue;
          const auto cell = static_cast<std::size_t>(arrays.cells[row]);
          own.observed = cells_->values[cell];
          own.mean = mean[row];
          own.median = median[row];
          double& slot = (*loss.column)(cell);
          if (!std::isnan(slot)) refuse_repeat(*this, cell);
          slot = loss.score.kind->loss(own);
        }
      }
    });
    return;
  }

  const std::size_t grain = arrays.draws
                                ? DrawSorter::grain(arrays.draws->n_draws)
                                : grain_for(10 + arrays.log_density.value_or(Draws()).n_draws);
  parallel_blocks(arrays.cells.size(), grain, [&](std::size_t begin, std::size_t end) {
    RowReader rows = reader;
    for (std::size_t row = begin; row < end; ++row) {
      if (arrays.cells[row] < 0) continue;
      const auto cell = static_cast<std::size_t>(arrays.cells[row]);
      const CellForecast& forecast = rows.read(row);
      for (const auto& [axis, source] : sources) {
        if (refused.empty() || !refused.contains({source, cells_->cohort_of(cell)}))
          store(axis, cell, forecast);
      }
    }
  });
}

}  // namespace forepanel
