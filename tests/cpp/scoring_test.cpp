// What Python cannot reach: scoring a fitted model's forecasts, and restricting a panel.

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <numbers>
#include <vector>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/leaderboard.hpp"

namespace forepanel {
namespace {

/// Normal with unit variance; step h is centred on `start + h`.
class Ramp final : public Distribution {
 public:
  explicit Ramp(double start) : start_(start) {}

  [[nodiscard]] std::optional<std::string> why_not(Offer /*offer*/) const override { return {}; }

  void quantiles(std::size_t /*series*/, std::span<const double> /*levels*/,
                 std::span<const double> scores, View<double, 2> out) const override {
    for (std::size_t h = 0; h < out.extent(0); ++h) {
      for (std::size_t k = 0; k < scores.size(); ++k) {
        out(h, k) = start_ + static_cast<double>(h) + scores[k];
      }
    }
  }

  void log_density(std::size_t /*series*/, std::span<const double> outcomes,
                   std::span<double> out) const override {
    for (std::size_t h = 0; h < out.size(); ++h) {
      out[h] = normal_log_density(outcomes[h], start_ + static_cast<double>(h), 1);
    }
  }

 private:
  double start_;
};

/// Two steps of one series: `start` and `start + 1`.
Forecast ramp(double start, bool with_quantiles = true) {
  Array<double, 2> centre({1, 2}, start);
  centre(0, 1) += 1;
  return {{0}, centre, centre, with_quantiles ? std::make_shared<Ramp>(start) : nullptr};
}

class Scoring : public testing::Test {
 protected:
  // The second series has a missing outcome at time 3, and a scale of zero at both cutoffs.
  Panel panel = Panel::of({{0, 2, 4, 9, 10, 11}, {5, 5, 5, not_a_number, 7, 8}});
  std::vector<SeriesCutoff> plan = {{1, 3}, {0, 3}, {0, 2}, {1, 2}};
  CellsPtr cells = std::make_shared<const HoldoutCells>(HoldoutCells::of(panel, plan, 2));

  /// Forecasts `start` on some windows, from several threads.
  ScoredPtr model(const char* name, double start, const std::vector<SeriesCutoff>& windows,
                  const ScoreOptions& options = {}) {
    auto scored = std::make_shared<ScoredForecast>(name, cells, options);
    parallel_for(windows.size(),
                 [&](std::size_t w) { scored->add({&windows[w], 1}, ramp(start)); });
    return scored;
  }
};

TEST_F(Scoring, CellsSkipMissingOutcomesAndScaleByThePastAlone) {
  EXPECT_EQ(cells->cutoffs, (std::vector<Time>{2, 3, 2, 3}));
  EXPECT_EQ(cells->values, (std::vector<double>{9, 10, 10, 11, 7, 7, 8}));
  EXPECT_EQ(cells->n_excluded, (std::vector<ExclusionCounts>{{0}, {1}}));
  EXPECT_EQ(cells->scales, (std::vector<double>{2, 3, 0, 0}));
}

TEST_F(Scoring, MatchesAHandWorkedBoard) {
  // Errors: (1, 1) and (2, 2) on the first series; (-2) at step 2, then (-1, -1) on the second.
  const Table board = leaderboard(align_panel({model("m", 8, plan)}));
  EXPECT_DOUBLE_EQ(board["absolute_error"].reals[0], 10);
  EXPECT_DOUBLE_EQ(board["squared_error"].reals[0], 16);
  EXPECT_DOUBLE_EQ(board["pinball_0.5"].reals[0], 5);
  EXPECT_DOUBLE_EQ(board["mase"].reals[0], 2.0 / 2 + 4.0 / 3);
  EXPECT_DOUBLE_EQ(board["scaled_pinball_0.5"].reals[0], 1.0 / 2 + 2.0 / 3);
  EXPECT_EQ(board["n_cells_mase"].integers[0], 4);
  EXPECT_EQ(board["n_cells_mase_dropped"].integers[0], 3);
}

TEST_F(Scoring, QuantilesStandInForDraws) {
  const auto exact = [](double z) {  // Gneiting and Raftery (2007), for a standard normal.
    return z * std::erf(z / std::numbers::sqrt2) + 2 * std::exp(normal_log_density(z, 0, 1)) -
           std::numbers::inv_sqrtpi;
  };
  const Table board = leaderboard(align_panel({model("m", 8, plan)}));
  EXPECT_NEAR(board["crps"].reals[0] / (4 * exact(1) + 3 * exact(2)), 1, 0.01);
}

TEST_F(Scoring, ScoresTheDensityAndIntervalsOfAForecast) {
  // Four errors of size 1, inside both intervals, and three of size 2, inside the wider.
  const Table board = leaderboard(align_panel({model("m", 8, plan, {.coverages = {80, 99}})}));
  EXPECT_NEAR(board["elpd"].reals[0], -3.5 * std::log(2 * std::numbers::pi) - 8, 1e-12);
  EXPECT_EQ(board["coverage_80"].reals[0], 4);
  EXPECT_EQ(board["coverage_99"].reals[0], 7);
  const double z = normal_quantile(0.9);
  EXPECT_NEAR(board["interval_score_80"].reals[0], 7 * 2 * z + 3 * 10 * (2 - z), 1e-9);
}

TEST_F(Scoring, AveragesLevelsIntoOneScore) {
  const Table each = leaderboard(align_panel({model("m", 8, plan, {.levels = {0.2, 0.9}})}));
  const Table mean =
      leaderboard(align_panel({model("m", 8, plan, {.levels = {0.2, 0.9}, .each_level = false})}));
  EXPECT_DOUBLE_EQ(2 * mean["pinball"].reals[0],
                   each["pinball_0.2"].reals[0] + each["pinball_0.9"].reals[0]);
}

TEST_F(Scoring, RestrictingDecidesMembershipAfresh) {
  const ForecastPanel whole = align_panel({model("all", 8, plan), model("late", 9, {{0, 3}})});
  EXPECT_EQ(leaderboard(whole)["mase"].reals, (std::vector<double>{4.0 / 3, 2.0 / 3}));

  const Table early = leaderboard(whole.until(3));
  EXPECT_EQ(early["mase"].reals[0], 0.5);
  EXPECT_TRUE(std::isnan(early["mase"].reals[1]));
  EXPECT_EQ(early["mase_status"].text(1), "na: no_scored_cohorts");
  EXPECT_TRUE(std::isnan(leaderboard(whole.until(0))["mase"].reals[0]));
}

TEST_F(Scoring, LackingForecastsBecomeAbsences) {
  auto bare = std::make_shared<ScoredForecast>("bare", cells);
  bare->add({&plan[1], 1}, ramp(8, false));
  bare->add({&plan[0], 1}, ramp(not_a_number, false));
  const ForecastPanel aligned = align_panel({bare, model("full", 8, plan)});

  const Table board = leaderboard(aligned);
  EXPECT_EQ(board["crps_status"].text(0), "na: no_cell_sampler");
  EXPECT_EQ(board["n_cells_crps"].integers, (std::vector<std::int64_t>{7, 7}));
  EXPECT_EQ(board["n_cells_squared_error"].integers, (std::vector<std::int64_t>{2, 2}));
  const Table absences = absences_table(aligned);
  EXPECT_EQ(absences["reason"].text(0), "not_offered");
  EXPECT_EQ(absences["reason"].text(1), "scoring_refused");
}

TEST_F(Scoring, RefusesRepeatedAndUnknownWindows) {
  ScoredForecast scored("m", cells);
  scored.add({&plan[0], 1}, ramp(8));
  EXPECT_THROW(scored.add({&plan[0], 1}, ramp(8)), Error);
  const SeriesCutoff unknown{0, 4};
  EXPECT_THROW(scored.add({&unknown, 1}, ramp(8)), Error);
}

TEST(CellSet, CountsEveryRangeLikeALoop) {
  const CellSet set = CellSet::where(192, [](std::size_t cell) { return mix(cell) % 3 == 0; });
  for (std::size_t begin = 0; begin <= 192; ++begin) {
    std::size_t expected = 0;
    for (std::size_t end = begin; end <= 192; ++end) {
      ASSERT_EQ(set.count(begin, end), expected);
      if (end < 192 && set.contains(end)) ++expected;
    }
  }
}

}  // namespace
}  // namespace forepanel
