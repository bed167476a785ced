#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/spread.hpp"
#include "pipeline/trial.hpp"

namespace forepanel {

/// Where a series' bounds come from, best first.
enum class BoundSource : std::uint8_t { own, panel, model };

/// Turns a model's backtest errors into bounds.
///
/// A series' conformal quantile of its own errors is used where it has enough of them. Windows
/// overlap, so that quantile is noisy; it is pulled towards the panel's, the more so the fewer
/// independent windows it rests on. Without enough errors in the panel, the model's own interval
/// takes that place.
///
/// Few or tied errors can leave an interval no wider than the next narrower one, or than the median
/// itself. It then grows as a normal error's would.
class Calibration {
 public:
  /// `levels` come from `interval_quantiles`. Only errors known at `moment` are pooled; without
  /// a moment, none are. Without a trial there are no errors at all.
  Calibration(const Panel& panel, const Setup& setup, const Trial* trial,
              std::optional<Time> moment, std::span<const double> levels);

  /// Replaces the model's `quantiles` (step, level) of a series with nested bounds. `row` is its
  /// position in `spread`. Returns the poorest source that it needed.
  BoundSource apply(std::size_t series, const Spread& spread, std::size_t row,
                    std::span<const double> median, View<double, 2> quantiles) const;

  [[nodiscard]] double alpha(std::size_t interval) const { return 2 * levels_[interval]; }

 private:
  /// How many of a series' `n` windows have errors at `step` that share no outcome.
  [[nodiscard]] double independent(std::size_t n, std::size_t step) const;

  const Setup& setup_;
  const Trial* trial_;
  std::span<const double> levels_;
  std::vector<double> normal_sizes_;  ///< (interval)
  Array<double, 2> pooled_;           ///< (step, interval), widest first; NaN without enough errors
};

}  // namespace forepanel
