#include "models/local/stl.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/array.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

/// Loess weights for `n` equally spaced points. Away from the ends they only slide along, so they
/// are computed once.
class LoessKernel {
 public:
  LoessKernel(std::size_t n, std::size_t window, bool is_linear)
      : n_(n), window_(window), is_linear_(is_linear), weights_(std::min(n, window)) {}

  /// Centres the weights on `x`, from -1 to n, and returns the point of the first one.
  std::size_t move_to(std::ptrdiff_t x) {
    const auto first =
        std::clamp<std::ptrdiff_t>(x - static_cast<std::ptrdiff_t>(window_ / 2), 0,
                                   static_cast<std::ptrdiff_t>(n_ - weights_.size()));
    if (const auto centre = static_cast<double>(x - first); centre != centre_) {
      centre_ = centre;
      weigh();
    }
    return static_cast<std::size_t>(first);
  }

  [[nodiscard]] std::span<const double> weights() const { return weights_; }

 private:
  void weigh() {
    const auto size = static_cast<int>(weights_.size());
    const std::size_t widening = (window_ - weights_.size()) / 2;
    const double reach = std::max(centre_, size - 1 - centre_) + static_cast<double>(widening);
    const double centre = centre_;
    double* weights = weights_.data();
    double sum = 0;
    double moment = 0;
    double second_moment = 0;
#pragma omp simd reduction(+ : sum, moment, second_moment)
    for (int j = 0; j < size; ++j) {
      const double x = j - centre;
      const double distance = std::abs(x) / reach;
      const double root = 1 - distance * distance * distance;
      weights[j] = root * root * root;
      sum += weights[j];
      moment += weights[j] * x;
      second_moment += weights[j] * x * x;
    }
    const double mean = moment / sum;
    const double variance = second_moment / sum - mean * mean;
    const double tilt = is_linear_ && variance > 1e-9 ? -mean / variance : 0;
    for (int j = 0; j < size; ++j) weights[j] *= (1 + tilt * (j - centre - mean)) / sum;
  }

  std::size_t n_;
  std::size_t window_;
  bool is_linear_;
  std::vector<double> weights_;
  double centre_ = not_a_number;
};

/// Local lines, fitted at every tenth of the window and joined, as the paper advises.
void smooth(std::span<const double> y, std::size_t window, std::span<double> out) {
  LoessKernel kernel(y.size(), window, true);
  const auto fit_at = [&](std::size_t t) {
    const double* values = y.data() + kernel.move_to(static_cast<std::ptrdiff_t>(t));
    const auto weights = kernel.weights();
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t j = 0; j < weights.size(); ++j) sum += weights[j] * values[j];
    return sum;
  };
  const std::size_t jump = (window + 9) / 10;
  out[0] = fit_at(0);
  for (std::size_t from = 0; from + 1 < y.size(); from += jump) {
    const std::size_t to = std::min(from + jump, y.size() - 1);
    out[to] = fit_at(to);
    const double slope = (out[to] - out[from]) / static_cast<double>(to - from);
    for (std::size_t t = from + 1; t < to; ++t) out[t] = out[t - 1] + slope;
  }
}

/// Smooths each phase across cycles. `out` has one more cycle at each end. Phases of equal length
/// share their weights, so the inner loop runs along a cycle.
void smooth_phases(std::span<const double> y, std::size_t period, std::size_t window,
                   std::span<double> out) {
  std::ranges::fill(out, 0);
  const auto smooth_block = [&](std::size_t begin, std::size_t end, std::size_t n_cycles) {
    LoessKernel kernel(n_cycles, window, false);
    for (std::size_t c = 0; begin < end && c < n_cycles + 2; ++c) {
      std::size_t source = kernel.move_to(static_cast<std::ptrdiff_t>(c) - 1) * period;
      for (const double weight : kernel.weights()) {
#pragma omp simd
        for (std::size_t p = begin; p < end; ++p) out[c * period + p] += weight * y[source + p];
        source += period;
      }
    }
  };
  const std::size_t n_longer = y.size() % period;
  smooth_block(0, n_longer, y.size() / period + 1);
  smooth_block(n_longer, period, y.size() / period);
}

/// Overwrites `x` with its moving averages, of which there are `width - 1` fewer.
std::span<double> average(std::span<double> x, std::size_t width) {
  const double share = 1 / static_cast<double>(width);
  double sum = std::accumulate(x.data(), x.data() + width, 0.0);
  for (std::size_t t = 0; t + width < x.size(); ++t) {
    const double change = x[t + width] - x[t];
    x[t] = sum * share;
    sum += change;
  }
  x[x.size() - width] = sum * share;
  return x.first(x.size() - width + 1);
}

}  // namespace

StlParts stl(std::span<const double> y, std::size_t period, std::size_t cycles) {
  const std::size_t n = y.size();
  const double span = 1.5 * static_cast<double>(period) / (1 - 1.5 / static_cast<double>(cycles));
  const std::size_t trend_window = static_cast<std::size_t>(std::ceil(span)) | 1U;
  // Centred values keep the running sums accurate, and give a constant series no season at all.
  const double origin = y[0];
  StlParts parts{std::vector<double>(n), std::vector<double>(n)};
  std::vector<double> rest(n);
  std::vector<double> phases(n + 2 * period);
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t t = 0; t < n; ++t) rest[t] = y[t] - origin - parts.trend[t];
    smooth_phases(rest, period, cycles, phases);
    std::ranges::copy(std::span(phases).subspan(period, n), parts.season.begin());
    // What survives a low-pass filter belongs to the trend.
    smooth(average(average(average(phases, period), period), 3), (period + 1) | 1U, rest);
    for (std::size_t t = 0; t < n; ++t) {
      parts.season[t] -= rest[t];
      rest[t] = y[t] - origin - parts.season[t];
    }
    smooth(rest, trend_window, parts.trend);
  }
  for (double& value : parts.trend) value += origin;
  return parts;
}

double seasonal_strength(std::span<const double> y, std::size_t period) {
  if (period < 2 || y.size() <= 2 * period) return 0;
  const StlParts parts = stl(y, period);
  const auto squares_about_mean = [](std::span<const double> x) {
    const double mean = mean_of(x);
    double squares = 0;
    for (const double value : x) squares += (value - mean) * (value - mean);
    return squares;
  };
  std::vector<double> rest(y.size());
  std::ranges::transform(y, parts.trend, rest.begin(), std::minus());
  const double detrended = squares_about_mean(rest);
  if (detrended <= 1e-20 * squares_about_mean(y)) return 0;
  std::ranges::transform(rest, parts.season, rest.begin(), std::minus());
  return std::max(0.0, 1 - squares_about_mean(rest) / detrended);
}

}  // namespace forepanel
