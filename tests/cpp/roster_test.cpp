#include "pipeline/roster.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "forepanel/core/random.hpp"
#include "forepanel/models/registry.hpp"

namespace forepanel {
namespace {

using enum RunOptions::Preset;

/// Noise around 10, of which a share is zero.
Panel noisy_panel(std::size_t n_series, std::size_t length, double zero_share = 0) {
  Random random(0);
  std::vector series(n_series, std::vector<double>(length));
  for (auto& values : series) {
    for (double& y : values) y = random.uniform() < zero_share ? 0 : 10 + random.normal();
  }
  return Panel::of(series);
}

bool has(const Roster& roster, std::string_view label) {
  return std::ranges::find(roster.candidates, label, &Candidate::label) != roster.candidates.end();
}

TEST(Roster, EveryMemberIsAValidModelWithItsOwnLabel) {
  const std::vector<std::vector<int>> all_seasons = {{}, {12}, {24, 168}, {7, 365}};
  for (const Panel& panel : {noisy_panel(1, 1), noisy_panel(8, 800), noisy_panel(99, 40, 0.8)}) {
    for (const auto& seasons : all_seasons) {
      for (const auto preset : {fast, balanced, best}) {
        const Roster roster = default_roster(panel, 6, seasons, preset, true);
        std::set<std::string> labels;
        bool reads_holidays = false;
        for (const Candidate& member : roster.candidates) {
          const Value options = make_model(member.model, member.options)->options();
          reads_holidays = reads_holidays || options.find("country_holidays") != nullptr;
          EXPECT_TRUE(labels.insert(member.label).second) << member.label;
          EXPECT_GE(member.n_fits, 1U);
        }
        EXPECT_TRUE(reads_holidays);
        EXPECT_TRUE(has(roster, "naive"));
      }
    }
  }
}

TEST(Roster, FollowsThePanelsShape) {
  const std::vector hourly = {24, 168};
  const Roster large = default_roster(noisy_panel(100, 400), 48, hourly, balanced);
  EXPECT_TRUE(has(large, "neural_long_season"));
  EXPECT_FALSE(has(large, "auto_arima") || has(large, "tsb"));

  const Roster small = default_roster(noisy_panel(1, 100), 48, hourly, balanced);
  EXPECT_TRUE(has(small, "auto_arima"));
  EXPECT_FALSE(has(small, "neural_panel"));

  const Roster sparse = default_roster(noisy_panel(100, 40, 0.8), 6, {}, balanced);
  EXPECT_TRUE(has(sparse, "tsb"));
  EXPECT_FALSE(has(sparse, "seasonal_ar") || has(sparse, "damped_ets"));
}

TEST(Roster, IgnoresSparseSeriesThatLookDenseByChance) {
  // A fifth of these series have at most 30% zeros in their 12 rows.
  EXPECT_FALSE(has(default_roster(noisy_panel(400, 12, 0.42), 3, {}, balanced), "damped_ets"));
}

}  // namespace
}  // namespace forepanel
