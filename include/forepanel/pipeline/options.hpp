#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/panel/forecast.hpp"
#include "forepanel/panel/rows.hpp"

namespace forepanel {

/// The options of the main job. Only the horizon is required.
struct RunOptions {
  enum class Preset : std::uint8_t { fast, balanced, best };

  int horizon = 0;
  std::vector<double> level = {80, 95};
  Preset preset = Preset::balanced;
  std::vector<std::string> models;
  std::optional<int> total_steps;
  std::vector<std::string> cutoffs;
  bool save_backtests = false;
  PanelOptions panel;
  std::map<std::string, double> future_fill;
  std::optional<std::string> country;
  bool allow_negative = false;
  std::optional<int> threads;
  std::int64_t seed = 0;

  static void options(auto& self, auto&& visit) {
    visit("horizon", self.horizon, required(between(1, max_horizon)), "Steps to forecast.");
    visit("level", self.level, Rule{.low = 1, .high = 100, .high_open = true},
          "Coverage of each interval, in percent.");
    visit("preset", self.preset, one_of({"fast", "balanced", "best"}),
          "How much time to spend on accuracy.");
    visit("models", self.models, any_value(),
          "The models to compare and combine. Default: those that suit the panel.");
    visit("total_steps", self.total_steps, between(1, max_horizon),
          "Also forecast the total of so many steps, such as the demand over a lead time.");
    visit("cutoffs", self.cutoffs, any_value(),
          "The last training time of each backtest: ISO dates or integer steps. Default: up to 20 "
          "that count back from each series' end.");
    visit("save_backtests", self.save_backtests, any_value(),
          "Keep each model's backtest forecasts, to compare with other tools.");
    PanelOptions::options(self.panel, visit);
    visit("future_fill", self.future_fill, any_value(),
          "The value of a known-future column wherever `future` gives none, such as promo=0.");
    visit("country", self.country, any_value(),
          "Country whose public holidays to learn, such as US, or US-CA for one state.");
    visit("allow_negative", self.allow_negative, any_value(),
          "Allow negative numbers for a series that was never negative.");
    visit("threads", self.threads, between(1, max_threads), "Threads to use. Default: all cores.");
    visit("seed", self.seed, at_least(0), "The same seed gives the same numbers.");
  }

  void check() const {
    require(total_steps.value_or(0) <= horizon, "`total_steps` can be at most `horizon`, which is ",
            horizon);
  }
};

}  // namespace forepanel
