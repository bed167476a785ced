#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace forepanel::neural {

/// A float32 matrix, zero at first, laid out so that products need no packing.
///
/// Rows start on cache lines and are padded with zeros to whole lines. They lie an odd number of
/// lines apart, so that a column of lines spreads over all sets of the cache.
class Matrix {
 public:
  static constexpr std::size_t line = 16;  ///< Floats in a cache line.

  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }

  [[nodiscard]] std::span<float> operator[](std::size_t row) {
    return {data_.get() + row * stride_, columns_};
  }
  [[nodiscard]] std::span<const float> operator[](std::size_t row) const {
    return {data_.get() + row * stride_, columns_};
  }

 private:
  struct Free {
    void operator()(float* data) const;
  };

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  std::unique_ptr<float[], Free> data_;
};

/// Rows `begin` to `end - 1` of a matrix.
struct RowRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The left side of a product: entry (i, k) is `data[i * row_step + k * depth_step]`.
struct Factor {
  const float* data = nullptr;
  std::size_t row_step = 0;
  std::size_t depth_step = 0;
  std::size_t depth = 0;

  [[nodiscard]] static Factor of(const Matrix& matrix);
  [[nodiscard]] static Factor ones(std::size_t depth);

  /// The transpose of the first `rows` rows.
  [[nodiscard]] Factor transposed(std::size_t rows) const {
    return {data, depth_step, row_step, rows};
  }
};

/// What happens to a product before it is stored.
struct Finish {
  const float* bias = nullptr;   ///< A row of a matrix, added to every row.
  bool rectify = false;          ///< Negative entries become 0.
  const Matrix* gate = nullptr;  ///< Entries become 0 where this is not positive.
};

/// Sets `rows` of `out` to those of `left` times the first `left.depth` rows of `right`.
///
/// Every entry is summed in order of depth, so it does not depend on how rows are split up.
void multiply(const Factor& left, const Matrix& right, RowRange rows, Matrix& out,
              const Finish& finish = {});

/// Fills the columns of `out` with the first rows of `source`.
void transpose(const Matrix& source, Matrix& out);

}  // namespace forepanel::neural
