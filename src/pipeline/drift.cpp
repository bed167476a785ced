#include "pipeline/drift.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "forepanel/core/text.hpp"

namespace forepanel {
namespace {

/// A stretch is so many consecutive times.
constexpr std::size_t stretch_length = 3;
constexpr std::int64_t least_cells = 12;
constexpr double large_bias = 0.05;
constexpr double large_shortfall = 0.15;

/// The sums over each stretch of one source's outcomes; over all, if there are fewer.
std::vector<Marks> stretches_of(const Tally& tally, Source source) {
  std::vector<const Marks*> times;
  for (const auto& [key, marks] : tally.by_time) {
    if (key.first == source) times.push_back(&marks);
  }
  const std::size_t length = std::min(stretch_length, times.size());
  std::vector<Marks> stretches(times.empty() ? 0 : times.size() - length + 1);
  for (std::size_t k = 0; k < stretches.size(); ++k) {
    for (std::size_t j = k; j < k + length; ++j) stretches[k].add(*times[j]);
  }
  return stretches;
}

std::int64_t percent(double share) { return std::llround(100 * std::abs(share)); }

}  // namespace

void note_drift(const Tally& tally, std::span<const double> coverages, Notes& notes) {
  const std::vector<Marks> issued = stretches_of(tally, Source::issued);
  if (issued.empty() || issued.back().n_cells < least_cells) return;
  const Marks& latest = issued.back();
  const std::vector<Marks> usual = stretches_of(tally, Source::backtest);
  const auto is_unheard_of = [&](double large, const auto& size_of) {
    const double size = size_of(latest);
    return size > large && std::isfinite(size) &&
           std::ranges::none_of(usual, [&](const Marks& one) { return size_of(one) >= size; });
  };
  constexpr const char* way_out = "; if the change is here to stay, update with `refit`.";
  if (is_unheard_of(large_bias, [](const Marks& marks) { return std::abs(marks.bias()); })) {
    notes.push_back({"", "drift",
                     concat("The issued forecasts have lately been ", percent(latest.bias()),
                            "% too ", latest.bias() > 0 ? "high" : "low",
                            ", more than at any time in the backtests", way_out)});
  }
  if (coverages.empty()) return;
  const std::size_t narrowest = coverages.size() - 1;
  const auto shortfall = [&](const Marks& marks) {
    return coverages[0] / 100 - marks.coverage(narrowest);
  };
  if (is_unheard_of(large_shortfall, shortfall)) {
    notes.push_back(
        {"", "drift",
         concat("The issued ", coverages[0], "% bounds have lately held ",
                percent(latest.coverage(narrowest)),
                "% of the outcomes, fewer than at any time in the backtests", way_out)});
  }
}

}  // namespace forepanel
