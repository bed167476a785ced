#include "forepanel/models/components/components.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>
#include <tuple>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Mode = ComponentOptions::Mode;
using Sharing = ComponentOptions::Sharing;

constexpr std::size_t n_series = 5;
constexpr std::size_t horizon = 30;
constexpr std::int64_t first_day = 19'358;  // 2023-01-01

/// Ragged daily series in which every kind of effect is planted.
struct Planted {
  Mode mode = Mode::additive;
  Sharing sharing = Sharing::global;
  double noise = 0.05;

  [[nodiscard]] double size(std::size_t i) const {
    const double own = sharing == Sharing::global ? 1 : 0.6 + 0.2 * static_cast<double>(i);
    return own * (mode == Mode::additive ? 1 : 0.01);
  }

  [[nodiscard]] static double trend(std::size_t i, std::int64_t t) {
    return 100 * static_cast<double>(i + 1) + 0.05 * static_cast<double>(t);
  }

  [[nodiscard]] Panel panel() const {
    PanelData data{.calendar = Calendar::parse("D"), .offsets = {0}};
    data.covariates = {{"price"}, {"promo"}, {"summer"}};
    std::mt19937 engine(7);  // NOLINT(bugprone-random-generator-seed)
    std::normal_distribution normal;
    for (std::size_t i = 0; i < n_series; ++i) {
      const auto begin = static_cast<std::int64_t>(20 * i);
      const auto promo = [&](std::int64_t t) { return t >= begin && t % 23 == 11 ? 1.0 : 0.0; };
      data.ids.push_back(concat("s", i));
      data.starts.push_back((first_day + begin) * microseconds_per_day);
      for (std::int64_t t = begin; t < 500; ++t) {
        const double angle = 2 * std::numbers::pi * static_cast<double>(first_day + t);
        const double price = normal(engine) * (1 + 0.5 * static_cast<double>(i));
        const double summer = t % 200 < 80 ? 1 : 0;
        const double holiday = t == 184 || t == 185 || t == 479 || t == 480 ? 1 : 0;
        const double effect =
            size(i) * (4 * std::sin(angle / 7) + 3 * summer * std::cos(angle / 5) + 8 * promo(t) +
                       2 * promo(t + 1) - 3 * promo(t - 2) + 6 * holiday - 2 * price);
        data.values.push_back(trend(i, t) + (mode == Mode::additive ? 1 : trend(i, t)) * effect +
                              noise * normal(engine));
        data.covariates[0].values.push_back(price);
        data.covariates[1].values.push_back(promo(t));
        data.covariates[2].values.push_back(summer);
      }
      data.offsets.push_back(std::ssize(data.values));
    }
    return Panel(std::move(data));
  }

  [[nodiscard]] ComponentOptions options() const {
    ComponentOptions options;
    options.trend = ComponentOptions::Trend::linear;
    options.weekly_fourier_order = 2;
    options.custom_seasonalities = {{"five", 5, 1, "summer"}};
    options.events = {{"promo", {-1, 0, 2}}};
    options.holidays = {{"fair", "2023-07-04", 0, 1}, {"fair", "2024-04-24", 0, 1}};
    options.future_regressors = {{"price", mode}};
    options.seasonality_mode = options.event_mode = mode;
    options.trend_mode = options.seasonality_global_local = sharing;
    options.event_global_local = options.regressor_global_local = sharing;
    options.local_l2 = 1e-3;
    return options;
  }
};

std::vector<double> forecast(const Components& fit, const ComponentState& state, const Panel& all,
                             std::size_t i) {
  std::vector<double> out(horizon);
  fit.total(state, Future::of(all.keep_last(horizon), horizon), i, 0, out);
  return out;
}

class PlantedEffects : public testing::TestWithParam<std::tuple<Mode, Sharing>> {};

TEST_P(PlantedEffects, AreRecoveredAndForecast) {
  const Planted planted{std::get<0>(GetParam()), std::get<1>(GetParam())};
  const Panel all = planted.panel();
  const Panel train = all.drop_last(horizon);
  const Components fit = Components::fit(planted.options(), train, true);
  const std::map<std::string, double> peaks = {
      {"seasonality:weekly:sin:1", 4 * std::sin(4 * std::numbers::pi / 7)},
      {"seasonality:five:cos:1", 3},
      {"event:promo:-1", 2},
      {"event:promo:0", 8},
      {"event:promo:2", 3},
      {"event:fair:0", 6}};
  for (std::size_t i = 0; i < n_series; ++i) {
    const auto state = fit.start(train, i, 0);
    const auto totals = forecast(fit, state, all, i);
    const auto parts =
        fit.breakdown(state, Future::of(all.keep_last(horizon), horizon), i, horizon);
    for (std::size_t h = 0; h < horizon; ++h) {
      EXPECT_NEAR(totals[h], all.values(i).last(horizon)[h], 0.3);
      EXPECT_NEAR(std::accumulate(parts.terms[h].begin(), parts.terms[h].end(), parts.trend[h]),
                  totals[h], 1e-9);
    }
    const auto past = fit.history_breakdown(train, i);
    EXPECT_NEAR((past.trend[300] - past.trend[0]) / 300, 0.05, 1e-3);
    for (std::size_t j = 0; j < fit.terms().size(); ++j) {
      const auto& [name, is_multiplicative] = fit.terms()[j];
      if (name == "price") continue;
      double peak = 0;
      for (std::size_t t = 0; t < past.trend.size(); ++t) {
        peak = std::max(peak, std::abs(past.terms(t, j)) / (is_multiplicative ? past.trend[t] : 1));
      }
      EXPECT_NEAR(peak / planted.size(i), peaks.contains(name) ? peaks.at(name) : 0, 0.15) << name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Components, PlantedEffects,
                         testing::Combine(testing::Values(Mode::additive, Mode::multiplicative),
                                          testing::Values(Sharing::global, Sharing::local,
                                                          Sharing::glocal)));

TEST(Components, SharesAShapeBetweenSeriesOfAnySize) {
  std::vector<std::vector<double>> series;
  for (const double size : {1e-3, 1.0, 1e6}) {
    auto& values = series.emplace_back();
    for (int t = 0; t < 70; ++t)
      values.push_back(size * (5 + std::sin(2 * std::numbers::pi * t / 7)));
  }
  series.emplace_back(70, 0.0);
  ComponentOptions options;
  options.weekly_fourier_order = 1;
  const Components fit = Components::fit(options, Panel::of(series));
  for (std::size_t i = 0; i < series.size(); ++i) {
    std::vector<double> out(70);
    fit.history_total(Panel::of(series), i, out);
    for (std::size_t t = 0; t < 70; ++t) EXPECT_NEAR(out[t], series[i][t], 1e-5 * series[i][0]);
  }
}

TEST(Components, FollowsABendInTheTrend) {
  std::vector<double> values(330);
  for (int t = 0; t < 330; ++t) values[t] = 50 + t - 1.5 * std::max(t - 120, 0);
  for (const auto& [penalty, tolerance] : {std::pair(0.01, 0.2), std::pair(1e-6, 0.01)}) {
    ComponentOptions options;
    options.changepoint_l2 = penalty;
    const auto trend = Components::fit(options, Panel::of({values}))
                           .history_breakdown(Panel::of({values}), 0)
                           .trend;
    EXPECT_NEAR(trend[1] - trend[0], 1, 2 * tolerance);
    EXPECT_NEAR(trend[329] - trend[328], -0.5, tolerance);
  }
}

TEST(Components, DependOnNeitherOrderNorThreadsAndSurviveSaving) {
  const Planted planted{Mode::multiplicative, Sharing::glocal, 1};
  const Panel all = planted.panel();
  const Panel train = all.drop_last(horizon);
  const Components fit = Components::fit(planted.options(), train);
  const ThreadLimit one(1);
  Writer writer;
  Components::fit(planted.options(), train.select(std::vector<std::size_t>{3, 1, 4, 0, 2}))
      .save(writer);
  writer.write(fit.start(train, 2, 5));
  Reader reader(writer.bytes());
  const Components loaded = Components::load(reader);
  const auto state = reader.read<ComponentState>();
  loaded.check_intact(state);
  EXPECT_EQ(forecast(loaded, state, all, 2), forecast(fit, fit.start(train, 2, 5), all, 2));
  EXPECT_THROW(loaded.check_intact({}), Error);
}

TEST(Components, AdvanceAsIfStartedLaterAndLookPastTheHorizon) {
  const Panel all = Planted().panel();
  const Components fit = Components::fit(Planted().options(), all.drop_last(100));
  std::vector<double> expected(all.length(0));
  fit.history_total(all, 0, expected);
  auto state = fit.start(all.drop_last(60), 0, 10);
  for (std::size_t left = 60; left > 5; left -= 2) {
    std::vector<double> out(13);
    fit.total(state, Future::of(all.keep_last(left), 3), 0, 10, out);
    for (std::size_t t = 0; t < out.size(); ++t) {
      EXPECT_DOUBLE_EQ(out[t], expected[expected.size() - left - 10 + t]);
    }
    fit.advance(state, all.keep_last(left).drop_last(left - 2), 0);
  }
}

TEST(Components, ServeAnUnseenSeriesWithTheSharedEffects) {
  for (const Mode mode : {Mode::additive, Mode::multiplicative}) {
    const Planted planted{mode};
    const Panel all = planted.panel();
    const Panel train = all.drop_last(horizon);
    const auto fit =
        Components::fit(planted.options(), train.select(std::vector<std::size_t>{0, 1, 3, 4}));
    const auto totals = forecast(fit, fit.start(train.keep_last(12), 2, 0), all, 2);
    for (std::size_t h = 0; h < horizon; ++h) {
      EXPECT_NEAR(totals[h], all.values(2).last(horizon)[h], 0.3);
    }
  }
}

TEST(Components, CarryAConstantRegressorOnUntilItChanges) {
  PanelData data = Panel::of({{1, 2, 3, 9}}).copy_data();
  data.covariates = {{"price", Role::known_future, {5, 5, 5, 6}}};
  const Panel all(std::move(data));
  ComponentOptions options;
  options.future_regressors = {{"price", Mode::additive}};
  const Components fit = Components::fit(options, all.drop_last(1));
  auto state = fit.start(all.drop_last(1), 0, 0);
  std::vector<double> out(1);
  fit.total(state, {}, 0, 0, out);
  EXPECT_NEAR(out[0], 4, 1e-3);
  fit.advance(state, all.keep_last(1), 0);
  try {
    fit.total(state, {}, 0, 0, out);
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(),
                 "column 'price' has no value for series 0 at step 4; supply it in `known_future`");
  }
}

}  // namespace
}  // namespace forepanel
