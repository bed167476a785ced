#include "forepanel/scoring/scored_forecast.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "scoring/array_checks.hpp"

namespace forepanel {
namespace {

bool all_finite(std::span<const double> values) {
  const double* value = values.data();
  const std::size_t count = values.size();
  double zero = 0;  // Becomes NaN at the first value that is not finite.
#pragma omp simd reduction(+ : zero)
  for (std::size_t i = 0; i < count; ++i) zero += value[i] * 0;
  return zero == 0;
}

/// Quantile levels, and the standard normal scores that a `Distribution` takes with them.
struct LevelGrid {
  explicit LevelGrid(std::vector<double> at) : levels(std::move(at)) {
    for (const double level : levels) scores.push_back(normal_quantile(level));
  }

  /// The midpoints of `count` equal slices of probability.
  static LevelGrid even(int count) {
    std::vector<double> levels;
    levels.reserve(static_cast<std::size_t>(count));
    for (int k = 0; k < count; ++k) levels.push_back((k + 0.5) / count);
    return LevelGrid(std::move(levels));
  }

  /// The quantiles from which an axis is scored.
  static LevelGrid of(Axis axis, const ScoreOptions& options) {
    if (axis == Axis::draws) return even(options.n_draws);
    if (axis == Axis::intervals) return LevelGrid(options.bound_levels());
    return LevelGrid(axis == Axis::quantiles ? options.levels : std::vector<double>());
  }

  std::vector<double> levels;
  std::vector<double> scores;
};

/// The step of each cell of a window, counted from 0. Missing outcomes leave holes.
void find_steps(const HoldoutCells& cells, SeriesCutoff where, std::size_t window,
                std::size_t horizon, std::vector<std::size_t>& steps) {
  const std::size_t first = cells.first_cell[window];
  const std::size_t count = cells.first_cell[window + 1] - first;
  const auto step_of = [&](std::size_t k) {
    const Time time = cells.times[first + k];
    return static_cast<std::size_t>(cells.calendar.floor_steps(where.cutoff, time) - 1);
  };
  steps.clear();
  const bool has_holes = count > 0 && step_of(count - 1) != count - 1;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t step = has_holes ? step_of(k) : k;
    if (step < horizon) steps.push_back(step);
  }
}

/// Absences of a whole axis are kept first, so that finding one passes over those of cohorts.
auto end_of_whole(const std::vector<ScoredForecast::Declined>& declined) {
  return std::ranges::find_if(declined, [](const auto& item) { return item.cohort.has_value(); });
}

}  // namespace

ScoredForecast::ScoredForecast(std::string model, CellsPtr cells, const ScoreOptions& options)
    : model_(std::move(model)), cells_(std::move(cells)), options_(options.resolved()) {
  require(!model_.empty(), "`model` needs a name");
  require(cells_ != nullptr && (!cells_->is_triangle || cells_->n_cohorts() > 0),
          "a forecast needs held-out cells");
  scores_ = options_.list();
  for (const BoardScore& score : scores_) {
    const auto same = [&](const Loss& loss) { return loss.score.has_loss_of(score); };
    if (std::any_of(losses_.begin(), losses_.end(), same)) continue;
    const auto& levels = score.kind->axis == Axis::intervals ? options_.coverages : options_.levels;
    std::size_t first = 0;
    while (!score.levels.empty() && levels[first] != score.levels[0]) ++first;
    losses_.push_back({score, first, nullptr});
  }
  for (const BoardScore& column : diagnostic_columns()) {
    if (wants(column.kind->axis)) losses_.push_back({column, 0, nullptr, true});
  }
}

void ScoredForecast::add(std::span<const SeriesCutoff> windows, const Forecast& forecast) {
  require(windows.size() == forecast.n_series(), "the forecast has ", forecast.n_series(),
          " series for ", count_of(windows.size(), "window"));
  require(cells_->knows_steps, "a `Forecast` is scored on cells that were taken from a panel");
  require(!options_.fair, "evenly spaced quantiles are not independent draws; set `fair=False`");
  for (const Axis axis : all_axes) {
    if (!wants(axis)) continue;
    const auto why_not =
        forecast.why_not(axis == Axis::density ? Offer::density : Offer::quantiles);
    if (axis == Axis::point || !why_not) {
      add_axis(axis, windows, forecast);
    } else if (!is_declined(axis)) {
      decline(axis, {natural_reason(axis), *why_not});
    }
  }
}

void ScoredForecast::add_axis(Axis axis, std::span<const SeriesCutoff> windows,
                              const Forecast& forecast) {
  open(axis, false);
  const std::size_t horizon = forecast.horizon();
  const LevelGrid grid = LevelGrid::of(axis, options_);
  const std::size_t n_intervals = axis == Axis::intervals ? options_.coverages.size() : 0;
  const std::size_t grain = grain_for(horizon * (1 + grid.levels.size()));
  parallel_blocks(windows.size(), grain, [&](std::size_t begin, std::size_t end) {
    auto quantiles = Array<double, 2>::uninitialized({horizon, grid.levels.size()});
    std::vector<double> outcomes;
    std::vector<double> densities(horizon);
    std::vector<std::size_t> steps;
    CellForecast scored;
    for (std::size_t i = begin; i < end; ++i) {
      const auto mean = forecast.mean()[i];
      const auto median = forecast.median()[i];
      const std::size_t window = cells_->window_at(windows[i]);
      find_steps(*cells_, windows[i], window, horizon, steps);
      std::size_t cell = cells_->first_cell[window];
      bool is_usable = false;
      if (axis == Axis::point) {
        is_usable = all_finite(mean) && all_finite(median);
      } else if (axis == Axis::density) {
        outcomes.assign(median.begin(), median.end());  // Fills the steps that have no outcome.
        for (std::size_t k = 0; k < steps.size(); ++k)
          outcomes[steps[k]] = cells_->values[cell + k];
        forecast.distribution_for(Offer::density).log_density(i, outcomes, densities);
        is_usable = std::ranges::all_of(
            steps, [&](std::size_t step) { return densities[step] < infinity; });
      } else {
        forecast.distribution_for(Offer::quantiles)
            .quantiles(i, grid.levels, grid.scores, quantiles);
        is_usable = all_finite(quantiles.flat());
      }
      if (!is_usable) {
        decline(axis, {Reason::scoring_refused, "the forecast is not finite"}, windows[i].series);
        continue;
      }
      for (const std::size_t step : steps) {
        const std::span<double> row = quantiles[step];
        std::ranges::reverse(row.first(n_intervals));  // Lower bounds, the narrowest first.
        scored.mean = mean[step];
        scored.median = median[step];
        scored.quantiles = scored.draws = row;
        scored.lower = row.first(n_intervals);
        scored.upper = row.last(n_intervals);
        scored.density.elpd = densities[step];
        store(axis, cell++, scored);
      }
    }
  });
}

void ScoredForecast::decline_lacking(Axis axis) {
  const std::scoped_lock lock(mutex_);
  // Where a fit failed to give draws, it also failed to give what they would have supplied.
  const auto source = std::ranges::find_if(declined_, [&](const Declined& item) {
    const bool supplies = item.axis == Axis::draws
                              ? axis != Axis::density
                              : item.axis == Axis::quantiles && axis == Axis::intervals;
    return supplies && !item.cohort && !item.absence.is_model_scope();
  });
  const bool inherits = source != declined_.end();
  Absence absence = inherits ? source->absence : Absence{natural_reason(axis), {}};
  declined_.insert(end_of_whole(declined_), {axis, std::nullopt, std::move(absence), inherits});
}

void ScoredForecast::decline(Axis axis, Absence absence, std::optional<std::size_t> cohort) {
  check_reason(axis, absence.reason);
  require(!cohort || *cohort < cells_->n_cohorts(), "an absence names an unknown series");
  const std::scoped_lock lock(mutex_);
  declined_.insert(cohort ? declined_.cend() : end_of_whole(declined_),
                   {axis, cohort, std::move(absence)});
}

LossColumn ScoredForecast::losses(const BoardScore& score) const {
  for (const Loss& loss : losses_) {
    if (loss.score.has_loss_of(score)) return loss.column;
  }
  return nullptr;
}

bool ScoredForecast::wants(Axis axis) const {
  return std::any_of(losses_.begin(), losses_.end(),
                     [&](const Loss& loss) { return loss.score.kind->axis == axis; });
}

bool ScoredForecast::is_declined(Axis axis) const {
  const std::scoped_lock lock(mutex_);
  return std::any_of(declined_.begin(), end_of_whole(declined_),
                     [&](const Declined& item) { return item.axis == axis; });
}

void ScoredForecast::open(Axis axis, bool with_diagnostics) {
  const std::scoped_lock lock(mutex_);
  for (Loss& loss : losses_) {
    if (loss.score.kind->axis != axis || loss.column) continue;
    if (loss.is_diagnostic && !with_diagnostics) continue;
    loss.column = std::make_shared<Array<double, 1>>(Shape<1>{cells_->n_cells()}, not_a_number);
  }
}

void ScoredForecast::store(Axis axis, std::size_t cell, const CellForecast& forecast) {
  CellForecast own = forecast;
  own.observed = cells_->values[cell];
  own.fair = options_.fair;
  for (const Loss& loss : losses_) {
    if (loss.score.kind->axis != axis || !loss.column) continue;
    double& slot = (*loss.column)(cell);
    if (!std::isnan(slot)) refuse_repeat(*this, cell);
    own.levels = loss.score.levels;
    if (axis == Axis::quantiles) {
      own.quantiles = forecast.quantiles.subspan(loss.first_level, own.levels.size());
    } else if (axis == Axis::intervals) {
      own.lower = forecast.lower.subspan(loss.first_level, own.levels.size());
      own.upper = forecast.upper.subspan(loss.first_level, own.levels.size());
    }
    slot = loss.score.kind->loss(own);
  }
}

}  // namespace forepanel
