#include "forepanel/core/variates.hpp"

#include <boost/random/poisson_distribution.hpp>
#include <cmath>
#include <cstdint>

#include "forepanel/core/array.hpp"

namespace forepanel {
namespace {

/// Marsaglia and Tsang (2000), for a shape of at least 1. It needs no tangent, unlike Boost's.
double cubed_normal(Random& random, double shape) {
  const double d = shape - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double z = random.normal();
    const double root = 1 + c * z;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = random.uniform();
    if (u < 1 - 0.0331 * z * z * z * z) return d * v;
    if (std::log(u) < 0.5 * z * z + d * (1 - v + std::log(v))) return d * v;
  }
}

}  // namespace

double draw_gamma(Random& random, double shape) {
  if (shape == 0) return 0;
  if (std::isnan(shape) || shape < 0) return not_a_number;
  if (shape > 1e32) return shape;  // The spread is below the rounding error.
  if (shape >= 1) return cubed_normal(random, shape);
  const double larger = cubed_normal(random, shape + 1);
  return larger * std::pow(random.uniform(), 1 / shape);
}

double draw_poisson(Random& random, double mean) {
  if (mean == 0) return 0;
  if (std::isnan(mean) || mean < 0) return not_a_number;
  if (mean > 1e32) return mean;
  // Here the rejection test would lose its digits, and the skewness is under 1e-5.
  if (mean > 1e10) return std::round(mean + std::sqrt(mean) * random.normal());
  return static_cast<double>(boost::random::poisson_distribution<std::int64_t>(mean)(random));
}

}  // namespace forepanel
