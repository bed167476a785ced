#include "forepanel/backtest/eras.hpp"

#include <algorithm>
#include <map>

namespace forepanel {
namespace {

/// Each era costs a fit of every shared model.
constexpr std::size_t most_eras = 4;
/// An era must gain as much as serving this share of the series afresh.
constexpr double least_gain = 0.02;
constexpr std::size_t most_candidates = 200;

struct End {
  Time moment;
  double n_series;
  double worth = 0;  ///< Of the best era so far: 1 at this end, 1/2 a horizon before it.
};

}  // namespace

Time moment_after(const Panel& panel, std::size_t series, std::size_t rows) {
  const auto count = static_cast<std::int64_t>(rows);
  if (panel.calendar().is_dated()) return panel.time(series, count - 1);
  return count - static_cast<std::int64_t>(panel.length(series));
}

std::size_t rows_known(const Panel& panel, std::size_t series, Time moment) {
  if (panel.calendar().is_dated()) return panel.rows_until(series, moment);
  const auto length = static_cast<std::int64_t>(panel.length(series));
  return static_cast<std::size_t>(std::clamp<std::int64_t>(length + moment, 0, length));
}

Panel known_at(const Panel& panel, Time moment) {
  std::vector<Slice> slices(panel.n_series());
  for (std::size_t i = 0; i < slices.size(); ++i) slices[i] = {i, 0, rows_known(panel, i, moment)};
  return panel.slice(slices);
}

std::vector<Era> find_eras(const Panel& panel, std::size_t horizon) {
  std::vector<Time> last(panel.n_series());
  std::map<Time, double> counts;
  for (std::size_t i = 0; i < last.size(); ++i) {
    last[i] = moment_after(panel, i, panel.length(i));
    counts[last[i]] += 1;
  }
  std::vector<End> ends;
  ends.reserve(counts.size());
  for (const auto& [moment, count] : counts) ends.push_back({moment, count});
  std::vector<Time> sorted = last;
  std::ranges::sort(sorted);
  std::vector<Time> candidates;
  for (std::size_t k = 0; k < sorted.size(); k += 1 + sorted.size() / most_candidates) {
    if (candidates.empty() || candidates.back() != sorted[k]) candidates.push_back(sorted[k]);
  }

  const auto worth = [&](Time era, const End& end) {
    if (era > end.moment) return 0.0;
    const auto age = static_cast<double>(panel.calendar().floor_steps(era, end.moment));
    return 1 / (1 + age / static_cast<double>(horizon));
  };
  const auto gain = [&](Time era) {
    double sum = 0;
    for (const End& end : ends) sum += end.n_series * std::max(worth(era, end) - end.worth, 0.0);
    return sum;
  };
  std::vector<Time> moments;
  while (moments.size() < most_eras && !candidates.empty()) {
    const Time best = std::ranges::max(candidates, {}, gain);
    if (!moments.empty() && gain(best) < least_gain * static_cast<double>(last.size())) break;
    for (End& end : ends) end.worth = std::max(end.worth, worth(best, end));
    moments.push_back(best);
  }
  std::ranges::sort(moments);

  std::vector<Era> eras;
  eras.reserve(moments.size());
  for (const Time moment : moments) eras.push_back({.moment = moment});
  for (std::size_t i = 0; i < last.size(); ++i) {
    if (const auto era = latest_until(moments, last[i])) eras[*era].series.push_back(i);
  }
  return eras;
}

std::optional<std::size_t> latest_until(std::span<const Time> moments, Time cutoff) {
  const auto count = std::ranges::upper_bound(moments, cutoff) - moments.begin();
  return count > 0 ? std::optional(static_cast<std::size_t>(count - 1)) : std::nullopt;
}

}  // namespace forepanel
