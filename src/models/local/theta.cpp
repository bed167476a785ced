#include "forepanel/models/local/theta.hpp"

#include <array>

#include "models/cleaning.hpp"
#include "models/local/local.hpp"
#include "models/local/seasonal.hpp"

namespace forepanel {
namespace {

struct ThetaState {
  SeasonalIndex season;
  double alpha = 1;
  double theta = 2;
  double drift = 0;  ///< (1 - 1/theta) times the slope.
  double first_level = 0;
  double level = 0;
  double lag = 0;      ///< Steps by which the level trails a line: (1 - (1 - alpha)^n) / alpha.
  double unseen = 0;   ///< Missing values since the last one.
  double squares = 0;  ///< Of one-step errors.
  double errors = 0;

  static void fields(auto& self, auto&& visit) {
    visit("season", self.season);
    visit("alpha", self.alpha);
    visit("theta", self.theta);
    visit("drift", self.drift);
    visit("first_level", self.first_level);
    visit("level", self.level);
    visit("lag", self.lag);
    visit("unseen", self.unseen);
    visit("squares", self.squares);
    visit("errors", self.errors);
  }

  [[nodiscard]] bool is_intact() const { return season.is_intact(); }

  void smooth(std::span<const double> adjusted) {
    for (const double y : adjusted) {
      if (std::isnan(y)) {
        lag += 1;
        unseen += 1;
        continue;
      }
      const double error = y - level - drift * lag;
      squares += error * error;
      errors += 1;
      level += alpha * (y - level);
      lag = 1 + (1 - alpha) * lag;
      unseen = 0;
    }
  }

  void observe(std::span<const double> values) { smooth(season.remove(values)); }

  /// The first level and the slope were fitted to the same errors.
  [[nodiscard]] double variance() const { return squares / std::max(errors - 2, 1.0); }

  void predict(std::span<double> mean, std::span<double> sd) const {
    for (std::size_t h = 0; h < mean.size(); ++h) {
      const auto steps = static_cast<double>(h);
      mean[h] = level + drift * (steps + lag);
      sd[h] = std::sqrt(variance() * (1 + (steps + unseen) * alpha * alpha));
    }
    season.restore(mean);
    season.restore_spread(sd);
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    ThetaState start{.season = season, .alpha = alpha, .drift = drift, .level = first_level};
    start.season.phase = 0;
    one_step_forecasts(std::move(start), values, out);
  }

  [[nodiscard]] Value::Map summary() const {
    return {{"model", "Theta"},
            {"alpha", alpha},
            {"theta", theta},
            {"drift", drift},
            {"sigma", std::sqrt(variance())}};
  }

  void simulate(Random& random, std::span<double> path) const {
    const double sigma = std::sqrt(variance());
    double expected = level + drift * lag + alpha * sigma * std::sqrt(unseen) * random.normal();
    for (double& value : path) {
      const double error = sigma * random.normal();
      value = expected + error;
      expected += drift + alpha * error;
    }
    season.restore(path);
  }
};

constexpr std::size_t lanes = 16;
using Lanes = std::array<double, lanes>;

struct Smoothing {
  double alpha = 1;
  double first_level = 0;
  double drift = 0;
};

/// The best of `alphas`, all tried in one pass. Errors are linear in the first level and in the
/// drift, so each candidate's best ones have a closed form. The drift lies between 0 and `slope`.
template <bool FitsDrift>
Smoothing best_smoothing(std::span<const double> y, const Lanes& alphas, double slope) {
  const double start = *std::ranges::find_if(y, [](double value) { return !std::isnan(value); });
  Lanes level{};
  Lanes weight{};  // Of the first level in the current one.
  Lanes lag{};     // Likewise of the drift.
  // Sums of products of the error, the weight and the lag.
  Lanes ee{};
  Lanes ew{};
  Lanes ww{};
  Lanes el{};
  Lanes wl{};
  Lanes ll{};
  weight.fill(1);
  for (const double value : y) {
    if (std::isnan(value)) {
      for (double& steps : lag) steps += 1;
      continue;
    }
#pragma omp simd
    for (std::size_t k = 0; k < lanes; ++k) {
      const double error = value - start - level[k];
      ee[k] += error * error;
      ew[k] += error * weight[k];
      ww[k] += weight[k] * weight[k];
      if constexpr (FitsDrift) {
        el[k] += error * lag[k];
        wl[k] += weight[k] * lag[k];
        ll[k] += lag[k] * lag[k];
        lag[k] = 1 + (1 - alphas[k]) * lag[k];
      }
      level[k] += alphas[k] * error;
      weight[k] = weight[k] * (1 - alphas[k]) + 1e-100;  // Subnormal numbers are slow.
    }
  }
  const auto bounded = [slope](double product, double squares) {
    if (!(squares > 0)) return 0.0;
    return std::clamp(product / squares, std::min(slope, 0.0), std::max(slope, 0.0));
  };
  for (std::size_t k = 0; k < lanes; ++k) {  // Take out the first level, then the drift.
    el[k] -= ew[k] * wl[k] / ww[k];
    ll[k] -= wl[k] * wl[k] / ww[k];
    const double drift = bounded(el[k], ll[k]);
    ee[k] -= ew[k] * ew[k] / ww[k] + drift * (2 * el[k] - drift * ll[k]);
  }
  const auto k = static_cast<std::size_t>(std::ranges::min_element(ee) - ee.begin());
  // A random walk shows a drift by chance, so a normal prior around zero shrinks an uncertain one.
  const double prior_sd = 0.3 * slope;
  const double noise = std::max(ee[k], 0.0) / static_cast<double>(y.size());
  const double drift = slope == 0 ? 0 : bounded(el[k], ll[k] + noise / (prior_sd * prior_sd));
  return {alphas[k], start + (ew[k] - drift * wl[k]) / ww[k], drift};
}

template <bool FitsDrift>
Smoothing fit_smoothing(std::span<const double> y, std::optional<double> fixed_alpha,
                        double slope) {
  // Fiorucci et al. bound alpha more tightly, lest a fitted drift make a rigid line of the model.
  double low = fixed_alpha.value_or(FitsDrift ? 0.1 : 1e-4);
  double high = fixed_alpha.value_or(FitsDrift ? 0.99 : 0.9999);
  for (;;) {  // Zoom in on a grid; a line search could stop at the wrong local minimum.
    const double spacing = (high - low) / (lanes - 1);
    Lanes alphas{};
    for (std::size_t k = 0; k < lanes; ++k) alphas[k] = low + spacing * static_cast<double>(k);
    const Smoothing best = best_smoothing<FitsDrift>(y, alphas, slope);
    if (spacing < 2e-3) return best;
    low = std::max(low, best.alpha - spacing);
    high = std::min(high, best.alpha + spacing);
  }
}

double least_squares_slope(std::span<const double> y) {
  const double mean = mean_of(y);
  double count = 0;
  double times = 0;
  double squares = 0;
  double products = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (std::isnan(y[i])) continue;
    const auto t = static_cast<double>(i);
    count += 1;
    times += t;
    squares += t * t;
    products += (t - static_cast<double>(y.size() - 1) / 2) * (y[i] - mean);
  }
  return count > 1 ? products / (squares - times * times / count) : 0;
}

/// Estimates `theta` if it is empty.
FittedPtr fit_theta(const auto& config, const Panel& panel, std::optional<double> theta) {
  const std::size_t m = panel.calendar().season_or(config.season_length);
  return fit_local(config, panel, 50, [&](std::span<const double> values) {
    std::vector<double> y(values.begin(), values.end());
    remove_spikes(y, m);
    ThetaState state{.season = SeasonalIndex::of(y, m, config.seasonality)};
    const std::vector<double> adjusted = state.season.remove(y);
    const double slope = least_squares_slope(adjusted);
    const Smoothing smoothing = theta ? fit_smoothing<false>(adjusted, config.alpha, 0)
                                      : fit_smoothing<true>(adjusted, config.alpha, slope);
    state.alpha = smoothing.alpha;
    state.first_level = state.level = smoothing.first_level;
    state.drift = theta ? (1 - 1 / *theta) * slope : smoothing.drift;
    state.theta = theta.value_or(slope == 0 ? 1 : 1 / (1 - smoothing.drift / slope));
    state.smooth(adjusted);
    return state;
  });
}

}  // namespace

FittedPtr Theta::fit(const Panel& panel) const { return fit_theta(*this, panel, theta); }

FittedPtr Theta::load(Reader& /*global*/, Reader& series) const {
  return load_local<ThetaState>(*this, series);
}

FittedPtr OptimizedTheta::fit(const Panel& panel) const { return fit_theta(*this, panel, {}); }

FittedPtr OptimizedTheta::load(Reader& /*global*/, Reader& series) const {
  return load_local<ThetaState>(*this, series);
}

}  // namespace forepanel
