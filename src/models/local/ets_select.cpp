#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "forepanel/core/numerics.hpp"
#include "models/local/ets_estimate.hpp"
#include "models/local/ets_state.hpp"
#include "models/local/multistep.hpp"

namespace forepanel {
namespace {

bool is_missing(double y) { return std::isnan(y); }

/// A fitted form, in the units of the scaled series.
struct Candidate {
  EtsFilter start;
  double loss = 0;
  double penalty = 0;  ///< That of AICc; infinite if there are too few values.
  double sigma = 0;
  double cycle_error = 0;
};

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

/// Starts from the best of the fitted forms with the same season, or else from the best of a few
/// guesses. The likelihood often has several peaks, so a form that is alone climbs from each guess.
EtsEstimate estimate(const EtsEstimator& estimator, const EtsForm& form,
                     std::span<const double> filled, std::size_t m,
                     std::span<const Candidate> fitted, bool is_alone) {
  EtsEstimate best{.start = {}, .loss = {infinity}};
  const auto offer = [&](const EtsFilter& filter) {
    EtsEstimate point = estimator.admit(filter);
    if (is_alone) point = estimator.refine(std::move(point));
    if (point.loss.value < best.loss.value) best = std::move(point);
  };
  for (const Candidate& other : fitted) {
    if (other.start.form.has_season == form.has_season &&
        other.start.form.relative_season == form.relative_season) {
      offer(other.start);
    }
  }
  if (std::isinf(best.loss.value)) {
    EtsFilter guess = first_guess(filled, form, m);
    for (const auto& [alpha, gamma] : {std::pair{0.2, 0.05}, {0.1, 0.5}, {0.8, 0.05}, {0.01, 0}}) {
      guess.alpha = alpha;
      guess.beta = alpha / 100;
      guess.gamma = gamma;
      offer(guess);
    }
  }
  return estimator.refine(std::move(best));
}

/// The summed absolute errors of forecasts up to `m` steps ahead, from origins at every phase.
double cycle_error(EtsFilter filter, std::span<const double> y, std::size_t m) {
  std::size_t stride = origin_stride(m);
  double sum = 0;
  EtsFilter ahead;
  for (; !y.empty(); y = y.subspan(stride)) {
    stride = std::min(stride, y.size());
    ahead = filter;
    for (const double value : y.first(std::min(m, y.size()))) {
      if (!is_missing(value)) sum += std::abs(value - ahead.forecast());
      ahead.move(0, 0);
    }
    for (const double value : y.first(stride)) filter.update(value);
  }
  return std::isnan(sum) ? infinity : sum;
}

void drop_drifting(std::vector<Candidate>& candidates, std::span<const double> y, std::size_t m,
                   double cycles) {
  for (Candidate& candidate : candidates)
    candidate.cycle_error = cycle_error(candidate.start, y, m);
  const double least = std::ranges::min(candidates, {}, &Candidate::cycle_error).cycle_error;
  std::erase_if(candidates,
                [&](const Candidate& other) { return drifts(other.cycle_error, least, cycles); });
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

  std::vector<Candidate> candidates;
  for (const EtsForm& form : forms) {
    const EtsEstimator estimator(likelihood, config, form);
    const double k = estimator.n_parameters(m);
    const double penalty = n > k + 1 ? 2 * k * n / (n - k - 1) : infinity;
    if (!candidates.empty() && (std::isinf(penalty) || step == 0)) continue;
    auto [start, loss] = estimate(estimator, form, filled, m, candidates, forms.size() == 1);
    const double sigma = std::sqrt(loss.squares / std::max(n - k + 1, 1.0)) /
                         (form.relative_error ? likelihood.mean() : 1);
    // Errors as large as the forecast compound into paths that explode.
    const bool is_wild = form.relative_error && sigma > 1 && !candidates.empty();
    if (std::isinf(loss.value) || is_wild) continue;
    candidates.push_back({std::move(start), loss.value, penalty, step > 0 ? sigma : 0});
  }
  if (candidates.empty()) {
    fail(ErrorCode::fit_failed,
         "no allowed form of ETS follows the values; leave more of its options automatic");
  }
  if (config.multistep_check && forms.back().has_season) {
    drop_drifting(candidates, y, m, n / static_cast<double>(m));
  }

  const Candidate* best = candidates.data();
  for (const Candidate& other : candidates) {  // The simpler form wins a tie, on any scale.
    if (other.loss + other.penalty < best->loss + best->penalty - 1e-3) best = &other;
  }
  const double constant = n * (std::log(2 * std::numbers::pi / n) + 1 + 2 * std::log(scale));
  state.start = in_units(best->start, scale);
  state.sigma = best->sigma * (best->start.form.relative_error ? 1 : scale);
  state.log_likelihood = -(best->loss + constant) / 2;
  state.aicc = best->loss + constant + best->penalty;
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
