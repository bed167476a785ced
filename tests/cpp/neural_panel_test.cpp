#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "forepanel/core/numerics.hpp"
#include "forepanel/models/neural/neural_panel.hpp"
#include "models/neural/examples.hpp"
#include "models/neural/learned_quantiles.hpp"

namespace forepanel::neural {
namespace {

using Numbers = std::vector<double>;

/// Sine waves of the given size, each on a random walk with noise.
Panel waves(std::size_t count, std::size_t length, int period, double size) {
  std::vector<Numbers> series(count);
  for (std::size_t i = 0; i < count; ++i) {
    Random random(3, i);
    double level = 50;
    for (std::size_t t = 0; t < length; ++t) {
      level += 0.2 * random.normal();
      const double angle = 2 * std::numbers::pi * static_cast<double>(t + i) / period;
      series[i].push_back(level + size * std::cos(angle) + random.normal());
    }
  }
  return Panel::of(series);
}

Numbers quantiles_of(const FittedPtr& fitted) {
  const auto quantiles = fitted->forecast(4, {}).quantiles(Numbers{0.1, 0.5, 0.9});
  return {quantiles.flat().begin(), quantiles.flat().end()};
}

NeuralPanel quick() {
  return {.n_forecasts = 4, .quantiles = {0.1, 0.9}, .ar_layers = {16}, .max_steps = 30};
}

Forecast forecast_of(const Numbers& levels, const Numbers& quantiles) {
  const View<const double, 3> view(quantiles.data(), {1, 1, levels.size()});
  return forecast_from_quantiles({0}, Array<double, 2>({1, 1}, 0), levels, Array<double, 3>(view));
}

TEST(NeuralPanel, AdvancingEqualsServingTheLongerHistory) {
  const Panel panel = waves(5, 80, 7, 5);
  for (const int season : {1, 7}) {
    NeuralPanel config = quick();
    config.season_length = season;
    const FittedPtr fitted = config.fit(panel.drop_last(20));
    for (const std::size_t added : {0, 3, 78}) {
      const FittedPtr earlier = fitted->serve(panel.drop_last(added));
      EXPECT_EQ(quantiles_of(earlier->advance(panel.keep_last(added))),
                quantiles_of(fitted->serve(panel)));
    }
  }
}

TEST(NeuralPanel, ServesShortNewSeriesWithANote) {
  const FittedPtr fitted = quick().fit(waves(5, 80, 7, 5));
  EXPECT_TRUE(fitted->notes().empty());
  const FittedPtr served = fitted->serve(Panel::of({{3}, {1000, 1002, 1001}}));
  ASSERT_EQ(served->notes().size(), 2);
  EXPECT_EQ(served->notes()[1].id, "1");
  EXPECT_EQ(served->notes()[1].code, "padded");
  const Forecast forecast = served->forecast(4, {});
  EXPECT_EQ(forecast.median()(0, 3), 3);
  EXPECT_NEAR(forecast.median()(1, 3), 1001, 3);
  EXPECT_THROW(static_cast<void>(fitted->serve(Panel::of({{1, not_a_number, 2}}))), Error);
}

TEST(NeuralPanel, SeriesOrderChangesNothing) {
  const Panel panel = waves(5, 80, 7, 5);
  const Panel shuffled = panel.select(std::vector<std::size_t>{3, 0, 4, 2, 1});
  for (const auto scaling : {NeuralPanel::Scaling::window, NeuralPanel::Scaling::global}) {
    NeuralPanel config = quick();
    config.scaling = scaling;
    config.newer_sample_weight = true;
    EXPECT_EQ(quantiles_of(config.fit(shuffled)->serve(panel)), quantiles_of(config.fit(panel)));
  }
}

const CovariateEncoder no_covariates;
const Array<double, 2> no_statics;

TEST(NeuralExamples, HeldOutRowsNeverReachTraining) {
  const Panel panel = waves(1, 100, 7, 5);
  PanelData data = panel.copy_data();
  std::fill(data.values.begin() + 90, data.values.end(), 1e6);
  const Panel changed(std::move(data));
  const std::vector<std::size_t> order{0};
  const Encoder encoder{.lags = 21, .season = 7};

  const auto draw_all = [&](const Panel& source) {
    const PanelCovariates covariates(no_covariates, source, no_statics);
    const Examples examples(quick(), encoder, source, covariates, order);
    const Split split = examples.split();
    EXPECT_EQ(split.held_out_rows, 10);
    Random random(4);
    Numbers baseline(4);
    std::vector<std::vector<float>> rows;
    for (int i = 0; i < 500; ++i) {
      EXPECT_GE(split.held_out.draw(random).origin, 90);
      const std::span<float> row = rows.emplace_back(encoder.n_inputs() + 8);
      examples.fill(split.training.draw(random), row.subspan(8), row.first(4), row.subspan(4, 4),
                    baseline);
    }
    return rows;
  };
  EXPECT_EQ(draw_all(panel), draw_all(changed));
}

TEST(NeuralExamples, RampRisesFromHalfToOne) {
  const Panel panel = waves(1, 101, 7, 5);
  const std::vector<std::size_t> order{0};
  const Encoder encoder{.lags = 2};
  const PanelCovariates covariates(no_covariates, panel, no_statics);
  const Examples examples({.newer_sample_weight = true}, encoder, panel, covariates, order);
  const auto weight_of = [&](std::size_t row) {
    std::vector<float> inputs(encoder.n_inputs());
    float target = 0;
    float weight = 0;
    double baseline = 0;
    examples.fill({0, row, 101}, inputs, {&target, 1}, {&weight, 1}, {&baseline, 1});
    return weight;
  };
  EXPECT_NEAR(weight_of(2) / weight_of(100), 0.5, 1e-3);
  EXPECT_NEAR(weight_of(50) / weight_of(100), 0.75, 1e-6);
}

TEST(LearnedQuantiles, RecoverANormalDistribution) {
  for (const Numbers& levels : {Numbers{0.1, 0.5, 0.8, 0.9}, {0.5, 0.9}, {0.2, 0.5}}) {
    Numbers known;
    for (const double level : levels) known.push_back(10 + 2 * normal_quantile(level));
    const Forecast forecast = forecast_of(levels, known);
    EXPECT_EQ(forecast.median()(0, 0), 10);
    for (const double level : {0.001, 0.3, 0.5, 0.85, 0.999}) {
      EXPECT_NEAR(forecast.quantiles({&level, 1})(0, 0, 0), 10 + 2 * normal_quantile(level), 1e-9);
    }
  }
}

TEST(LearnedQuantiles, TheMedianAloneOffersNone) {
  const Forecast forecast = forecast_of({0.5}, {7});
  EXPECT_EQ(forecast.median()(0, 0), 7);
  EXPECT_NE(forecast.why_not(Offer::quantiles).value_or("").find("only the median"),
            std::string::npos);
}

}  // namespace
}  // namespace forepanel::neural
