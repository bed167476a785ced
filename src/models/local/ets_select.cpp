#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "forepanel/core/numerics.hpp"
#include "models/local/ets_estimate.hpp"
#include "models/local/ets_state.hpp"

namespace forepanel {
namespace {

bool is_missing(double y) { return std::isnan(y); }

/// The forms that `config` allows, simplest first. A fixed weight asks for its part.
std::vector<EtsForm> allowed_forms(const Ets& config, bool is_positive, bool can_cycle) {
  std::vector<EtsForm> forms;
  const bool needs_damping = config.damped == true || config.phi;
  for (const auto season : {EtsSeason::none, EtsSeason::additive, EtsSeason::multiplicative}) {
    if (season != config.seasonal.value_or(season)) continue;
    if (season == EtsSeason::none ? config.gamma.has_value() : !can_cycle) continue;
    for (const auto error : {EtsError::additive, EtsError::multiplicative}) {
      if (error != config.error.value_or(error)) continue;
      if (error == EtsError::additive ? season == EtsSeason::multiplicative : !is_positive)
        continue;
      EtsForm form{.relative_error = error == EtsError::multiplicative,
                   .has_season = season != EtsSeason::none,
                   .relative_season = season == EtsSeason::multiplicative};
      if (config.trend != EtsTrend::additive && !needs_damping && !config.beta) {
        forms.push_back(form);
      }
      if (config.trend == EtsTrend::none) continue;
      form.has_trend = true;
      if (!needs_damping) forms.push_back(form);
      form.is_damped = true;
      if (config.damped != false) forms.push_back(form);
    }
  }
  return forms;
}

/// Initial states from the first cycles.
EtsFilter first_guess(std::span<const double> y, const EtsForm& form, std::size_t m) {
  EtsFilter guess;
  SeasonalIndex season;
  if (form.has_season) {
    season = SeasonalIndex::of(
        y.first(std::min(y.size(), 4 * m)), m,
        form.relative_season ? Seasonality::multiplicative : Seasonality::additive);
    guess.season = season.index;
  }
  guess.level = mean_of(season.remove(y.first(std::min<std::size_t>(y.size(), 6))));
  return guess;
}

/// The best of a few cold starts and of the forms with the same season that are already fitted.
EtsEstimate best_start(const EtsEstimator& estimator, const EtsForm& form, EtsFilter guess,
                       std::span<const EtsFilter> fitted) {
  EtsEstimate best{.start = guess, .loss = {infinity}};
  const auto offer = [&](const EtsFilter& filter) {
    EtsEstimate point = estimator.admit(filter);
    if (point.loss.value < best.loss.value) best = std::move(point);
  };
  for (const EtsFilter& other : fitted) {
    if (other.form.has_season == form.has_season &&
        other.form.relative_season == form.relative_season) {
      offer(other);
    }
  }
  if (std::isfinite(best.loss.value)) return best;
  for (const auto& [alpha, gamma] : {std::pair{0.2, 0.05}, {0.1, 0.5}, {0.8, 0.05}}) {
    guess.alpha = alpha;
    guess.beta = alpha / 100;
    guess.gamma = gamma;
    offer(guess);
  }
  return best;
}

/// Centres the seasonal states, which changes no forecast, and multiplies the units by `scale`.
EtsFilter in_units(EtsFilter filter, double scale) {
  const double centre = mean_of(filter.season);
  if (filter.form.relative_season) {
    for (double& state : filter.season) state /= centre;
    scale *= centre;
  } else {
    for (double& state : filter.season) state = (state - centre) * scale;
    filter.level += centre;
  }
  filter.level *= scale;
  filter.slope *= scale;
  return filter;
}

double mean_step(std::span<const double> y) {
  double sum = 0;
  for (std::size_t t = 1; t < y.size(); ++t) sum += std::abs(y[t] - y[t - 1]);
  return sum / static_cast<double>(y.size());
}

/// Fits the forms to `y`, which starts with a value, and keeps the one with the lowest AICc.
void select_form(std::vector<double> y, std::span<const EtsForm> forms, const Ets& config,
                 std::size_t m, EtsState& state) {
  std::vector<double> filled = interpolated(y);
  const double step = mean_step(filled);
  const double scale = step > 0 ? step : (y[0] != 0 ? std::abs(y[0]) : 1);
  for (double& value : y) value /= scale;
  for (double& value : filled) value /= scale;
  const EtsLikelihood likelihood(y);
  const double n = likelihood.count();
  const double constant = n * (std::log(2 * std::numbers::pi / n) + 1 + 2 * std::log(scale));

  std::vector<EtsFilter> fitted;
  bool has_winner = false;
  state.aicc = infinity;
  for (const EtsForm& form : forms) {
    const EtsEstimator estimator(likelihood, config, form);
    const double k = estimator.n_parameters(m);
    const double penalty = n > k + 1 ? 2 * k * n / (n - k - 1) : infinity;
    if (has_winner && (std::isinf(penalty) || step == 0)) continue;
    const auto [start, loss] =
        estimator.refine(best_start(estimator, form, first_guess(filled, form, m), fitted),
                         state.aicc - constant - penalty);
    if (std::isinf(loss.value)) continue;
    fitted.push_back(start);
    const double sigma = std::sqrt(loss.squares / std::max(n - k + 1, 1.0));
    const double aicc = loss.value + constant + penalty;
    // Errors as large as the forecast compound into paths that explode.
    const bool is_wild = form.relative_error && sigma > likelihood.mean();
    if (has_winner && (is_wild || aicc > state.aicc - 1e-6)) continue;
    has_winner = true;
    state.start = in_units(start, scale);
    state.sigma = step == 0 ? 0 : (form.relative_error ? sigma / likelihood.mean() : sigma * scale);
    state.log_likelihood = -(loss.value + constant) / 2;
    state.aicc = aicc;
  }
  if (!has_winner) {
    fail(ErrorCode::fit_failed,
         "no allowed form of ETS follows the values; leave more of its options automatic");
  }
}

}  // namespace

EtsState EtsState::of(std::span<const double> y, const Ets& config, std::size_t season_length) {
  EtsState state;
  Ets allowed = config;
  const std::size_t m = season_length;
  if (m > ets_max_season && config.seasonal != EtsSeason::none) {
    require(!config.gamma, "`gamma` needs a season of at most ", ets_max_season,
            " steps, as longer ones are held fixed; leave it out");
    std::optional<Seasonality> forced;
    if (config.seasonal == EtsSeason::additive) forced = Seasonality::additive;
    if (config.seasonal == EtsSeason::multiplicative) forced = Seasonality::multiplicative;
    state.adjustment = SeasonalIndex::of(y, m, forced);
    allowed.seasonal = EtsSeason::none;
  }
  std::vector<double> adjusted = SeasonalIndex(state.adjustment).remove(y);
  adjusted.erase(adjusted.begin(), std::ranges::find_if_not(adjusted, is_missing));

  const bool is_positive = std::ranges::none_of(adjusted, [](double value) { return value <= 0; });
  if (!is_positive && (allowed.error == EtsError::multiplicative ||
                       allowed.seasonal == EtsSeason::multiplicative)) {
    fail(ErrorCode::invalid_data,
         "a multiplicative form needs positive values; use `auto` or `additive`");
  }
  const auto forms =
      allowed_forms(allowed, is_positive, m > 1 && m <= ets_max_season && adjusted.size() >= 2 * m);
  if (forms.empty()) {
    require(m > 1, "a seasonal form needs a season; set `season_length`");
    fail(ErrorCode::too_short, "a seasonal form needs two cycles, ", 2 * m, " values");
  }
  select_form(std::move(adjusted), forms, allowed, m, state);
  state.filter = state.start;
  state.observe(y);
  return state;
}

}  // namespace forepanel
