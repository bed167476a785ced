#include "forepanel/models/components/seasons.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

using Numbers = std::vector<double>;
using Periods = std::vector<int>;
using Generator = std::function<Numbers(Random&)>;

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

Numbers tabulate(int length, const std::function<double(int)>& value) {
  Numbers values(static_cast<std::size_t>(length));
  std::ranges::generate(values, [&, t = 0]() mutable { return value(t++); });
  return values;
}

/// Sine waves of size 3 on a random walk with a trend and unit noise.
Generator waves(int length, const Numbers& periods) {
  return [=](Random& random) {
    const double shift = 1000 * random.uniform();
    double level = 100;
    return tabulate(length, [&](int t) {
      level += 0.05 + 0.1 * random.normal();
      double value = level + random.normal();
      for (const double p : periods) value += 3 * std::sin(2 * std::numbers::pi * (t + shift) / p);
      return value;
    });
  };
}

Generator autoregression(int length, double persistence) {
  return [=](Random& random) {
    double value = 0;
    return tabulate(length, [&](int) { return value = persistence * value + random.normal(); });
  };
}

Generator sparse_counts(int length) {
  return [=](Random& random) {
    return tabulate(length, [&](int) {
      return random.uniform() < 0.1 ? static_cast<double>(1 + random.below(5)) : 0;
    });
  };
}

std::vector<Numbers> draw(const Generator& generator, std::size_t count, std::uint64_t seed = 0) {
  std::vector<Numbers> series;
  for (std::size_t i = 0; i < count; ++i) {
    Random random(seed, i);
    series.push_back(generator(random));
  }
  return series;
}

Periods seasons_of(const std::vector<Numbers>& series) { return find_seasons(Panel::of(series)); }

Periods dated_seasons_of(const std::vector<Numbers>& series, std::string_view frequency) {
  PanelData data = Panel::of(series).copy_data();
  data.calendar = Calendar::parse(frequency);
  data.calendar.season_length = data.calendar.usual_season();
  return find_seasons(Panel(std::move(data)));
}

/// How many of 100 single series give `expected`.
std::ptrdiff_t percent_right(const Generator& generator, const Periods& expected) {
  return std::ranges::count(draw(generator, 100), expected,
                            [](const Numbers& values) { return seasons_of({values}); });
}

TEST(Seasons, APanelGivesThePeriodAndNoMultipleOfIt) {
  for (const int period : {2, 3, 4, 5, 6, 7, 12, 13, 24, 30, 52}) {
    EXPECT_EQ(seasons_of(draw(waves(40 + 6 * period, {1.0 * period}), 20)), Periods{period});
  }
}

TEST(Seasons, AStrongHarmonicDoesNotHideThePeriod) {
  EXPECT_EQ(seasons_of(draw(waves(96, {12, 6, 6, 6}), 10)), Periods{12});
  EXPECT_EQ(seasons_of(draw(waves(48, {4, 2, 2, 2}), 10)), Periods{4});
  EXPECT_EQ(seasons_of(draw(waves(240, {24, 12, 12, 12}), 10)), Periods{24});
}

TEST(Seasons, OneSeriesNeedsFewCycles) {
  for (const int period : {4, 7, 12, 24, 52}) {
    EXPECT_GE(percent_right(waves(4 * period, {1.0 * period}), {period}), 85) << period;
  }
  EXPECT_GE(percent_right(waves(156, {52.18}), {52}), 85);
}

TEST(Seasons, AnExactRepeatIsFound) {
  for (const int period : {2, 4, 6, 12, 25}) {
    const auto teeth = tabulate(4 * period, [=](int t) { return t % period; });
    const auto spikes = tabulate(4 * period, [=](int t) { return t % period == 1 ? 1 : 0; });
    EXPECT_EQ(seasons_of({teeth}), Periods{period});
    EXPECT_EQ(seasons_of({spikes}), Periods{period});
  }
}

TEST(Seasons, ALongerCycleComesSecond) {
  EXPECT_EQ(seasons_of(draw(waves(500, {24, 168}), 5)), (Periods{24, 168}));
  EXPECT_EQ(seasons_of(draw(waves(1100, {7, 365.25}), 5)), (Periods{7, 364}));
  EXPECT_EQ(seasons_of(draw(waves(1100, {7}), 5)), Periods{7});
  EXPECT_EQ(seasons_of(draw(waves(200, {24, 168}), 5)), Periods{24});
}

TEST(Seasons, ACalendarSettlesTheFirst) {
  const auto weekly = draw(waves(700, {168}), 5);
  EXPECT_EQ(dated_seasons_of(weekly, "h"), (Periods{24, 168}));
  EXPECT_EQ(dated_seasons_of(weekly, "MS"), Periods{12});
  EXPECT_EQ(dated_seasons_of(weekly, "YS"), Periods{});
  EXPECT_EQ(dated_seasons_of(draw(waves(700, {24}), 5), "h"), Periods{24});
  EXPECT_EQ(dated_seasons_of(draw(waves(800, {261}), 5), "B"), (Periods{5, 260}));
  EXPECT_EQ(find_seasons(Panel::of(weekly, 24)), (Periods{24, 168}));
  EXPECT_EQ(find_seasons(Panel::of({{}}, 12)), Periods{12});
}

TEST(Seasons, FalseAlarmsAreRare) {
  for (const int length : {16, 50, 300}) {
    std::ptrdiff_t right = 0;
    for (const Generator& generator :
         {autoregression(length, 0), autoregression(length, 0.7), autoregression(length, 1),
          waves(length, {}), sparse_counts(length)}) {
      right += percent_right(generator, {});
      EXPECT_EQ(seasons_of(draw(generator, 300)), Periods{}) << length;
    }
    EXPECT_GE(right, 470) << length;
  }
}

TEST(Seasons, CopiesOfOneWalkCountAsOne) {
  int alarms = 0;
  for (const Numbers& walk : draw(autoregression(60, 1), 50)) {
    alarms += seasons_of(std::vector<Numbers>(30, walk)).empty() ? 0 : 1;
  }
  EXPECT_LE(alarms, 4);
}

TEST(Seasons, CurvesAndScrapsHaveNone) {
  const std::vector<Numbers> plain = {{},
                                      {1, 2, 1},
                                      Numbers(50, missing),
                                      Numbers(50, 0),
                                      Numbers(50, 7),
                                      tabulate(100, [](int t) { return 5 + 0.1 * t; }),
                                      tabulate(100, [](int t) { return t * t; }),
                                      tabulate(100, [](int t) { return std::exp(t / 9.0); }),
                                      tabulate(100, [](int t) { return t < 40 ? 1 : 3; })};
  for (const Numbers& values : plain) EXPECT_EQ(seasons_of({values}), Periods{});
  EXPECT_EQ(seasons_of(plain), Periods{});
}

TEST(Seasons, OutliersShiftsAndGapsDoLittleHarm) {
  const Generator damaged = [](Random& random) {
    Numbers values = waves(96, {12})(random);
    for (std::size_t t = random.below(96); t < values.size(); ++t) values[t] += 500;
    for (int k = 0; k < 2; ++k) values[random.below(96)] *= 1000;
    for (int k = 0; k < 8; ++k) values[random.below(96)] = missing;
    return values;
  };
  EXPECT_GE(percent_right(damaged, {12}), 85);

  auto hours = draw(waves(700, {24, 168}), 3);
  for (std::size_t t = 0; t < 700; t += 11) hours[t % 3][t] = missing;
  hours.emplace_back();
  EXPECT_EQ(seasons_of(hours), (Periods{24, 168}));
}

TEST(Seasons, OrderAndScaleDoNotMatter) {
  // Few series have the season, so the answer hangs on which are read.
  int found = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    auto series = draw(waves(200, {}), 200, seed);
    std::ranges::copy(draw(waves(200, {12}), 8, seed),
                      series.begin() + static_cast<std::ptrdiff_t>(19 * seed));
    const Periods expected = seasons_of(series);
    found += expected.empty() ? 0 : 1;

    for (std::size_t i = 0; i < series.size(); ++i) {
      for (double& value : series[i]) value *= i % 2 == 0 ? 1e-200 : 1e200;
    }
    std::vector<std::size_t> backwards(series.size());
    std::iota(backwards.rbegin(), backwards.rend(), std::size_t{0});
    EXPECT_EQ(find_seasons(Panel::of(series).select(backwards)), expected);
  }
  EXPECT_GT(found, 0);
  EXPECT_LT(found, 10);
}

TEST(Seasons, OnlyTheEndOfALongSeriesIsRead) {
  const auto values = tabulate(1'000'000, [](int t) { return t % (t < 900'000 ? 7 : 12); });
  EXPECT_EQ(seasons_of({values}), Periods{12});
}

}  // namespace
}  // namespace forepanel
