#include "models/components/fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// Gauss-Newton steps for the product of trend and multiplicative terms.
constexpr int multiplicative_passes = 4;

double mean_weight(const Panel& panel, std::span<const std::size_t> order) {
  double sum = 0;
  double count = 0;
  for (const std::size_t i : order) {
    const auto weights = panel.weights(i);
    for (std::size_t t = 0; t < weights.size(); ++t) {
      if (std::isnan(panel.values(i)[t])) continue;
      sum += weights[t];
      count += 1;
    }
  }
  return count > 0 ? sum / count : 1;
}

/// The geometric mean of the scales that are not 0.
double typical_scale(std::span<const double> scales) {
  double logs = 0;
  double count = 0;
  for (const double scale : scales) {
    if (scale == 0) continue;
    logs += std::log(scale);
    count += 1;
  }
  return count > 0 ? std::exp(logs / count) : 1;
}

/// Feeds the standardised rows of the `k`-th series by id, linearised around the fit so far:
/// T (1 + M) is about T (1 + M0) + T0 M - T0 M0.
struct Feeder {
  const Components::Fit& fit;
  const Panel& panel;
  std::span<const std::size_t> order;
  double usual_weight;
  bool favor_recent;
  bool has_product;

  void operator()(std::size_t k, RidgeRows& rows) const {
    const Features& features = fit.features;
    const double mean = fit.weights.means[k];
    const double scale = fit.weights.scales[k];
    const FeatureInputs inputs = features.inputs(panel, order[k]);
    if (scale == 0) return;  // A constant series says nothing about any effect.
    const auto values = panel.values(order[k]);
    const auto weights = panel.weights(order[k]);
    const auto so_far = fit.coefficients(mean, scale, fit.weights.local[k]);
    const double bend_penalty = features.basis().settings.changepoint_l2;
    std::vector<double> x(features.size());
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (std::isnan(values[t])) continue;
      const double position = features.row(inputs, t, x);
      double weight = weights.empty() ? 1 : weights[t] / usual_weight;
      if (favor_recent) weight *= recency_weight(position);
      for (std::size_t j = 2; features.is_bend(j) && x[j] > 0; ++j) {
        rows.penalize(j, bend_penalty * weight);
      }
      double target = values[t] - mean;
      if (has_product) {
        const ComponentSums sums = fit.sums(so_far, x);
        target += (sums.trend - mean) * sums.fraction;
        for (std::size_t j = 0; j < x.size(); ++j) {
          if (j < features.n_trend()) x[j] *= 1 + sums.fraction;
          if (features.is_multiplicative(j)) x[j] *= sums.trend / scale;
        }
      }
      rows.add(x, target / scale, weight);
    }
  }
};

/// Without a trend, two columns that merely wander look related (Granger and Newbold 1974), but
/// their changes do not. The `k`-th series keeps all of its additive regressors' effect if its
/// changes bear out half of it, and less in proportion otherwise.
void discount_spurious(Components::Fit& fit, const Panel& panel, std::size_t i, std::size_t k) {
  const Features& features = fit.features;
  const double scale = fit.weights.scales[k];
  if (scale == 0) return;
  const auto is_checked = [&](std::size_t j) {
    return features.group(j) == Features::Group::regressor && !features.is_multiplicative(j);
  };
  const auto coefficients = fit.coefficients(fit.weights.means[k], scale, fit.weights.local[k]);
  const FeatureInputs inputs = features.inputs(panel, i);
  std::vector<double> x(features.size());
  double last_effect = not_a_number;
  double last_rest = not_a_number;
  double products = 0;
  double squares = 0;
  for (std::size_t t = 0; t < panel.length(i); ++t) {
    features.row(inputs, t, x);
    double effect = 0;
    for (std::size_t j = 0; j < x.size(); ++j) effect += is_checked(j) ? coefficients[j] * x[j] : 0;
    const double rest = panel.values(i)[t] - fit.sums(coefficients, x).total();
    const double change = (effect - std::exchange(last_effect, effect)) / scale;
    const double product = change * (rest - std::exchange(last_rest, rest)) / scale;
    if (std::isnan(product)) continue;
    products += product;
    squares += change * change;
  }
  if (squares == 0) return;
  const double dropped = 1 - std::clamp(2 * (1 + products / squares), 0.0, 1.0);
  for (std::size_t j = 0, own = 0; j < x.size(); ++j) {
    if (!fit.sharing[j].is_local) continue;
    if (is_checked(j)) fit.weights.local(k, own) -= dropped * coefficients[j] / scale;
    ++own;
  }
}

}  // namespace

double recency_weight(double position) {
  return 0.75 - 0.25 * std::cos(std::numbers::pi * position);
}

MeanAndScale mean_and_scale(std::span<const double> values) {
  const double mean = mean_of(values);
  if (std::isnan(mean)) return {};
  double widest = 0;  // Dividing by it keeps the squares of huge and tiny values in range.
  for (const double value : values) widest = std::fmax(widest, std::abs(value - mean));
  if (widest <= 1e-12 * std::abs(mean)) return {mean, 0};
  double squares = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    const double deviation = (value - mean) / widest;
    squares += deviation * deviation;
    count += 1;
  }
  return {mean, widest * std::sqrt(squares / count)};
}

Components::Fit::Fit(Features::Basis basis) : features(std::move(basis)) {
  using Sharing = ComponentOptions::Sharing;
  const ComponentOptions& options = features.basis().settings;
  const std::array by_group = {options.trend_mode, options.seasonality_global_local,
                               options.event_global_local, options.regressor_global_local};
  // The level is free: a series' mean includes its own mix of effects, which would bias them.
  sharing.push_back({.is_local = true});
  for (std::size_t j = 1; j < features.size(); ++j) {
    const auto group = static_cast<std::size_t>(features.group(j));
    sharing.push_back({.is_shared = by_group[group] != Sharing::local,
                       .is_local = by_group[group] != Sharing::global,
                       .local_penalty = options.local_l2});
    if (!features.is_multiplicative(j)) sharing.back().group = group;
  }
  n_local = static_cast<std::size_t>(std::ranges::count(sharing, true, &RidgeColumn::is_local));
}

void Components::Fit::learn(const Panel& panel, bool favor_recent) {
  const auto order = order_by_id(panel);
  const std::size_t n = order.size();
  weights = {.shared = std::vector<double>(features.size()),
             .in_units = std::vector<double>(features.size()),
             .ids = std::vector<std::string>(n),
             .trend_ends = std::vector<Time>(n),
             .means = std::vector<double>(n),
             .scales = std::vector<double>(n),
             .local = {{n, n_local}, 0.0}};
  parallel_each(n, grain_for(panel.median_length()), [&](std::size_t k) {
    const MeanAndScale found = mean_and_scale(panel.values(order[k]));
    weights.ids[k] = panel.id(order[k]);
    weights.trend_ends[k] = features.inputs(panel, order[k]).trend_end;
    weights.means[k] = found.mean;
    weights.scales[k] = found.scale;
  });

  const bool has_product = std::ranges::any_of(features.terms(), &ComponentTerm::is_multiplicative);
  RidgeProblem problem{
      .columns = sharing,
      .feed = Feeder{*this, panel, order, mean_weight(panel, order), favor_recent, has_product}};
  const double unit = typical_scale(weights.scales);
  for (const double scale : weights.scales) {
    problem.factors.push_back(scale > 0 ? std::min(unit / scale, 1e100) : 0);
  }
  for (int pass = 0; pass < (has_product ? multiplicative_passes : 1); ++pass) {
    RidgeSolution solution = solve_ridge(problem);
    weights.shared = std::move(solution.plain);
    weights.in_units = std::move(solution.scaled);
    for (double& coefficient : weights.in_units) coefficient *= unit;
    weights.local = std::move(solution.local);
  }

  const ComponentOptions& options = features.basis().settings;
  if (options.trend == ComponentOptions::Trend::off && !options.future_regressors.empty() &&
      options.regressor_global_local != ComponentOptions::Sharing::global) {
    parallel_each(n, grain_for(panel.median_length()),
                  [&](std::size_t k) { discount_spurious(*this, panel, order[k], k); });
  }
}

std::vector<double> Components::Fit::coefficients(double mean, double scale,
                                                  std::span<const double> local) const {
  std::vector<double> result = weights.shared;
  auto own = local.begin();
  for (std::size_t j = 0; j < result.size(); ++j) {
    if (sharing[j].is_local) result[j] += *own++;
    if (features.is_multiplicative(j)) continue;
    result[j] = scale > 0 ? result[j] * scale + weights.in_units[j] : 0;
  }
  result[0] += mean;
  return result;
}

ComponentSums Components::Fit::sums(std::span<const double> coefficients,
                                    std::span<const double> x) const {
  const std::size_t n_trend = features.n_trend();
  ComponentSums result;
  for (std::size_t j = 0; j < n_trend; ++j) result.trend += coefficients[j] * x[j];
  for (std::size_t j = n_trend; j < x.size(); ++j) {
    if (features.is_multiplicative(j)) {
      result.fraction += coefficients[j] * x[j];
    } else {
      result.additive += coefficients[j] * x[j];
    }
  }
  return result;
}

}  // namespace forepanel
