// The part of `Calibrated` that issues bounds and feeds truths back. A truth enters a ticket only
// when it is due, so no method can see past its origin.

#include <algorithm>
#include <cmath>

#include "forepanel/conformal/calibrated.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

void put_bounds(const Ticket& ticket, std::size_t series, std::size_t window,
                std::vector<double>& buffer, Reals& intervals) {
  buffer.resize(2 * ticket.steps.size());
  for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
    buffer[2 * h] = ticket.steps[h].lower;
    buffer[2 * h + 1] = ticket.steps[h].upper;
  }
  intervals.set_row(series, buffer, window * buffer.size());
}

/// Holds cancellation off, since a change to only some series could be neither kept nor repeated.
struct Uninterrupted : Monitor {
  Uninterrupted() : Monitor([] { return false; }) {}
};

void require_one_window(const Windows& windows) {
  require(windows.n_windows() == 1, "the prediction must be one window, of shape (",
          windows.n_series(), ", 1, ", windows.horizon(), "), not ",
          shape_text(windows.predictions.shape()));
}

/// Reads every series, so that a bad value is refused before any state has changed.
void check_values(const Windows& windows) {
  for_each_series(windows, [](SeriesWindows&) {});
}

}  // namespace

void Calibrated::check_query(const Windows& windows) const {
  windows.check_shapes(method_->traits().consumes_quantiles);
  require(windows.n_series() == layout_.n_series && windows.horizon() == layout_.horizon,
          "the calibration has ", layout_.n_series, " series and horizon ", layout_.horizon,
          ", but the predictions have shape ", shape_text(windows.predictions.shape()));
  if (!method_->traits().uses_features) return;
  require(windows.n_features() == layout_.n_features, "the calibration had ",
          count_of(layout_.n_features, "feature"), " in `X`, but this call has ",
          windows.n_features());
}

Reals Calibrated::new_intervals(const Windows& windows) const {
  return Reals::uninitialized({layout_.n_series, windows.n_windows(), layout_.horizon, 2},
                              is_single(windows));
}

void Calibrated::fill_bounds(std::size_t series, Ticket& ticket) const {
  const auto counts = ledger_.counts[series];
  const bool has_fallback = !ledger_.fallback.empty();
  for (std::size_t h = 0; h < layout_.horizon; ++h) {
    Step& step = ticket.steps[h];
    if (std::isunordered(step.low, step.high)) continue;
    if (has_fallback && !std::isnan(ledger_.fallback(series, h, 0))) {
      step.widen(ledger_.fallback(series, h, 0), ledger_.fallback(series, h, 1));
    } else {
      step.is_open = counts[h] >= floors_[h];
    }
  }
  state().issue(series, ticket);
}

void Calibrated::write_ticket(const SeriesWindows& one, std::size_t window, bool single,
                              Ticket& ticket) const {
  ticket.steps.resize(layout_.horizon);
  for (std::size_t h = 0; h < layout_.horizon; ++h) {
    ticket.steps[h] = {.low = one.low(window, h), .high = one.high(window, h)};
  }
  if (method_->traits().uses_features) {
    ticket.features.assign(one.features(window).begin(), one.features(window).end());
  }
  fill_bounds(one.series(), ticket);
  for (Step& step : ticket.steps) step.seal(single);
}

void Calibrated::settle(std::size_t series, std::size_t step, double truth, std::size_t delay,
                        Ticket& ticket) {
  ticket.steps[step].truth = truth;
  if (std::isnan(ticket.steps[step].residual())) return;
  state_.pointer->settle(series, step, ticket, delay);
  if (++ledger_.counts(series, step) >= floors_[step] && !ledger_.fallback.empty()) {
    std::ranges::fill(ledger_.fallback[series][step], not_a_number);
  }
}

void Calibrated::log_scores(std::size_t series, const Ticket& ticket, std::size_t row,
                            Score score) {
  double* scores = &ledger_.later_scores[row][series * layout_.horizon];
  for (const Step& step : ticket.steps) {
    *scores++ = std::isnan(step.residual()) ? not_a_number : score.of(step);
  }
}

Reals Calibrated::interval(const Reals& predictions, const Reals& features) const {
  const Windows windows{.predictions = predictions, .features = features};
  check_query(windows);
  Reals intervals = new_intervals(windows);
  for_each_series(windows, [&](SeriesWindows& one) {
    Ticket ticket;
    std::vector<double> bounds;
    for (std::size_t window = 0; window < one.n_windows(); ++window) {
      write_ticket(one, window, intervals.is_single(), ticket);
      put_bounds(ticket, one.series(), window, bounds, intervals);
    }
  });
  return intervals;
}

Reals Calibrated::issue(const Reals& prediction, const Reals& features) {
  const Windows windows{.predictions = prediction, .features = features};
  check_query(windows);
  require_one_window(windows);
  if (!method_->traits().is_online) return interval(prediction, features);

  Reals intervals = new_intervals(windows);
  Pending issued{ledger_.clock, std::vector<Ticket>(layout_.n_series)};
  for_each_series(windows, [&](SeriesWindows& one) {
    Ticket& ticket = issued.tickets[one.series()];
    std::vector<double> bounds;
    write_ticket(one, 0, intervals.is_single(), ticket);
    put_bounds(ticket, one.series(), 0, bounds, intervals);
  });
  if (!ledger_.pending.empty() && ledger_.pending.back().origin == ledger_.clock) {
    ledger_.pending.pop_back();
  } else {
    ledger_.later_scores.emplace_back(ledger_.counts.size(), not_a_number);
  }
  ledger_.pending.push_back(std::move(issued));
  return intervals;
}

void Calibrated::observe(const Reals& values) {
  require(values.rank() == 2 && values.extent(0) == layout_.n_series, "`y` must have shape (",
          layout_.n_series, ", new steps), not ", shape_text(values.shape()));
  const std::size_t n_new = values.extent(1);
  std::vector<double> buffer;
  for (std::size_t series = 0; series < layout_.n_series; ++series) {
    require_no_infinity(values.row(series, buffer), "y", series);
  }

  std::vector<Pending>& pending = ledger_.pending;
  const auto known = [&](const Pending& issued) {
    return static_cast<std::size_t>(ledger_.clock - issued.origin);
  };
  const std::size_t first_row = ledger_.later_scores.size() - pending.size();
  const Score score = method_->score();
  const Uninterrupted whole;
  const std::size_t grain = grain_for(4 * pending.size() * layout_.horizon);
  parallel_each(layout_.n_series, grain, [&](std::size_t series) {
    for (std::size_t i = 0; i < pending.size(); ++i) {
      Ticket& ticket = pending[i].tickets[series];
      const std::size_t first = known(pending[i]);
      for (std::size_t h = first; h < std::min(layout_.horizon, first + n_new); ++h) {
        // This forecast and all later ones were issued without knowing this step.
        settle(series, h, values[series * n_new + h - first], pending.size() - i, ticket);
      }
      log_scores(series, ticket, first_row + i, score);
    }
  });
  ledger_.clock += static_cast<std::int64_t>(n_new);
  ledger_.n_observations += std::erase_if(
      pending, [&](const Pending& issued) { return known(issued) >= layout_.horizon; });
}

void Calibrated::update(const Windows& window) {
  check_query(window);
  require_one_window(window);
  require(window.truths.is_given(), "an update needs truths");
  check_values(window);
  if (!method_->traits().is_online) return;
  if (!ledger_.pending.empty()) {
    fail(ErrorCode::calibration, "forecasts from issue() are waiting for their truths, which ",
         "update() would count twice; pass the new values to observe()");
  }

  if (method_->traits().remembers_bounds) {  // The slow part comes while it can be cancelled.
    static_cast<void>(interval(window.predictions, window.features));
  }

  const Score score = method_->score();
  const Uninterrupted whole;
  ledger_.later_scores.emplace_back(ledger_.counts.size());
  for_each_series(window, [&](SeriesWindows& one) {
    Ticket ticket;
    write_ticket(one, 0, is_single(window), ticket);
    for (std::size_t h = 0; h < layout_.horizon; ++h) {
      settle(one.series(), h, one.truth(0, h), 1, ticket);
    }
    log_scores(one.series(), ticket, ledger_.later_scores.size() - 1, score);
  });
  ++ledger_.n_observations;
}

void Calibrated::replay_series(const SeriesWindows& one, const Windows& windows, Reals* intervals) {
  const std::size_t horizon = layout_.horizon;
  const std::vector<std::int64_t> origins = one.origins();
  const Layout spaced{.step_size = windows.spacing.step_size.value_or(horizon)};
  std::vector<std::size_t> delays(horizon);
  for (std::size_t h = 0; h < horizon; ++h) delays[h] = spaced.delay(h);

  struct Waiting {
    std::size_t window = 0;
    std::size_t n_known = 0;
    Ticket ticket;
  };
  // The first `n_waiting` are in the order of issue; the rest only lend their memory.
  std::vector<Waiting> waiting;
  std::size_t n_waiting = 0;
  const auto settle_until = [&](std::int64_t now) {
    std::size_t n_done = 0;
    for (auto& [window, n_known, ticket] : std::span(waiting).first(n_waiting)) {
      const std::size_t n_due = std::min(horizon, static_cast<std::size_t>(now - origins[window]));
      for (; n_known < n_due; ++n_known) {
        settle(one.series(), n_known, one.truth(window, n_known), delays[n_known], ticket);
      }
      n_done += n_known == horizon ? 1 : 0;
    }
    std::rotate(waiting.data(), waiting.data() + n_done, waiting.data() + n_waiting);
    n_waiting -= n_done;
  };

  std::vector<double> bounds;
  for (std::size_t window = 0; window < one.n_windows(); ++window) {
    settle_until(origins[window]);
    if (n_waiting == waiting.size()) waiting.emplace_back();
    Waiting& next = waiting[n_waiting++];
    next.window = window;
    next.n_known = 0;
    next.ticket.is_shown = intervals != nullptr;
    write_ticket(one, window, is_single(windows), next.ticket);
    if (intervals != nullptr) put_bounds(next.ticket, one.series(), window, bounds, *intervals);
  }
  if (!origins.empty()) settle_until(origins.back() + static_cast<std::int64_t>(horizon));
}

Reals Calibrated::replay(const Windows& windows) {
  check_query(windows);
  require(windows.truths.is_given(), "a replay needs truths");
  check_values(windows);
  if (!method_->traits().is_online) return interval(windows.predictions, windows.features);

  ledger_.pending.clear();
  Reals intervals = new_intervals(windows);
  for_each_series(windows, [&](SeriesWindows& one) { replay_series(one, windows, &intervals); }, 4);
  ledger_.n_observations += windows.n_windows();
  return intervals;
}

Reals Calibrated::calibration_intervals(const Reals& predictions, const Reals& features) const {
  if (!method_->traits().is_online) return interval(predictions, features);
  // Replaying afresh spares every fit the memory for bounds that few users look at.
  Windows again = windows();
  again.predictions = predictions;
  if (features.is_given()) again.features = features;
  return Calibrated(method_, layout_).replay(again);
}

}  // namespace forepanel
