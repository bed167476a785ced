#include "models/local/wander.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace forepanel {
namespace {

// The error variances of the last level and slope, as multiples of the walk's. With these, the
// bounds of a default trend cover a simulated random walk as stated.
constexpr double level_share = 0.03;
constexpr double slope_share = 3;

double variance_of_changes(std::span<const double> values, std::size_t lag) {
  const auto count = static_cast<double>(values.size() - lag);
  double mean = 0;
  for (std::size_t t = lag; t < values.size(); ++t) mean += (values[t] - values[t - lag]) / count;
  double squares = 0;
  for (std::size_t t = lag; t < values.size(); ++t) {
    const double change = values[t] - values[t - lag] - mean;
    squares += change * change;
  }
  return squares / count;
}

}  // namespace

Wander Wander::of(std::span<const double> departures) {
  const std::size_t lag = std::max<std::size_t>(departures.size() / 5, 2);
  if (departures.size() < lag + 2) return {};
  const auto n = static_cast<double>(departures.size());
  const auto steps = static_cast<double>(lag);
  // Taking out their mean shrinks overlapping changes of a walk by the share that each covers.
  const double far = variance_of_changes(departures, lag) / (1 - steps / n);
  return {std::max(far - variance_of_changes(departures, 1), 0.0) * n / (steps - 1)};
}

double Wander::variance_at(double time) const {
  return variance * (level_share + time + slope_share * time * time);
}

void Wander::add_path(Random& random, std::span<const double> times, std::span<double> path) const {
  double level = std::sqrt(variance * level_share) * random.normal();
  const double slope = std::sqrt(variance * slope_share) * random.normal();
  double before = 0;
  for (std::size_t h = 0; h < path.size(); ++h) {
    level += std::sqrt(variance * (times[h] - before)) * random.normal();
    before = times[h];
    path[h] += level + slope * times[h];
  }
}

}  // namespace forepanel
