#include "forepanel/scoring/scored_forecast.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "scoring/refusal.hpp"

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

/// Out of line, to keep the loop over cells small.
[[gnu::noinline]] void refuse_repeat(const ScoredForecast& forecast, std::size_t cell) {
  Refusal duplicates = duplicate_cells();
  duplicates.add(
      [&] { return concat(forecast.model(), " on ", forecast.cells()->describe(cell)); });
  duplicates.raise();
}

}  // namespace

ScoredForecast::ScoredForecast(std::string model, CellsPtr cells, const ScoreOptions& options)
    : model_(std::move(model)), cells_(std::move(cells)), options_(options) {
  require(!model_.empty(), "`model` needs a name");
  require(cells_ != nullptr, "a forecast needs held-out cells");
  // So that 1 - 0.9 and 0.1 are one level.
  for (double& level : options_.levels) level = std::round(level * 1e12) / 1e12;
  options_ = checked(options_);
  scores_ = options_.list();
  for (const BoardScore& score : scores_) {
    const auto same = [&](const Loss& loss) { return loss.score.has_loss_of(score); };
    if (std::any_of(losses_.begin(), losses_.end(), same)) continue;
    std::size_t first = 0;
    while (!score.levels.empty() && options_.levels[first] != score.levels[0]) ++first;
    losses_.push_back({score, first, nullptr});
  }
}

void ScoredForecast::add(std::span<const SeriesCutoff> windows, const Forecast& forecast) {
  require(windows.size() == forecast.n_series(), "the forecast has ", forecast.n_series(),
          " series for ", count_of(windows.size(), "window"));
  require(cells_->knows_steps, "a `Forecast` is scored on cells that were taken from a panel");
  require(!options_.fair, "evenly spaced quantiles are not independent draws; set `fair=False`");
  const std::size_t horizon = forecast.horizon();
  const auto why_not = forecast.why_not(Offer::quantiles);
  for (const Axis axis : all_axes) {
    if (!wants(axis)) continue;
    if (axis != Axis::point && why_not) {
      if (!is_declined(axis)) decline(axis, {natural_reason(axis), *why_not});
      continue;
    }
    open(axis);
    const LevelGrid grid = axis == Axis::draws       ? LevelGrid::even(options_.n_draws)
                           : axis == Axis::quantiles ? LevelGrid(options_.levels)
                                                     : LevelGrid({});
    const std::size_t grain = grain_for(horizon * (1 + grid.levels.size()));
    parallel_blocks(windows.size(), grain, [&](std::size_t begin, std::size_t end) {
      auto quantiles = Array<double, 2>::uninitialized({horizon, grid.levels.size()});
      std::vector<std::size_t> steps;
      CellForecast scored;
      for (std::size_t i = begin; i < end; ++i) {
        if (axis != Axis::point) {
          forecast.distribution_for(Offer::quantiles)
              .quantiles(i, grid.levels, grid.scores, quantiles);
        }
        const auto mean = forecast.mean()[i];
        const auto median = forecast.median()[i];
        if (!(axis == Axis::point ? all_finite(mean) && all_finite(median)
                                  : all_finite(quantiles.flat()))) {
          decline(axis, {Reason::scoring_refused, "the forecast is not finite"}, windows[i].series);
          continue;
        }
        const std::size_t window = cells_->window_at(windows[i]);
        find_steps(*cells_, windows[i], window, horizon, steps);
        std::size_t cell = cells_->first_cell[window];
        for (const std::size_t step : steps) {
          scored.mean = mean[step];
          scored.median = median[step];
          scored.draws = quantiles[step];
          store(axis, cell++, quantiles[step], scored);
        }
      }
    });
  }
}

void ScoredForecast::decline(Axis axis, Absence absence, std::optional<std::size_t> cohort) {
  check_reason(axis, absence.reason);
  require(!cohort || *cohort < cells_->n_cohorts(), "an absence names an unknown series");
  const std::scoped_lock lock(mutex_);
  declined_.push_back({axis, cohort, std::move(absence)});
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
  return std::any_of(declined_.begin(), declined_.end(),
                     [&](const Declined& item) { return item.axis == axis && !item.cohort; });
}

void ScoredForecast::open(Axis axis) {
  const std::scoped_lock lock(mutex_);
  for (Loss& loss : losses_) {
    if (loss.score.kind->axis != axis || loss.column) continue;
    loss.column = std::make_shared<Array<double, 1>>(Shape<1>{cells_->n_cells()}, not_a_number);
  }
}

void ScoredForecast::store(Axis axis, std::size_t cell, std::span<const double> quantiles,
                           CellForecast& forecast) {
  forecast.observed = cells_->values[cell];
  forecast.fair = options_.fair;
  for (const Loss& loss : losses_) {
    if (loss.score.kind->axis != axis) continue;
    double& slot = (*loss.column)(cell);
    if (!std::isnan(slot)) refuse_repeat(*this, cell);
    forecast.levels = loss.score.levels;
    forecast.quantiles = quantiles.subspan(loss.first_level, forecast.levels.size());
    slot = loss.score.kind->loss(forecast);
  }
}

}  // namespace forepanel
