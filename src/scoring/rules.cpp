#include "forepanel/scoring/rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

/// The mean loss of the seasonal naive forecast within each prefix of the history.
template <class Loss>
std::vector<double> naive_losses(std::span<const double> history, int season_length,
                                 std::span<const std::size_t> lengths, const Loss& loss) {
  require(season_length >= 1, "`season_length` must be at least 1, not ", season_length);
  require(std::is_sorted(lengths.begin(), lengths.end()) &&
              (lengths.empty() || lengths.back() <= history.size()),
          "the prefixes of a history must ascend and lie within it");
  const auto lag = static_cast<std::size_t>(season_length);
  std::vector<double> scales;
  scales.reserve(lengths.size());
  double sum = 0;
  std::size_t pairs = 0;
  std::size_t t = lag;
  for (const std::size_t length : lengths) {
    for (; t < length; ++t) {
      const double change = loss(history[t], history[t - lag]);
      if (std::isnan(change)) continue;
      sum += change;
      ++pairs;
    }
    scales.push_back(pairs == 0 ? not_a_number : sum / static_cast<double>(pairs));
  }
  return scales;
}

}  // namespace

double weighted_interval_score(double observed, double median, std::span<const double> lower,
                               std::span<const double> upper, std::span<const double> alphas) {
  double sum = absolute_error(observed, median);
  for (std::size_t k = 0; k < alphas.size(); ++k) {
    sum += alphas[k] * interval_score(observed, lower[k], upper[k], alphas[k]);
  }
  return sum / static_cast<double>(2 * alphas.size() + 1);
}

DensityScore density_score(std::span<const double> log_densities) {
  double largest = -infinity;
  for (const double value : log_densities) {
    if (std::isnan(value)) return {not_a_number, not_a_number};
    largest = std::max(largest, value);
  }
  if (std::isinf(largest)) return {largest, largest < 0 ? 0 : not_a_number};
  double sum = 0;
  double squares = 0;
  for (const double value : log_densities) {
    const double weight = std::exp(value - largest);
    sum += weight;
    squares += weight * weight;
  }
  return {largest + std::log(sum / static_cast<double>(log_densities.size())), sum * sum / squares};
}

double pit(double observed, std::span<const double> draws, double jitter) {
  std::size_t below = 0;
  std::size_t tied = 0;
  std::size_t above = 0;
  for (const double draw : draws) {
    below += draw < observed ? 1 : 0;
    tied += draw == observed ? 1 : 0;
    above += draw > observed ? 1 : 0;
  }
  if (below + tied + above < draws.size()) return not_a_number;
  return (static_cast<double>(below) + jitter * static_cast<double>(tied + 1)) /
         static_cast<double>(draws.size() + 1);
}

double crps_of_sorted(double observed, std::span<const double> draws, bool fair) {
  // The rank weights sum to zero, so errors may replace draws; a large level then costs no digits.
  const auto count = static_cast<int>(draws.size());
  const double* draw = draws.data();
  double distance = 0;
  double spread = 0;
#pragma omp simd reduction(+ : distance, spread)
  for (int i = 0; i < count; ++i) {
    const double error = draw[i] - observed;
    distance += std::abs(error);
    spread += (2.0 * i + 1 - count) * error;
  }
  return (distance - spread / (fair ? count - 1 : count)) / count;
}

double quantile_of_sorted(std::span<const double> draws, double level) {
  const double position = level * static_cast<double>(draws.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, draws.size() - 1);
  return std::lerp(draws[below], draws[above], position - static_cast<double>(below));
}

double mase_scale(std::span<const double> history, int season_length) {
  return mase_scales(history, season_length, std::array{history.size()})[0];
}

std::vector<double> mase_scales(std::span<const double> history, int season_length,
                                std::span<const std::size_t> lengths) {
  return naive_losses(history, season_length, lengths,
                      [](double y, double before) { return absolute_error(y, before); });
}

std::vector<double> rmsse_scales(std::span<const double> history, int season_length,
                                 std::span<const std::size_t> lengths) {
  auto scales = naive_losses(history, season_length, lengths,
                             [](double y, double before) { return squared_error(y, before); });
  for (double& scale : scales) scale = std::sqrt(scale);
  return scales;
}

}  // namespace forepanel
