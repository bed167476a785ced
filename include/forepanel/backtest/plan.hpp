#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// Rolling-origin cutoffs, oldest first. They count back from each series' own end, or are fixed.
struct Plan {
  std::size_t horizon = 1;
  std::vector<std::size_t> held_out;  ///< (window), rows after the cutoff; descending
  std::vector<Time> fixed;            ///< (window), ascending; in place of `held_out`

  /// The newest window leaves `horizon` rows, and the others precede it `step` apart.
  /// @throws Error with code `invalid_argument` unless all three are at least 1.
  [[nodiscard]] static Plan rolling(std::size_t horizon, std::size_t n_windows, std::size_t step);

  [[nodiscard]] std::size_t n_windows() const { return held_out.size() + fixed.size(); }

  /// The rows up to a cutoff in a series of `length` rows; 0 if it is too young for the window.
  [[nodiscard]] std::size_t train_length(std::size_t length, std::size_t window) const {
    return length > held_out[window] ? length - held_out[window] : 0;
  }

  /// The same for either kind of plan. A fixed cutoff gives 0 unless `horizon` rows follow it and
  /// the series has gained a row since the cutoff before.
  [[nodiscard]] std::size_t train_length(const Panel& panel, std::size_t series,
                                         std::size_t window) const;
};

/// The widest step, from 1 to `horizon`, at which the windows take half of `length` rows.
/// Errors of windows that overlap much are far from independent, and intervals then under-cover.
[[nodiscard]] std::size_t auto_step(std::size_t length, std::size_t horizon, std::size_t n_windows);

}  // namespace forepanel
