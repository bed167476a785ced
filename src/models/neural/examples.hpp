#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/random.hpp"
#include "forepanel/panel/panel.hpp"
#include "models/neural/covariates.hpp"
#include "models/neural/windows.hpp"

namespace forepanel::neural {

/// One series and one origin.
struct Window {
  std::size_t series = 0;
  std::size_t origin = 0;  ///< The row of the first target.
  std::size_t end = 0;     ///< Targets from this row on do not count.
};

/// A set of windows, kept as one range of origins for each series.
class WindowSet {
 public:
  /// Adds the windows like `first` whose origins run up to `last_origin`.
  void add(Window first, std::size_t last_origin);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Draws a series uniformly, then one of its windows.
  [[nodiscard]] Window draw(Random& random) const;

 private:
  struct Run {
    Window first;
    std::size_t count = 0;
  };

  std::vector<Run> runs_;
  std::size_t size_ = 0;
};

/// Windows to train on, and later ones to score that training.
struct Split {
  WindowSet training;
  WindowSet held_out;
  std::size_t held_out_rows = 0;
};

/// A panel as training examples, which are cut from it on demand. It borrows its arguments.
class Examples {
 public:
  /// `order` lists the series by key.
  Examples(const NeuralPanel& config, const Encoder& encoder, const Panel& panel,
           const PanelCovariates& covariates, std::span<const std::size_t> order);

  [[nodiscard]] WindowSet all() const;

  /// Holds out the last tenth of each series, and at least one horizon.
  [[nodiscard]] Split split() const;

  /// Fills a window's inputs, and its scaled targets and their weights (step). `baseline` (step)
  /// is scratch space. Returns the weight of its means, which undoes the window's unit: without
  /// it quiet windows would count most, and the means would add up to too much.
  float fill(const Window& window, std::span<float> inputs, std::span<float> targets,
             std::span<float> weights, std::span<double> baseline) const;

 private:
  /// Adds the windows that lie in a series' first `end` rows.
  void add_windows(std::size_t series, std::size_t end, WindowSet& set) const;
  void weigh_rows(bool ramp);

  const Encoder& encoder_;
  const Panel& panel_;
  const PanelCovariates& covariates_;
  std::span<const std::size_t> order_;
  std::size_t horizon_;
  std::vector<Scaler> scalers_;       ///< (series)
  std::vector<std::size_t> offsets_;  ///< (series + 1), into the rows
  std::vector<double> changes_;       ///< (rows), running sums of `Encoder::change`
  std::vector<float> weights_;        ///< (rows), with mean 1; empty if all rows count alike
};

}  // namespace forepanel::neural
