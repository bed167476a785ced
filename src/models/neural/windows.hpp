#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "forepanel/models/neural/neural_panel.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel::neural {

/// A scaled value for the network. A jump after a nearly flat past is cut to a size that float32
/// can still square.
[[nodiscard]] inline float to_float(double scaled) {
  return static_cast<float>(std::min(std::max(scaled, -1e6), 1e6));
}

/// A smaller unit has no reciprocal to speak of, and counts as 0.
inline constexpr double smallest_unit = 1e-300;

[[nodiscard]] inline std::span<const double> last_of(std::span<const double> values,
                                                     std::size_t count) {
  return values.last(std::min(count, values.size()));
}

/// A centre and a unit.
struct Scaler {
  double centre = 0;
  double unit = 1;

  /// Mean and standard deviation of some series, pooled in the order given. The unit is 1 if all
  /// values are equal.
  [[nodiscard]] static Scaler of(const Panel& panel, std::span<const std::size_t> series);

  /// Mean and mean absolute deviation; exactly the value and 0 if all values are equal.
  [[nodiscard]] static Scaler of_window(std::span<const double> values);

  static void fields(auto& self, auto&& visit) {
    visit("centre", self.centre);
    visit("unit", self.unit);
  }
};

/// Fills the end of `inputs` with scaled values, and the rest with the first of them.
void fill_levels(std::span<const double> values, Scaler scaler, std::span<float> inputs);

/// A series up to an origin.
struct Past {
  std::span<const double> values;  ///< At least the last `Encoder::memory`, or all there are.
  double usual_change = 0;         ///< The mean of `Encoder::change` over all its rows.
  Scaler scaler;
};

/// Turns the past of a series into the network's inputs, and says what its outputs are relative
/// to. Training and prediction both go through it, one window at a time.
///
/// Window scaling reads nothing after the origin. Without a season, the inputs are the lags about
/// their mean. With one, they are the changes from cycle to cycle and the shape of the last cycle.
struct Encoder {
  NeuralPanel::Scaling scaling = NeuralPanel::Scaling::window;
  std::uint64_t lags = 0;
  std::uint64_t season = 1;  ///< 1 unless the scaling is by window and the lags hold two cycles.
  Scaler pooled;             ///< For global scaling.

  /// Resolves the automatic options. `order` lists the series by key.
  [[nodiscard]] static Encoder choose(const NeuralPanel& config, const Panel& panel,
                                      std::span<const std::size_t> order);

  /// Whether `choose` could have given this; a loader asks.
  [[nodiscard]] bool is_valid() const {
    if (season == 1) return true;
    return scaling == NeuralPanel::Scaling::window && season > 1 && season <= lags / 2;
  }

  [[nodiscard]] std::size_t n_inputs() const;

  /// How many of a series' last values `encode` and `change` read.
  [[nodiscard]] std::size_t memory() const { return lags == 0 ? 1 : lags; }

  [[nodiscard]] Scaler scaler_of(const Panel& panel, std::size_t series) const;

  /// The size of the change over one season that ends at `row`; 0 in the first season.
  [[nodiscard]] double change(std::span<const double> values, std::size_t row) const {
    return row < season ? 0 : std::abs(values[row] - values[row - season]);
  }

  /// `total` plus the changes from row `first` on.
  [[nodiscard]] double add_changes(double total, std::span<const double> values,
                                   std::size_t first) const {
    for (std::size_t row = first; row < values.size(); ++row) total += change(values, row);
    return total;
  }

  /// Fills `inputs` and `baseline` (step), and returns the unit: an output o stands for the value
  /// baseline + unit * o. The unit is 0 if the series has never left its baseline.
  double encode(const Past& past, std::span<float> inputs, std::span<double> baseline) const;

  static void fields(auto& self, auto&& visit) {
    visit("scaling", self.scaling);
    visit("lags", self.lags);
    visit("season", self.season);
    visit("pooled", self.pooled);
  }
};

}  // namespace forepanel::neural
