#include "models/neural/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel::neural {
namespace {

constexpr float beta1 = 0.9F;
constexpr float beta2 = 0.999F;
constexpr float epsilon = 1e-8F;

/// The moments of a dead unit would decay into subnormal numbers, which are slow.
constexpr float negligible = 1e-30F;

/// The constants of one step.
struct Update {
  float clip;
  float rate;         ///< With the bias correction of the mean.
  float root_factor;  ///< The bias correction of the root mean square.

  /// Replaces `gradient` with the new weights.
  void operator()(std::span<const float> weights, float* gradient, float* means, float* squares,
                  float kept) const {
#pragma omp simd
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const float slope = clip * gradient[i];
      const float mean = beta1 * means[i] + (1 - beta1) * slope;
      const float square = beta2 * squares[i] + (1 - beta2) * slope * slope + negligible;
      means[i] = std::abs(mean) < negligible ? 0 : mean;
      squares[i] = square;
      gradient[i] = kept * weights[i] - rate * mean / (root_factor * std::sqrt(square) + epsilon);
    }
  }
};

}  // namespace

double rate_schedule(std::size_t step, std::size_t steps) {
  const double done = static_cast<double>(step) + 1;
  const double climb = std::ceil(0.05 * static_cast<double>(steps));
  if (done <= climb) return done / climb;
  const double phase = (done - climb) / (static_cast<double>(steps) - climb);
  return 0.01 + 0.99 * (1 + std::cos(std::numbers::pi * phase)) / 2;
}

AdamW::AdamW(Network& network, double weight_decay)
    : network_(network), weight_decay_(weight_decay) {
  for (const Layer& layer : network.layers) {
    means_.emplace_back(layer.weights.rows(), layer.n_outputs());
    squares_.emplace_back(layer.weights.rows(), layer.n_outputs());
  }
}

void AdamW::step(Gradient& gradient, double rate) {
  const double norm = gradient.collect();
  if (!std::isfinite(norm)) {
    fail(ErrorCode::fit_failed, "the training of the network diverged; lower `learning_rate`");
  }
  ++steps_;
  const Update update{
      .clip = static_cast<float>(1 / std::max(norm, 1.0)),
      .rate = static_cast<float>(rate / (1 - std::pow(beta1, steps_))),
      .root_factor = static_cast<float>(1 / std::sqrt(1 - std::pow(beta2, steps_)))};
  const auto kept = static_cast<float>(std::max(1 - rate * weight_decay_, 0.0));

  parallel_for(gradient.shares().size(), [&](std::size_t i) {
    for (const Tile& tile : gradient.shares()[i]) {
      const Layer& layer = network_.layers[tile.layer];
      for (std::size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
        update(layer.weights[row], gradient.of(tile.layer)[row].data(),
               means_[tile.layer][row].data(), squares_[tile.layer][row].data(),
               row < layer.n_inputs() ? kept : 1);
      }
    }
  });
  for (std::size_t i = 0; i < network_.layers.size(); ++i) {
    std::swap(network_.layers[i].weights, gradient.of(i));
  }
}

}  // namespace forepanel::neural
