#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "forepanel/backtest/attempt.hpp"
#include "forepanel/backtest/plan.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// The forecast of some series from one window's cutoff.
struct Issued {
  std::size_t window;
  std::span<const std::size_t> series;  ///< Positions in the panel, one for each forecast row.
  const Forecast& forecast;
};

/// Runs `model` over the windows of `plan`, and hands each forecast to `receive`.
///
/// The model is fitted at the first window and then at every `refit_every`-th (0 for never); in
/// between it advances over the new rows. A young series joins at the first window that leaves it
/// enough rows. A shared model serves a cutoff only if it was fitted on rows dated up to it.
/// On a fixed plan, a model of single series is fitted at every window.
///
/// `receive` may be called from several threads at once, never twice for one series and window.
/// Returns why series were left out of windows for which they were long enough: the first
/// reason of each, by series.
Failures backtest(const Model& model, const Panel& panel, const Plan& plan, std::size_t refit_every,
                  const std::function<void(const Issued&)>& receive);

/// A shared model, fitted on the rows known at each of some moments (see eras.hpp).
struct SharedFits {
  std::vector<Time> moments;    ///< Ascending; only those at which the model accepted some series.
  std::vector<FittedPtr> fits;  ///< (moment)
  /// Why there is no fit for a cutoff before the first moment.
  Failure unserved{.code = ErrorCode::too_short,
                   .reason = "no fit of the shared model is as old as its cutoff"};

  /// `model` must be set up for its horizon. `wanted` may have any order, and repeats.
  [[nodiscard]] static SharedFits at(const Model& model, const Panel& panel,
                                     std::vector<Time> wanted);

  /// The fits that `backtest` makes of a shared model.
  [[nodiscard]] static SharedFits for_backtest(const Model& model, const Panel& panel,
                                               const Plan& plan, std::size_t refit_every);
};

/// Backtests a shared model with fits that were made before, perhaps on other series.
Failures backtest(const Model& model, const SharedFits& shared, const Panel& panel,
                  const Plan& plan, const std::function<void(const Issued&)>& receive);

/// Every series cut at a window's cutoff; a young one may be left with no rows.
[[nodiscard]] Panel history_at(const Panel& panel, const Plan& plan, std::size_t window);

}  // namespace forepanel
