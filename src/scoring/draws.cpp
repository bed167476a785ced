#include "forepanel/scoring/draws.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "forepanel/core/array.hpp"
#include "forepanel/core/parallel.hpp"
#include "sorting_network.hpp"

namespace forepanel {
namespace {

using network::lanes;

/// Enough neighbours to use whole cache lines when the draws are the first axis.
constexpr std::size_t batch = 4 * lanes;
constexpr std::size_t cache_line = 64;
/// Longer cells are sorted one at a time, which bounds the memory of a thread at 16 MB.
constexpr std::size_t max_rows = std::size_t{1} << 17;
/// Draws copied for one group before turning to the next, which may share their cache lines.
constexpr std::size_t stretch = 64;

template <class T>
void gather(const T* data, const std::ptrdiff_t* starts, std::ptrdiff_t stride, std::size_t begin,
            std::size_t end, double* rows) {
  for (std::size_t d = begin; d < end; ++d) {
    const T* draw = data + static_cast<std::ptrdiff_t>(d) * stride;
    std::array<double, lanes> row{};
    for (std::size_t lane = 0; lane < lanes; ++lane) row[lane] = draw[starts[lane]];
    for (std::size_t lane = 0; lane < lanes; ++lane) rows[d * lanes + lane] = row[lane];
  }
}

/// Sorts the lanes of one group; a lane with a draw that is not finite becomes NaN.
void sort_group(double* rows, std::size_t n_rows, std::size_t n_draws) {
  double zeros = 0;
#pragma omp simd reduction(+ : zeros)
  for (std::size_t i = 0; i < n_draws * lanes; ++i) zeros += rows[i] * 0;
  std::array<bool, lanes> spoilt{};
  for (std::size_t i = 0; std::isnan(zeros) && i < n_draws * lanes; ++i) {
    if (std::isfinite(rows[i])) continue;
    spoilt[i % lanes] = true;
    rows[i] = 0;
  }
  network::sort_columns(rows, n_rows, n_draws);
  for (std::size_t i = 0; std::isnan(zeros) && i < n_draws * lanes; ++i) {
    if (spoilt[i % lanes]) rows[i] = not_a_number;
  }
}

}  // namespace

void Draws::sorted(std::size_t cell, std::span<double> out) const {
  bool finite = true;
  for (std::size_t d = 0; d < n_draws; ++d) {
    out[d] = (*this)(cell, d);
    finite &= std::isfinite(out[d]);
  }
  if (finite) {
    std::sort(out.begin(), out.end());
  } else {
    std::fill(out.begin(), out.end(), not_a_number);
  }
}

DrawSorter::DrawSorter(const Draws& draws)
    : draws_(draws),
      n_rows_(std::bit_ceil(std::max(draws.n_draws, network::min_rows))),
      sorted_(draws.n_draws) {
  if (draws.n_draws == 0 || n_rows_ > max_rows) return;
  const std::size_t width = std::min(batch, draws.n_cells + lanes - 1);
  groups_.assign(width * n_rows_ + cache_line / sizeof(double), infinity);
}

std::size_t DrawSorter::grain(std::size_t n_draws) { return batch * grain_for(2 * n_draws + 40); }

std::span<const double> DrawSorter::operator()(std::size_t cell) {
  if (groups_.empty()) {
    draws_.sorted(cell, sorted_);
    return sorted_;
  }
  if (cell < first_ || cell >= end_) sort_from(cell);
  const double* column = group((cell - first_) / lanes) + (cell - first_) % lanes;
  for (std::size_t d = 0; d < sorted_.size(); ++d) sorted_[d] = column[d * lanes];
  return sorted_;
}

double* DrawSorter::group(std::size_t index) {
  const std::size_t to_line = -reinterpret_cast<std::uintptr_t>(groups_.data()) % cache_line;
  const std::size_t skipped = to_line / sizeof(double);
  return groups_.data() + skipped + index * n_rows_ * lanes;
}

void DrawSorter::sort_from(std::size_t first) {
  first_ = first;
  end_ = std::min(first + batch, draws_.n_cells);
  const std::size_t n_groups = (end_ - first + lanes - 1) / lanes;
  std::array<std::ptrdiff_t, batch> starts{};
  for (std::size_t i = 0; i < batch; ++i) starts[i] = draws_.start(std::min(first + i, end_ - 1));

  const std::size_t length = draws_.draw_stride == 1 ? draws_.n_draws : stretch;
  for (std::size_t begin = 0; begin < draws_.n_draws; begin += length) {
    const std::size_t end = std::min(begin + length, draws_.n_draws);
    for (std::size_t g = 0; g < n_groups; ++g) {
      if (draws_.singles != nullptr) {
        gather(draws_.singles, &starts[g * lanes], draws_.draw_stride, begin, end, group(g));
      } else {
        gather(draws_.data, &starts[g * lanes], draws_.draw_stride, begin, end, group(g));
      }
      if (end == draws_.n_draws) sort_group(group(g), n_rows_, draws_.n_draws);
    }
  }
}

}  // namespace forepanel
