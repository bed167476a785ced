#include "models/neural/network.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/random.hpp"

namespace forepanel::neural {

double count_parameters(const Architecture& architecture) {
  double count = 0;
  for (const Branch& branch : architecture) {
    for (std::size_t i = 1; i < branch.widths.size(); ++i) {
      count +=
          (static_cast<double>(branch.widths[i - 1]) + 1) * static_cast<double>(branch.widths[i]);
    }
  }
  return count;
}

Network::Network(const Architecture& architecture)
    : output_layer_(architecture.front().widths.size() - 2) {
  for (const auto& [first_input, widths] : architecture) {
    n_inputs_ = std::max<std::size_t>(n_inputs_, first_input + widths.front());
    for (std::size_t i = 1; i < widths.size(); ++i) {
      layers.push_back({.weights = Matrix(widths[i - 1] + 1, widths[i]),
                        .first_input = static_cast<std::size_t>(first_input),
                        .is_first = i == 1,
                        .is_last = i + 1 == widths.size()});
    }
  }
}

void Network::randomize(std::uint64_t seed) {
  Random random(seed, stable_hash("weights"));
  for (Layer& layer : layers) {
    if (layer.is_last) continue;
    const double sd = std::sqrt(2 / static_cast<double>(layer.n_inputs()));
    for (std::size_t row = 0; row < layer.n_inputs(); ++row) {
      for (float& weight : layer.weights[row]) weight = static_cast<float>(sd * random.normal());
    }
  }
}

std::vector<float> Network::parameters() const {
  std::vector<float> all;
  for (const Layer& layer : layers) {
    for (std::size_t row = 0; row < layer.weights.rows(); ++row) {
      all.insert(all.end(), layer.weights[row].begin(), layer.weights[row].end());
    }
  }
  return all;
}

void Network::set_parameters(std::span<const float> parameters) {
  for (Layer& layer : layers) {
    for (std::size_t row = 0; row < layer.weights.rows(); ++row) {
      std::ranges::copy(parameters.first(layer.n_outputs()), layer.weights[row].begin());
      parameters = parameters.subspan(layer.n_outputs());
    }
  }
}

Pass::Pass(const Network& network, std::size_t rows)
    : network_(network), inputs_(rows, network.n_inputs()) {
  for (const Layer& layer : network.layers) activations_.emplace_back(rows, layer.n_outputs());
}

Factor Pass::input_of(std::size_t layer) const {
  const Layer& reader = network_.layers[layer];
  if (!reader.is_first) return Factor::of(activations_[layer - 1]);
  return {inputs_[0].data() + reader.first_input, inputs_.stride(), 1, reader.n_inputs()};
}

void Pass::forward(RowRange rows) {
  for (std::size_t i = 0; i < network_.layers.size(); ++i) {
    const Layer& layer = network_.layers[i];
    multiply(input_of(i), layer.weights, rows, activations_[i],
             {.bias = layer.weights[layer.n_inputs()].data(), .rectify = !layer.is_last});
    if (!layer.is_last || i == network_.output_layer()) continue;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::span<const float> term = activations_[i][row];
      const std::span<float> sum = activations_[network_.output_layer()][row];
      for (std::size_t j = 0; j < term.size(); ++j) sum[j] += term[j];
    }
  }
}

}  // namespace forepanel::neural
