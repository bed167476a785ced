#pragma once

// What all per-series models share: the parallel loop, errors, saving and the normal forecast.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/models/configured.hpp"

namespace forepanel {

/// One fitted series whose forecast is normal at each step.
template <class State>
concept SeriesState =
    Record<State> && requires(State& state, const State& fitted, std::span<const double> values,
                              std::span<double> out, Random& random) {
      state.observe(values);     // NaN is a missing value.
      fitted.predict(out, out);  // The mean and the standard deviation.
      fitted.simulate(random, out);
      { fitted.is_intact() } -> std::same_as<bool>;  // Its sizes agree.
    };

/// Runs `fit_series(i)` for every series, in parallel. It may throw an `Error` about its series;
/// the series that fail with the first such message are then reported together.
void fit_each(const Panel& panel, const std::function<void(std::size_t)>& fit_series);

template <SeriesState State>
class LocalDistribution final : public Distribution {
 public:
  LocalDistribution(std::shared_ptr<const std::vector<State>> states, Array<double, 2> mean,
                    Array<double, 2> sd)
      : states_(std::move(states)), mean_(std::move(mean)), sd_(std::move(sd)) {}

  [[nodiscard]] std::optional<std::string> why_not(Offer /*offer*/) const override { return {}; }

  void quantiles(std::size_t series, std::span<const double> /*levels*/,
                 std::span<const double> scores, View<double, 2> out) const override {
    for (std::size_t h = 0; h < out.extent(0); ++h) {
      const double mean = mean_(series, h);
      const double sd = sd_(series, h);
      std::ranges::transform(scores, out[h].begin(), [=](double z) { return mean + sd * z; });
    }
  }

  void draw(std::size_t series, Random& random, View<double, 2> paths) const override {
    std::vector<double> path(paths.extent(0));
    for (std::size_t k = 0; k < paths.extent(1); ++k) {
      (*states_)[series].simulate(random, path);
      for (std::size_t h = 0; h < path.size(); ++h) paths(h, k) = path[h];
    }
  }

  void log_density(std::size_t series, std::span<const double> outcomes,
                   std::span<double> out) const override {
    for (std::size_t h = 0; h < out.size(); ++h) {
      out[h] = normal_log_density(outcomes[h], mean_(series, h), sd_(series, h));
    }
  }

 private:
  std::shared_ptr<const std::vector<State>> states_;
  Array<double, 2> mean_;
  Array<double, 2> sd_;
};

template <SeriesState State>
class FittedLocal final : public FittedModel {
 public:
  FittedLocal(ModelPtr model, std::vector<std::uint64_t> keys, std::vector<State> states)
      : model_(std::move(model)),
        keys_(std::move(keys)),
        states_(std::make_shared<const std::vector<State>>(std::move(states))) {}

  [[nodiscard]] Forecast forecast(std::size_t horizon, const Future& /*future*/) const override {
    auto mean = Array<double, 2>::uninitialized({keys_.size(), horizon});
    auto sd = Array<double, 2>::uninitialized(mean.shape());
    parallel_each(keys_.size(), grain_for(5 * horizon),
                  [&](std::size_t i) { (*states_)[i].predict(mean[i], sd[i]); });
    return {keys_, mean, mean,
            std::make_shared<LocalDistribution<State>>(states_, mean, std::move(sd))};
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    require(new_rows.n_series() == keys_.size(), "the new rows must list the fitted series");
    std::vector<State> states = *states_;
    fit_each(new_rows, [&](std::size_t i) { states[i].observe(new_rows.values(i)); });
    return std::make_shared<FittedLocal>(model_, keys_, std::move(states));
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    return model_->fit(history);
  }

  void save(Writer& /*global*/, Writer& series) const override {
    series.write(keys_);
    series.write(*states_);
  }

 private:
  ModelPtr model_;
  std::vector<std::uint64_t> keys_;
  std::shared_ptr<const std::vector<State>> states_;
};

/// Fits a state to each series with `fit_series(values)`.
template <class Config, class Fit>
FittedPtr fit_local(const Config& config, const Panel& panel, const Fit& fit_series) {
  using State = decltype(fit_series(panel.values(0)));
  std::vector<std::uint64_t> keys(panel.n_series());
  std::vector<State> states(keys.size());
  fit_each(panel, [&](std::size_t i) {
    const auto values = panel.values(i);
    if (std::ranges::all_of(values, [](double y) { return std::isnan(y); })) {
      fail(ErrorCode::too_short, "all values are missing");
    }
    keys[i] = panel.key(i);
    states[i] = fit_series(values);
  });
  return std::make_shared<FittedLocal<State>>(make_model(config), std::move(keys),
                                              std::move(states));
}

template <SeriesState State, class Config>
FittedPtr load_local(const Config& config, Reader& series) {
  auto keys = series.read<std::vector<std::uint64_t>>();
  auto states = series.read<std::vector<State>>();
  require_intact(keys.size() == states.size() && std::ranges::all_of(states, &State::is_intact));
  return std::make_shared<FittedLocal<State>>(make_model(config), std::move(keys),
                                              std::move(states));
}

}  // namespace forepanel
