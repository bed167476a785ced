#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/value.hpp"
#include "forepanel/panel/forecast.hpp"
#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// What a split withholds from training, besides the test rows.
enum class LaneSplit : std::uint8_t {
  rolling_origin,  ///< Nothing.
  cold_lane,       ///< A fifth of the lanes.
  cold_origin,     ///< All lanes of a fifth of the origins.
  sparse_tail,     ///< All but the last few rows of a fifth of the lanes.
};

/// In the order of `LaneSplit`.
[[nodiscard]] std::vector<std::string> lane_split_names();

struct LaneValidationOptions {
  int horizon = 14;
  int folds = 1;
  std::vector<std::string> models = {"lane_neural_panel", "seasonal_naive", "lag_boost"};
  std::map<std::string, std::map<std::string, Value>> model_options;
  std::vector<LaneSplit> splits = {LaneSplit::rolling_origin, LaneSplit::cold_lane,
                                   LaneSplit::cold_origin, LaneSplit::sparse_tail};
  std::int64_t seed = 0;
  int n_seeds = 3;
  std::optional<int> threads;

  static void options(auto& self, auto&& visit) {
    visit("horizon", self.horizon, between(1, max_horizon), "Steps in each test block.");
    visit("folds", self.folds, between(1, 1000), "Test blocks, counted back from the last date.");
    visit("models", self.models, any_value(), "The models to compare.");
    visit("model_options", self.model_options, any_value(), "Options of each model, by its name.");
    visit("splits", self.splits, one_of(lane_split_names()), "The splits to run.");
    visit("seed", self.seed, between(0, 1e18), "The first seed.");
    visit("n_seeds", self.n_seeds, between(1, 100),
          "Seeds with which each random model is fitted, to show their spread.");
    visit("threads", self.threads, between(1, max_threads), "Threads to use. Default: all cores.");
  }

  void check() const;
};

/// Scores the models on the same rows of each split. Ids must be `origin:destination`.
///
/// The result is a report that holds no NaN; docs/validation.md lists its keys. `notes` are those
/// of building the panel.
/// @throws Error with code `invalid_data` if a split has nothing to train on or to score, and
///   `fit_failed` if a model leaves a test row without a forecast.
[[nodiscard]] Value validate_lanes(const Panel& panel, const LaneValidationOptions& options,
                                   const Notes& notes = {});

/// Daily counts on a made-up network, whose lanes share origins and destinations.
struct GeneratedLanes {
  int lanes = 36;
  int days = 180;
  std::int64_t seed = 0;

  static void options(auto& self, auto&& visit) {
    visit("lanes", self.lanes, between(2, 1'000'000), "Lanes to generate.");
    visit("days", self.days, between(2, 36'500), "Days in each generated lane.");
    visit("seed", self.seed, at_least(0), "The same seed gives the same lanes.");
  }

  void check() const;
};

[[nodiscard]] Panel generate_lanes(const GeneratedLanes& options);

}  // namespace forepanel
