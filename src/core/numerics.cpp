#include "forepanel/core/numerics.hpp"

#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "forepanel/core/array.hpp"

namespace forepanel {

double normal_quantile(double probability) {
  using namespace boost::math::policies;
  const policy<promote_double<false>, overflow_error<ignore_error>> in_doubles;
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, in_doubles);
}

double normal_log_density(double x, double mean, double sd) {
  if (sd == 0) return x == mean ? infinity : -infinity;
  const double z = (x - mean) / sd;
  return -0.5 * (z * z + std::log(2 * std::numbers::pi)) - std::log(sd);
}

double dot_product(std::span<const double> a, std::span<const double> b) {
  std::array<double, 8> sums{};
  const std::size_t whole = a.size() - a.size() % sums.size();
  for (std::size_t t = 0; t < whole; t += sums.size()) {
#pragma omp simd
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += a[t + k] * b[t + k];
  }
  double total = 0;
  for (std::size_t t = whole; t < a.size(); ++t) total += a[t] * b[t];
  for (const double sum : sums) total += sum;
  return total;
}

double mean_of(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    sum += std::isnan(value) ? 0 : value;
    count += std::isnan(value) ? 0 : 1;
  }
  return count > 0 ? sum / count : not_a_number;
}

}  // namespace forepanel
