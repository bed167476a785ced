#include "forepanel/backtest/backtest.hpp"

#include <gtest/gtest.h>

#include <map>
#include <mutex>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/models/registry.hpp"

namespace forepanel {
namespace {

constexpr Time day = microseconds_per_day;

/// Daily random walks with the given first day and length.
Panel dated_panel(const std::vector<std::pair<int, int>>& spans) {
  PanelData data{.calendar = Calendar::parse("D"), .offsets = {0}};
  Random random(1);
  for (const auto& [start, length] : spans) {
    data.ids.push_back(concat("hub:s", data.ids.size()));
    data.starts.push_back(start * day);
    double level = 100;
    for (int t = 0; t < length; ++t) data.values.push_back(level += random.normal());
    data.offsets.push_back(std::ssize(data.values));
  }
  return Panel(std::move(data));
}

/// The medians by series and window.
using Medians = std::map<std::pair<std::size_t, std::size_t>, std::vector<double>>;

Medians medians_of(const Model& model, const Panel& panel, const Plan& plan, std::size_t refit) {
  Medians medians;
  std::mutex mutex;
  backtest(model, panel, plan, refit, [&](const Issued& issued) {
    const std::scoped_lock lock(mutex);
    for (std::size_t k = 0; k < issued.series.size(); ++k) {
      const auto row = issued.forecast.median()[k];
      EXPECT_TRUE(
          medians.try_emplace({issued.series[k], issued.window}, row.begin(), row.end()).second);
    }
  });
  return medians;
}

/// The Python tests cover such a model.
bool needs_absent_extra(const Model& model, const Panel& panel) {
  try {
    static_cast<void>(model.fit(panel));
  } catch (const Error& error) {
    return error.code == ErrorCode::unsupported;
  }
  return false;
}

TEST(Backtest, AYoungSeriesJoinsTheWindowsThatItCan) {
  const Panel panel = dated_panel({{0, 100}, {94, 6}});
  const Plan plan = Plan::rolling(2, 5, 1);
  const Medians medians = medians_of(*make_model("naive"), panel, plan, 0);
  EXPECT_EQ(medians.size(), 5U + 4U);
  for (const auto& [where, values] : medians) {
    const auto [series, window] = where;
    const double last = panel.values(series)[panel.length(series) - 7 + window];
    EXPECT_EQ(values, std::vector(2, last));
  }
}

TEST(Backtest, RefittingEveryWindowEqualsFreshFits) {
  const Panel panel = dated_panel({{0, 60}, {10, 40}});
  const Plan plan = Plan::rolling(3, 4, 2);
  const ModelPtr model = make_model("theta");
  for (const auto& [where, values] : medians_of(*model, panel, plan, 1)) {
    const Forecast fresh = model->fit(history_at(panel, plan, where.second))->forecast(3, {});
    EXPECT_TRUE(std::ranges::equal(values, fresh.median()[where.first]));
  }
}

TEST(Backtest, NoModelSeesRowsAfterItsCutoff) {
  const Panel panel = dated_panel({{0, 90}, {0, 120}, {20, 71}, {30, 90}, {0, 60}, {5, 100}});
  const Plan plan = Plan::rolling(4, 6, 3);
  for (const ModelEntry& entry : registered_models()) {
    const ModelPtr model = entry.make({});
    if (needs_absent_extra(*model, panel)) continue;
    const Medians before = medians_of(*model, panel, plan, 3);
    for (const Time cutoff : {76 * day, 109 * day}) {
      PanelData data = panel.copy_data();
      for (std::size_t i = 0; i < panel.n_series(); ++i) {
        for (std::size_t t = panel.rows_until(i, cutoff); t < panel.length(i); ++t) {
          data.values[static_cast<std::size_t>(data.offsets[i]) + t] *= 100;
        }
      }
      const Medians after = medians_of(*model, Panel(std::move(data)), plan, 3);
      std::size_t compared = 0;
      for (const auto& [where, values] : before) {
        const std::size_t rows = plan.train_length(panel.length(where.first), where.second);
        if (moment_after(panel, where.first, rows) > cutoff) continue;
        EXPECT_EQ(after.at(where), values) << entry.name;
        ++compared;
      }
      EXPECT_GT(compared, 5U) << entry.name;
    }
  }
}

TEST(Eras, TheBulkOfAPanelGetsAFitAtItsOwnEnd) {
  std::vector<std::pair<int, int>> spans(100, {0, 200});
  for (int length = 20; length < 60; ++length) spans.emplace_back(0, length);
  const std::vector<Era> eras = find_eras(dated_panel(spans), 7);
  EXPECT_LE(eras.size(), 4U);
  EXPECT_EQ(eras.back().moment, 199 * day);
  EXPECT_EQ(eras.back().series.size(), 100U);
}

TEST(Plan, AutoStepSpreadsTheWindowsOverHalfTheSeries) {
  EXPECT_EQ(auto_step(408, 24, 30), 6U);
  EXPECT_EQ(auto_step(10, 24, 30), 1U);
  EXPECT_EQ(auto_step(10'000, 24, 30), 24U);
}

}  // namespace
}  // namespace forepanel
