#include "forepanel/conformal/quantile.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forepanel/core/array.hpp"

namespace forepanel {
namespace {

/// A ceiling that forgives rounding: 1 / (1 - 0.9) is 10.000000000000002 in doubles.
std::size_t forgiving_ceil(double x) {
  return static_cast<std::size_t>(std::clamp(std::ceil(x - 1e-9), 0.0, 0x1p62));
}

/// Moves the values that pass `test` to the front and counts them. It has no branch on the
/// data, which would be mispredicted so often that it set the speed.
template <class Test>
std::size_t move_forward(std::span<double> values, Test test) {
  std::size_t count = 0;
  for (double& slot : values) {
    const double value = slot;
    slot = values[count];
    values[count] = value;
    count += test(value) ? 1 : 0;
  }
  return count;
}

/// The one of five spread values that most likely lies just on the near side of `position`.
double choose_pivot(std::span<const double> values, std::size_t position) {
  const std::size_t n = values.size();
  std::array sample{values[0], values[n / 4], values[n / 2], values[n - 1 - n / 4], values[n - 1]};
  for (std::size_t i = 1; i < sample.size(); ++i) {
    for (std::size_t j = i; j > 0; --j) {
      const double low = std::min(sample[j - 1], sample[j]);
      sample[j] = std::max(sample[j - 1], sample[j]);
      sample[j - 1] = low;
    }
  }
  return sample[1 + 3 * position / n];
}

double total_weight(std::span<const WeightedScore> scores) {
  double total = 0;
  for (const WeightedScore& one : scores) total += one.weight;
  return total;
}

}  // namespace

std::size_t conformal_floor(double alpha) { return forgiving_ceil(1 / alpha); }

std::size_t conformal_rank(std::size_t n, double alpha) {
  return forgiving_ceil((1 - alpha) * static_cast<double>(n + 1));
}

double conformal_quantile(std::span<double> scores, double alpha) {
  const std::size_t rank = conformal_rank(scores.size(), alpha);
  if (rank > scores.size()) return infinity;
  return rank == 0 ? -infinity : order_statistic(scores, rank - 1);
}

double order_statistic(std::span<double> values, std::size_t position) {
  // Quickselect; the library's selection takes over if the pivots are unlucky for too long.
  for (int round = 0; round < 64; ++round) {
    if (position == 0) return *std::ranges::min_element(values);
    if (position + 1 == values.size()) return *std::ranges::max_element(values);
    const double pivot = choose_pivot(values, position);
    std::size_t count = move_forward(values, [pivot](double value) { return value < pivot; });
    if (position < count) {
      values = values.first(count);
      continue;
    }
    if (count == 0) {
      count = move_forward(values, [pivot](double value) { return value == pivot; });
      if (position < count) return pivot;
    }
    values = values.subspan(count);
    position -= count;
  }
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(position));
  return values[position];
}

double weighted_conformal_quantile(std::span<WeightedScore> scores, double test_weight,
                                   double alpha) {
  const double total = total_weight(scores);
  double missing = weighted_target(total, test_weight, alpha);
  if (total <= 0 || missing > total) return infinity;
  // Halving around the median takes linear time in all.
  while (scores.size() > 1) {
    const std::size_t half = scores.size() / 2;
    std::ranges::nth_element(scores, scores.begin() + static_cast<std::ptrdiff_t>(half), {},
                             &WeightedScore::score);
    const double lower_weight = total_weight(scores.first(half));
    if (lower_weight >= missing) {
      scores = scores.first(half);
    } else {
      missing -= lower_weight;
      scores = scores.subspan(half);
    }
  }
  return scores[0].score;
}

double effective_sample_size(std::span<const WeightedScore> scores) {
  double largest = 0;
  for (const WeightedScore& one : scores) largest = std::max(largest, one.weight);
  if (largest == 0) return 0;
  double sum = 0;
  double squares = 0;
  for (const WeightedScore& one : scores) {
    const double weight = one.weight / largest;  // Squares of the weights could overflow.
    sum += weight;
    squares += weight * weight;
  }
  return sum * sum / squares;
}

}  // namespace forepanel
