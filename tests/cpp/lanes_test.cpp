#include <gtest/gtest.h>

#include <array>
#include <utility>

#include "forepanel/models/lanes/donors.hpp"
#include "forepanel/models/registry.hpp"

namespace forepanel {
namespace {

/// Lane i is 10 * (i + 1) plus a weekly sawtooth and noise of size `noise`.
Panel lane_panel(const std::vector<std::string>& ids, double noise) {
  PanelData data{.calendar = Calendar::parse("D"), .ids = ids, .offsets = {0}};
  Random random(1);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    data.starts.push_back(0);
    for (int t = 0; t < 70; ++t) {
      data.values.push_back(10.0 * static_cast<double>(i + 1) + t % 7 + noise * random.normal());
    }
    data.offsets.push_back(std::ssize(data.values));
  }
  data.calendar.season_length = 7;
  return Panel(std::move(data));
}

TEST(LaneDonors, LendTheForecastOfAnyModelEvenWithoutSpread) {
  const Panel panel = lane_panel({"a:b", "a:c", "d:b"}, 0);
  const std::vector<std::string> wanted = {"a:z", "z:b", "z:z", "d:b"};
  const LaneDonors donors(Origins::of(panel), wanted);
  const Forecast lent = donors.lend(make_model("seasonal_naive")->fit(panel)->forecast(2, {}));
  const auto bounds = lent.quantiles(std::array{0.1, 0.9});
  const std::array<std::array<double, 3>, 4> expected = {
      {{11, 16, 21}, {11, 21, 31}, {11, 21, 31}, {31, 31, 31}}};
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    EXPECT_EQ((std::array{bounds(k, 1, 0), lent.median()(k, 1), bounds(k, 1, 1)}), expected[k]);
  }
  EXPECT_EQ(donors.notes().size(), 3U);
}

TEST(LaneNeuralPanel, ServesFittedLanesAsFittedAndUnseenOnesFromTheirHistory) {
  const Panel panel = lane_panel({"a:b", "a:c", "b:a", "b:c", "a:z", "y:z"}, 0.3);
  const Panel training = panel.select(std::array<std::size_t, 4>{0, 1, 2, 3});
  const FittedPtr fitted = make_model("lane_neural_panel")->for_horizon(7)->fit(training);
  const Forecast own = fitted->forecast(7, {});
  const Forecast served = fitted->serve(panel)->forecast(7, {});
  const Forecast alone =
      fitted->serve(panel.select(std::array<std::size_t, 1>{4}))->forecast(7, {});
  for (std::size_t h = 0; h < 7; ++h) {
    EXPECT_NEAR(served.median()(1, h), own.median()(1, h), 1e-4);
    EXPECT_NEAR(served.median()(4, h), alone.median()(0, h), 1e-4);
    EXPECT_NEAR(served.median()(5, h), 60 + static_cast<double>(h), 2);
  }
}

}  // namespace
}  // namespace forepanel
