#include "models/local/ets_state.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

/// The forecast of each step given a simulated path up to it, as (step, path). Paths come in
/// mirrored pairs, which leaves little noise near the centre.
Array<double, 2> mirrored_forecasts(const EtsState& state, Random& random, std::size_t horizon,
                                    std::size_t count) {
  auto expected = Array<double, 2>::uninitialized({horizon, count});
  EtsFilter up;
  EtsFilter down;
  for (std::size_t k = 0; k < count; k += 2) {
    up = down = state.filter;
    for (std::size_t t = 0; t < state.unseen + horizon; ++t) {
      const std::size_t h = t < state.unseen ? 0 : t - state.unseen;
      const double innovation = state.sigma * random.normal();
      expected(h, k) = up.forecast();
      expected(h, k + 1) = down.forecast();
      up.shock(innovation);
      down.shock(-innovation);
    }
  }
  return expected;
}

/// One step's error under relative errors, as a shifted lognormal.
struct SkewedError {
  double sd = 0;
  double variation = 0;  ///< Of the lognormal; 0 makes it normal.

  [[nodiscard]] double at(double score) const {
    if (variation < 1e-6) return sd * score;
    const double squared = std::log1p(variation * variation);
    return sd * std::expm1(std::sqrt(squared) * score - squared / 2) / variation;
  }
};

/// The variances follow Hyndman et al. (2008, section 6.3), with a multiplicative season taken out
/// first. One shock is normal, a product of many is lognormal, and in between the skewness is right
/// to second order.
std::vector<SkewedError> skewed_errors(const EtsState& state, std::size_t horizon) {
  constexpr std::size_t exact_lags = 500;  // Earlier shocks keep the effect that they had then.
  EtsFilter ahead = state.filter;
  const std::size_t count = state.unseen + horizon;
  const bool is_relative = ahead.form.relative_season;
  const double unit = std::max({std::abs(ahead.level), std::abs(ahead.forecast()), 1e-300});
  std::vector<double> effects(std::min(count, exact_lags) + 1, 1);  // (lag), squared
  double damping = 0;
  for (std::size_t j = 1; j < effects.size(); ++j) {
    damping = ahead.phi * (1 + damping);
    effects[j] = std::pow(
        ahead.alpha + ahead.beta * damping + (j % ahead.season.size() == 0 ? ahead.gamma : 0), 2);
  }
  std::vector<double> shocks(count);  // Their variances, in units.
  std::vector<SkewedError> errors(horizon);
  double distant = 0;
  for (std::size_t t = 0; t < count; ++t, ahead.move(0, 0)) {
    const double mean = (is_relative ? ahead.base() : ahead.forecast()) / unit;
    if (t > exact_lags) distant += effects.back() * shocks[t - exact_lags - 1];
    double variance = distant;
    double pairs = 0;  // The sum of the products of any two shocks' parts in it.
    for (std::size_t j = 1; j <= std::min(t, exact_lags); ++j) {
      pairs += variance * effects[j] * shocks[t - j];
      variance += effects[j] * shocks[t - j];
    }
    shocks[t] = std::min(state.sigma * state.sigma * (mean * mean + variance), 1e50);
    pairs += variance * shocks[t];
    variance += shocks[t];
    if (t < state.unseen || !(variance > 0)) continue;
    const double sd = std::sqrt(variance);
    const double stretch = is_relative ? std::abs(ahead.season[ahead.phase]) : 1;
    errors[t - state.unseen] = {unit * stretch * sd,
                                mean > 1e-9 ? 2 * pairs / (variance * sd * mean) : 0};
  }
  std::vector<double> stretch(horizon, 1);
  state.adjustment.restore_spread(stretch);
  for (std::size_t h = 0; h < horizon; ++h) errors[h].sd *= stretch[h];
  return errors;
}

/// A multiplicative form cannot follow values at or below zero. This is the additive form with the
/// same forecast and spread.
void make_additive(EtsFilter& filter, double& sigma) {
  const double base = filter.base();
  if (filter.form.relative_season) {
    for (double& state : filter.season) state = (state - 1) * base;
  }
  sigma *= std::max(std::abs(base), std::abs(filter.level));
  filter.form.relative_error = filter.form.relative_season = false;
}

}  // namespace

std::string EtsForm::name() const {
  const char* trend = is_damped ? "Ad" : "A";
  const char* season = relative_season ? "M" : "A";
  return concat("ETS(", relative_error ? "M" : "A", ",", has_trend ? trend : "N", ",",
                has_season ? season : "N", ")");
}

void EtsState::observe(std::span<const double> values) {
  for (const double y : adjustment.remove(values)) {
    if (std::isnan(y)) {
      unseen += has_started ? 1 : 0;
      continue;
    }
    for (; unseen > 0; --unseen) filter.move(0, 0);
    if (filter.form.relative_error && (y <= 0 || filter.base() <= 0)) make_additive(filter, sigma);
    filter.update(y);
    has_started = true;
  }
}

void EtsState::predict(std::span<double> mean, std::span<double> sd) const {
  EtsFilter ahead = filter;
  double damping = 0;  // phi + ... + phi^j
  double spread = 1;   // 1 + the squared effects of the earlier innovations
  for (std::size_t j = 1; j <= unseen + mean.size(); ++j) {
    if (j > unseen) {
      const std::size_t h = j - unseen - 1;
      mean[h] = ahead.forecast();
      // For relative errors this is only a first-order figure; see `skewed_errors`.
      sd[h] = sigma * std::sqrt(spread) * (filter.form.relative_error ? std::abs(mean[h]) : 1);
    }
    ahead.move(0, 0);
    damping = filter.phi * (1 + damping);
    const double effect =
        filter.alpha + filter.beta * damping + (j % filter.season.size() == 0 ? filter.gamma : 0);
    spread += effect * effect;
  }
  adjustment.restore(mean);
  adjustment.restore_spread(sd);
}

void EtsState::simulate(Random& random, std::span<double> path) const {
  EtsFilter ahead = filter;
  for (std::uint64_t t = 0; t < unseen; ++t) ahead.shock(sigma * random.normal());
  for (double& value : path) value = ahead.shock(sigma * random.normal());
  adjustment.restore(path);
}

void EtsState::fitted_values(std::span<const double> values, std::span<double> out) const {
  SeasonalIndex season = adjustment;
  season.phase = 0;
  const std::vector<double> adjusted = season.remove(values);
  EtsFilter running = start;
  bool is_running = false;
  for (std::size_t t = 0; t < adjusted.size(); ++t) {
    is_running = is_running || !std::isnan(adjusted[t]);
    out[t] = is_running ? running.forecast() : not_a_number;
    if (is_running) running.update(adjusted[t]);
  }
  season.phase = 0;
  season.restore(out);
}

Value::Map EtsState::summary() const {
  const EtsForm& form = filter.form;
  const auto if_present = [](bool is_present, double x) { return is_present ? x : not_a_number; };
  return {{"model", form.name() + (adjustment.index.size() > 1 ? ", seasonally adjusted" : "")},
          {"alpha", filter.alpha},
          {"beta", if_present(form.has_trend, filter.beta)},
          {"gamma", if_present(form.has_season, filter.gamma)},
          {"phi", if_present(form.is_damped, filter.phi)},
          {"sigma", sigma},
          {"log_likelihood", log_likelihood},
          {"aicc", aicc}};
}

void EtsState::median(std::span<double> out) const {
  if (!filter.form.relative_error) return;
  const std::vector<SkewedError> errors = skewed_errors(*this, out.size());
  for (std::size_t h = 0; h < out.size(); ++h) out[h] += errors[h].at(0);
}

void EtsState::quantiles(const NormalSteps& normal, Random& /*random*/,
                         std::span<const double> /*levels*/, std::span<const double> scores,
                         View<double, 2> out) const {
  if (!filter.form.relative_error) {
    normal.quantiles(scores, out);
    return;
  }
  const std::vector<SkewedError> errors = skewed_errors(*this, out.extent(0));
  for (std::size_t h = 0; h < errors.size(); ++h) {
    for (std::size_t k = 0; k < scores.size(); ++k) {
      out(h, k) = normal.mean[h] + errors[h].at(scores[k]);
    }
  }
}

void EtsState::log_density(const NormalSteps& normal, Random& random,
                           std::span<const double> outcomes, std::span<double> out) const {
  if (!filter.form.relative_error || sigma == 0) {
    normal.log_density(outcomes, out);
    return;
  }
  Array<double, 2> expected = mirrored_forecasts(*this, random, out.size(), 2048);
  const std::vector<double> adjusted = SeasonalIndex(adjustment).remove(outcomes);
  std::vector<double> stretch(out.size(), 1);
  adjustment.restore_spread(stretch);
  for (std::size_t h = 0; h < out.size(); ++h) {
    const std::span<double> terms = expected[h];
    for (double& term : terms) term = normal_log_density(adjusted[h], term, sigma * std::abs(term));
    const double top = std::ranges::max(terms);
    double sum = 0;
    for (const double term : terms) sum += std::exp(term - top);
    out[h] = top + std::log(sum / static_cast<double>(terms.size()) / stretch[h]);
  }
}

}  // namespace forepanel
