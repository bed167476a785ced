#include "models/lanes/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "forepanel/core/numerics.hpp"

namespace forepanel::lanes {
namespace {

constexpr int steps_per_side = 16;
constexpr double score_step = 0.25;

/// The mixture's probability up to `x`, with or without `x` itself.
double probability(View<const double, 2> parts, std::span<const double> levels, double x,
                   bool inclusive) {
  double sum = 0;
  for (std::size_t part = 0; part < parts.extent(0); ++part) {
    const auto knots = parts[part];
    const auto next =
        inclusive ? std::ranges::upper_bound(knots, x) : std::ranges::lower_bound(knots, x);
    const auto j = static_cast<std::size_t>(next - knots.begin());
    if (j == knots.size()) {
      sum += 1;
    } else if (j > 0) {
      sum += std::lerp(levels[j - 1], levels[j], (x - knots[j - 1]) / (knots[j] - knots[j - 1]));
    }
  }
  return sum / static_cast<double>(parts.extent(0));
}

}  // namespace

Grid Grid::with(std::span<const double> own_levels) {
  Grid grid{.levels = {own_levels.begin(), own_levels.end()}};
  for (int k = -steps_per_side; k <= steps_per_side; ++k) {
    grid.levels.push_back(std::erfc(-k * score_step / std::numbers::sqrt2) / 2);
  }
  std::ranges::sort(grid.levels);
  grid.levels.erase(std::unique(grid.levels.begin(), grid.levels.end()), grid.levels.end());
  for (const double level : grid.levels) grid.scores.push_back(normal_quantile(level));
  return grid;
}

double Grid::interpolate(std::span<const double> quantiles, double score) const {
  const auto above = std::upper_bound(scores.begin() + 1, scores.end() - 1, score);
  const auto j = static_cast<std::size_t>(above - scores.begin()) - 1;
  const double width = scores[j + 1] - scores[j];
  return std::lerp(quantiles[j], quantiles[j + 1], width > 0 ? (score - scores[j]) / width : 0);
}

void mix(View<const double, 2> parts, std::span<const double> levels, std::span<double> out) {
  std::vector<double> knots(parts.flat().begin(), parts.flat().end());
  if (!std::ranges::all_of(knots, [](double knot) { return std::isfinite(knot); })) {
    std::ranges::fill(out, not_a_number);
    return;
  }
  std::ranges::sort(knots);
  auto high = knots.begin();
  for (std::size_t k = 0; k < levels.size(); ++k) {
    high = std::partition_point(high, knots.end() - 1, [&](double knot) {
      return probability(parts, levels, knot, true) < levels[k];
    });
    out[k] = *high;
    if (high == knots.begin()) continue;
    // The distribution function is linear between two knots, and may jump at the upper one.
    const double low = *(high - 1);
    const double from = probability(parts, levels, low, true);
    const double to = probability(parts, levels, *high, false);
    if (to > levels[k]) out[k] = std::lerp(low, *high, (levels[k] - from) / (to - from));
  }
}

}  // namespace forepanel::lanes
