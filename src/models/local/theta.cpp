#include "forepanel/models/local/theta.hpp"

#include <array>

#include "models/local/local.hpp"
#include "models/local/seasonal.hpp"

namespace forepanel {
namespace {

struct ThetaState {
  SeasonalIndex season;
  double alpha = 1;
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
    return {
        {"model", "Theta"}, {"alpha", alpha}, {"drift", drift}, {"sigma", std::sqrt(variance())}};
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
  double alpha;
  double first_level;
};

/// The best of `alphas`, all tried in one pass. Errors are linear in the first level, so each
/// candidate's best one has a closed form.
Smoothing best_smoothing(std::span<const double> y, const Lanes& alphas) {
  const double start = *std::ranges::find_if(y, [](double value) { return !std::isnan(value); });
  Lanes level{};
  Lanes weight{};  // Of the first level in the current one.
  Lanes squares{};
  Lanes cross{};
  Lanes weights{};
  weight.fill(1);
  for (const double value : y) {
    if (std::isnan(value)) continue;
#pragma omp simd
    for (std::size_t k = 0; k < lanes; ++k) {
      const double error = value - start - level[k];
      squares[k] += error * error;
      cross[k] += error * weight[k];
      weights[k] += weight[k] * weight[k];
      level[k] += alphas[k] * error;
      weight[k] = weight[k] * (1 - alphas[k]) + 1e-100;  // Subnormal numbers are slow.
    }
  }
  for (std::size_t k = 0; k < lanes; ++k) squares[k] -= cross[k] * cross[k] / weights[k];
  const auto best = static_cast<std::size_t>(std::ranges::min_element(squares) - squares.begin());
  return {alphas[best], start + cross[best] / weights[best]};
}

Smoothing fit_smoothing(std::span<const double> y, std::optional<double> fixed_alpha) {
  double low = fixed_alpha.value_or(1e-4);
  double high = fixed_alpha.value_or(0.9999);
  for (;;) {  // Zoom in on a grid; a line search could stop at the wrong local minimum.
    const double spacing = (high - low) / (lanes - 1);
    Lanes alphas{};
    for (std::size_t k = 0; k < lanes; ++k) alphas[k] = low + spacing * static_cast<double>(k);
    const Smoothing best = best_smoothing(y, alphas);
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

}  // namespace

FittedPtr Theta::fit(const Panel& panel) const {
  const std::size_t m = panel.calendar().season_or(season_length);
  return fit_local(*this, panel, 50, [&](std::span<const double> y) {
    ThetaState state{.season = SeasonalIndex::of(y, m, seasonality)};
    const std::vector<double> adjusted = state.season.remove(y);
    const Smoothing smoothing = fit_smoothing(adjusted, alpha);
    state.alpha = smoothing.alpha;
    state.first_level = state.level = smoothing.first_level;
    state.drift = (1 - 1 / theta) * least_squares_slope(adjusted);
    state.smooth(adjusted);
    return state;
  });
}

FittedPtr Theta::load(Reader& /*global*/, Reader& series) const {
  return load_local<ThetaState>(*this, series);
}

}  // namespace forepanel
