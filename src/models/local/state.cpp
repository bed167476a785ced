#include "models/local/state.hpp"

#include "forepanel/core/numerics.hpp"

namespace forepanel {

void NormalSteps::quantiles(std::span<const double> scores, View<double, 2> out) const {
  for (std::size_t h = 0; h < out.extent(0); ++h) {
    std::ranges::transform(scores, out[h].begin(), [&](double z) { return mean[h] + sd[h] * z; });
  }
}

void NormalSteps::log_density(std::span<const double> outcomes, std::span<double> out) const {
  for (std::size_t h = 0; h < out.size(); ++h) {
    out[h] = normal_log_density(outcomes[h], mean[h], sd[h]);
  }
}

}  // namespace forepanel
