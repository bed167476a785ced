#include "models/local/state.hpp"

#include <vector>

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

void simulated_quantiles(const std::function<void(std::span<double> path)>& simulate,
                         std::size_t count, std::span<const double> levels, View<double, 2> out) {
  auto draws = Array<double, 2>::uninitialized({out.extent(0), count});
  std::vector<double> path(out.extent(0));
  for (std::size_t k = 0; k < count; ++k) {
    simulate(path);
    for (std::size_t h = 0; h < path.size(); ++h)
      draws(h, k) = std::isnan(path[h]) ? infinity : path[h];
  }
  for (std::size_t h = 0; h < path.size(); ++h) {
    std::ranges::sort(draws[h]);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      out(h, k) = draws(h, static_cast<std::size_t>(levels[k] * static_cast<double>(count)));
    }
  }
}

}  // namespace forepanel
