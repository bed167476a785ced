#include "forepanel/backtest/backtest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Series = std::vector<std::size_t>;

/// The work that local and shared models have in common, on one panel or block of it.
struct Runner {
  const Model& model;
  const Panel& panel;
  const Plan& plan;
  std::size_t refit_every;
  const std::function<void(const Issued&)>& receive;
  std::size_t min_length = std::max<std::size_t>(model.min_length(panel.calendar()), 1);

  [[nodiscard]] bool is_refit(std::size_t window) const {
    return window == 0 || (refit_every > 0 && window % refit_every == 0);
  }

  [[nodiscard]] std::size_t cutoff(std::size_t i, std::size_t window) const {
    return plan.train_length(panel, i, window);
  }

  template <class Range>
  [[nodiscard]] Panel rows(const Series& series, const Range& range_of) const {
    std::vector<Slice> slices;
    slices.reserve(series.size());
    for (const std::size_t i : series) {
      const auto [begin, end] = range_of(i);
      slices.push_back({i, begin, end});
    }
    return panel.slice(slices);
  }

  [[nodiscard]] Forecast forecast(const FittedModel& fitted, const Series& series,
                                  std::size_t window) const {
    const Panel after =
        rows(series, [&](std::size_t i) { return std::pair(cutoff(i, window), panel.length(i)); });
    return fitted.forecast(plan.horizon, Future::of(after, plan.horizon));
  }

  /// Issues a forecast for as many of `series` as `prepare` accepts, and returns those.
  template <class Prepare>
  std::pair<Series, FittedPtr> issue(const Panel& history, Series series, std::size_t window,
                                     Failures& failures, const Prepare& prepare) const {
    FittedPtr fitted;
    std::optional<Forecast> issued;
    series =
        attempt(history, std::move(series), failures, [&](const Panel& chosen, const Series& kept) {
          fitted = prepare(chosen);
          issued = forecast(*fitted, kept, window);
        });
    if (issued) receive({window, series, *issued});
    return {std::move(series), std::move(fitted)};
  }

  /// When a shared model is fitted, in any order.
  [[nodiscard]] std::vector<Time> rolling_moments() const;
  [[nodiscard]] std::vector<Time> fixed_moments() const;

  Failures run_local() const;
  Failures run_shared(const SharedFits& shared) const;
};

Failures Runner::run_local() const {
  Failures failures;
  std::vector<std::pair<Series, FittedPtr>> cohorts;  // Series that were fitted together.
  for (std::size_t window = 0; window < plan.n_windows(); ++window) {
    // Series may leave a fixed plan at any window, which a cohort cannot follow.
    if (is_refit(window) || !plan.fixed.empty()) cohorts.clear();
    std::vector<bool> is_served(panel.n_series());
    std::erase_if(cohorts, [&](auto& cohort) {
      auto& [series, fitted] = cohort;
      std::optional<Forecast> issued;
      try {
        fitted = fitted->advance(rows(cohort.first, [&](std::size_t i) {
          return std::pair(cutoff(i, window - 1), cutoff(i, window));
        }));
        issued = forecast(*fitted, series, window);
      } catch (const Error& error) {
        if (error.series.empty()) throw;
        return true;  // The new rows broke a fit, so these series are fitted afresh.
      }
      receive({window, series, *issued});
      for (const std::size_t i : series) is_served[i] = true;
      return false;
    });
    Series joining;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      if (!is_served[i] && cutoff(i, window) >= min_length) joining.push_back(i);
    }
    if (joining.empty()) continue;
    auto cohort = issue(history_at(panel, plan, window), std::move(joining), window, failures,
                        [&](const Panel& history) { return model.fit(history); });
    if (!cohort.first.empty()) cohorts.push_back(std::move(cohort));
  }
  return failures;
}

std::vector<Time> Runner::rolling_moments() const {
  std::vector<Time> wanted;
  for (const Era& era : find_eras(panel, plan.horizon)) {
    // An era too young for the first windows is fitted at the first one that it can supply.
    const std::size_t longest = panel.length(
        std::ranges::max(era.series, {}, [&](std::size_t i) { return panel.length(i); }));
    bool is_first = true;
    for (std::size_t window = 0; window < plan.n_windows(); ++window) {
      if (plan.train_length(longest, window) < min_length) continue;
      if (!std::exchange(is_first, false) && !is_refit(window)) continue;
      wanted.push_back(
          panel.calendar().is_dated()
              ? panel.calendar().shift(era.moment, -static_cast<Time>(plan.held_out[window]))
              : era.moment - static_cast<Time>(plan.held_out[window]));
    }
  }
  return wanted;
}

std::vector<Time> Runner::fixed_moments() const {
  std::vector<Time> wanted;
  for (std::size_t window = 0; window < plan.n_windows(); ++window) {
    if (!wanted.empty() && !is_refit(window)) continue;
    std::optional<Time> earliest;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      if (cutoff(i, window) < min_length) continue;
      const Time moment = moment_after(panel, i, cutoff(i, window));
      earliest = std::min(earliest.value_or(moment), moment);
    }
    if (earliest) wanted.push_back(*earliest);
  }
  return wanted;
}

Failures Runner::run_shared(const SharedFits& shared) const {
  const auto& [moments, fits, unserved] = shared;
  Failures failures;
  for (std::size_t window = 0; window < plan.n_windows(); ++window) {
    std::vector<Series> served(fits.size());
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      if (cutoff(i, window) < min_length) continue;
      if (const auto k = latest_until(moments, moment_after(panel, i, cutoff(i, window)))) {
        served[*k].push_back(i);
      } else {
        failures.push_back({i, unserved.code, unserved.reason});
      }
    }
    const Panel history = history_at(panel, plan, window);
    for (std::size_t k = 0; k < fits.size(); ++k) {
      issue(history, std::move(served[k]), window, failures,
            [&](const Panel& chosen) { return shared.fits[k]->serve(chosen); });
    }
  }
  return failures;
}

/// Blocks of series run all their windows on one thread, while their values are in its cache.
Failures run_in_blocks(const Runner& whole) {
  const std::size_t n = whole.panel.n_series();
  const std::size_t grain = std::clamp<std::size_t>(n / 64, 1, 128);
  std::vector<Failures> by_block((n + grain - 1) / grain);
  parallel_blocks(n, grain, [&](std::size_t begin, std::size_t end) {
    Series series(end - begin);
    std::iota(series.begin(), series.end(), begin);
    const Panel block = whole.panel.select(series);
    const std::function<void(const Issued&)> receive = [&](const Issued& issued) {
      series.assign(issued.series.begin(), issued.series.end());
      for (std::size_t& i : series) i += begin;
      whole.receive({issued.window, series, issued.forecast});
    };
    Failures& failures = by_block[begin / grain];
    failures = Runner{whole.model, block, whole.plan, whole.refit_every, receive}.run_local();
    for (Failure& failure : failures) failure.series += begin;
  });
  Failures all;
  for (const Failures& failures : by_block) all.insert(all.end(), failures.begin(), failures.end());
  return all;
}

Failures first_of_each_series(Failures failures) {
  std::ranges::stable_sort(failures, {}, &Failure::series);
  const auto repeats = std::ranges::unique(failures, {}, &Failure::series);
  failures.erase(repeats.begin(), repeats.end());
  return failures;
}

}  // namespace

SharedFits SharedFits::at(const Model& model, const Panel& panel, std::vector<Time> wanted) {
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  SharedFits shared;
  for (const Time moment : wanted) {
    Failures left_out;  // Of training only: a series can be served all the same.
    if (FittedPtr fitted = fit_accepted(model, known_at(panel, moment), left_out)) {
      shared.moments.push_back(moment);
      shared.fits.push_back(std::move(fitted));
    } else {
      shared.unserved = left_out.back();
    }
  }
  return shared;
}

SharedFits SharedFits::for_backtest(const Model& model, const Panel& panel, const Plan& plan,
                                    std::size_t refit_every) {
  const ModelPtr ready = model.for_horizon(plan.horizon);
  const std::function<void(const Issued&)> nobody;
  const Runner runner{*ready, panel, plan, refit_every, nobody};
  return at(*ready, panel, plan.fixed.empty() ? runner.rolling_moments() : runner.fixed_moments());
}

Failures backtest(const Model& model, const SharedFits& shared, const Panel& panel,
                  const Plan& plan, const std::function<void(const Issued&)>& receive) {
  const ModelPtr ready = model.for_horizon(plan.horizon);
  return first_of_each_series(Runner{*ready, panel, plan, 0, receive}.run_shared(shared));
}

Failures backtest(const Model& model, const Panel& panel, const Plan& plan, std::size_t refit_every,
                  const std::function<void(const Issued&)>& receive) {
  if (model.is_shared()) {
    const SharedFits shared = SharedFits::for_backtest(model, panel, plan, refit_every);
    return backtest(model, shared, panel, plan, receive);
  }
  const ModelPtr ready = model.for_horizon(plan.horizon);
  return first_of_each_series(run_in_blocks({*ready, panel, plan, refit_every, receive}));
}

Panel history_at(const Panel& panel, const Plan& plan, std::size_t window) {
  std::vector<Slice> slices(panel.n_series());
  for (std::size_t i = 0; i < slices.size(); ++i) {
    slices[i] = {i, 0, plan.train_length(panel, i, window)};
  }
  return panel.slice(slices);
}

}  // namespace forepanel
