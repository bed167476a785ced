#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace forepanel {

/// Borrowed draws of many cells. Strides count elements, so either axis may come first.
struct Draws {
  const double* data = nullptr;
  std::size_t n_cells = 0;
  std::size_t n_draws = 0;
  std::ptrdiff_t cell_stride = 0;
  std::ptrdiff_t draw_stride = 1;
  const float* singles = nullptr;          ///< If set, stands in for `data`.
  const std::ptrdiff_t* starts = nullptr;  ///< (cell); if set, stands in for `cell_stride`.

  /// Where the first draw of a cell lies.
  [[nodiscard]] std::ptrdiff_t start(std::size_t cell) const {
    return starts != nullptr ? starts[cell] : static_cast<std::ptrdiff_t>(cell) * cell_stride;
  }

  [[nodiscard]] double operator()(std::size_t cell, std::size_t draw) const {
    const std::ptrdiff_t at = start(cell) + static_cast<std::ptrdiff_t>(draw) * draw_stride;
    return singles != nullptr ? static_cast<double>(singles[at]) : data[at];
  }

  /// Copies one cell's draws to `out`, ascending. If one is not finite, all become NaN.
  void sorted(std::size_t cell, std::span<double> out) const;
};

/// Gives what `Draws::sorted` does, many times faster if cells are asked for in order: it sorts
/// neighbouring cells side by side, one in each lane of a vector. Use one for each thread.
class DrawSorter {
 public:
  explicit DrawSorter(const Draws& draws);

  /// A number of cells that is worth a thread and wastes no lanes.
  [[nodiscard]] static std::size_t grain(std::size_t n_draws);

  /// Valid until the next call.
  [[nodiscard]] std::span<const double> operator()(std::size_t cell);

 private:
  void sort_from(std::size_t first);
  [[nodiscard]] double* group(std::size_t index);

  Draws draws_;
  std::size_t n_rows_;  ///< The draws, padded to a power of two.
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  std::vector<double> groups_;  ///< (group, row, lane), the cells from `first_` to `end_`
  std::vector<double> sorted_;  ///< (draw)
};

}  // namespace forepanel
