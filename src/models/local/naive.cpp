#include "forepanel/models/local/naive.hpp"

#include "models/local/local.hpp"
#include "models/local/seasonal.hpp"

namespace forepanel {
namespace {

/// A random walk at each phase of the cycle.
struct WalkState {
  std::vector<double> latest;  ///< (phase), NaN until the phase has a value
  std::vector<double> age;     ///< (phase), cycles from that value to the phase's next step
  std::uint64_t phase = 0;     ///< Of the next step.
  double last = 0;             ///< The latest value at any phase.
  double squares = 0;          ///< Of changes over one cycle.
  double changes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("latest", self.latest);
    visit("age", self.age);
    visit("phase", self.phase);
    visit("last", self.last);
    visit("squares", self.squares);
    visit("changes", self.changes);
  }

  [[nodiscard]] bool is_intact() const {
    return phase < latest.size() && age.size() == latest.size();
  }

  void observe(std::span<const double> values) {
    for (const double y : values) {
      if (std::isnan(y)) {
        age[phase] += 1;
      } else {
        if (const double change = y - latest[phase]; !std::isnan(change)) {
          squares += change * change / age[phase];
          changes += 1;
        }
        last = latest[phase] = y;
        age[phase] = 1;
      }
      if (++phase == latest.size()) phase = 0;
    }
  }

  /// With no change to learn from, the next one may be as large as the value.
  [[nodiscard]] double variance() const { return changes > 0 ? squares / changes : last * last; }

  void predict(std::span<double> mean, std::span<double> sd) const {
    const std::size_t m = latest.size();
    double cycles = 0;
    for (std::size_t h = 0, p = phase; h < mean.size(); ++h) {
      mean[h] = std::isnan(latest[p]) ? last : latest[p];
      sd[h] = std::sqrt(variance() * (age[p] + cycles));
      if (++p == m) p = 0;
      if (p == phase) cycles += 1;
    }
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    const std::size_t m = latest.size();
    for (std::size_t t = m; t < values.size(); ++t) {
      out[t] = std::isnan(values[t - m]) ? out[t - m] : values[t - m];
    }
  }

  [[nodiscard]] Value::Map summary() const {
    return {{"model", latest.size() == 1 ? "Naive" : concat("SeasonalNaive[", latest.size(), "]")},
            {"sigma", std::sqrt(variance())}};
  }

  void simulate(Random& random, std::span<double> path) const {
    const std::size_t m = latest.size();
    const double sigma = std::sqrt(variance());
    for (std::size_t h = 0; h < path.size(); ++h) {
      if (h >= m) {
        path[h] = path[h - m] + sigma * random.normal();
        continue;
      }
      const std::size_t p = (phase + h) % m;
      path[h] =
          (std::isnan(latest[p]) ? last : latest[p]) + sigma * std::sqrt(age[p]) * random.normal();
    }
  }
};

WalkState fit_walk(std::span<const double> values, std::size_t season_length) {
  WalkState state{.latest = std::vector(season_length, not_a_number),
                  .age = std::vector(season_length, 1.0)};
  state.observe(values);
  return state;
}

/// A random walk of the seasonally adjusted values.
struct AdjustedWalkState {
  SeasonalIndex season;
  WalkState walk;

  static void fields(auto& self, auto&& visit) {
    visit("season", self.season);
    visit("walk", self.walk);
  }

  [[nodiscard]] bool is_intact() const { return season.is_intact() && walk.is_intact(); }

  void observe(std::span<const double> values) { walk.observe(season.remove(values)); }

  void predict(std::span<double> mean, std::span<double> sd) const {
    walk.predict(mean, sd);
    season.restore(mean);
    season.restore_spread(sd);
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    SeasonalIndex start = season;
    start.phase = 0;
    walk.fitted_values(SeasonalIndex(start).remove(values), out);
    start.restore(out);
  }

  [[nodiscard]] Value::Map summary() const {
    const std::size_t m = season.index.size();
    return {{"model", m == 1 ? "Naive2" : concat("Naive2[", m, "]")},
            {"sigma", std::sqrt(walk.variance())}};
  }

  void simulate(Random& random, std::span<double> path) const {
    walk.simulate(random, path);
    season.restore(path);
  }
};

}  // namespace

FittedPtr Naive::fit(const Panel& panel) const {
  return fit_local(*this, panel, 5, [](auto values) { return fit_walk(values, 1); });
}

FittedPtr Naive::load(Reader& /*global*/, Reader& series) const {
  return load_local<WalkState>(*this, series);
}

FittedPtr SeasonalNaive::fit(const Panel& panel) const {
  const std::size_t m = panel.calendar().season_or(season_length);
  return fit_local(*this, panel, 5, [m](auto values) { return fit_walk(values, m); });
}

FittedPtr SeasonalNaive::load(Reader& /*global*/, Reader& series) const {
  return load_local<WalkState>(*this, series);
}

FittedPtr Naive2::fit(const Panel& panel) const {
  const std::size_t m = panel.calendar().season_or(season_length);
  return fit_local(*this, panel, 30, [m](std::span<const double> y) {
    AdjustedWalkState state{.season = SeasonalIndex::of(y, m)};
    state.walk = fit_walk(state.season.remove(y), 1);
    return state;
  });
}

FittedPtr Naive2::load(Reader& /*global*/, Reader& series) const {
  return load_local<AdjustedWalkState>(*this, series);
}

}  // namespace forepanel
