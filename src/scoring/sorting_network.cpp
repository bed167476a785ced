// A bitonic sorting network (Batcher 1968). It has no branch on the values, so ties and heavy
// tails cost nothing, and each comparison serves all lanes. Up to three of its stages run between
// a load and a store, since stores would otherwise set the pace.

#include "sorting_network.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace forepanel::network {
namespace {

using Pair = std::array<std::size_t, 2>;

// clang-format off
/// Sorts 8 values (Knuth, The Art of Computer Programming 3, section 5.3.4).
constexpr std::array<Pair, 19> sort_8{{
    {0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6}, {5, 7}, {1, 2}, {5, 6},
    {0, 4}, {1, 5}, {2, 6}, {3, 7}, {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}}};
/// The first three stages of merging two ascending runs.
constexpr std::array<Pair, 12> fold_8{{
    {0, 7}, {1, 6}, {2, 5}, {3, 4}, {0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7}}};
/// Three, two or one of the later stages, each of which halves a bitonic run.
constexpr std::array<Pair, 12> split_8{{
    {0, 4}, {1, 5}, {2, 6}, {3, 7}, {0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7}}};
constexpr std::array<Pair, 4> split_4{{{0, 2}, {1, 3}, {0, 1}, {2, 3}}};
constexpr std::array<Pair, 1> split_2{{{0, 1}}};
// clang-format on

using Row = double __attribute__((vector_size(lanes * sizeof(double)), aligned(8), may_alias));

/// Orders `Pairs` of `Count` rows: half of them `step` apart from `low`, and half from `high`.
template <const auto& Pairs, std::size_t Count>
[[gnu::always_inline]] inline void exchange(Row* low, Row* high, std::size_t step) {
  constexpr std::size_t half = Count / 2;
  Row held[Count];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the attributes.
#pragma GCC unroll 4
  for (std::size_t k = 0; k < half; ++k) {
    held[k] = low[k * step];
    held[half + k] = high[k * step];
  }
#pragma GCC unroll 19
  for (const auto& [i, j] : Pairs) {
    const Row a = held[i];
    const Row b = held[j];
    held[i] = a < b ? a : b;
    held[j] = b < a ? a : b;
  }
#pragma GCC unroll 4
  for (std::size_t k = 0; k < half; ++k) {
    low[k * step] = held[k];
    high[k * step] = held[half + k];
  }
}

/// Splits each bitonic run of `run` rows into `Count` runs, and returns their length.
template <const auto& Pairs, std::size_t Count>
std::size_t split(Row* rows, std::size_t run, std::size_t n_used) {
  const std::size_t step = run / Count;
  for (Row* first = rows; first < rows + n_used; first += run) {
    for (Row* row = first; row < first + step; ++row) {
      exchange<Pairs, Count>(row, row + run / 2, step);
    }
  }
  return step;
}

/// Merges the ascending halves of `n_rows` rows.
void merge(Row* rows, std::size_t n_rows, std::size_t n_used) {
  std::size_t run = n_rows / 8;
  for (std::size_t i = 0; i < run; ++i) {
    exchange<fold_8, 8>(rows + i, rows + n_rows / 2 + (run - 1 - i), run);
  }
  if (run == 2) run = split<split_2, 2>(rows, run, n_used);
  while (run > 1) {
    run = std::countr_zero(run) % 3 == 0 ? split<split_8, 8>(rows, run, n_used)
                                         : split<split_4, 4>(rows, run, n_used);
  }
}

}  // namespace

void sort_columns(double* rows, std::size_t n_rows, std::size_t n_used) {
  Row* const all = reinterpret_cast<Row*>(rows);
  // A run is merged as soon as both its halves are done, while they are still in the cache.
  for (std::size_t first = 0; first < n_used; first += min_rows) {
    exchange<sort_8, 8>(all + first, all + first + 4, 1);
    const std::size_t end = std::min(first + min_rows, n_used);
    for (std::size_t run = 2 * min_rows; run <= n_rows; run *= 2) {
      const std::size_t used = ((end - 1) & (run - 1)) + 1;
      if (used < run && end < n_used) break;
      if (used > run / 2) merge(all + end - used, run, used);
    }
  }
}

}  // namespace forepanel::network
