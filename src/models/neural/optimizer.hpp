#pragma once

#include <cstddef>
#include <vector>

#include "models/neural/gradient.hpp"
#include "models/neural/network.hpp"

namespace forepanel::neural {

/// The share of the peak rate at `step` (from 0): a climb over 5% of the steps, then a cosine
/// down to 1%.
[[nodiscard]] double rate_schedule(std::size_t step, std::size_t steps);

/// Adam with decoupled weight decay (Loshchilov and Hutter 2019). Biases do not decay.
class AdamW {
 public:
  AdamW(Network& network, double weight_decay);

  /// Collects the gradient, clips its norm at 1 and moves the weights, on all threads.
  ///
  /// The new weights overwrite the gradient, and the two then swap. Other cores hold copies of the
  /// old weights, which makes writing over those slow.
  void step(Gradient& gradient, double rate);

 private:
  Network& network_;
  double weight_decay_;
  double steps_ = 0;
  std::vector<Matrix> means_;    ///< By layer, running means of the gradient
  std::vector<Matrix> squares_;  ///< and of its square.
};

}  // namespace forepanel::neural
