#include "forepanel/models/boost/lag_boost.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "forepanel/models/boost/trees.hpp"
#include "forepanel/models/configured.hpp"

namespace forepanel {
namespace {

/// Whatever the rows: 1.5 after a value below the series' mean, else 0.5.
std::vector<BoostTree> alternate(const BoostProblem& /*problem*/) {
  return {{{.threshold = 1, .left = 1, .right = 2}, {.value = 1.5}, {.value = 0.5}}};
}

TEST(LagBoost, UsesTheInstalledTrainerOnlyToFit) {
  const Panel panel = Panel::of({{1, 3, 1, 3, 1, 3}, {30, 10, 30, 10}});
  const ModelPtr model = make_model(LagBoost{});
  EXPECT_THROW(static_cast<void>(model->fit(panel)), Error);

  const BoostTrainer previous = set_boost_trainer(alternate);
  const FittedPtr fitted = model->fit(panel);
  set_boost_trainer(previous);
  EXPECT_TRUE(std::ranges::equal(fitted->forecast(3, {}).mean().flat(),
                                 std::array{1.0, 3.0, 1.0, 30.0, 10.0, 30.0}));

  const Forecast advanced =
      fitted->serve(panel.drop_last(3))->advance(panel.keep_last(3))->forecast(3, {});
  EXPECT_TRUE(std::ranges::equal(advanced.mean().flat(), fitted->forecast(3, {}).mean().flat()));
}

TEST(BoostedTrees, ReadsExponentsAndInfiniteThresholds) {
  const BoostedTrees trees(
      read_lightgbm("\nTree=0\nnum_leaves=3\nsplit_feature=0 0\nthreshold=inf -2.5e-01\n"
                    "decision_type=8 8\nleft_child=1 -1\nright_child=-3 -2\nleaf_value=0.1 1e+20 "
                    "-3\nend of trees"),
      1);
  const std::array rows{-0.25F, 0.0F, static_cast<float>(not_a_number)};
  std::array<double, 3> out{};
  trees.predict({rows.data(), {3, 1}}, out);
  EXPECT_EQ(out, (std::array{0.1, 1e20, -3.0}));
}

TEST(BoostedTrees, RefusesMalformedTrees) {
  EXPECT_THROW(BoostedTrees({BoostTree()}, 1), Error);
  EXPECT_THROW(BoostedTrees({{{.left = 1, .right = 2}, {}}}, 1), Error);
  EXPECT_THROW(BoostedTrees({{{.left = 0, .right = 1}, {}}}, 1), Error);
  EXPECT_THROW(BoostedTrees({BoostTree{{.value = not_a_number}}}, 1), Error);
}

}  // namespace
}  // namespace forepanel
