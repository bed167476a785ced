#include "models/pooled/step_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/random.hpp"
#include "models/cleaning.hpp"
#include "models/order.hpp"
#include "models/weighted_ridge.hpp"

namespace forepanel {
namespace {

constexpr std::size_t most_origins = 12'000;
constexpr std::size_t least_origins = 1000;
constexpr std::size_t most_outcomes = 400'000;  ///< Over all steps, unless that leaves too few.
constexpr std::size_t most_steps = 1000;
constexpr std::size_t least_rows = 8;  ///< Of one step's regression.

/// One series at one origin.
struct Example {
  Smoothers smoothers;
  std::vector<double> outcomes;  ///< (step), as far as the series goes; may be missing
};

/// Up to `count` origins, spread evenly over the rows that have some past.
std::vector<Example> examples_of(std::span<const double> values, std::uint64_t key,
                                 SeasonPair seasons, std::size_t horizon, std::size_t count) {
  std::vector<double> filled;
  append_filled(filled, values, seasons.first);
  remove_spikes(filled, seasons.first);
  values = values.last(filled.size());
  const std::size_t n = filled.size();
  const std::size_t wanted = std::max<std::size_t>(3 * seasons.first + seasons.longer, 12);
  const std::size_t first = std::max<std::size_t>(std::min(wanted, n / 2), 4);
  if (n <= first) return {};
  count = std::min(count, n - first);
  const double spacing = static_cast<double>(n - first) / static_cast<double>(count);
  Random random(0, key);
  std::vector<Example> examples;
  for (std::size_t k = 0; k < count; ++k) {
    // A regular spacing could meet the season at one phase only.
    const auto offset =
        static_cast<std::size_t>((static_cast<double>(k) + random.uniform()) * spacing);
    const std::size_t origin = std::min(first + offset, n - 1);
    Example example{{std::span(filled).first(origin), seasons, horizon}, {}};
    if (example.smoothers.unit() == 0) continue;
    for (std::size_t t = origin; t < std::min(origin + horizon, n); ++t) {
      example.outcomes.push_back(std::isnan(values[t]) ? not_a_number : filled[t]);
    }
    examples.push_back(std::move(example));
  }
  return examples;
}

/// The rows of one step's regression, in units.
struct Design {
  Array<double, 2> columns;  ///< (feature, row)
  std::vector<double> targets;
  std::vector<double> units;
  std::vector<double> baselines;
  std::vector<const Smoothers*> rows;

  Design(std::span<const Example* const> examples, std::size_t step) {
    for (const Example* example : examples) {
      if (step >= example->outcomes.size() || std::isnan(example->outcomes[step])) continue;
      const Smoothers& past = example->smoothers;
      rows.push_back(&past);
      units.push_back(past.unit());
      baselines.push_back(past.baseline(step));
      // Sparse series are fitted by least squares, which one wild demand would take over.
      const double limit =
          past.is_sparse() ? 20 + 20 * past.error_scale().demand_size / past.unit() : 1000;
      const double target = (example->outcomes[step] - baselines.back()) / past.unit();
      targets.push_back(std::clamp(target, -limit, limit));
    }
    columns = Array<double, 2>::uninitialized({Smoothers::n_features, rows.size()});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const Smoothers::Features x = rows[row]->features(step);
      for (std::size_t k = 0; k < x.size(); ++k) columns(k, row) = x[k];
    }
  }

  /// Reweighted ridge regression, from the baseline on. `weight(row, size of its error)`.
  [[nodiscard]] std::vector<double> regress(double penalty, int rounds, const auto& weight) const {
    std::vector<double> coefficients(Smoothers::n_features);
    std::vector<double> penalties(Smoothers::n_features, penalty);
    for (int round = 0; round < rounds; ++round) {
      std::vector<double> weights = residuals_of(columns, targets, coefficients);
      for (std::size_t row = 0; row < weights.size(); ++row) {
        weights[row] = weight(row, std::abs(weights[row]));
      }
      // A drift of the whole panel has been seen only once, however many series share it.
      penalties[Smoothers::constant] = penalty + 0.5 * std::reduce(weights.begin(), weights.end());
      coefficients = weighted_ridge(columns, targets, weights, penalties);
    }
    return coefficients;
  }
};

/// Normal errors of one unit, where too few outcomes have been seen.
StepWeights plain_weights() {
  StepWeights step{.mean = std::vector<double>(Smoothers::n_features)};
  step.median = step.mean;
  for (const double level : error_levels) step.errors.push_back(1.25 * normal_quantile(level));
  return step;
}

/// Weights as for counts, whose variance follows their size, keep the panel's total right. They
/// are capped so that one huge series does not decide for all.
std::vector<double> count_weights(std::span<const double> units) {
  std::vector<double> weights(units.begin(), units.end());
  const auto middle = weights.begin() + static_cast<std::ptrdiff_t>(weights.size() / 2);
  std::ranges::nth_element(weights, middle);
  const double cap = 20 * *middle;
  std::ranges::transform(units, weights.begin(), [=](double unit) { return std::min(unit, cap); });
  const double usual = mean_of(weights);
  for (double& weight : weights) weight /= usual;
  return weights;
}

StepWeights learn_step(const Design& design, bool is_sparse) {
  StepWeights step;
  if (is_sparse) {
    // Most rows are zeros, which say little, so the penalty is higher.
    const std::vector<double> weights = count_weights(design.units);
    step.mean = design.regress(200, 1, [&](std::size_t row, double) { return weights[row]; });
    step.median = step.mean;
  } else {
    step.mean =
        design.regress(20, 2, [](std::size_t, double error) { return 4 / std::max(error, 4.0); });
    step.median =
        design.regress(20, 3, [](std::size_t, double error) { return 1 / std::max(error, 0.2); });
  }
  std::vector<double> errors = residuals_of(design.columns, design.targets, step.median);
  for (std::size_t row = 0; is_sparse && row < errors.size(); ++row) {
    const double unit = design.units[row];
    const double forecast = design.baselines[row] + unit * (design.targets[row] - errors[row]);
    errors[row] *= unit / design.rows[row]->error_scale().around(forecast);
  }
  const auto n = static_cast<double>(errors.size());
  auto sorted = errors.begin();  // No error before this one is larger.
  for (const double level : error_levels) {
    const auto nth = errors.begin() + static_cast<std::ptrdiff_t>(level * n);
    std::nth_element(sorted, nth, errors.end());
    step.errors.push_back(*nth);
    sorted = nth;
  }
  if (!is_sparse) {
    const double middle = step.errors[error_levels.size() / 2];
    for (double& error : step.errors) error -= middle;
  }
  return step;
}

}  // namespace

std::array<std::vector<StepWeights>, 2> learn_steps(const Panel& panel, SeasonPair seasons,
                                                    std::size_t horizon) {
  horizon = std::min(horizon, most_steps);
  const std::size_t n_origins = std::clamp(most_outcomes / horizon, least_origins, most_origins);
  std::vector<std::size_t> order = order_by_key(panel);
  order.resize(std::min(order.size(), n_origins));
  std::vector<std::vector<Example>> examples(order.size());
  const std::size_t each = order.empty() ? 0 : (n_origins + order.size() - 1) / order.size();
  parallel_each(
      order.size(), grain_for(each * 20 * Smoothers::memory(seasons)), [&](std::size_t k) {
        examples[k] =
            examples_of(panel.values(order[k]), panel.key(order[k]), seasons, horizon, each);
      });

  std::array<std::vector<const Example*>, 2> kinds;
  for (const auto& of_series : examples) {
    for (const Example& example : of_series) {
      kinds[example.smoothers.is_sparse() ? 1 : 0].push_back(&example);
    }
  }
  std::array<std::vector<StepWeights>, 2> learned;
  for (std::size_t kind = 0; kind < 2; ++kind) {
    std::vector<StepWeights>& steps = learned[kind];
    steps.resize(horizon);
    parallel_each(horizon, grain_for(500 * kinds[kind].size()), [&](std::size_t step) {
      const Design design(kinds[kind], step);
      if (design.targets.size() >= least_rows) steps[step] = learn_step(design, kind == 1);
    });
    steps.erase(std::ranges::find_if_not(steps, &StepWeights::is_intact), steps.end());
    if (steps.empty()) steps.push_back(plain_weights());
  }
  return learned;
}

}  // namespace forepanel
