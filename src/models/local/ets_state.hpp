#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "forepanel/models/local/ets.hpp"
#include "models/local/ets_filter.hpp"
#include "models/local/seasonal.hpp"
#include "models/local/state.hpp"

namespace forepanel {

/// One series under exponential smoothing; see state.hpp.
struct EtsState {
  SeasonalIndex adjustment;  ///< Takes out a season that is too long for the filter.
  EtsFilter start;           ///< Before the first value.
  EtsFilter filter;          ///< After the last value.
  double sigma = 0;          ///< Of the innovations; relative if the errors are.
  double log_likelihood = 0;
  double aicc = 0;
  bool has_started = false;
  std::uint64_t unseen = 0;  ///< Missing values since the last one.

  /// Fits the best form that `config` allows to `y`, and observes `y`. The defaults choose among
  /// the forms without a season. With additive errors the forecast is normal.
  /// @throws Error if `y` suits no such form. It needs one value that is not missing.
  [[nodiscard]] static EtsState of(std::span<const double> y, const Ets& config = {},
                                   std::size_t season_length = 1);

  void observe(std::span<const double> values);
  void predict(std::span<double> mean, std::span<double> sd) const;
  void simulate(Random& random, std::span<double> path) const;
  void fitted_values(std::span<const double> values, std::span<double> out) const;
  [[nodiscard]] Value::Map summary() const;

  void median(std::span<double> out) const;
  void quantiles(const NormalSteps& normal, Random& random, std::span<const double> levels,
                 std::span<const double> scores, View<double, 2> out) const;
  void log_density(const NormalSteps& normal, Random& random, std::span<const double> outcomes,
                   std::span<double> out) const;

  [[nodiscard]] bool is_intact() const {
    return adjustment.is_intact() && start.phase < start.season.size() &&
           filter.phase < filter.season.size() && unseen <= max_horizon;
  }

  static void fields(auto& self, auto&& visit) {
    visit("adjustment", self.adjustment);
    visit("start", self.start);
    visit("filter", self.filter);
    visit("sigma", self.sigma);
    visit("log_likelihood", self.log_likelihood);
    visit("aicc", self.aicc);
    visit("has_started", self.has_started);
    visit("unseen", self.unseen);
  }
};

}  // namespace forepanel
