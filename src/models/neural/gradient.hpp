#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "models/neural/network.hpp"

namespace forepanel::neural {

/// Some rows of one layer's weights.
struct Tile {
  std::size_t layer = 0;
  RowRange rows;
};

/// Backpropagation, in two stages that each split over threads without a sum across them:
/// `backward` by rows of the batch, then `collect` by rows of the weights.
///
/// Each thread gets one large share, so that its data stay in its own cache from step to step. No
/// number depends on the shares.
class Gradient {
 public:
  /// `pass` has `rows` rows.
  Gradient(const Network& network, const Pass& pass, std::size_t rows);

  /// The derivatives of the loss by one row's outputs, for the caller to fill.
  [[nodiscard]] std::span<float> output_slopes(std::size_t row) {
    return slopes_[network_.output_layer()][row];
  }

  /// Carries the output slopes of `rows` back through the layers. Calls that run at once need
  /// different values of `share`.
  void backward(std::size_t share, RowRange rows);

  /// Sums the gradient over the batch, on all threads. Returns its norm.
  double collect();

  /// The weights, in equal parts for as many threads as the work is worth.
  [[nodiscard]] const std::vector<std::vector<Tile>>& shares() const { return shares_; }

  /// Shaped like the layer's weights.
  [[nodiscard]] Matrix& of(std::size_t layer) { return gradients_[layer]; }

 private:
  void collect(const Tile& tile);

  const Network& network_;
  const Pass& pass_;
  std::vector<Matrix> slopes_;  ///< By layer, (row, output)
  std::vector<Matrix> gradients_;
  std::vector<std::vector<float>> squares_;  ///< By layer, sums over each row of the gradient
  std::vector<std::vector<Tile>> shares_;
  std::vector<std::vector<Matrix>> transposes_;  ///< By share and layer, (output, input)
};

}  // namespace forepanel::neural
