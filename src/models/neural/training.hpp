#pragma once

#include "forepanel/models/neural/neural_panel.hpp"
#include "models/neural/examples.hpp"
#include "models/neural/network.hpp"

namespace forepanel::neural {

/// Trains a new network on all threads. The result does not depend on their number.
[[nodiscard]] Network train(const NeuralPanel& config, const Architecture& architecture,
                            const Examples& examples);

}  // namespace forepanel::neural
