#include "forepanel/models/local/seasonal_ar.hpp"

#include <numbers>
#include <numeric>
#include <set>

#include "models/cleaning.hpp"
#include "models/local/local.hpp"
#include "models/weighted_ridge.hpp"

namespace forepanel {
namespace {

/// The signed square root. It is defined below zero too, since later values may go there.
double root_of(double y) { return std::copysign(std::sqrt(std::abs(y)), y); }
double square_of(double z) { return z * std::abs(z); }

struct SeasonalArState {
  std::vector<std::uint64_t> lags;  ///< Ascending, from 1.
  std::vector<double> weights;      ///< (lag)
  std::vector<double> recent;       ///< Transformed and filled; at least the longest lag of them.
  std::uint64_t season = 1;
  bool is_root = false;
  double sigma = 0;

  static void fields(auto& self, auto&& visit) {
    visit("lags", self.lags);
    visit("weights", self.weights);
    visit("recent", self.recent);
    visit("season", self.season);
    visit("is_root", self.is_root);
    visit("sigma", self.sigma);
  }

  [[nodiscard]] bool is_intact() const {
    const auto is_held = [&](std::uint64_t lag) { return lag >= 1 && lag <= recent.size(); };
    return season >= 1 && !lags.empty() && weights.size() == lags.size() &&
           std::ranges::is_sorted(lags) && std::ranges::all_of(lags, is_held);
  }

  [[nodiscard]] double restored(double z) const { return is_root ? square_of(z) : z; }

  /// The value that follows `past`, as a change from its last one so that a constant stays exact.
  [[nodiscard]] double next(std::span<const double> past) const {
    double change = 0;
    for (std::size_t k = 1; k < lags.size(); ++k) {
      change += weights[k] * (past[past.size() - lags[k]] - past.back());
    }
    return past.back() + change;
  }

  /// Continues `past` by the recursion. `path` holds each step's shock, and then its value.
  void extend(std::span<const double> past, std::span<double> path) const {
    std::vector<double> all(lags.back() + path.size());
    std::ranges::copy(past.last(lags.back()), all.begin());
    for (std::size_t h = 0; h < path.size(); ++h) {
      all[lags.back() + h] = path[h] += next(std::span(all).first(lags.back() + h));
    }
  }

  /// Fills `out` with the effect of a unit shock on its own step and those after it.
  void respond(std::span<double> out) const {
    std::ranges::fill(out, 0);
    out[0] = 1;
    extend(std::vector<double>(lags.back()), out);
  }

  /// A missing value is replaced by its forecast.
  void observe(std::span<const double> values) {
    for (const double y : values) {
      recent.push_back(std::isnan(y) ? next(recent) : is_root ? root_of(y) : y);
    }
    keep_last(recent, memory());
  }

  /// Enough to tell a spike from the season.
  [[nodiscard]] std::size_t memory() const { return std::max<std::size_t>(lags.back(), 24); }

  /// The recent values, from which forecasts go on.
  [[nodiscard]] std::vector<double> start() const {
    std::vector<double> past = recent;
    remove_spikes(past, season);
    return past;
  }

  /// The forecast of the transformed values, whose errors are normal.
  [[nodiscard]] std::vector<double> centres(std::size_t horizon) const {
    std::vector<double> path(horizon);
    extend(start(), path);
    return path;
  }

  /// For roots `sd` stays on their scale, and the mean is that of a normal's signed square.
  void predict(std::span<double> mean, std::span<double> sd) const {
    std::ranges::copy(centres(mean.size()), mean.begin());
    respond(sd);
    double squares = 0;
    for (double& value : sd) value = sigma * std::sqrt(squares += value * value);
    for (std::size_t h = 0; is_root && h < mean.size(); ++h) {
      const double z = mean[h];
      const double s = sd[h];
      mean[h] = s > 0 ? (z * z + s * s) * std::erf(z / s / std::numbers::sqrt2) +
                            2 * z * s * s * std::exp(normal_log_density(z, 0, s))
                      : square_of(z);
    }
  }

  void median(std::span<double> out) const {
    if (is_root) std::ranges::transform(centres(out.size()), out.begin(), square_of);
  }

  void quantiles(const NormalSteps& normal, Random& /*random*/, std::span<const double> /*levels*/,
                 std::span<const double> scores, View<double, 2> out) const {
    NormalSteps{centres(out.extent(0)), normal.sd}.quantiles(scores, out);
    for (double& value : out.flat()) value = restored(value);
  }

  void log_density(const NormalSteps& normal, Random& /*random*/, std::span<const double> outcomes,
                   std::span<double> out) const {
    if (!is_root) {
      normal.log_density(outcomes, out);
      return;
    }
    std::vector<double> roots(outcomes.size());
    std::ranges::transform(outcomes, roots.begin(), root_of);
    NormalSteps{centres(out.size()), normal.sd}.log_density(roots, out);
    // The density has a pole at zero; an outcome there gets the height next to it.
    for (std::size_t h = 0; h < out.size(); ++h) {
      out[h] -= std::log(2 * std::max({std::abs(roots[h]), 0.01 * normal.sd[h], 1e-300}));
    }
  }

  void simulate(Random& random, std::span<double> path) const {
    for (double& shock : path) shock = sigma * random.normal();
    extend(start(), path);
    for (double& value : path) value = restored(value);
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    std::vector<double> past;
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (past.size() >= lags.back()) out[t] = restored(next(past));
      const double z = is_root ? root_of(values[t]) : values[t];
      append_filled(past, {&z, 1}, season);
    }
  }

  [[nodiscard]] Value::Map summary() const {
    Value::Map parts = {{"model", is_root ? "SeasonalAR of square roots" : "SeasonalAR"},
                        {"sigma", sigma}};
    for (std::size_t k = 0; k < lags.size(); ++k) {
      parts.emplace_back(concat("lag_", lags[k]), weights[k]);
    }
    return parts;
  }
};

/// A lag and the one after it together read the change at that point of an earlier cycle.
std::vector<std::uint64_t> lags_for(SeasonPair seasons, std::size_t length) {
  std::set<std::uint64_t> lags = {1, 2, 3};
  for (const std::size_t m : {seasons.first, seasons.longer}) {
    if (m > 1) lags.insert({m - 1, m, m + 1, m + 2});
  }
  if (const std::size_t m = seasons.first; m > 1) lags.insert({2 * m, 2 * m + 1, 3 * m, 3 * m + 1});
  std::erase_if(lags, [&](std::uint64_t lag) { return lag > 1 && 100 * lag > 45 * length; });
  return {lags.begin(), lags.end()};
}

/// For normal errors, the standard deviation.
double robust_sd(std::span<const double> errors) {
  double sum = 0;
  for (const double error : errors) sum += std::abs(error);
  return errors.empty() ? 0 : 1.25 * sum / static_cast<double>(errors.size());
}

/// Huber's regression of each change on the lags' departures from the last value. `penalty` is in
/// error variances, and pulls towards a random walk.
void estimate(SeasonalArState& state, std::span<const double> z, double penalty) {
  const std::size_t first = state.lags.back();
  const std::size_t n = z.size() - first;
  const std::size_t k = state.lags.size() - 1;
  std::vector<double> changes(n);
  for (std::size_t t = 0; t < n; ++t) changes[t] = z[first + t] - z[first + t - 1];
  const double unit = robust_sd(changes);
  state.weights.assign(k + 1, 0);
  state.weights[0] = 1;
  state.sigma = unit;
  if (unit < 1e-300) return;
  for (double& change : changes) change /= unit;
  auto columns = Array<double, 2>::uninitialized({k, n});
  for (std::size_t j = 0; j < k; ++j) {
    const double* lagged = &z[first - state.lags[j + 1]];
    for (std::size_t t = 0; t < n; ++t) columns(j, t) = (lagged[t] - z[first + t - 1]) * (1 / unit);
  }
  std::vector<double> weights(n, 1);
  double sd = 0.3;
  for (int round = 0; round < 3; ++round) {
    const auto found = weighted_ridge(columns, changes, weights, std::vector(k, penalty * sd * sd));
    const std::vector<double> errors = residuals_of(columns, changes, found);
    sd = std::max(robust_sd(errors), 1e-6);
    for (std::size_t t = 0; t < n; ++t) weights[t] = sd / std::max(std::abs(errors[t]), sd);
    std::ranges::copy(found, state.weights.begin() + 1);
  }
  state.weights[0] -= std::accumulate(state.weights.begin() + 1, state.weights.end(), 0.0);
  state.sigma *= sd * std::sqrt(static_cast<double>(n + k) / static_cast<double>(n - k));
}

/// Whether the effect of a shock grows at most as a trend's would, or stays small.
bool is_tame(const SeasonalArState& state) {
  std::vector<double> effects(std::max<std::size_t>(8 * state.lags.back(), 256));
  state.respond(effects);
  const auto largest = [](std::span<const double> part) {
    double size = 0;
    for (const double effect : part) size = std::abs(effect) <= size ? size : std::abs(effect);
    return size;
  };
  const double early = largest(std::span(effects).first(effects.size() / 2));
  const double late = largest(std::span(effects).last(effects.size() / 2));
  return late <= 2 * early && late <= 50;
}

SeasonalArState fit_series(std::span<const double> y, SeasonPair seasons, bool allows_root) {
  constexpr std::size_t least_rows = 2000;  // Older rows cost time and add little.
  SeasonalArState state{.season = seasons.first};
  std::vector<double>& z = state.recent;
  append_filled(z, y, seasons.first);
  keep_last(z, std::max({least_rows, 12 * seasons.first, 6 * seasons.longer}));
  remove_spikes(z, seasons.first);
  state.is_root = allows_root && std::ranges::min(z) > 0;
  if (state.is_root) std::ranges::transform(z, z.begin(), root_of);
  state.lags = lags_for(seasons, z.size());
  for (int round = 0; round < 30; ++round) {  // The limit is a random walk, which is tame.
    estimate(state, z, 5 * std::pow(10, round));
    if (is_tame(state)) break;
  }
  keep_last(z, state.memory());
  return state;
}

}  // namespace

FittedPtr SeasonalAr::fit(const Panel& panel) const {
  const SeasonPair seasons = SeasonPair::of(season_length, panel.calendar());
  return fit_local(*this, panel, 200,
                   [&](std::span<const double> y) { return fit_series(y, seasons, square_root); });
}

FittedPtr SeasonalAr::load(Reader& /*global*/, Reader& series) const {
  return load_local<SeasonalArState>(*this, series);
}

}  // namespace forepanel
