#include "models/local/ets_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

/// Simulated steps, each (step, path).
struct Paths {
  Array<double, 2> expected;  ///< Given the path so far.
  Array<double, 2> values;
};

/// Paths come in mirrored pairs, which leaves little noise near the centre.
Paths mirrored_paths(const EtsState& state, Random& random, std::size_t horizon,
                     std::size_t count) {
  Paths paths{Array<double, 2>::uninitialized({horizon, count}),
              Array<double, 2>::uninitialized({horizon, count})};
  EtsFilter up;
  EtsFilter down;
  for (std::size_t k = 0; k < count; k += 2) {
    up = down = state.filter;
    for (std::size_t t = 0; t < state.unseen + horizon; ++t) {
      const std::size_t h = t < state.unseen ? 0 : t - state.unseen;
      const double innovation = state.sigma * random.normal();
      paths.expected(h, k) = up.forecast();
      paths.expected(h, k + 1) = down.forecast();
      paths.values(h, k) = up.shock(innovation);
      paths.values(h, k + 1) = down.shock(-innovation);
    }
  }
  const SeasonalIndex& season = state.adjustment;
  for (std::size_t h = 0; h < horizon && season.index.size() > 1; ++h) {
    const double index = season.index[(season.phase + h) % season.index.size()];
    for (double& y : paths.values[h]) y = season.is_multiplicative ? y * index : y + index;
  }
  return paths;
}

/// Quantiles that interpolate between order statistics. The values are dealt into bins, and only
/// the bins that hold a wanted rank are sorted.
void select_quantiles(std::span<const double> values, std::span<const double> levels,
                      std::span<double> out) {
  constexpr std::size_t n_bins = 256;
  const auto [low, high] = std::ranges::minmax(values.first(64));
  const auto bin_of = [low = low, density = n_bins / (high - low)](double value) {
    return static_cast<std::size_t>(std::min(n_bins - 1.0, std::max(0.0, (value - low) * density)));
  };
  std::array<std::size_t, n_bins + 1> starts{};
  for (const double value : values) ++starts[bin_of(value)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<double> binned(values.size());
  for (const double value : values) binned[--starts[bin_of(value)]] = value;

  const auto at_rank = [&](std::size_t rank) {
    const std::size_t bin = bin_of(binned[rank]);
    std::sort(binned.data() + starts[bin], binned.data() + starts[bin + 1]);
    return binned[rank];
  };
  const auto last = static_cast<double>(values.size() - 1);
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const double rank = std::clamp(levels[k] * (last + 2) - 1, 0.0, last);
    const auto below = static_cast<std::size_t>(std::min(rank, last - 1));
    out[k] = std::lerp(at_rank(below), at_rank(below + 1), rank - static_cast<double>(below));
  }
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
      // For relative errors this is only a first-order figure; their forecasts are simulated.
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
  Random random(0);
  Paths paths = mirrored_paths(*this, random, out.size(), 256);
  for (std::size_t h = 0; h < out.size(); ++h) {
    select_quantiles(paths.values[h], std::array{0.5}, out.subspan(h, 1));
  }
}

void EtsState::quantiles(const NormalSteps& normal, Random& random, std::span<const double> levels,
                         std::span<const double> scores, View<double, 2> out) const {
  if (!filter.form.relative_error) {
    normal.quantiles(scores, out);
    return;
  }
  Paths paths = mirrored_paths(*this, random, out.extent(0), 2048);
  std::vector<double> centre(out.extent(0));
  median(centre);
  for (std::size_t h = 0; h < out.extent(0); ++h) {
    select_quantiles(paths.values[h], levels, out[h]);
    for (std::size_t k = 0; k < levels.size(); ++k) {  // The median came from other paths.
      if (levels[k] <= 0.5) out(h, k) = std::min(out(h, k), centre[h]);
      if (levels[k] >= 0.5) out(h, k) = std::max(out(h, k), centre[h]);
    }
  }
}

void EtsState::log_density(const NormalSteps& normal, Random& random,
                           std::span<const double> outcomes, std::span<double> out) const {
  if (!filter.form.relative_error || sigma == 0) {
    normal.log_density(outcomes, out);
    return;
  }
  Paths paths = mirrored_paths(*this, random, out.size(), 2048);
  const std::vector<double> adjusted = SeasonalIndex(adjustment).remove(outcomes);
  std::vector<double> stretch(out.size(), 1);
  adjustment.restore_spread(stretch);
  for (std::size_t h = 0; h < out.size(); ++h) {
    const std::span<double> terms = paths.expected[h];
    for (double& term : terms) term = normal_log_density(adjusted[h], term, sigma * std::abs(term));
    const double top = std::ranges::max(terms);
    double sum = 0;
    for (const double term : terms) sum += std::exp(term - top);
    out[h] = top + std::log(sum / static_cast<double>(terms.size()) / stretch[h]);
  }
}

}  // namespace forepanel
