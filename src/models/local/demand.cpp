#include "models/local/demand.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "forepanel/core/array.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

double normal_below(double score) { return std::erfc(-score / std::numbers::sqrt2) / 2; }

}  // namespace

DemandSize::DemandSize(double mean, double sd, bool is_count)
    : is_count_(is_count),
      mean_(is_count ? std::max(mean - 1, 0.0) : mean),
      sigma_(mean_ > 0 ? std::sqrt(std::log1p((sd / mean_) * (sd / mean_))) : 0) {}

double DemandSize::lognormal_at(double score) const {
  return mean_ * std::exp(sigma_ * (score - sigma_ / 2));
}

/// By how much the lognormal is expected to lie above `x` (`side` 1) or below it (`side` -1). The
/// first differences are tail probabilities of the rounded value, and the second its masses.
double DemandSize::excess(double x, double side) const {
  if (x <= 0 || sigma_ == 0) return std::max(side * (mean_ - x), 0.0);
  const double score = std::log(mean_ / x) / sigma_ + sigma_ / 2;
  return side * (mean_ * normal_below(side * score) - x * normal_below(side * (score - sigma_)));
}

double DemandSize::quantile(double level) const {
  const double x = lognormal_at(normal_quantile(std::clamp(level, 1e-15, 1 - 1e-15)));
  if (!is_count_) return x;
  const double low = std::floor(x);
  return low + (excess(low, 1) - excess(low + 1, 1) > 1 - level ? 2 : 1);
}

double DemandSize::log_density(double size) const {
  if (is_count_ && size != std::floor(size)) return -infinity;
  const double x = is_count_ ? size - 1 : size;
  // Where rounding is too fine to matter, differences would only lose digits.
  if (is_count_ && x * sigma_ < 1000) {
    const double side = x > mean_ ? 1 : -1;
    const double mass = excess(x - 1, side) - 2 * excess(x, side) + excess(x + 1, side);
    if (mass > 0) return std::log(mass);
    if (x == 0 || sigma_ == 0) return -infinity;
  }
  return normal_log_density(std::log(x / mean_), -sigma_ * sigma_ / 2, sigma_) - std::log(x);
}

double DemandSize::draw(double score, Random& random) const {
  const double x = lognormal_at(score);
  return is_count_ ? 1 + std::floor(x + random.uniform()) : x;
}

double DemandDistribution::quantile(double level) const {
  if (level < return_probability) return -returned.quantile(1 - level / return_probability);
  if (1 - level < demand_probability) return demand.quantile(1 - (1 - level) / demand_probability);
  return 0;
}

double DemandDistribution::log_density(double outcome) const {
  if (std::isnan(outcome)) return not_a_number;
  if (outcome == 0) return std::log(std::max(1 - demand_probability - return_probability, 0.0));
  const double probability = outcome > 0 ? demand_probability : return_probability;
  if (probability == 0) return -infinity;
  return std::log(probability) + (outcome > 0 ? demand : returned).log_density(std::abs(outcome));
}

void DemandDistribution::simulate(Random& random, double event_correlation, double size_correlation,
                                  std::span<double> path) const {
  const double shared_event = std::sqrt(event_correlation) * random.normal();
  const double shared_size = std::sqrt(size_correlation) * random.normal();
  for (double& value : path) {
    const double level =
        normal_below(shared_event + std::sqrt(1 - event_correlation) * random.normal());
    const bool is_return = level < return_probability;
    value = 0;
    if (is_return || 1 - level <= demand_probability) {
      const double score = shared_size + std::sqrt(1 - size_correlation) * random.normal();
      value = is_return ? -returned.draw(score, random) : demand.draw(score, random);
    }
  }
}

}  // namespace forepanel
