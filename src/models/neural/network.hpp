#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/neural/matrix.hpp"

namespace forepanel::neural {

/// A stack of dense layers with ReLU between them.
struct Branch {
  std::uint64_t first_input = 0;      ///< It reads the network's inputs from this column on.
  std::vector<std::uint64_t> widths;  ///< Inputs, hidden layers, outputs.

  static void fields(auto& self, auto&& visit) {
    visit("first_input", self.first_input);
    visit("widths", self.widths);
  }
};

/// A sum of branches. The first sets every output; the others add to the leading ones.
using Architecture = std::vector<Branch>;

/// Weights and biases in all. A double cannot overflow.
[[nodiscard]] double count_parameters(const Architecture& architecture);

struct Layer {
  Matrix weights;  ///< (inputs + 1, outputs); the last row is the bias
  std::size_t first_input = 0;
  bool is_first = false;  ///< In its branch: it reads the network's inputs.
  bool is_last = false;   ///< In its branch: it is linear and adds to the network's outputs.

  [[nodiscard]] std::size_t n_inputs() const { return weights.rows() - 1; }
  [[nodiscard]] std::size_t n_outputs() const { return weights.columns(); }
};

class Network {
 public:
  /// All weights are 0.
  explicit Network(const Architecture& architecture);

  /// Draws the hidden weights from N(0, 2 / inputs) (He et al. 2015).
  void randomize(std::uint64_t seed);

  [[nodiscard]] std::size_t n_inputs() const { return n_inputs_; }
  [[nodiscard]] std::size_t n_outputs() const { return layers[output_layer_].n_outputs(); }

  /// The last layer of the first branch.
  [[nodiscard]] std::size_t output_layer() const { return output_layer_; }

  /// Every weight, layer by layer and row by row.
  [[nodiscard]] std::vector<float> parameters() const;
  void set_parameters(std::span<const float> parameters);

  std::vector<Layer> layers;  ///< Branch by branch.

 private:
  std::size_t n_inputs_ = 0;
  std::size_t output_layer_ = 0;
};

/// A batch of rows on its way through a network. Threads may work on different rows at once.
class Pass {
 public:
  Pass(const Network& network, std::size_t rows);

  [[nodiscard]] std::span<float> inputs(std::size_t row) { return inputs_[row]; }
  [[nodiscard]] std::span<const float> outputs(std::size_t row) const {
    return activations_[network_.output_layer()][row];
  }

  /// Computes the outputs of `rows`.
  void forward(RowRange rows);

  /// What a layer read, (row, input), and what it wrote, (row, output).
  [[nodiscard]] Factor input_of(std::size_t layer) const;
  [[nodiscard]] const Matrix& output_of(std::size_t layer) const { return activations_[layer]; }

 private:
  const Network& network_;
  Matrix inputs_;
  std::vector<Matrix> activations_;
};

}  // namespace forepanel::neural
