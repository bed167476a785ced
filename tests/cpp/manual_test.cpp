// The C++ examples of the manual's topic pages, which quote them.

#include <gtest/gtest.h>

#include <memory>
#include <numeric>
#include <vector>

#include "forepanel/models/boost/trees.hpp"
#include "forepanel/models/registry.hpp"
#include "forepanel/scoring/leaderboard.hpp"

namespace forepanel {
namespace {

/// The simplest learner: one leaf, which holds the mean target.
std::vector<BoostTree> train(const BoostProblem& problem) {
  const double sum = std::accumulate(problem.targets.begin(), problem.targets.end(), 0.0);
  const BoostNode leaf{.value = sum / static_cast<double>(problem.targets.size())};
  return {BoostTree{leaf}};
}

TEST(Manual, ATrainerOfYourOwn) {
  const Panel panel = Panel::of({{1, 3, 1, 3, 1, 3, 1, 3, 1}});

  const BoostTrainer previous = set_boost_trainer(train);
  const FittedPtr fitted = make_model("lag_boost")->fit(panel);

  set_boost_trainer(previous);
  EXPECT_NEAR(fitted->forecast(1, {}).mean()(0, 0), 2, 0.2);
}

TEST(Manual, ALeaderboard) {
  const Panel panel = Panel::of({{1, 2, 3, 4, 5, 6, 7, 8}, {2, 4, 6, 8, 10, 12, 14, 16}});
  const std::size_t horizon = 2;
  const std::vector<SeriesCutoff> windows{{.series = 0, .cutoff = 5}, {.series = 1, .cutoff = 5}};
  const auto cells =
      std::make_shared<const HoldoutCells>(HoldoutCells::of(panel, windows, horizon));

  std::vector<ScoredPtr> forecasts;
  for (const char* name : {"naive", "theta"}) {
    const auto scored = std::make_shared<ScoredForecast>(name, cells);
    scored->add(windows, make_model(name)->fit(panel.drop_last(horizon))->forecast(horizon, {}));
    forecasts.push_back(scored);
  }
  const ForecastPanel aligned = align_panel(forecasts);
  const Table board = leaderboard(aligned);
  const Table earlier = leaderboard(aligned.until(6));  // Outcomes dated up to step 6.

  EXPECT_DOUBLE_EQ(board["mase_per_cell"].reals[0], 1.5);
  EXPECT_DOUBLE_EQ(earlier["mase_per_cell"].reals[0], 1);
}

}  // namespace
}  // namespace forepanel
