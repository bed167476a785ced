#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "forepanel/conformal/method.hpp"
#include "forepanel/core/saved.hpp"

namespace forepanel {

/// What may be known about the calibrated series besides their windows.
struct SeriesContext {
  std::vector<std::string> ids;  ///< (series), for messages; or empty
  /// Their past values, (series, time) and padded with NaN. Pooling asks for them to scale a
  /// series whose errors give no scale.
  std::function<Reals()> history;
};

/// A conformal method that has seen calibration windows. Copies are independent.
class Calibrated {
 public:
  /// Borrowed windows above this size are watched for changes instead of being copied.
  static constexpr std::size_t copy_limit = std::size_t{16} << 20U;

  /// @throws Error with code `insufficient_samples` if a series is below the method's floor and
  ///   `on_insufficient` gives no way round; its details are `required` and `available`.
  Calibrated(const MethodPtr& method, const Windows& windows, const SeriesContext& context = {});

  /// `method` stands in for the saved one, which is otherwise rebuilt from its name and options.
  [[nodiscard]] static Calibrated load(const Saved& saved, MethodPtr method = nullptr);
  /// One block of series; a front end may append blocks of its own.
  [[nodiscard]] Saved save() const;

  [[nodiscard]] const MethodPtr& method() const { return method_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const MethodState& state() const { return *state_.pointer; }

  /// (series, window, step, 2). Nothing is recorded.
  [[nodiscard]] Reals interval(const Reals& predictions, const Reals& features = {}) const;

  /// Like `interval` for one window from the present origin, and records it for `observe`.
  /// It replaces an earlier forecast from the same origin.
  Reals issue(const Reals& prediction, const Reals& features = {});

  /// Takes the next values (series, time), and settles every recorded step that is now due.
  void observe(const Reals& values);

  /// Learns from one fully observed window that overlaps no other.
  void update(const Windows& window);

  /// Issues the windows in turn, feeding each truth back when it is due, and returns their
  /// intervals. Forecasts that were pending are dropped, and `scores` does not grow.
  Reals replay(const Windows& windows);

  /// The intervals of calibration windows: for an online method, those issued on the way.
  [[nodiscard]] Reals calibration_intervals(const Reals& predictions, const Reals& features) const;

  /// The calibration windows. Intervals never depend on them once the fit is done.
  /// @throws Error with code `calibration` if they were borrowed and have changed since.
  [[nodiscard]] const Windows& windows() const;

  /// What is added to a forecast now: (series, step), or (series, step, 2) if not symmetric.
  [[nodiscard]] Reals thresholds() const;

  /// (series, window, step): the scores of the calibration windows and of those fed back since.
  [[nodiscard]] Reals scores() const;

  /// (series): the calibration windows of the poorest step.
  [[nodiscard]] const std::vector<std::int64_t>& n_samples() const { return ledger_.n_samples; }
  /// (series): 1 for a series that borrowed other series' errors.
  [[nodiscard]] const std::vector<std::uint8_t>& pooled() const { return ledger_.pooled; }
  /// Calibration windows plus those that have been fed back in full.
  [[nodiscard]] std::size_t n_observations() const { return ledger_.n_observations; }
  [[nodiscard]] std::size_t n_pending() const { return ledger_.pending.size(); }

  /// `step_size` and `independent_windows`.
  [[nodiscard]] Value::Map diagnostics() const;
  /// Doubts about the calibration: overlapping windows, or a biased forecaster.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  /// The forecasts from one origin that wait for their truths.
  struct Pending {
    std::int64_t origin = 0;
    std::vector<Ticket> tickets;  ///< (series)

    static void fields(auto& self, auto&& visit) {
      visit("origin", self.origin);
      visit("tickets", self.tickets);
    }
  };

  /// The bookkeeping that all methods share.
  struct Ledger {
    Array<std::int64_t, 2> counts;  ///< (series, step): scores seen
    /// (series, step, 2): margins down and up that stand in for the method's. NaN where none do.
    Array<double, 3> fallback;
    std::vector<std::int64_t> n_samples;
    std::vector<std::uint8_t> pooled;
    Spacing spacing;
    std::size_t n_observations = 0;
    std::vector<std::vector<double>> later_scores;  ///< (window), each (series, step)
    std::int64_t clock = 0;
    std::vector<Pending> pending;

    static void fields(auto& self, auto&& visit) {
      visit("counts", self.counts);
      visit("fallback", self.fallback);
      visit("n_samples", self.n_samples);
      visit("pooled", self.pooled);
      visit("spacing", self.spacing);
      visit("n_observations", self.n_observations);
      visit("later_scores", self.later_scores);
      visit("clock", self.clock);
      visit("pending", self.pending);
    }
  };

  /// Copies the state when it is copied.
  struct OwnedState {
    explicit OwnedState(std::unique_ptr<MethodState> state) : pointer(std::move(state)) {}
    OwnedState(const OwnedState& other) : pointer(other.pointer->clone()) {}
    OwnedState(OwnedState&&) noexcept = default;
    OwnedState& operator=(const OwnedState& other) { return *this = OwnedState(other); }
    OwnedState& operator=(OwnedState&&) noexcept = default;
    ~OwnedState() = default;

    std::unique_ptr<MethodState> pointer;
  };

  /// One that has seen nothing.
  Calibrated(MethodPtr method, const Layout& layout);

  void cover_short_series(const SeriesContext& context);
  [[nodiscard]] bool windows_are_intact() const;
  [[nodiscard]] std::size_t independent_windows() const;
  [[nodiscard]] bool is_single(const Windows& windows) const {
    return layout_.is_single && windows.predictions.is_single();
  }

  void check_query(const Windows& windows) const;
  [[nodiscard]] Reals new_intervals(const Windows& windows) const;
  /// Sets the bounds of a ticket that holds its predictions, without sealing them.
  void fill_bounds(std::size_t series, Ticket& ticket) const;
  void write_ticket(const SeriesWindows& one, std::size_t window, bool single,
                    Ticket& ticket) const;
  void settle(std::size_t series, std::size_t step, double truth, std::size_t delay,
              Ticket& ticket);
  /// Keeps the scores that a ticket has so far, as row `row` of `later_scores`.
  void log_scores(std::size_t series, const Ticket& ticket, std::size_t row, Score score);
  /// `intervals` may be null.
  void replay_series(const SeriesWindows& one, const Windows& windows, Reals* intervals);

  MethodPtr method_;
  Layout layout_;
  std::vector<std::int64_t> floors_;  ///< (step)
  OwnedState state_;
  Ledger ledger_;
  Windows windows_;
  std::optional<std::uint64_t> fingerprint_;  ///< Of `windows_`, while they are borrowed.
};

}  // namespace forepanel
