#include "models/local/seasonal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

/// The mean departure at each phase from a centred moving average of one cycle.
std::vector<double> decompose(std::span<const double> y, std::size_t m, bool is_multiplicative) {
  std::vector<double> index(m);
  std::vector<double> count(m);
  const std::size_t half = m / 2;
  double window = std::accumulate(y.data(), y.data() + 2 * half, 0.0);
  for (std::size_t t = half, p = half % m; t + half < y.size(); ++t) {
    window += y[t + half];
    // An even cycle is centred by giving half weight to each end.
    const double ends = m % 2 == 0 ? (y[t - half] + y[t + half]) / 2 : 0;
    const double trend = (window - ends) / static_cast<double>(m);
    index[p] += is_multiplicative ? y[t] / trend : y[t] - trend;
    count[p] += 1;
    window -= y[t - half];
    if (++p == m) p = 0;
  }
  for (std::size_t p = 0; p < m; ++p) index[p] /= count[p];
  const double mean = mean_of(index);
  for (double& value : index) value = is_multiplicative ? value / mean : value - mean;
  return index;
}

}  // namespace

bool is_seasonal(std::span<const double> y, std::size_t m) {
  if (m < 2 || y.size() < 3 * m) return false;
  const double mean = mean_of(y);
  std::vector<double> centred(y.size());
  std::ranges::transform(y, centred.begin(), [mean](double value) { return value - mean; });
  if (std::ranges::adjacent_find(y, std::not_equal_to()) == y.end()) return false;
  const double variance = dot_product(centred, centred);
  const auto correlation = [&](std::size_t lag) {
    return dot_product(std::span(centred).subspan(lag), centred) / variance;
  };
  const double seasonal = correlation(m);
  // Each shorter lag raises the bar, so the test can fail early.
  const double limit = seasonal * seasonal * static_cast<double>(y.size()) / (1.645 * 1.645);
  double bar = 1;
  for (std::size_t lag = 1; lag < m && bar < limit; ++lag) {
    const double r = correlation(lag);
    bar += 2 * r * r;
  }
  return bar < limit;
}

std::vector<double> interpolated(std::span<const double> y) {
  std::vector<double> filled(y.begin(), y.end());
  for (std::size_t t = 0; t < y.size(); ++t) {
    if (!std::isnan(y[t])) continue;
    std::size_t end = t;
    while (end < y.size() && std::isnan(y[end])) ++end;
    if (t == 0 && end == y.size()) break;
    const double before = y[t > 0 ? t - 1 : end];
    const double after = end < y.size() ? y[end] : before;
    const double slope = (after - before) / static_cast<double>(end - t + 1);
    for (double steps = 1; t < end; ++t, ++steps) filled[t] = before + slope * steps;
  }
  return filled;
}

SeasonalIndex SeasonalIndex::of(std::span<const double> y, std::size_t m,
                                std::optional<Seasonality> forced) {
  const std::vector<double> filled = interpolated(y);
  if (m < 2 || !(forced || is_seasonal(filled, m))) return {};
  if (y.size() < 2 * m) {
    fail(ErrorCode::too_short, "a forced `seasonality` needs two cycles, ", 2 * m, " values");
  }
  const bool is_positive = std::ranges::min(filled) > 0;
  if (forced == Seasonality::multiplicative && !is_positive) {
    fail(ErrorCode::invalid_data,
         "a multiplicative season needs positive values; use `seasonality=additive`");
  }
  const bool is_multiplicative = is_positive && forced != Seasonality::additive;
  return {decompose(filled, m, is_multiplicative), is_multiplicative};
}

std::vector<double> SeasonalIndex::remove(std::span<const double> y) {
  std::vector<double> adjusted(y.begin(), y.end());
  for (double& value : adjusted) {
    value = is_multiplicative ? value / index[phase] : value - index[phase];
    if (++phase == index.size()) phase = 0;
  }
  return adjusted;
}

void SeasonalIndex::restore(std::span<double> values) const {
  std::size_t p = phase;
  for (double& value : values) {
    value = is_multiplicative ? value * index[p] : value + index[p];
    if (++p == index.size()) p = 0;
  }
}

}  // namespace forepanel
