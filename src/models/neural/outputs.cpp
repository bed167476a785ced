#include "models/neural/outputs.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/numerics.hpp"

namespace forepanel::neural {
namespace {

/// A loss, and its derivative by the output.
struct Cost {
  float value;
  float slope;
};

/// Sums `cost(step)` over the weighted steps, and stores its slopes.
template <class Function>
float sum_costs(std::span<const float> weights, float* slopes, Function cost) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t step = 0; step < weights.size(); ++step) {
    sum += weights[step] * cost(step).value;
    slopes[step] = weights[step] * cost(step).slope;
  }
  return sum;
}

Cost smooth_l1(float error) {
  constexpr float beta = 0.1F;
  const float size = std::abs(error);
  return size < beta ? Cost{error * error / (2 * beta), -error / beta}
                     : Cost{size - beta / 2, error > 0 ? -1.0F : 1.0F};
}

/// The cost of a mean: a squared error, kept small so that it hardly shapes the hidden layers.
/// Adam moves the mean's own weights as fast at any size. Only wild errors count linearly.
Cost light_square(float error, float mean_weight) {
  const float weight = 0.02F * mean_weight;
  constexpr float limit = 30;
  const float cut = std::min(std::max(error, -limit), limit);
  return {weight * cut * (error - cut / 2), -weight * cut};
}

Cost pinball(float error, float level) {
  const float factor = (error > 0 ? level : 0) + (error < 0 ? level - 1 : 0);
  return {factor * error, -factor};
}

}  // namespace

Outputs::Outputs(const NeuralPanel& config)
    : horizon_(static_cast<std::size_t>(config.n_forecasts)),
      levels_(config.levels()),
      median_(static_cast<std::size_t>(std::ranges::find(levels_, 0.5) - levels_.begin())),
      loss_(config.loss) {}

void Outputs::fill_standard(std::span<float> outputs) const {
  std::ranges::fill(outputs, 0);
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    if (level == median_) continue;
    std::ranges::fill(outputs.subspan(block_of(level), horizon_),
                      static_cast<float>(std::abs(normal_quantile(levels_[level]))));
  }
}

float Outputs::loss(std::span<const float> outputs, std::span<const float> targets,
                    std::span<const float> weights, float mean_weight,
                    std::span<float> slopes) const {
  const auto error = [=](std::size_t step) { return targets[step] - outputs[step]; };
  float sum = 0;
  if (loss_ == NeuralPanel::Loss::smooth_l1) {
    sum = sum_costs(weights, slopes.data(), [=](std::size_t h) { return smooth_l1(error(h)); });
  } else if (loss_ == NeuralPanel::Loss::mse) {
    sum = sum_costs(weights, slopes.data(),
                    [=](std::size_t h) { return Cost{error(h) * error(h), -2 * error(h)}; });
  } else {
    const float factor = loss_ == NeuralPanel::Loss::mae ? 2 : 1;
    sum = sum_costs(weights, slopes.data(), [=](std::size_t h) {
      const Cost cost = pinball(error(h), 0.5F);
      return Cost{factor * cost.value, factor * cost.slope};
    });
  }
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    if (level == median_) continue;
    const float* const distances = outputs.data() + block_of(level);
    const auto probability = static_cast<float>(levels_[level]);
    const float side = level < median_ ? -1 : 1;
    sum += sum_costs(weights, slopes.data() + block_of(level), [=](std::size_t h) {
      const Cost cost = pinball(error(h) - side * distances[h], probability);
      return Cost{cost.value, side * cost.slope};
    });
  }
  const std::size_t means = block_of(levels_.size());
  return sum + sum_costs(weights, slopes.data() + means, [=](std::size_t h) {
           return light_square(error(h) - outputs[means + h], mean_weight);
         });
}

void Outputs::quantiles(std::span<const float> outputs, std::size_t step,
                        std::span<double> out) const {
  const double centre = outputs[step];
  out[median_] = centre;
  for (std::size_t level = median_; level-- > 0;) {
    out[level] = std::min(out[level + 1], centre - outputs[block_of(level) + step]);
  }
  for (std::size_t level = median_ + 1; level < levels_.size(); ++level) {
    out[level] = std::max(out[level - 1], centre + outputs[block_of(level) + step]);
  }
}

}  // namespace forepanel::neural
