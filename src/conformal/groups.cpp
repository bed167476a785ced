// Coverage within groups of entries: labelled ones, and bins of magnitude.

#include <bit>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "conformal/judged.hpp"
#include "forepanel/conformal/diagnostics.hpp"

namespace forepanel {
namespace {

constexpr std::size_t max_bins = 1'000'000;

struct Sums {
  double count = 0;
  double covered = 0;
  double width = 0;
};

/// Series to a block, so that the blocks' own tables of `n_slots` cost less than their entries.
std::size_t grain_for_tables(const Reals& truths, std::size_t n_slots) {
  return std::max(truths.extent(0) / 16, (20'000 + 4 * n_slots) / (truths.row_size() + 1)) + 1;
}

/// `group_of(series, judged, i)` is asked only of the entries that count.
template <class GroupOf>
GroupCoverage tally_groups(const Reals& intervals, const Reals& truths, std::size_t n_groups,
                           const GroupOf& group_of) {
  const std::size_t grain = grain_for_tables(truths, n_groups);
  std::vector<std::vector<Sums>> blocks(truths.extent(0) / grain + 1);
  parallel_blocks(truths.extent(0), grain, [&](std::size_t begin, std::size_t end) {
    JudgedRows rows(intervals, truths);
    std::vector<Sums> sums(n_groups);
    std::vector<double> covered(truths.row_size());
    for (std::size_t series = begin; series < end; ++series) {
      const Judged one = rows.read(series);
      // Apart, since this loop is vectorised and the next would branch on every miss.
#pragma omp simd
      for (std::size_t i = 0; i < one.size; ++i) covered[i] = one.known(i) - 1 + one.covered(i);
      for (std::size_t i = 0; i < one.size; ++i) {
        if (covered[i] < 0) continue;
        Sums& group = sums[group_of(series, one, i)];
        group.count += 1;
        group.covered += covered[i];
        group.width += one.upper(i) - one.lower(i);
      }
    }
    blocks[begin / grain] = std::move(sums);
  });

  GroupCoverage result;
  for (std::size_t group = 0; group < n_groups; ++group) {
    Sums all;
    for (const std::vector<Sums>& sums : blocks) {
      if (sums.empty()) continue;
      all.count += sums[group].count;
      all.covered += sums[group].covered;
      all.width += sums[group].width;
    }
    result.coverage.push_back(mean_or_nan(all.covered, all.count));
    result.mean_width.push_back(mean_or_nan(all.width, all.count));
    result.count.push_back(static_cast<std::int64_t>(all.count));
  }
  return result;
}

/// `number_labels` for labels that are read as a `Key`: an integer of their width, or text.
template <class Key>
std::vector<std::int64_t> number_keys(std::string_view labels, std::size_t width,
                                      std::span<std::uint32_t> groups) {
  std::vector<std::int64_t> firsts;
  std::unordered_map<Key, std::uint32_t> numbers;
  // Most labellings are a few small numbers or short words, which this cache serves.
  std::array<const std::pair<const Key, std::uint32_t>*, 1024> recent{};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    Key key{};
    std::uint64_t digest = 0;
    if constexpr (std::is_integral_v<Key>) {
      std::memcpy(&key, labels.data() + i * width, sizeof key);
      digest = key;
    } else {
      key = labels.substr(i * width, width);
      for (std::size_t at = 0; at < width; at += 4) {  // NumPy's characters have four bytes.
        digest = 31 * digest + static_cast<unsigned char>(key[at]);
      }
    }
    auto& entry = recent[digest * 0x9e3779b97f4a7c15U >> 54U];
    if (entry == nullptr || entry->first != key) {
      entry = &*numbers.try_emplace(key, static_cast<std::uint32_t>(firsts.size())).first;
      if (numbers.size() > firsts.size()) firsts.push_back(static_cast<std::int64_t>(i));
    }
    groups[i] = entry->second;
  }
  return firsts;
}

double magnitude(const Judged& one, std::size_t i, bool by_truth) {
  const double value = by_truth ? one.truths[i] : (one.lower(i) + one.upper(i)) / 2;
  return std::isnan(value) ? infinity : std::abs(value);
}

/// Puts the values at the ascending `ranks` where sorting would. `values` start at rank `first`.
void select_ranks(std::span<double> values, std::size_t first, std::span<const std::size_t> ranks) {
  if (ranks.empty()) return;
  const std::size_t middle = ranks.size() / 2;
  const std::size_t at = ranks[middle] - first;
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(at));
  select_ranks(values.first(at), first, ranks.first(middle));
  select_ranks(values.subspan(at + 1), first + at + 1, ranks.subspan(middle + 1));
}

/// The quantiles of the magnitudes at 0, 1 / `n_bins`, ..., 1, interpolated linearly.
///
/// The bits of non-negative doubles sort as they do. One pass counts the magnitudes by their
/// leading bits, and a second keeps only the buckets that hold a wanted rank.
std::vector<double> bin_edges(const Reals& intervals, const Reals& truths, std::size_t n_bins,
                              bool by_truth) {
  const bool is_large = truths.extent(0) * truths.row_size() > 500'000;
  const unsigned shift = is_large ? 45 : 49;
  const std::size_t n_buckets = std::size_t{1} << (63 - shift);
  const std::size_t grain = grain_for_tables(truths, 4 * n_buckets);
  const std::size_t n_blocks = truths.extent(0) / grain + 1;
  const auto visit = [&](const auto& task) {
    parallel_blocks(truths.extent(0), grain, [&](std::size_t begin, std::size_t end) {
      JudgedRows rows(intervals, truths);
      const std::size_t block = begin / grain;
      for (std::size_t series = begin; series < end; ++series) {
        const Judged one = rows.read(series);
        for (std::size_t i = 0; i < one.size; ++i) {
          if (one.known(i) == 0) continue;
          const double value = magnitude(one, i, by_truth);
          task(block, std::bit_cast<std::uint64_t>(value) >> shift, value);
        }
      }
    });
  };

  Array<std::size_t, 2> slots({n_blocks, n_buckets}, 0);
  visit([&](std::size_t block, std::size_t bucket, double) { ++slots(block, bucket); });
  const std::size_t count = std::reduce(slots.flat().begin(), slots.flat().end());
  std::vector<double> edges(n_bins + 1, not_a_number);
  if (count == 0) return edges;

  std::vector<std::size_t> ranks;  // Those below and above each edge.
  for (std::size_t k = 0; k <= n_bins; ++k) {
    const double level =
        k == n_bins ? 1 : static_cast<double>(k) * (1 / static_cast<double>(n_bins));
    edges[k] = level * static_cast<double>(count - 1);
    ranks.push_back(static_cast<std::size_t>(edges[k]));
    ranks.push_back(std::min(ranks.back() + 1, count - 1));
  }
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());

  // From here on, a slot is where its block writes the bucket's next value.
  std::vector<std::size_t> places;                        // Of `ranks` among the kept values.
  std::vector<std::pair<std::size_t, std::size_t>> ends;  // Of each kept bucket's values and ranks.
  std::vector<std::uint8_t> is_kept(n_buckets);
  std::size_t n_kept = 0;
  for (std::size_t bucket = 0, seen = 0; seen < count; ++bucket) {
    const std::size_t first = seen;
    for (std::size_t block = 0; block < n_blocks; ++block) {
      seen += std::exchange(slots(block, bucket), n_kept + seen - first);
    }
    while (places.size() < ranks.size() && ranks[places.size()] < seen) {
      places.push_back(n_kept + ranks[places.size()] - first);
      is_kept[bucket] = 1;
    }
    if (is_kept[bucket] != 0) ends.emplace_back(n_kept += seen - first, places.size());
  }
  auto kept = Array<double, 1>::uninitialized({n_kept});
  visit([&](std::size_t block, std::size_t bucket, double value) {
    if (is_kept[bucket] != 0) kept(slots(block, bucket)++) = value;
  });
  ends.insert(ends.begin(), {0, 0});
  parallel_each(ends.size() - 1, is_large ? 1 : ends.size(), [&](std::size_t i) {
    const auto [first, first_rank] = ends[i];
    select_ranks(kept.flat().subspan(first, ends[i + 1].first - first), first,
                 std::span(places).subspan(first_rank, ends[i + 1].second - first_rank));
  });

  for (double& edge : edges) {
    const auto rank = static_cast<std::size_t>(edge);
    const auto at = static_cast<std::size_t>(std::ranges::lower_bound(ranks, rank) - ranks.begin());
    const double weight = edge - static_cast<double>(rank);
    const double below = kept(places[at]);
    const double above = weight > 0 ? kept(places[at + 1]) : below;
    edge = std::isinf(above) ? above : std::lerp(below, above, weight);
  }
  return edges;
}

}  // namespace

std::vector<std::int64_t> number_labels(std::string_view labels, std::size_t width,
                                        std::span<std::uint32_t> groups) {
  require(labels.size() == width * groups.size(), "each truth needs one label");
  if (width == 1) return number_keys<std::uint8_t>(labels, width, groups);
  if (width == 4) return number_keys<std::uint32_t>(labels, width, groups);
  if (width == 8) return number_keys<std::uint64_t>(labels, width, groups);
  return number_keys<std::string_view>(labels, width, groups);
}

GroupCoverage coverage_by_group(const Reals& intervals, const Reals& truths,
                                std::span<const std::uint32_t> groups, std::size_t n_groups) {
  require_judgeable(intervals, truths);
  require(groups.size() == truths.extent(0) * truths.row_size(), "each truth needs one group");
  return tally_groups(intervals, truths, n_groups,
                      [&](std::size_t series, const Judged& one, std::size_t i) {
                        const std::size_t group = groups[series * one.size + i];
                        if (group < n_groups) return group;
                        fail(ErrorCode::invalid_argument, "there is no group ", group);
                      });
}

GroupCoverage coverage_by_magnitude(const Reals& intervals, const Reals& truths, std::size_t n_bins,
                                    std::string_view by) {
  require(n_bins >= 2 && n_bins <= max_bins, "`n_bins` must be from 2 to ", max_bins, ", not ",
          n_bins);
  require(by == "truth" || by == "midpoint", "`by` must be truth or midpoint, not ", by);
  require_judgeable(intervals, truths);
  const bool by_truth = by == "truth";
  std::vector<double> edges = bin_edges(intervals, truths, n_bins, by_truth);
  GroupCoverage result =
      tally_groups(intervals, truths, n_bins, [&](std::size_t, const Judged& one, std::size_t i) {
        const double value = magnitude(one, i, by_truth);
        std::size_t bin = 0;  // A binary search without branches, which would be mispredicted.
        for (std::size_t left = n_bins; left > 1; left -= left / 2) {
          bin += static_cast<std::size_t>(edges[bin + left / 2] <= value) * (left / 2);
        }
        return bin;
      });
  result.edges = std::move(edges);
  return result;
}

}  // namespace forepanel
