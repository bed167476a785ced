#include "models/cleaning.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/array.hpp"

namespace forepanel {

bool is_sparse(std::span<const double> y) {
  const auto zeros = std::ranges::count(y, 0.0);
  return 10 * zeros > 3 * std::ranges::count_if(y, [](double value) { return !std::isnan(value); });
}

void append_filled(std::vector<double>& filled, std::span<const double> values,
                   std::size_t season) {
  if (filled.empty()) filled.reserve(values.size());
  for (const double y : values) {
    if (!std::isnan(y)) {
      filled.push_back(y);
    } else if (!filled.empty()) {
      filled.push_back(filled[filled.size() - (filled.size() >= season ? season : 1)]);
    }
  }
}

void keep_last(std::vector<double>& values, std::size_t count) {
  const auto kept = std::span(values).last(std::min(count, values.size()));
  values = std::vector(kept.begin(), kept.end());
}

void remove_spikes(std::span<double> y, std::size_t season) {
  if (y.size() < std::max<std::size_t>(12, 2 * season)) return;
  double highest = -infinity;
  double high = -infinity;  // The second highest.
  double lowest = infinity;
  double low = infinity;
  for (const double value : y) {
    if (value > high) {
      high = std::min(value, highest);
      highest = std::max(value, highest);
    }
    if (value < low) {
      low = std::max(value, lowest);
      lowest = std::min(value, lowest);
    }
  }
  const double room = 3 * (high - low);
  if (!(room > 0) || (highest <= high + room && lowest >= low - room) || is_sparse(y)) return;
  for (std::size_t t = 0; t < y.size(); ++t) {
    const double cut = std::clamp(y[t], low - room, high + room);
    if (cut == y[t] || std::isnan(y[t])) continue;
    const double nearby = t >= season ? y[t - season] : y[t + season];
    y[t] = t + 1 == y.size() ? cut : std::clamp(nearby, low, high);
  }
}

}  // namespace forepanel
