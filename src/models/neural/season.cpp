#include "models/neural/season.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace forepanel::neural {
namespace {

constexpr std::size_t longest_season = 400;
constexpr std::size_t rows_per_series = 2000;
constexpr std::size_t enough_rows = 40'000;

/// Adds a series' variogram to `total` (lag), scaled so that all series count alike.
void add_variogram(std::span<const double> values, std::span<double> total) {
  std::vector<double> own(total.size());
  for (std::size_t lag = 1; lag < own.size(); ++lag) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t row = lag; row < values.size(); ++row) {
      sum += std::abs(values[row] - values[row - lag]);
    }
    own[lag] = sum / static_cast<double>(values.size() - lag);
  }
  const double size = std::accumulate(own.begin(), own.end(), 0.0);
  if (size == 0) return;
  for (std::size_t lag = 1; lag < own.size(); ++lag) total[lag] += own[lag] / size;
}

}  // namespace

std::size_t find_season(const Panel& panel, std::span<const std::size_t> order,
                        std::size_t longest) {
  longest = std::min(longest, longest_season);
  std::vector<double> variogram(longest + longest / 2 + 1);
  std::size_t rows = 0;
  for (const std::size_t i : order) {
    if (rows >= enough_rows) break;
    const auto values = panel.values(i).last(std::min(panel.length(i), rows_per_series));
    if (values.size() < 2 * variogram.size()) continue;
    add_variogram(values, variogram);
    rows += values.size();
  }
  if (rows == 0) return 1;

  // A dip is measured against half a cycle to either side, which cancels a trend.
  std::vector<double> depths(longest + 1);
  for (std::size_t lag = 2; lag <= longest; ++lag) {
    if (variogram[lag] >= std::min(variogram[lag - 1], variogram[lag + 1])) continue;
    const double beside = (variogram[lag - lag / 2] + variogram[lag + lag / 2]) / 2;
    if (beside > 0) depths[lag] = 1 - variogram[lag] / beside;
  }
  const double deepest = std::ranges::max(depths);
  const double chance = 0.03 + 4 / std::sqrt(static_cast<double>(rows));
  if (deepest < chance) return 1;
  // Multiples of the period dip about as deeply as it does.
  const auto first = std::ranges::find_if(depths, [&](double d) { return d >= 0.7 * deepest; });
  return static_cast<std::size_t>(first - depths.begin());
}

}  // namespace forepanel::neural
