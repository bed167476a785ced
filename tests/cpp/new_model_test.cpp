// The model that docs/architecture.md adds.

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "forepanel/core/archive.hpp"
#include "forepanel/models/local/smoothed_level.hpp"

namespace forepanel {
namespace {

TEST(SmoothedLevel, MatchesAHandWorkedSeries) {
  const ModelPtr model = make_model(SmoothedLevel{.alpha = 0.5});
  const FittedPtr fitted = model->fit(Panel::of({{10, 14, 8}}));  // Errors of 4 and -4.
  const Forecast forecast = fitted->forecast(2, {});
  const auto upper = forecast.quantiles(std::array{0.975});

  EXPECT_EQ(forecast.mean()(0, 1), 10);
  EXPECT_NEAR(upper(0, 0, 0), 10 + 1.96 * 4, 1e-3);
  EXPECT_NEAR(upper(0, 1, 0), 10 + 1.96 * 4 * std::sqrt(1.25), 1e-3);
}

TEST(SmoothedLevel, AdvancesAfterSavingAndLoading) {
  const ModelPtr model = make_model(SmoothedLevel{.alpha = 0.5});
  Writer writer;
  save_fitted(*model->fit(Panel::of({{10, 14, 8}})), writer);
  const std::string bytes = writer.take();
  Reader reader(bytes);
  const FittedPtr moved = load_fitted(*model, reader)->advance(Panel::of({{20}}));
  EXPECT_EQ(moved->forecast(1, {}).mean()(0, 0), 15);
}

TEST(SmoothedLevel, RefusesAWeightOutOfRange) {
  EXPECT_THROW(static_cast<void>(make_model(SmoothedLevel{.alpha = 2})), Error);
}

}  // namespace
}  // namespace forepanel
