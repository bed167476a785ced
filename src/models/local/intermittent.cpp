#include "forepanel/models/local/intermittent.hpp"

#include "models/local/demand.hpp"
#include "models/local/local.hpp"

namespace forepanel {
namespace {

/// An event is a value other than zero. Every smoothed quantity starts at its first value.
struct IntermittentState {
  bool is_croston = false;
  double size_weight = 0;
  double event_weight = 0;
  double frequency = 0;     ///< Croston: the interval between events. TSB: their probability.
  double demanded = 0;      ///< The positive part of events.
  double returned = 0;      ///< The negative part, as a magnitude.
  double return_share = 0;  ///< Of events.
  double squares = 0;       ///< Of the errors in the events' magnitudes.
  double magnitudes = 0;    ///< The sum of squares of their forecasts.
  double steps = 0;         ///< With a value.
  double events = 0;
  double waited = 0;  ///< Steps since the last event.
  bool is_count = true;

  static void fields(auto& self, auto&& visit) {
    visit("is_croston", self.is_croston);
    visit("size_weight", self.size_weight);
    visit("event_weight", self.event_weight);
    visit("frequency", self.frequency);
    visit("demanded", self.demanded);
    visit("returned", self.returned);
    visit("return_share", self.return_share);
    visit("squares", self.squares);
    visit("magnitudes", self.magnitudes);
    visit("steps", self.steps);
    visit("events", self.events);
    visit("waited", self.waited);
    visit("is_count", self.is_count);
  }

  [[nodiscard]] bool is_intact() const { return events <= steps; }

  void observe_event(double y) {
    const bool is_first = events == 0;
    if (!is_first) {
      const double expected = demanded + returned;
      squares += (std::abs(y) - expected) * (std::abs(y) - expected);
      magnitudes += expected * expected;
    }
    const double weight = is_first ? 1 : size_weight;
    demanded += weight * (std::max(y, 0.0) - demanded);
    returned += weight * (std::max(-y, 0.0) - returned);
    return_share += weight * ((y < 0 ? 1 : 0) - return_share);
    if (is_croston) frequency += (is_first ? 1 : event_weight) * (waited - frequency);
    is_count = is_count && y == std::floor(y);
    events += 1;
    waited = 0;
  }

  void observe(std::span<const double> values) {
    for (const double y : values) {
      if (std::isnan(y)) continue;
      if (!is_croston)
        frequency += (steps == 0 ? 1 : event_weight) * ((y != 0 ? 1 : 0) - frequency);
      steps += 1;
      waited += 1;
      if (y != 0) observe_event(y);
    }
  }

  /// Croston's bias comes from intervals that vary, so a series without a zero has none to correct.
  [[nodiscard]] double probability() const {
    if (!is_croston || events == 0 || events == steps) return frequency;
    return (1 - event_weight / 2) / frequency;
  }

  [[nodiscard]] double expected() const { return probability() * (demanded - returned); }

  /// Its mean is `expected()`.
  [[nodiscard]] DemandDistribution distribution() const {
    // A few events say little about sizes, so this adds spread that fades as they accumulate.
    const double doubt = (1 - probability()) / (events + 1);
    const double variation = std::sqrt((magnitudes > 0 ? squares / magnitudes : 0) + doubt);
    const auto size_of = [&](double part, double share) {
      return std::max(share > 0 ? part / share : 0, is_count ? 1 + doubt : 0);
    };
    const double up = size_of(demanded, 1 - return_share);
    const double down = size_of(returned, return_share);
    return {up > 0 ? probability() * demanded / up : 0,
            down > 0 ? probability() * returned / down : 0,
            {up, variation * up, is_count},
            {down, variation * down, is_count}};
  }

  void predict(std::span<double> mean, std::span<double> sd) const {
    std::ranges::fill(mean, steps > 0 ? expected() : not_a_number);
    std::ranges::fill(sd, not_a_number);  // Nothing here is normal.
  }

  void median(std::span<double> out) const { std::ranges::fill(out, distribution().quantile(0.5)); }

  void quantiles(const NormalSteps& /*normal*/, Random& /*random*/, std::span<const double> levels,
                 std::span<const double> /*scores*/, View<double, 2> out) const {
    const DemandDistribution step = distribution();
    for (std::size_t k = 0; k < levels.size(); ++k) {
      const double value = step.quantile(levels[k]);
      for (std::size_t h = 0; h < out.extent(0); ++h) out(h, k) = value;
    }
  }

  void log_density(const NormalSteps& /*normal*/, Random& /*random*/,
                   std::span<const double> outcomes, std::span<double> out) const {
    const DemandDistribution step = distribution();
    std::ranges::transform(outcomes, out.begin(), [&](double y) { return step.log_density(y); });
  }

  /// All steps share the error of the smoothed values, which grows with their weights.
  void simulate(Random& random, std::span<double> path) const {
    distribution().simulate(random, event_weight / (0.5 + event_weight),
                            size_weight / (1 + size_weight), path);
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    const IntermittentState start{is_croston, size_weight, event_weight};
    one_step_forecasts(start, values, out);
  }

  [[nodiscard]] Value::Map summary() const {
    return {{"model", is_croston ? "CrostonSBA" : "TSB"},
            {"probability", probability()},
            {"size", demanded - returned}};
  }
};

FittedPtr fit_intermittent(const auto& config, const Panel& panel, const IntermittentState& start) {
  return fit_local(config, panel, 5, [&](std::span<const double> y) {
    IntermittentState state = start;
    state.observe(y);
    return state;
  });
}

}  // namespace

FittedPtr CrostonSba::fit(const Panel& panel) const {
  return fit_intermittent(*this, panel,
                          {.is_croston = true, .size_weight = alpha, .event_weight = alpha});
}

FittedPtr CrostonSba::load(Reader& /*global*/, Reader& series) const {
  return load_local<IntermittentState>(*this, series);
}

FittedPtr Tsb::fit(const Panel& panel) const {
  return fit_intermittent(*this, panel, {.size_weight = alpha_d, .event_weight = alpha_p});
}

FittedPtr Tsb::load(Reader& /*global*/, Reader& series) const {
  return load_local<IntermittentState>(*this, series);
}

}  // namespace forepanel
