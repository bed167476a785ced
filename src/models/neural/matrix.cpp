#include "models/neural/matrix.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <new>
#include <utility>

namespace forepanel::neural {
namespace {

constexpr std::align_val_t alignment{Matrix::line * sizeof(float)};

// Eigen's own product packs both sides on each call, which is slow at these small shapes. Its
// packets still give one kernel for AVX2, NEON and WebAssembly.
namespace simd = Eigen::internal;
using Packet = simd::find_best_packet<float, Matrix::line / 2>::type;
constexpr std::size_t lanes = simd::unpacket_traits<Packet>::size;

void store(Packet sum, std::size_t row, std::size_t column, Matrix& out, const Finish& finish) {
  const Packet zero = simd::pset1<Packet>(0);
  if (finish.bias != nullptr) sum = simd::padd(sum, simd::pload<Packet>(finish.bias + column));
  if (finish.rectify) sum = simd::pmax(sum, zero);
  if (finish.gate != nullptr) {
    const Packet gate = simd::pload<Packet>((*finish.gate)[row].data() + column);
    sum = simd::pand(sum, simd::pcmp_lt(zero, gate));
  }
  simd::pstore(out[row].data() + column, sum);
}

void prefetch(const Matrix& matrix, RowRange rows, std::size_t column) {
  if (column >= matrix.columns()) return;
  for (std::size_t row = rows.begin; row < rows.end; ++row) simd::prefetch(&matrix[row][column]);
}

void prefetch(const Factor& factor, std::size_t row) {
  const float* const entries = factor.data + row * factor.row_step;
  for (std::size_t k = 0; k < factor.depth; ++k) simd::prefetch(entries + k * factor.depth_step);
}

/// A block of the product, two packets wide and one row for each `I`, summed in registers.
template <std::size_t... I>
void multiply_block(const Factor& left, const Matrix& right, std::size_t row, std::size_t column,
                    Matrix& out, const Finish& finish) {
  Packet low[] = {(static_cast<void>(I), simd::pset1<Packet>(0))...};
  Packet high[] = {low[I]...};
  const float* a = left.data + row * left.row_step;
  const float* b = right[0].data() + column;
  const std::size_t stride = right.stride();
  for (std::size_t k = 0; k < left.depth; ++k) {
    const Packet b_low = simd::pload<Packet>(b + k * stride);
    const Packet b_high = simd::pload<Packet>(b + k * stride + lanes);
    const auto add = [&](std::size_t i, Packet& sum_low, Packet& sum_high) {
      const Packet factor = simd::pset1<Packet>(a[i * left.row_step + k * left.depth_step]);
      sum_low = simd::pmadd(factor, b_low, sum_low);
      sum_high = simd::pmadd(factor, b_high, sum_high);
    };
    (add(I, low[I], high[I]), ...);
  }
  (store(low[I], row + I, column, out, finish), ...);
  (store(high[I], row + I, column + lanes, out, finish), ...);
}

}  // namespace

Matrix::Matrix(std::size_t rows, std::size_t columns)
    : rows_(rows), columns_(columns), stride_(((columns + line - 1) / line * line) | line) {
  const std::size_t size = rows * stride_;
  data_.reset(static_cast<float*>(::operator new[](size * sizeof(float), alignment)));
  std::uninitialized_fill_n(data_.get(), size, 0.0F);
}

void Matrix::Free::operator()(float* data) const { ::operator delete[](data, alignment); }

Factor Factor::of(const Matrix& matrix) {
  return {matrix[0].data(), matrix.stride(), 1, matrix.columns()};
}

Factor Factor::ones(std::size_t depth) {
  static constexpr float one = 1;
  return {&one, 0, 0, depth};
}

void multiply(const Factor& left, const Matrix& right, RowRange rows, Matrix& out,
              const Finish& finish) {
  if (rows.begin == rows.end) return;
  // Another core has often just written `right`, and the processor does not foresee a walk down
  // its columns. So each block asks for some lines of the next column, and likewise on a transposed
  // `left`.
  const std::size_t lines_per_block = 1 + 6 * left.depth / (rows.end - rows.begin);
  prefetch(right, {0, left.depth}, 0);
  for (std::size_t column = 0; column < out.columns(); column += 2 * lanes) {
    std::size_t row = rows.begin;
    // Six rows fill the registers and four still keep the units busy, so 8 splits as 4 + 4.
    for (std::size_t k = 0; row + 6 <= rows.end && row + 8 != rows.end; row += 6) {
      const std::size_t from = std::exchange(k, std::min(k + lines_per_block, left.depth));
      prefetch(right, {from, k}, column + Matrix::line);
      if (column == 0 && left.row_step == 1 && row + Matrix::line < rows.end) {
        prefetch(left, row + Matrix::line);
      }
      multiply_block<0, 1, 2, 3, 4, 5>(left, right, row, column, out, finish);
    }
    for (; row + 4 <= rows.end; row += 4) {
      multiply_block<0, 1, 2, 3>(left, right, row, column, out, finish);
    }
    for (; row < rows.end; ++row) multiply_block<0>(left, right, row, column, out, finish);
  }
}

void transpose(const Matrix& source, Matrix& out) {
  // Padding makes it safe to read and write whole packets along the rows of both.
  for (std::size_t row = 0; row < out.columns(); row += lanes) {
    for (std::size_t column = 0; column < out.rows(); column += lanes) {
      simd::PacketBlock<Packet, lanes> block;
      for (std::size_t i = 0; i < lanes; ++i) {
        block.packet[i] = row + i < out.columns() ? simd::pload<Packet>(&source[row + i][column])
                                                  : simd::pset1<Packet>(0);
      }
      simd::ptranspose(block);
      for (std::size_t i = 0; i < lanes; ++i) {
        if (column + i < out.rows()) simd::pstore(&out[column + i][row], block.packet[i]);
      }
    }
  }
}

}  // namespace forepanel::neural
