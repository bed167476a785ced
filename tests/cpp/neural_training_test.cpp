#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "forepanel/core/random.hpp"
#include "models/neural/gradient.hpp"
#include "models/neural/optimizer.hpp"
#include "models/neural/outputs.hpp"

namespace forepanel::neural {
namespace {

using Loss = NeuralPanel::Loss;
using Numbers = std::vector<double>;

Matrix random_matrix(std::size_t rows, std::size_t columns, Random& random) {
  Matrix matrix(rows, columns);
  for (std::size_t row = 0; row < rows; ++row) {
    for (float& entry : matrix[row]) entry = static_cast<float>(random.normal());
  }
  return matrix;
}

/// The network in double precision, written for clarity alone.
Numbers slow_forward(const Architecture& architecture, const Numbers& parameters,
                     std::span<const float> inputs) {
  Numbers sum(architecture.front().widths.back());
  auto weight = parameters.begin();
  for (const auto& [first, widths] : architecture) {
    const auto read = inputs.subspan(first, widths.front());
    Numbers x(read.begin(), read.end());
    for (std::size_t layer = 1; layer < widths.size(); ++layer) {
      x.push_back(1);
      Numbers y(widths[layer]);
      for (const double input : x) {
        for (double& output : y) output += input * *weight++;
      }
      if (layer + 1 < widths.size()) {
        for (double& output : y) output = std::max(output, 0.0);
      }
      x = y;
    }
    for (std::size_t j = 0; j < x.size(); ++j) sum[j] += x[j];
  }
  return sum;
}

double slow_median_loss(Loss loss, double error) {
  const double size = std::abs(error);
  if (loss == Loss::smooth_l1) return size < 0.1 ? error * error / 0.2 : size - 0.05;
  if (loss == Loss::mse) return error * error;
  return loss == Loss::mae ? size : size / 2;
}

double slow_pinball(double level, double error) {
  return std::max(level * error, (level - 1) * error);
}

TEST(NeuralMatrix, ProductMatchesPlainLoopsHoweverRowsAreSplit) {
  Random random(1);
  for (std::size_t rows = 1; rows <= 20; ++rows) {
    const std::size_t depth = random.below(40);
    const std::size_t columns = 1 + random.below(50);
    const Matrix left = random_matrix(rows, depth, random);
    const Matrix right = random_matrix(depth, columns, random);
    Matrix whole(rows, columns);
    Matrix single(rows, columns);
    multiply(Factor::of(left), right, {0, rows}, whole);
    for (std::size_t i = 0; i < rows; ++i) {
      multiply(Factor::of(left), right, {i, i + 1}, single);
      for (std::size_t j = 0; j < columns; ++j) {
        double expected = 0;
        for (std::size_t k = 0; k < depth; ++k) expected += left[i][k] * right[k][j];
        EXPECT_NEAR(whole[i][j], expected, 1e-4);
        EXPECT_EQ(whole[i][j], single[i][j]);
      }
    }
  }
}

class NeuralGradient : public testing::TestWithParam<Loss> {};

TEST_P(NeuralGradient, MatchesFiniteDifferences) {
  constexpr std::size_t rows = 11;
  constexpr std::size_t horizon = 3;
  const Outputs outputs({.n_forecasts = horizon, .quantiles = {0.2, 0.9}, .loss = GetParam()});
  // Layers wider than a tile and narrower than a packet, a linear path, and a second network.
  const Architecture architecture{{0, {50, 7, 18, 12}}, {0, {50, 3}}, {50, {4, 5, 12}}};
  Random random(2);
  Network network(architecture);
  std::vector<float> start = network.parameters();
  for (float& weight : start) weight = static_cast<float>(0.15 * random.normal());
  network.set_parameters(start);

  const Matrix inputs = random_matrix(rows, network.n_inputs(), random);
  Matrix targets = random_matrix(rows, horizon, random);
  Matrix weights(rows, horizon);
  Pass pass(network, rows);
  Gradient gradient(network, pass, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    std::ranges::copy(inputs[row], pass.inputs(row).begin());
    for (float& weight : weights[row]) weight = static_cast<float>(random.below(3)) / 2;
  }
  pass.forward({0, rows});
  double loss = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    targets[row][0] = pass.outputs(row)[0] + 0.04F;  // In the quadratic part of smooth_l1.
    loss +=
        outputs.loss(pass.outputs(row), targets[row], weights[row], 3, gradient.output_slopes(row));
  }
  gradient.backward(0, {0, rows});
  const double norm = gradient.collect();

  // The mean and the other levels see the median as a constant.
  const auto slow_loss = [&](const Numbers& parameters) {
    double sum = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const Numbers out = slow_forward(architecture, parameters, inputs[row]);
      for (std::size_t h = 0; h < horizon; ++h) {
        const double fixed_error = targets[row][h] - pass.outputs(row)[h];
        sum += weights[row][h] * (slow_median_loss(GetParam(), targets[row][h] - out[h]) +
                                  slow_pinball(0.2, fixed_error + out[horizon + h]) +
                                  slow_pinball(0.9, fixed_error - out[2 * horizon + h]) +
                                  0.03 * std::pow(fixed_error - out[3 * horizon + h], 2));
      }
    }
    return sum;
  };
  Numbers parameters(start.begin(), start.end());
  EXPECT_NEAR(loss, slow_loss(parameters), 1e-4);

  constexpr double nudge = 1e-6;
  double squares = 0;
  std::size_t k = 0;
  for (std::size_t layer = 0; layer < network.layers.size(); ++layer) {
    for (std::size_t row = 0; row < gradient.of(layer).rows(); ++row) {
      for (const float slope : gradient.of(layer)[row]) {
        parameters[k] = start[k] + nudge;
        const double above = slow_loss(parameters);
        parameters[k] = start[k] - nudge;
        const double expected = (above - slow_loss(parameters)) / (2 * nudge);
        parameters[k] = start[k];
        ASSERT_NEAR(slope, expected, 1e-4) << "layer " << layer << ", row " << row;
        squares += expected * expected;
        ++k;
      }
    }
  }
  EXPECT_EQ(k, parameters.size());
  EXPECT_NEAR(norm, std::sqrt(squares), 1e-3);
}

INSTANTIATE_TEST_SUITE_P(Losses, NeuralGradient,
                         testing::Values(Loss::smooth_l1, Loss::mse, Loss::mae, Loss::pinball));

TEST(NeuralOptimizer, FollowsAdamWWithClipping) {
  Network network(Architecture{{0, {1, 1}}});
  network.set_parameters(std::vector<float>{2, -1});
  Pass pass(network, 1);
  Gradient gradient(network, pass, 1);
  AdamW optimizer(network, 0.5);
  pass.inputs(0)[0] = 3;

  Numbers expected{2, -1};
  Numbers means(2);
  Numbers squares(2);
  double step = 0;
  for (const double slope : {0.1, -4.0, 0.2}) {
    gradient.output_slopes(0)[0] = static_cast<float>(slope);
    optimizer.step(gradient, 0.1);
    ++step;
    expected[0] *= 1 - 0.1 * 0.5;
    for (std::size_t i = 0; i < 2; ++i) {
      const double g = (i == 0 ? 3 : 1) * slope / std::max(std::hypot(3 * slope, slope), 1.0);
      means[i] = 0.9 * means[i] + 0.1 * g;
      squares[i] = 0.999 * squares[i] + 0.001 * g * g;
      expected[i] -= 0.1 * means[i] / (1 - std::pow(0.9, step)) /
                     std::sqrt(squares[i] / (1 - std::pow(0.999, step)));
      EXPECT_NEAR(network.parameters()[i], expected[i], 1e-5);
    }
  }
}

TEST(NeuralOptimizer, RateClimbsThenFallsToOnePercent) {
  EXPECT_DOUBLE_EQ(rate_schedule(0, 200), 0.1);
  EXPECT_DOUBLE_EQ(rate_schedule(9, 200), 1);
  EXPECT_NEAR(rate_schedule(104, 200), 0.505, 1e-12);
  EXPECT_NEAR(rate_schedule(199, 200), 0.01, 1e-12);
  EXPECT_DOUBLE_EQ(rate_schedule(0, 1), 1);
}

TEST(NeuralOutputs, CrossingQuantilesAreRepaired) {
  const Outputs outputs({.quantiles = {0.9, 0.05, 0.1, 0.1}});
  Numbers quantiles(4);
  outputs.quantiles(std::vector<float>{10, 1, 2, -1}, 0, quantiles);
  EXPECT_EQ(quantiles, (Numbers{8, 8, 10, 10}));
}

}  // namespace
}  // namespace forepanel::neural
