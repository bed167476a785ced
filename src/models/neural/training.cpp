#include "models/neural/training.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "forepanel/core/parallel.hpp"
#include "forepanel/models/neural/training_monitor.hpp"
#include "models/neural/gradient.hpp"
#include "models/neural/optimizer.hpp"
#include "models/neural/outputs.hpp"

namespace forepanel::neural {
namespace {

constexpr std::size_t automatic_epochs = 10;
constexpr std::size_t fewest_steps = 100;

// Early stopping.
constexpr std::size_t fewest_held_out_rows = 30;
constexpr std::size_t scored_windows = 1024;
constexpr std::size_t scores = 20;
constexpr std::size_t patience = 5;

Network first_network(const NeuralPanel& config, const Architecture& architecture) {
  Network network(architecture);
  network.randomize(static_cast<std::uint64_t>(config.seed));
  Layer& last = network.layers[network.output_layer()];
  Outputs(config).fill_standard(last.weights[last.n_inputs()]);
  return network;
}

/// One run of the optimiser over a set of windows.
class Trainer {
 public:
  Trainer(const NeuralPanel& config, Network& network, const Examples& examples)
      : config_(config),
        examples_(examples),
        outputs_(config),
        rows_(static_cast<std::size_t>(config.batch_size)),
        pass_(network, rows_),
        gradient_(network, pass_, rows_),
        optimizer_(network, config.weight_decay),
        targets_(rows_, outputs_.horizon()),
        weights_(rows_, outputs_.horizon()),
        baselines_({rows_, outputs_.horizon()}, 0),
        mean_weights_(rows_),
        losses_(rows_) {}

  /// Takes step number `step` of `steps`.
  void learn(const WindowSet& windows, std::size_t step, std::size_t steps,
             std::string_view stage) {
    checkpoint();
    TrainingMonitor::report(stage, static_cast<double>(step) / static_cast<double>(steps));
    for_shares([&](std::size_t share, RowRange rows) {
      evaluate(windows, step, rows);
      gradient_.backward(share, rows);
    });
    optimizer_.step(gradient_, config_.learning_rate * rate_schedule(step, steps));
  }

  /// The loss on a sample of `windows`, which is the same on every call.
  double score(const WindowSet& windows) {
    double sum = 0;
    for (std::size_t batch = 0; batch * rows_ < scored_windows; ++batch) {
      for_shares([&](std::size_t /*share*/, RowRange rows) { evaluate(windows, batch, rows); });
      sum = std::accumulate(losses_.begin(), losses_.end(), sum);
    }
    return sum;
  }

 private:
  /// No number depends on how the rows are split, so the split may follow the threads.
  template <class Task>
  void for_shares(const Task& task) const {
    const std::size_t count = gradient_.shares().size();
    parallel_for(count,
                 [&](std::size_t i) { task(i, {rows_ * i / count, rows_ * (i + 1) / count}); });
  }

  /// Draws `rows` of batch number `batch`, and finds their losses and output slopes.
  void evaluate(const WindowSet& windows, std::size_t batch, RowRange rows) {
    const float factor = 1 / static_cast<float>(rows_ * outputs_.horizon());
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      Random random(static_cast<std::uint64_t>(config_.seed), batch, row);
      mean_weights_[row] = examples_.fill(windows.draw(random), pass_.inputs(row), targets_[row],
                                          weights_[row], baselines_[row]);
      for (float& weight : weights_[row]) weight *= factor;
    }
    pass_.forward(rows);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      losses_[row] = outputs_.loss(pass_.outputs(row), targets_[row], weights_[row],
                                   mean_weights_[row], gradient_.output_slopes(row));
    }
  }

  const NeuralPanel& config_;
  const Examples& examples_;
  Outputs outputs_;
  std::size_t rows_;
  Pass pass_;
  Gradient gradient_;
  AdamW optimizer_;
  Matrix targets_;  ///< (row, step), as are the next two
  Matrix weights_;
  Array<double, 2> baselines_;
  std::vector<float> mean_weights_;  ///< (row)
  std::vector<float> losses_;        ///< (row)
};

/// How many of `steps` give the lowest loss on held-out rows.
std::size_t best_steps(const NeuralPanel& config, const Architecture& architecture,
                       const Examples& examples, std::size_t steps) {
  const Split split = examples.split();
  if (split.held_out_rows < fewest_held_out_rows || split.training.size() == 0) return steps;
  Network network = first_network(config, architecture);
  Trainer trainer(config, network, examples);
  double lowest = infinity;
  std::size_t best = steps;
  std::size_t step = 0;
  for (std::size_t round = 1, stalled = 0; round <= scores && stalled < patience; ++round) {
    const std::size_t until = (steps * round + scores - 1) / scores;
    if (until == step) continue;
    for (; step < until; ++step) trainer.learn(split.training, step, steps, "Trial training");
    const double loss = trainer.score(split.held_out);
    ++stalled;
    if (loss < lowest) {
      lowest = loss;
      best = step;
      stalled = 0;
    }
  }
  return best;
}

std::size_t choose_steps(const NeuralPanel& config, const Architecture& architecture,
                         const Examples& examples, std::size_t windows) {
  const auto steps_of = [&](std::uint64_t epochs) {  // In 64 bits, which size_t may lack.
    const auto batch = static_cast<std::uint64_t>(config.batch_size);
    return static_cast<std::size_t>(
        std::min<std::uint64_t>((epochs * windows + batch - 1) / batch, SIZE_MAX));
  };
  if (config.epochs) return steps_of(static_cast<std::size_t>(*config.epochs));
  const auto most = static_cast<std::size_t>(config.max_steps);
  // A panel that fills the budget is passed over too few times to be learned by heart, and a
  // search would double the cost.
  if (steps_of(automatic_epochs) >= most) return most;
  const std::size_t steps = std::min(std::max(steps_of(automatic_epochs), fewest_steps), most);
  return config.early_stopping ? best_steps(config, architecture, examples, steps) : steps;
}

}  // namespace

Network train(const NeuralPanel& config, const Architecture& architecture,
              const Examples& examples) {
  Network network = first_network(config, architecture);
  const WindowSet windows = examples.all();
  if (windows.size() == 0) return network;  // Every series repeats itself exactly.
  const std::size_t steps = choose_steps(config, architecture, examples, windows.size());
  Trainer trainer(config, network, examples);
  for (std::size_t step = 0; step < steps; ++step) trainer.learn(windows, step, steps, "Training");
  return network;
}

}  // namespace forepanel::neural
