#pragma once

#include <cstddef>
#include <functional>
#include <span>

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

/// Every series cut at a window's cutoff; a young one may be left with no rows.
[[nodiscard]] Panel history_at(const Panel& panel, const Plan& plan, std::size_t window);

}  // namespace forepanel
