// What `Calibrated` promises every online method, checked with the simplest one.

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "forepanel/conformal/calibrated.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

constexpr std::size_t n_series = 2;
constexpr std::size_t horizon = 5;
constexpr std::size_t length = 200;

/// Raises a cell's threshold after a miss and lowers it after a hit.
class Thresholds final : public StateOf<Thresholds> {
 public:
  Thresholds(double alpha, const Layout& layout)
      : alpha_(alpha), thresholds_({layout.n_series, layout.horizon}, 1) {}

  void issue(std::size_t series, Ticket& ticket) const override {
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      if (ticket.steps[h].is_open) ticket.steps[h].widen(thresholds_(series, h));
    }
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay) override {
    const Step& step = ticket.steps[h];
    if (!step.is_open) return;
    thresholds_(series, h) += ((step.is_miss() ? 1 : 0) - alpha_) / static_cast<double>(delay);
  }

  static void fields(auto& self, auto&& visit) { visit("thresholds", self.thresholds_); }

 private:
  double alpha_;
  Array<double, 2> thresholds_;
};

struct Tracker : MethodOptions {
  static constexpr MethodTraits traits{.name = "Tracker", .is_online = true};

  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const {
    return std::make_unique<Thresholds>(alpha, layout);
  }
};

MethodPtr tracker(MethodOptions::OnInsufficient policy = MethodOptions::OnInsufficient::raise) {
  return make_method(Tracker{{.alpha = 0.25, .on_insufficient = policy}});
}

Array<double, 2> noise() {
  Random random(7);
  Array<double, 2> y({n_series, length}, 0);
  for (double& value : y.flat()) value = random.normal();
  return y;
}

/// Forecasts of zero from the origins `first`, `first + step`, ...
Windows windows_of(const Array<double, 2>& y, std::size_t first, std::size_t count,
                   std::size_t step) {
  Array<double, 3> truths({n_series, count, horizon}, 0);
  for (std::size_t i = 0; i < truths.size(); ++i) {
    truths.flat()[i] = y(i / horizon / count, first + i / horizon % count * step + i % horizon);
  }
  return {.predictions = Array<double, 3>(truths.shape(), 0),
          .truths = std::move(truths),
          .spacing = {.step_size = step}};
}

Reals columns(const Array<double, 2>& y, std::size_t first, std::size_t count) {
  Array<double, 2> part({n_series, count}, 0);
  for (std::size_t i = 0; i < part.size(); ++i) part.flat()[i] = y(i / count, first + i % count);
  return part;
}

std::vector<double> window(const Reals& intervals, std::size_t w) {
  std::vector<double> bounds;
  for (std::size_t i = 0; i < n_series * intervals.row_size(); ++i) {
    if (i % intervals.row_size() / (2 * horizon) == w) bounds.push_back(intervals[i]);
  }
  return bounds;
}

Reals zeros() { return Array<double, 3>({n_series, 1, horizon}, 0); }

TEST(ConformalFeedback, AReplayEqualsAStreamThatIsSavedAtEveryOrigin) {
  const auto y = noise();
  for (const std::size_t step : {1U, 2U, 5U, 7U}) {
    Calibrated stream(tracker(), windows_of(y, 0, 10, 2));
    const Reals replayed = Calibrated(stream).replay(windows_of(y, 30, 20, step));
    for (std::size_t w = 0; w < 20; ++w) {
      ASSERT_EQ(window(stream.issue(zeros()), 0), window(replayed, w)) << step << " " << w;
      stream = Calibrated::load(Saved::from_bytes(stream.save().to_bytes()), tracker());
      stream.observe(columns(y, 30 + w * step, step));
    }
    EXPECT_EQ(stream.n_observations() + stream.n_pending(), 30U);
    EXPECT_EQ(stream.scores()[10 * horizon], std::abs(y(0, 30)));
  }
}

TEST(ConformalFeedback, UpdatesEqualAReplayWithoutOverlap) {
  const auto y = noise();
  Calibrated fitted(tracker(), windows_of(y, 0, 10, 1));
  const Reals replayed = Calibrated(fitted).replay(windows_of(y, 30, 20, horizon));
  for (std::size_t w = 0; w < 20; ++w) {
    ASSERT_EQ(window(fitted.interval(zeros()), 0), window(replayed, w));
    fitted.update(windows_of(y, 30 + w * horizon, 1, horizon));
  }
  fitted.issue(zeros());
  EXPECT_THROW(fitted.update(windows_of(y, 150, 1, horizon)), Error);
}

TEST(ConformalFeedback, NoIntervalSeesPastItsOrigin) {
  const auto y = noise();
  const Calibrated fitted(tracker(), windows_of(y, 0, 10, 1));
  const Reals before = Calibrated(fitted).replay(windows_of(y, 30, 20, 2));
  for (std::size_t w = 0; w < 19; ++w) {
    auto changed = y;
    for (std::size_t i = 0; i < y.size(); ++i) {
      if (i % length >= 30 + 2 * w) changed.flat()[i] *= 100;
    }
    const Reals after = Calibrated(fitted).replay(windows_of(changed, 30, 20, 2));
    EXPECT_EQ(window(after, w), window(before, w));
    if (w < 10) {
      EXPECT_NE(window(after, 19), window(before, 19));
    }
  }
}

TEST(ConformalFeedback, NothingIsIssuedBelowTheFloor) {
  const Windows windows = windows_of(noise(), 0, 12, 1);
  const Reals issued =
      Calibrated(tracker(), windows).calibration_intervals(windows.predictions, {});
  for (std::size_t w = 0; w < 12; ++w) {
    for (std::size_t h = 0; h < horizon; ++h) {
      EXPECT_EQ(std::isnan(window(issued, w)[2 * h]), w < 4 + h);
    }
  }
}

TEST(ConformalFeedback, AnUnboundedCellRecoversAtTheFloor) {
  const auto y = noise();
  Calibrated fitted(tracker(MethodOptions::OnInsufficient::inf), windows_of(y, 0, 3, horizon));
  EXPECT_EQ(fitted.thresholds()[0], infinity);
  fitted.update(windows_of(y, 30, 1, horizon));
  EXPECT_EQ(fitted.thresholds()[0], 1);
}

}  // namespace
}  // namespace forepanel
