#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// Gradient-boosted trees on lags, shared by all series. Fitting needs a trainer (see trees.hpp).
struct LagBoost {
  static constexpr std::string_view name = "lag_boost";
  static constexpr std::string_view class_name = "LagBoostForecaster";
  static constexpr std::string_view summary =
      "Gradient-boosted trees on lags and rolling statistics, trained on all series.";
  static constexpr bool is_shared = true;
  static constexpr int max_lag = 100'000;

  std::optional<std::vector<int>> lags;
  std::optional<std::vector<int>> rolling_windows;
  std::vector<int> difference_lags;
  bool calendar_features = true;
  std::optional<std::vector<std::string>> covariate_features;
  std::optional<int> season_length;
  std::string target_mode = "level";
  bool recursive = true;
  std::optional<int> n_forecasts;
  int n_estimators = 100;
  double learning_rate = 0.05;
  int max_depth = 4;
  int min_samples_leaf = 20;
  double min_gain = 1e-8;
  std::optional<int> max_rows;
  std::int64_t seed = 0;
  std::optional<int> threads;

  static void options(auto& self, auto&& visit) {
    visit("lags", self.lags, between(1, max_lag),
          "Past values to read. Default: one step, one season and two seasons back.");
    visit("rolling_windows", self.rolling_windows, between(2, max_lag),
          "Lengths over which to take the mean, standard deviation, minimum, maximum and slope. "
          "Default: one season and four.");
    visit("difference_lags", self.difference_lags, between(1, max_lag),
          "For each, the change of the latest value over that many steps.");
    visit("calendar_features", self.calendar_features, any_value(),
          "Read the time of day, weekday, day and month, where the frequency resolves them.");
    visit("covariate_features", self.covariate_features, any_value(),
          "Covariates to read. Default: all, but historical ones only if not recursive.");
    visit_season_length(self.season_length, visit);
    visit("target_mode", self.target_mode, any_value(),
          "What the trees predict: level, delta_from_last, or seasonal_delta_7 for the change "
          "over 7 steps.");
    visit("recursive", self.recursive, any_value(),
          "Feed forecasts back as lags. Otherwise each step has its own trees.");
    visit("n_forecasts", self.n_forecasts, between(1, max_horizon),
          "Steps with held-out errors and, if not recursive, with trees. Default: two seasons, "
          "within 14 to 48.");
    visit("n_estimators", self.n_estimators, between(1, 100'000), "Trees in one model.");
    visit("learning_rate", self.learning_rate, above_and_at_most(0, 1), "Shrinkage of each tree.");
    visit("max_depth", self.max_depth, between(1, 16), "Most splits from a root to a leaf.");
    visit("min_samples_leaf", self.min_samples_leaf, at_least(1), "Fewest rows in a leaf.");
    visit("min_gain", self.min_gain, at_least(0), "Least fall in squared error for a split.");
    visit("max_rows", self.max_rows, at_least(100),
          "A larger panel is sampled to about this size. Default: 40 rows for each leaf, within "
          "64,000 to a million.");
    visit("seed", self.seed, at_least(0), "Seed of the samples of rows and of held-out origins.");
    visit("threads", self.threads, between(1, max_threads),
          "Threads to use; results do not depend on it. Default: all.");
  }

  void check() const;

  /// The lag whose value is taken from the target; 0 for the level.
  [[nodiscard]] std::size_t target_lag() const;

  void set_horizon(std::size_t horizon) { n_forecasts = static_cast<int>(horizon); }
  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }

  /// @throws Error with code `unsupported` without a trainer, or `too_short` without a row to
  ///   learn from.
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
