#include "models/local/normal_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "forepanel/core/array.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {

MergedNormals::MergedNormals(std::span<const double> means, double sd) {
  constexpr double max_bins = 128;
  const auto [low, high] = std::ranges::minmax(means);
  const double width = std::max(sd, (high - low) / (max_bins - 1));
  if (!(width > 0 && std::isfinite(high - low))) {
    parts_.push_back({1, low, sd});
    return;
  }
  struct Bin {
    double count = 0;
    double sum = 0;  // Like the squares, in widths from `low`.
    double squares = 0;
  };
  std::vector<Bin> bins(static_cast<std::size_t>((high - low) / width) + 1);
  for (const double mean : means) {
    const double at = (mean - low) / width;
    Bin& bin = bins[static_cast<std::size_t>(at)];
    bin = {bin.count + 1, bin.sum + at, bin.squares + at * at};
  }
  for (const auto& [count, sum, squares] : bins) {
    if (count == 0) continue;
    const double center = sum / count;
    const double variance = std::max(squares / count - center * center, 1e-12);
    parts_.push_back({count / static_cast<double>(means.size()), low + width * center,
                      width * std::sqrt(variance + sd / width * sd / width)});
  }
}

double MergedNormals::quantile(double level, double score) const {
  double low = infinity;
  double high = -infinity;
  double x = 0;
  for (const auto& [weight, mean, sd] : parts_) {
    low = std::min(low, mean + sd * score);
    high = std::max(high, mean + sd * score);
    x += weight * (mean + sd * score);
  }
  // Newton's method, kept within the bracket.
  const double tolerance = 1e-9 * (high - low);
  for (int iteration = 0; iteration < 60 && low < high; ++iteration) {
    double excess = -level;
    double density = 0;
    for (const auto& [weight, mean, sd] : parts_) {
      const double z = (x - mean) / (sd * std::numbers::sqrt2);
      excess += weight * std::erfc(-z) / 2;
      density += weight * std::exp(-z * z) * std::numbers::inv_sqrtpi / (sd * std::numbers::sqrt2);
    }
    (excess < 0 ? low : high) = x;
    const double next = x - excess / density;
    if (std::abs(next - x) <= tolerance) break;
    x = next > low && next < high ? next : (low + high) / 2;
  }
  return x;
}

double MergedNormals::log_density(double x) const {
  double peak = -infinity;
  for (const Part& part : parts_) peak = std::max(peak, normal_log_density(x, part.mean, part.sd));
  if (!std::isfinite(peak)) return normal_log_density(x, parts_[0].mean, parts_[0].sd);
  double total = 0;
  for (const auto& [weight, mean, sd] : parts_) {
    total += weight * std::exp(normal_log_density(x, mean, sd) - peak);
  }
  return peak + std::log(total);
}

}  // namespace forepanel
