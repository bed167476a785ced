#pragma once

// What all per-series models share: the parallel loop, errors and saving. See state.hpp.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/models/configured.hpp"
#include "forepanel/models/inspection.hpp"
#include "models/local/state.hpp"

namespace forepanel {

/// The series of a fit.
struct LocalSeries {
  std::vector<std::string> ids;
  std::vector<std::uint64_t> keys;

  [[nodiscard]] static std::shared_ptr<const LocalSeries> of(std::vector<std::string> ids);
  [[nodiscard]] static std::shared_ptr<const LocalSeries> of(const Panel& panel);

  /// Runs `task(i)`, of about `steps` simple steps, for every series in parallel. It may throw an
  /// `Error` about its series; all that fail with the first such message are reported together.
  void each(std::size_t steps, const std::function<void(std::size_t)>& task) const;
};

/// The mean length of a panel's series, and at least 1.
[[nodiscard]] std::size_t mean_length(const Panel& panel);

template <Record State>
class LocalDistribution final : public Distribution {
 public:
  LocalDistribution(std::shared_ptr<const LocalSeries> members,
                    std::shared_ptr<const std::vector<State>> states, Array<double, 2> mean,
                    Array<double, 2> sd)
      : members_(std::move(members)),
        states_(std::move(states)),
        mean_(std::move(mean)),
        sd_(std::move(sd)) {}

  [[nodiscard]] std::optional<std::string> why_not([[maybe_unused]] Offer offer) const override {
    if constexpr (requires { State::no_density; }) {
      if (offer == Offer::density) return State::no_density;
    }
    return {};
  }

  void quantiles(std::size_t series, [[maybe_unused]] std::span<const double> levels,
                 std::span<const double> scores, View<double, 2> out) const override {
    const NormalSteps normal{mean_[series], sd_[series]};
    if constexpr (requires { &State::quantiles; }) {
      Random random(0, members_->keys[series], 1);
      (*states_)[series].quantiles(normal, random, levels, scores, out);
    } else {
      normal.quantiles(scores, out);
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
    const NormalSteps normal{mean_[series], sd_[series]};
    if constexpr (requires { &State::log_density; }) {
      Random random(0, members_->keys[series], 1);
      (*states_)[series].log_density(normal, random, outcomes, out);
    } else {
      normal.log_density(outcomes, out);
    }
  }

 private:
  std::shared_ptr<const LocalSeries> members_;
  std::shared_ptr<const std::vector<State>> states_;
  Array<double, 2> mean_;
  Array<double, 2> sd_;
};

template <Record State>
class FittedLocal final : public PerSeriesFit {
 public:
  FittedLocal(ModelPtr model, std::shared_ptr<const LocalSeries> members, std::vector<State> states)
      : model_(std::move(model)),
        members_(std::move(members)),
        states_(std::make_shared<const std::vector<State>>(std::move(states))) {}

  [[nodiscard]] Forecast forecast(std::size_t horizon,
                                  [[maybe_unused]] const Future& future) const override {
    auto states = states_;
    if constexpr (requires { &State::look_ahead; }) {
      auto informed = std::make_shared<std::vector<State>>(*states_);
      members_->each(20 * horizon,
                     [&](std::size_t i) { (*informed)[i].look_ahead(future, i, horizon); });
      states = std::move(informed);
    }
    auto mean = Array<double, 2>::uninitialized({states->size(), horizon});
    auto median = Array<double, 2>::uninitialized(mean.shape());
    auto sd = Array<double, 2>::uninitialized(mean.shape());
    members_->each(20 * horizon, [&](std::size_t i) {
      (*states)[i].predict(mean[i], sd[i]);
      std::ranges::copy(mean[i], median[i].begin());
      if constexpr (requires { &State::median; }) (*states)[i].median(median[i]);
    });
    return {members_->keys, mean, std::move(median),
            std::make_shared<LocalDistribution<State>>(members_, states, mean, std::move(sd))};
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    require(new_rows.n_series() == states_->size(), "the new rows must list the fitted series");
    std::vector<State> states = *states_;
    members_->each(50 * mean_length(new_rows),
                   [&](std::size_t i) { states[i].observe(SeriesRows{new_rows, i}); });
    return std::make_shared<FittedLocal>(model_, members_, std::move(states));
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    return model_->fit(history);
  }

  [[nodiscard]] Notes notes() const override {
    Notes notes;
    if constexpr (requires { &State::note; }) {
      for (std::size_t i = 0; i < states_->size(); ++i) {
        if (auto note = (*states_)[i].note()) {
          note->id = members_->ids[i];
          notes.push_back(std::move(*note));
        }
      }
    }
    return notes;
  }

  [[nodiscard]] Value::Map summary(std::size_t series) const override {
    return states_->at(series).summary();
  }

  [[nodiscard]] std::vector<double> fitted_values(const Panel& history) const override {
    require(history.n_series() == states_->size(), "the history must list the fitted series");
    std::vector<std::size_t> offsets{0};
    for (std::size_t i = 0; i < history.n_series(); ++i) {
      offsets.push_back(offsets.back() + history.length(i));
    }
    std::vector<double> values(offsets.back(), not_a_number);
    members_->each(50 * mean_length(history), [&](std::size_t i) {
      (*states_)[i].fitted_values(SeriesRows{history, i},
                                  std::span(values).subspan(offsets[i], history.length(i)));
    });
    return values;
  }

  void save(Writer& /*global*/, Writer& series) const override {
    series.write(members_->ids);
    series.write(*states_);
  }

 private:
  ModelPtr model_;
  std::shared_ptr<const LocalSeries> members_;
  std::shared_ptr<const std::vector<State>> states_;
};

/// Fits a state to each series with `fit_series(SeriesRows)`, which takes about `steps_per_row`
/// simple steps for each row.
template <class Config, class Fit>
FittedPtr fit_local(const Config& config, const Panel& panel, std::size_t steps_per_row,
                    const Fit& fit_series) {
  using State = decltype(fit_series(SeriesRows{panel, 0}));
  auto members = LocalSeries::of(panel);
  std::vector<State> states(panel.n_series());
  members->each(steps_per_row * mean_length(panel), [&](std::size_t i) {
    if (std::ranges::all_of(panel.values(i), [](double y) { return std::isnan(y); })) {
      fail(ErrorCode::too_short, "all values are missing");
    }
    states[i] = fit_series(SeriesRows{panel, i});
  });
  return std::make_shared<FittedLocal<State>>(make_model(config), std::move(members),
                                              std::move(states));
}

template <Record State, class Config>
FittedPtr load_local(const Config& config, Reader& series) {
  auto members = LocalSeries::of(series.read<std::vector<std::string>>());
  auto states = series.read<std::vector<State>>();
  require_intact(members->ids.size() == states.size() &&
                 std::ranges::all_of(states, &State::is_intact));
  return std::make_shared<FittedLocal<State>>(make_model(config), std::move(members),
                                              std::move(states));
}

}  // namespace forepanel
