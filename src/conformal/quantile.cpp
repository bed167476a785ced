#include "forepanel/conformal/quantile.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forepanel/core/array.hpp"

namespace forepanel {
namespace {

/// Moves the values that pass `test` to the front and counts them. It has no branch on the
/// data, which would be mispredicted so often that it set the speed.
template <class T, class Test>
std::size_t move_forward(std::span<T> values, Test test) {
  std::size_t count = 0;
  for (T& slot : values) {
    const T value = slot;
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
  const WeightedScore* first = scores.data();
  const std::size_t n = scores.size();
#pragma omp simd reduction(+ : total)
  for (std::size_t i = 0; i < n; ++i) total += first[i].weight;
  return total;
}

/// The middle of three spread scores, or the true median once pivots have been unlucky for long.
double choose_pivot(std::span<WeightedScore> scores, int round) {
  const std::size_t n = scores.size();
  if (round >= 48) {
    const auto middle = scores.begin() + static_cast<std::ptrdiff_t>(n / 2);
    std::ranges::nth_element(scores, middle, {}, &WeightedScore::score);
    return middle->score;
  }
  const double first = scores[n / 4].score;
  const double last = scores[n - 1].score;
  return std::max(std::min(first, last), std::min(std::max(first, last), scores[n / 2].score));
}

struct Front {
  std::size_t count = 0;
  double weight = 0;
};

/// `move_forward` for weighted scores, which also adds up the weight that it moves.
template <class Test>
Front move_weight_forward(std::span<WeightedScore> scores, Test test) {
  const std::size_t count =
      move_forward(scores, [test](const WeightedScore& one) { return test(one.score); });
  return {count, total_weight(scores.first(count))};
}

}  // namespace

std::size_t conformal_floor(double alpha) { return forgiving_ceil(1 / alpha); }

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
  for (int round = 0; scores.size() > 1; ++round) {
    const double pivot = choose_pivot(scores, round);
    Front front = move_weight_forward(scores, [pivot](double score) { return score < pivot; });
    if (front.count > 0 && front.weight >= missing) {
      scores = scores.first(front.count);
      continue;
    }
    if (front.count == 0) {
      front = move_weight_forward(scores, [pivot](double score) { return score == pivot; });
      if (front.weight >= missing || front.count == scores.size()) return pivot;
    }
    missing -= front.weight;
    scores = scores.subspan(front.count);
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
