#include "use.hpp"

#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "forepanel/models/forecaster.hpp"
#include "forepanel/models/inspection.hpp"
#include "forepanel/pipeline/run.hpp"

namespace forepanel {
namespace {

constexpr std::size_t horizon = 3;
constexpr std::size_t n_new = 2;

/// Rows after the origins, with the covariates that tests/saved/store.py gives its files.
class Sequel {
 public:
  Sequel(const Origins& origins, std::size_t n_steps) : origins_(origins) {
    for (std::size_t i = 0; i < origins.n_series(); ++i) {
      for (std::size_t step = 1; step <= n_steps; ++step) {
        series_.push_back(static_cast<std::int64_t>(i));
        times_.push_back(origins.calendar.shift(origins.times[i], static_cast<std::int64_t>(step)));
        values_.push_back(static_cast<double>(10 + step));
        flags_.push_back(static_cast<double>(step % 2));
      }
    }
  }

  [[nodiscard]] Rows rows() const {
    return {.ids = origins_.ids,
            .series = series_,
            .is_dated = origins_.calendar.is_dated(),
            .times = times_,
            .values = values_,
            .covariates = {{"promo", Role::known_future, flags_},
                           {"visits", Role::historical, values_}}};
  }

 private:
  Origins origins_;
  std::vector<std::int64_t> series_;
  std::vector<Time> times_;
  std::vector<double> values_;
  std::vector<double> flags_;
};

class Steps {
 public:
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Error&) {
      ++n_refused_;
    }
  }

  [[nodiscard]] int n_refused() const { return n_refused_; }

 private:
  int n_refused_ = 0;
};

void read(const Run& run, Steps& steps) {
  steps.attempt([&] { return run.forecast(); });
  steps.attempt([&] { return run.totals(); });
  steps.attempt([&] { return run.weights(); });
  steps.attempt([&] { return run.notes(); });
  steps.attempt([&] { return run.summary(); });
  steps.attempt([&] { return to_table(run.history()); });
  for (const auto by : {ScoresBy::source, ScoresBy::step, ScoresBy::time, ScoresBy::series}) {
    steps.attempt([&] { return run.scores(by); });
  }
  steps.attempt([&] { return run.save().to_bytes(); });
}

void read(const Forecaster& forecaster, const Rows& ahead, Steps& steps) {
  steps.attempt([&] { return forecaster.fitted()->notes(); });
  steps.attempt([&] { return forecaster.save().to_bytes(); });
  if (!forecaster.model()->is_shared()) {
    steps.attempt([&] { return summary_table(*forecaster.fitted(), forecaster.origins().ids); });
  }
  steps.attempt([&] {
    const Future future = Future::match(forecaster.origins(), ahead, horizon);
    std::ignore = forecaster.predict(horizon, future);
    const Forecast forecast = forecaster.forecast(horizon, future);
    if (!forecast.why_not(Offer::quantiles))
      std::ignore = forecast.quantiles(std::vector{0.1, 0.9});
    if (!forecast.why_not(Offer::joint_draws)) std::ignore = forecast.draws(2);
    if (!forecast.why_not(Offer::density)) std::ignore = forecast.log_density(forecast.mean());
  });
}

}  // namespace

Use use_like(const Saved& original) {
  const Origins origins = original.kind == "run" ? Origins::of(Run::load(original).history())
                                                 : Forecaster::load(original).origins();
  return [actuals = Sequel(origins, n_new), planned = Sequel(origins, n_new + horizon),
          calendar = origins.calendar](const Saved& saved) {
    const Rows ahead = planned.rows();
    Steps steps;
    steps.attempt([&] {
      if (saved.kind == "run") {
        const Run run = Run::load(saved);
        read(run, steps);
        read(run.update(actuals.rows(), {.future = &ahead}), steps);
      } else {
        const Forecaster forecaster = Forecaster::load(saved);
        read(forecaster, ahead, steps);
        Notes notes;
        read(forecaster.advance(make_panel_on(calendar, actuals.rows(), {}, notes)), ahead, steps);
      }
    });
    return steps.n_refused();
  };
}

}  // namespace forepanel
