#include "forepanel/models/components/seasons.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "models/components/periodicity.hpp"

namespace forepanel {
namespace {

using Periods = std::span<const std::size_t>;

constexpr std::size_t longest_period = 400;
constexpr std::size_t longest_multiple = 60;

// These bound the work.
constexpr std::size_t most_series = 256;
constexpr std::size_t most_rows = 16'000;
constexpr std::size_t rows_per_series = 1600;
constexpr std::size_t cycles_per_series = 400;
constexpr std::size_t phases_per_cycle = 48;

/// Quarters, days, months, hours, half hours, weeks, quarter hours and five minutes.
constexpr std::array<std::size_t, 8> customary_periods = {4, 7, 12, 24, 48, 52, 96, 288};

// The evidence that a period needs. Those that are not customary are many, and seldom true.
constexpr double customary_bar = 2.7;
constexpr double wave_bar = 3.2;
constexpr double unusual_bar = 4.2;
/// With less evidence than this beyond a divisor, a period is a mere multiple of it.
constexpr double multiple_bar = 2;

/// How many cycles of `season` make the next customary cycle; 1 if there is none.
std::size_t customary_multiple(const Calendar& calendar, std::size_t season) {
  if (calendar.unit == Calendar::Unit::integer) {
    if (season == 5 || season == 7) return 52;
    return season % 24 == 0 && 1440 % season == 0 ? 7 : 1;
  }
  if (calendar.unit == Calendar::Unit::month) return 1;
  const double steps = static_cast<double>(season) * static_cast<double>(calendar.step);
  if (calendar.unit == Calendar::Unit::business_day) return steps == 5 ? 52 : 1;
  const double hours = 24 * steps / static_cast<double>(microseconds_per_day);
  return hours == 1 ? 24 : hours == 24 ? 7 : hours == 168 ? 52 : 1;
}

/// The mean of each of the last whole cycles. A missing value counts as its phase's usual one.
std::vector<double> cycle_means(std::span<const double> values, std::size_t season) {
  const std::size_t cycles = std::min(values.size() / season, cycles_per_series);
  values = values.last(cycles * season);
  const std::size_t stride = (season + phases_per_cycle - 1) / phases_per_cycle;
  std::vector<double> means(cycles);
  std::vector<double> counts(cycles);
  std::vector<double> phase_values(cycles);
  std::vector<double> usual;
  for (std::size_t phase = 0; phase < season; phase += stride) {
    for (std::size_t c = 0; c < cycles; ++c) phase_values[c] = values[c * season + phase];
    usual.push_back(mean_of(phase_values));
    for (std::size_t c = 0; c < cycles; ++c) {
      if (std::isnan(phase_values[c])) continue;
      means[c] += phase_values[c] - usual.back();
      ++counts[c];
    }
  }
  const double level = mean_of(usual);
  for (std::size_t c = 0; c < cycles; ++c) means[c] = level + means[c] / counts[c];
  return means;
}

/// A search for one period, in units of `season` rows.
class Search {
 public:
  /// Tries the `customary` periods, and all others up to `longest`.
  Search(const Panel& panel, std::size_t season, Periods customary, std::size_t longest)
      : customary_(customary), longest_(longest), tests_(candidates()) {
    std::vector<std::pair<std::uint64_t, std::size_t>> order;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      if (panel.length(i) / season >= Periodicity::fewest_values) {
        order.emplace_back(panel.key(i), i);
      }
    }
    // Many series may turn out to be flat or empty, so more are lined up than will be used.
    const std::size_t lined_up = std::min(order.size(), 8 * most_series);
    std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(lined_up));
    std::size_t rows = 0;
    for (const auto& [key, i] : std::span(order).first(lined_up)) {
      if (rows >= most_rows || tests_.n_series() >= most_series) break;
      const auto values = panel.values(i);
      const auto end = values.last(std::min(values.size(), rows_per_series));
      const auto read =
          season == 1 ? std::vector(end.begin(), end.end()) : cycle_means(values, season);
      if (tests_.add(read)) rows += read.size();
    }
  }

  /// The period, or 1.
  [[nodiscard]] std::size_t period() const {
    const std::size_t best = best_multiple(1);
    if (best == 1) return best_wave();
    // The strongest period may be a multiple of the true one, or only one of its harmonics.
    std::size_t period = least_divisor(best);
    for (std::size_t last = 0; last != period;) {
      last = period;
      period = best_multiple(period);
    }
    return period;
  }

 private:
  [[nodiscard]] bool is_customary(std::size_t period) const {
    return std::ranges::find(customary_, period) != customary_.end();
  }

  [[nodiscard]] double bar(std::size_t period) const {
    return is_customary(period) ? customary_bar : unusual_bar;
  }

  [[nodiscard]] std::vector<Periodicity::Candidate> candidates() const {
    std::vector<Periodicity::Candidate> all;
    for (const std::size_t period : customary_)
      all.push_back({.period = period, .cycles = 1.5, .as_wave = period >= 12});
    for (std::size_t period = 2; period <= longest_; ++period) {
      if (!is_customary(period)) all.push_back({.period = period, .cycles = 2.5});
    }
    return all;
  }

  /// The multiple of `base` that adds most clearly to it; `base` if none does.
  [[nodiscard]] std::size_t best_multiple(std::size_t base) const {
    std::size_t best = base;
    double best_margin = 0;
    for (const auto& candidate : candidates()) {
      const std::size_t period = candidate.period;
      if (period % base != 0 || period == base) continue;
      // What comes on top of a customary period is usually a second season.
      const bool settled = is_customary(base);
      if (settled && (!is_customary(period) || period > 3 * base)) continue;
      const double margin = tests_.evidence(period, base) - (settled ? unusual_bar : bar(period));
      if (margin <= best_margin) continue;
      best = period;
      best_margin = margin;
    }
    return best;
  }

  /// The customary period whose sine wave is clearest; 1 if none is clear.
  [[nodiscard]] std::size_t best_wave() const {
    const auto evidence = [this](std::size_t period) { return tests_.wave_evidence(period); };
    const auto best = std::ranges::max_element(customary_, {}, evidence);
    return best != customary_.end() && evidence(*best) > wave_bar ? *best : 1;
  }

  /// The shortest divisor of `period` that explains as much, or else that is a season within it.
  [[nodiscard]] std::size_t least_divisor(std::size_t period) const {
    for (std::size_t divisor = 2; divisor <= std::min(period / 2, longest_); ++divisor) {
      if (period % divisor != 0 || tests_.evidence(divisor) < bar(divisor)) continue;
      if (tests_.evidence(period, divisor) < multiple_bar) return divisor;
    }
    for (const std::size_t divisor : customary_) {
      const bool is_week = period == 7 * divisor || (divisor == 7 && period == 364);
      if (is_week && tests_.evidence(divisor) >= bar(divisor)) return divisor;
    }
    return period;
  }

  Periods customary_;
  std::size_t longest_;
  Periodicity tests_;
};

}  // namespace

std::vector<int> find_seasons(const Panel& panel) {
  const Calendar& calendar = panel.calendar();
  auto season = static_cast<std::size_t>(calendar.season_length);
  if (season == 1 && !calendar.is_dated()) {
    season = Search(panel, 1, customary_periods, longest_period).period();
  }
  if (season == 1) return {};

  const std::size_t customary = customary_multiple(calendar, season);
  const Periods expected(&customary, customary > 1 ? 1 : 0);
  const std::size_t longest = calendar.is_dated() ? 1 : longest_multiple;
  const std::size_t multiple = Search(panel, season, expected, longest).period();
  if (multiple == 1) return {static_cast<int>(season)};
  return {static_cast<int>(season), static_cast<int>(season * multiple)};
}

}  // namespace forepanel
