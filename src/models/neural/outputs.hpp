#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/models/neural/neural_panel.hpp"

namespace forepanel::neural {

/// What the network's outputs mean, and what they cost.
///
/// They come in blocks of `horizon`: the medians, the distances from them of each other level,
/// ascending, and last the means less the medians.
class Outputs {
 public:
  explicit Outputs(const NeuralPanel& config);

  [[nodiscard]] std::size_t size() const { return horizon_ * (levels_.size() + 1); }
  [[nodiscard]] std::size_t horizon() const { return horizon_; }
  [[nodiscard]] const std::vector<double>& levels() const { return levels_; }

  /// The position of 0.5 in `levels`.
  [[nodiscard]] std::size_t median() const { return median_; }

  /// Outputs that describe a standard normal: where training starts.
  void fill_standard(std::span<float> outputs) const;

  /// The loss of one window, summed over levels and weighted steps. Sets `slopes` to its
  /// derivatives by the outputs; the mean and the other levels pass none to the median.
  float loss(std::span<const float> outputs, std::span<const float> targets,
             std::span<const float> weights, float mean_weight, std::span<float> slopes) const;

  /// Fills `out` (level) with the quantiles of one step, repaired so that they do not cross.
  void quantiles(std::span<const float> outputs, std::size_t step, std::span<double> out) const;

  [[nodiscard]] double mean(std::span<const float> outputs, std::size_t step) const {
    return static_cast<double>(outputs[step]) + outputs[block_of(levels_.size()) + step];
  }

 private:
  /// Where the block of a level other than the median starts. The means follow the last.
  [[nodiscard]] std::size_t block_of(std::size_t level) const {
    return horizon_ * (level < median_ ? level + 1 : level);
  }

  std::size_t horizon_;
  std::vector<double> levels_;
  std::size_t median_;
  NeuralPanel::Loss loss_;
};

}  // namespace forepanel::neural
