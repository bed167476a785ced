#include "pipeline/sample.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "forepanel/core/random.hpp"
#include "pipeline/roster.hpp"

namespace forepanel {
namespace {

/// These bound the memory of the sample's backtests.
constexpr std::size_t most_cells = 800'000;
constexpr std::size_t most_series = 4096;
constexpr std::size_t least_series = 16;

}  // namespace

std::uint64_t sample_rank(std::uint64_t key, std::int64_t seed) {
  return Random(static_cast<std::uint64_t>(seed), key)();
}

std::size_t sample_size(const RunOptions& options) {
  const std::size_t n_windows = std::max(options.cutoffs.size(), most_windows);
  return std::clamp(most_cells / (n_windows * static_cast<std::size_t>(options.horizon)),
                    least_series, most_series);
}

Sample Sample::none_of(const Panel& panel) {
  Sample sample{.others = std::vector<std::size_t>(panel.n_series())};
  std::iota(sample.others.begin(), sample.others.end(), 0);
  return sample;
}

Sample Sample::of(const Panel& panel, const RunOptions& options) {
  std::vector<std::pair<std::uint64_t, std::size_t>> ranked(panel.n_series());
  for (std::size_t i = 0; i < ranked.size(); ++i)
    ranked[i] = {sample_rank(panel.key(i), options.seed), i};
  const std::size_t size = std::min(sample_size(options), ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(size));
  Sample sample;
  for (std::size_t k = 0, rows = 0; k < size && rows < most_sample_rows; ++k) {
    sample.teachers.push_back(ranked[k].second);
    rows += panel.length(ranked[k].second);
  }
  for (std::size_t k = sample.teachers.size(); k < ranked.size(); ++k) {
    sample.others.push_back(ranked[k].second);
  }
  std::ranges::sort(sample.others);
  if (!sample.others.empty()) sample.limit = ranked[sample.teachers.size() - 1].first;
  return sample;
}

}  // namespace forepanel
