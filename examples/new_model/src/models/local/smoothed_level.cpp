#include "forepanel/models/local/smoothed_level.hpp"

#include "models/local/local.hpp"

namespace forepanel {
namespace {

struct LevelState {
  double alpha = 1;
  double level = not_a_number;  ///< Until the first value.
  double squares = 0;           ///< Of the one-step errors.
  double n_errors = 0;

  static void fields(auto& self, auto&& visit) {  // Drives saving and loading.
    visit("alpha", self.alpha);
    visit("level", self.level);
    visit("squares", self.squares);
    visit("n_errors", self.n_errors);
  }

  [[nodiscard]] bool is_intact() const { return squares >= 0 && n_errors >= 0; }

  void observe(std::span<const double> values) {
    for (const double y : values) {
      if (std::isnan(y)) continue;
      if (std::isnan(level)) {
        level = y;
        continue;
      }
      const double error = y - level;
      level += alpha * error;
      squares += error * error;
      n_errors += 1;
    }
  }

  /// With no error to learn from, the next one may be as large as the value.
  [[nodiscard]] double sigma() const {
    return n_errors > 0 ? std::sqrt(squares / n_errors) : std::abs(level);
  }

  void predict(std::span<double> mean, std::span<double> sd) const {
    for (std::size_t h = 0; h < mean.size(); ++h) {
      mean[h] = level;
      sd[h] = sigma() * std::sqrt(1 + static_cast<double>(h) * alpha * alpha);
    }
  }

  void simulate(Random& random, std::span<double> path) const {
    double drawn_level = level;
    for (double& value : path) {
      const double error = sigma() * random.normal();
      value = drawn_level + error;
      drawn_level += alpha * error;
    }
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    one_step_forecasts(LevelState{.alpha = alpha}, values, out);
  }

  [[nodiscard]] Value::Map summary() const {
    return {{"model", "SmoothedLevel"}, {"level", level}, {"sigma", sigma()}};
  }
};

}  // namespace

FittedPtr SmoothedLevel::fit(const Panel& panel) const {
  constexpr std::size_t steps_per_row = 5;  // A rough cost, which sizes the threads' blocks.
  return fit_local(*this, panel, steps_per_row, [this](std::span<const double> values) {
    LevelState state{.alpha = alpha};
    state.observe(values);
    return state;
  });
}

FittedPtr SmoothedLevel::load(Reader& /*global*/, Reader& series) const {
  return load_local<LevelState>(*this, series);
}

}  // namespace forepanel
