#include "forepanel/models/local/historic_mean.hpp"

#include "models/local/local.hpp"

namespace forepanel {
namespace {

/// Independent values around one mean, in running sums (Welford 1962).
struct MeanState {
  double count = 0;
  double level = 0;
  double squares = 0;

  static void fields(auto& self, auto&& visit) {
    visit("count", self.count);
    visit("level", self.level);
    visit("squares", self.squares);
  }

  [[nodiscard]] bool is_intact() const { return count >= 0 && squares >= 0; }

  void observe(std::span<const double> values) {
    for (const double y : values) {
      if (std::isnan(y)) continue;
      const double distance = y - level;
      level += distance / ++count;
      squares += distance * (y - level);
    }
  }

  /// With no spread to learn from, it may be as large as the value.
  [[nodiscard]] double sigma() const {
    return count > 1 ? std::sqrt(squares / (count - 1)) : std::abs(level);
  }

  /// Of the level.
  [[nodiscard]] double standard_error() const { return sigma() / std::sqrt(std::max(count, 1.0)); }

  void predict(std::span<double> mean, std::span<double> sd) const {
    std::ranges::fill(mean, level);
    std::ranges::fill(sd, std::hypot(sigma(), standard_error()));
  }

  static void fitted_values(std::span<const double> values, std::span<double> out) {
    MeanState earlier;
    for (std::size_t t = 0; t < values.size(); ++t) {
      if (earlier.count > 0) out[t] = earlier.level;
      earlier.observe(values.subspan(t, 1));
    }
  }

  [[nodiscard]] Value::Map summary() const {
    return {{"model", "HistoricMean"}, {"mean", level}, {"sigma", sigma()}};
  }

  void simulate(Random& random, std::span<double> path) const {
    const double mean = level + standard_error() * random.normal();
    for (double& value : path) value = mean + sigma() * random.normal();
  }
};

}  // namespace

FittedPtr HistoricMean::fit(const Panel& panel) const {
  return fit_local(*this, panel, 5, [](std::span<const double> values) {
    MeanState state;
    state.observe(values);
    return state;
  });
}

FittedPtr HistoricMean::load(Reader& /*global*/, Reader& series) const {
  return load_local<MeanState>(*this, series);
}

}  // namespace forepanel
