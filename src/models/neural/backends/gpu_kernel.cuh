#pragma once

// One kernel for a whole network. A block takes some rows through every layer, so blocks never
// wait for each other and a batch costs one launch.
//
// Each entry is summed as `multiply` sums it: in float32, in order of depth, with fused
// multiply-adds and the bias last. Matrix units would be faster but round their inputs, and the
// transfers take longer than this does anyway.

#include <cstddef>

#include "models/neural/backends/gpu_runtime.cuh"

namespace forepanel::neural::FOREPANEL_GPU_NAMESPACE {

constexpr int quad = 4;  ///< Floats in one load.
constexpr int threads_down = 8;
constexpr int threads_across = 16;
constexpr int block_threads = threads_down * threads_across;

/// A thread sums this many rows by this many quads, which alternate with those of other threads.
constexpr int own_rows = 8;
constexpr int own_quads = 2;

constexpr int tile_rows = threads_down * own_rows;
constexpr int tile_quads = threads_across * own_quads;
constexpr int tile_depth = 16;

/// A layer, as the kernel sees it.
struct Step {
  std::size_t weights;  ///< Where its (depth + 1, stride) matrix starts; the last row is the bias.
  int depth;
  int width;
  int stride;     ///< `width`, rounded up to quads.
  int source;     ///< Its first column in the inputs if it is first, else in the hidden values.
  int target;     ///< Its first column in the hidden values, unless it is last.
  int kept;       ///< Leading outputs that are also stored after the network's.
  bool is_first;  ///< In its branch,
  bool is_last;   ///< as is this.
  bool adds;      ///< To the outputs of an earlier branch.
};

/// A row-major matrix on the device.
struct Rows {
  float* data;
  int stride;

  __device__ float& at(int row, int column) const {
    return data[static_cast<std::size_t>(row) * stride + column];
  }
};

struct Work {
  const Step* steps;
  const float* weights;
  int n_steps;
  int n_rows;
  int n_outputs;
  Rows inputs;
  Rows hidden;
  Rows results;  ///< The outputs, then those that are kept.

  __device__ const float* weight(const Step& step, int row, int column) const {
    return weights + step.weights + static_cast<std::size_t>(row) * step.stride + column;
  }
};

struct alignas(16) Quad {
  float at[quad];
};

/// What a block holds of both sides of a product. Whatever lies outside them is 0.
struct Tiles {
  Quad left[tile_rows][tile_depth / quad + 1];  // Padded, to spread a column over the banks.
  Quad right[tile_depth][tile_quads];
};

/// A thread's share of the next tiles, which arrives while it multiplies the present ones.
struct Share {
  static constexpr int n_left = tile_rows * tile_depth / block_threads;
  static constexpr int n_right = tile_depth * tile_quads / block_threads;

  float left[n_left];
  Quad right[n_right];

  __device__ void fetch(const Work& work, const Step& step, int first_row, int first_column,
                        int first_k) {
    const Rows source = step.is_first ? work.inputs : work.hidden;
#pragma unroll
    for (int i = 0; i < n_left; ++i) {
      const int row = first_row + i * (block_threads / tile_depth) + threadIdx.x / tile_depth;
      const int k = first_k + threadIdx.x % tile_depth;
      left[i] = row < work.n_rows && k < step.depth ? source.at(row, step.source + k) : 0;
    }
#pragma unroll
    for (int i = 0; i < n_right; ++i) {
      const int k = first_k + i * (block_threads / tile_quads) + threadIdx.x / tile_quads;
      const int column = first_column + threadIdx.x % tile_quads * quad;
      right[i] = k < step.depth && column < step.width
                     ? *reinterpret_cast<const Quad*>(work.weight(step, k, column))
                     : Quad{};
    }
  }

  __device__ void put(Tiles& tiles) const {
#pragma unroll
    for (int i = 0; i < n_left; ++i) {
      const int row = i * (block_threads / tile_depth) + threadIdx.x / tile_depth;
      tiles.left[row][threadIdx.x % tile_depth / quad].at[threadIdx.x % quad] = left[i];
    }
#pragma unroll
    for (int i = 0; i < n_right; ++i) {
      const int k = i * (block_threads / tile_quads) + threadIdx.x / tile_quads;
      tiles.right[k][threadIdx.x % tile_quads] = right[i];
    }
  }
};

using Sums = float[own_rows][own_quads * quad];

__device__ inline void add_products(const Tiles& tiles, int down, int across, Sums& sums) {
#pragma unroll
  for (int k = 0; k < tile_depth; k += quad) {
    Quad left[own_rows];
#pragma unroll
    for (int i = 0; i < own_rows; ++i) left[i] = tiles.left[down + i * threads_down][k / quad];
#pragma unroll
    for (int d = 0; d < quad; ++d) {
      Quad right[own_quads];
#pragma unroll
      for (int q = 0; q < own_quads; ++q)
        right[q] = tiles.right[k + d][across + q * threads_across];
#pragma unroll
      for (int i = 0; i < own_rows; ++i) {
#pragma unroll
        for (int j = 0; j < own_quads * quad; ++j) {
          sums[i][j] = fmaf(left[i].at[d], right[j / quad].at[j % quad], sums[i][j]);
        }
      }
    }
  }
}

__device__ inline void store(const Work& work, const Step& step, int row, int column, float sum) {
  if (row >= work.n_rows || column >= step.width) return;
  sum += *work.weight(step, step.depth, column);
  if (!step.is_last) {
    work.hidden.at(row, step.target + column) = sum < 0 ? 0 : sum;
    return;
  }
  if (column < step.kept) work.results.at(row, work.n_outputs + column) = sum;
  float& output = work.results.at(row, column);
  output = step.adds ? output + sum : sum;
}

static __global__ void __launch_bounds__(block_threads) run_network(Work work) {
  __shared__ Tiles tiles;
  const int first_row = blockIdx.x * tile_rows;
  const int down = threadIdx.x / threads_across;
  const int across = threadIdx.x % threads_across;
  for (int s = 0; s < work.n_steps; ++s) {
    const Step step = work.steps[s];
    for (int first_column = 0; first_column < step.width; first_column += tile_quads * quad) {
      Sums sums = {};
      Share share;
      share.fetch(work, step, first_row, first_column, 0);
      for (int first_k = 0; first_k < step.depth; first_k += tile_depth) {
        share.put(tiles);
        __syncthreads();
        share.fetch(work, step, first_row, first_column, first_k + tile_depth);
        add_products(tiles, down, across, sums);
        __syncthreads();
      }
#pragma unroll
      for (int i = 0; i < own_rows; ++i) {
#pragma unroll
        for (int j = 0; j < own_quads * quad; ++j) {
          const int column = first_column + (across + j / quad * threads_across) * quad + j % quad;
          store(work, step, first_row + down + i * threads_down, column, sums[i][j]);
        }
      }
    }
    __syncthreads();  // The next layer reads what other threads stored.
  }
}

}  // namespace forepanel::neural::FOREPANEL_GPU_NAMESPACE
