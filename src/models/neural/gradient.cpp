#include "models/neural/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/parallel.hpp"

namespace forepanel::neural {
namespace {

/// Weights times rows of the batch that make another thread worth its hand-overs.
constexpr std::size_t work_per_thread = 1'000'000;

std::vector<std::vector<Tile>> share_out(const Network& network, std::size_t rows) {
  std::size_t total = 0;
  for (const Layer& layer : network.layers) total += layer.weights.rows() * layer.n_outputs();
  const std::size_t count = std::min(1 + total * rows / work_per_thread, thread_count());
  std::vector<std::vector<Tile>> shares(count);
  // Layers that read the network's inputs go together, so that fewer threads need those.
  std::vector<std::size_t> order(network.layers.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_partition(order, [&](std::size_t i) { return network.layers[i].is_first; });
  std::size_t done = 0;
  for (const std::size_t i : order) {
    for (std::size_t row = 0; row < network.layers[i].weights.rows(); ++row) {
      std::vector<Tile>& share = shares[done * count / total];
      if (share.empty() || share.back().layer != i) share.push_back({i, {row, row}});
      ++share.back().rows.end;
      done += network.layers[i].n_outputs();
    }
  }
  return shares;
}

}  // namespace

Gradient::Gradient(const Network& network, const Pass& pass, std::size_t rows)
    : network_(network),
      pass_(pass),
      shares_(share_out(network, rows)),
      transposes_(shares_.size()) {
  for (const Layer& layer : network.layers) {
    slopes_.emplace_back(rows, layer.n_outputs());
    for (auto& own : transposes_)
      own.emplace_back(layer.is_first ? 0 : layer.n_outputs(), layer.n_inputs());
    gradients_.emplace_back(layer.weights.rows(), layer.n_outputs());
    squares_.emplace_back(layer.weights.rows());
  }
}

void Gradient::backward(std::size_t share, RowRange rows) {
  for (std::size_t i = network_.layers.size(); i-- > 0;) {
    const Layer& layer = network_.layers[i];
    if (layer.is_last && i != network_.output_layer()) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        std::ranges::copy(output_slopes(row).first(layer.n_outputs()), slopes_[i][row].begin());
      }
    }
    if (layer.is_first) continue;
    transpose(layer.weights, transposes_[share][i]);
    multiply(Factor::of(slopes_[i]), transposes_[share][i], rows, slopes_[i - 1],
             {.gate = &pass_.output_of(i - 1)});
  }
}

double Gradient::collect() {
  parallel_for(shares_.size(), [this](std::size_t i) {
    for (const Tile& tile : shares_[i]) collect(tile);
  });
  double sum = 0;
  for (const auto& squares : squares_) sum = std::accumulate(squares.begin(), squares.end(), sum);
  return std::sqrt(sum);
}

void Gradient::collect(const Tile& tile) {
  const Matrix& slopes = slopes_[tile.layer];
  Matrix& gradient = gradients_[tile.layer];
  const RowRange rows{tile.rows.begin,
                      std::min(tile.rows.end, network_.layers[tile.layer].n_inputs())};
  multiply(pass_.input_of(tile.layer).transposed(slopes.rows()), slopes, rows, gradient);
  multiply(Factor::ones(slopes.rows()), slopes, {rows.end, tile.rows.end}, gradient);

  for (std::size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
    const std::span<const float> entries = gradient[row];
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < gradient.columns(); ++i) sum += entries[i] * entries[i];
    squares_[tile.layer][row] = sum;
  }
}

}  // namespace forepanel::neural
