#include "models/boost/training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "forepanel/core/random.hpp"

namespace forepanel::boosting {
namespace {

/// Chooses the origins that become rows. An origin is the number of values before it.
class Sample {
 public:
  Sample(const LagBoost& config, const Features& features, const TrainingSet& set, std::size_t step)
      : features_(features),
        set_(set),
        step_(step),
        seed_(static_cast<std::uint64_t>(config.seed)) {
    std::size_t candidates = 0;
    for (const SeriesState& state : set.series) {
      candidates += state.n_values - std::min<std::size_t>(state.n_values, step + 1);
    }
    if (candidates > set.max_rows) {
      share_ = static_cast<double>(set.max_rows) / static_cast<double>(candidates);
    }
  }

  /// Calls `visit(origin, unscaled target)` for those of series `i`.
  template <class Visit>
  void each(std::size_t i, const Visit& visit) const {
    const auto values = set_.panel.values(i);
    Random random(seed_, set_.series[i].key, step_);
    for (std::size_t origin = 1; origin + step_ < values.size(); ++origin) {
      if (share_ < 1 && random.uniform() >= share_) continue;
      const double target =
          values[origin + step_] - features_.baseline(values.first(origin), step_);
      if (!std::isnan(target)) visit(origin, target);
    }
  }

 private:
  const Features& features_;
  const TrainingSet& set_;
  std::size_t step_;
  std::uint64_t seed_;
  double share_ = 1;
};

/// Weights with a mean of 1, so that the limits on leaves and gains keep their meaning.
std::vector<float> normalised(std::span<const double> weights) {
  const double mean =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  std::vector<float> result(weights.size());
  std::ranges::transform(weights, result.begin(),
                         [&](double weight) { return static_cast<float>(weight / mean); });
  return result;
}

}  // namespace

std::optional<BoostedTrees> train(const LagBoost& config, const Features& features,
                                  const TrainingSet& set, std::size_t step) {
  const Panel& panel = set.panel;
  const Sample sample(config, features, set, step);
  const std::size_t grain = grain_for(10 * panel.median_length());
  std::vector<std::size_t> offsets(set.order.size() + 1);
  parallel_each(set.order.size(), grain, [&](std::size_t k) {
    sample.each(set.order[k], [&](std::size_t, double) { ++offsets[k + 1]; });
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const std::size_t n_rows = offsets.back();
  if (n_rows == 0) return std::nullopt;
  require(static_cast<double>(n_rows) * static_cast<double>(features.size()) <= max_cells,
          "the features would hold more than ", max_cells,
          " numbers; lower `max_rows` or use fewer `lags`");

  std::vector<std::size_t> columns;
  columns.reserve(features.inputs.size());
  for (const Input& input : features.inputs) {
    columns.push_back(panel.find_covariate(input.name).value_or(0));
  }
  auto rows = Array<float, 2>::uninitialized({n_rows, features.size()});
  std::vector<float> targets(n_rows);
  const bool is_weighted =
      std::ranges::any_of(set.order, [&](std::size_t i) { return !panel.weights(i).empty(); });
  std::vector<double> weights(is_weighted ? n_rows : 0);
  parallel_each(set.order.size(), grain, [&](std::size_t k) {
    const std::size_t i = set.order[k];
    const double scale = set.series[i].scale();
    const Time start = panel.time(i, 0);
    std::size_t row = offsets[k];
    sample.each(i, [&](std::size_t origin, double target) {
      features.fill_past(panel.values(i).first(origin), scale, rows[row]);
      features.fill_calendar(start, origin + step, rows[row]);
      for (std::size_t input = 0; input < columns.size(); ++input) {
        const bool is_late = features.inputs[input].role == Role::historical;
        const auto column = panel.covariate(columns[input], i);
        features.fill_input(input, column[is_late ? origin - 1 : origin + step], rows[row]);
      }
      if (is_weighted) weights[row] = panel.weights(i)[origin + step];
      targets[row++] = static_cast<float>(target / scale);
    });
  });

  const std::vector<float> relative = normalised(weights);
  return BoostedTrees(boost_trainer()({.features = rows,
                                       .targets = targets,
                                       .weights = relative,
                                       .n_estimators = config.n_estimators,
                                       .learning_rate = config.learning_rate,
                                       .max_depth = config.max_depth,
                                       .min_samples_leaf = config.min_samples_leaf,
                                       .min_gain = config.min_gain,
                                       .threads = thread_count()}),
                      features.size());
}

}  // namespace forepanel::boosting
