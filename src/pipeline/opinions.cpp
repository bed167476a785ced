#include "pipeline/opinions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace forepanel {

bool has_any(View<const Opinion, 2> opinions) {
  for (std::size_t m = 0; m < opinions.extent(0); ++m) {
    if (!std::isnan(opinions(m, 0).mean)) return true;
  }
  return false;
}

void take_opinions(const Forecast& forecast, std::span<const std::size_t> origins,
                   std::size_t model, Opinions& opinions) {
  const bool has_quantiles = !forecast.why_not(Offer::quantiles);
  const Array<double, 3> bounds =
      has_quantiles ? forecast.quantiles(std::array{0.1, 0.9})
                    : Array<double, 3>({origins.size(), forecast.horizon(), 2}, not_a_number);
  for (std::size_t k = 0; k < origins.size(); ++k) {
    if (origins[k] == no_origin) continue;
    const std::span<Opinion> steps = opinions[origins[k]][model];
    double sum = 0;
    for (std::size_t h = 0; h < steps.size(); ++h) {
      const double median = forecast.median()(k, h);
      steps[h] = {forecast.mean()(k, h), median, std::abs(median - bounds(k, h, 0)),
                  std::abs(bounds(k, h, 1) - median)};
      sum += steps[h].mean + median + (has_quantiles ? steps[h].below + steps[h].above : 0);
    }
    if (!std::isfinite(sum)) std::ranges::fill(steps, Opinion{});
  }
}

}  // namespace forepanel
