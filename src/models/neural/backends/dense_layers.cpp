#include "models/neural/backends/dense_layers.hpp"

#include <algorithm>
#include <vector>

#include "forepanel/core/parallel.hpp"

namespace forepanel::neural {

void forward(const DenseLayers& layers, std::size_t count, const FillRow& fill,
             const ReadRow& read) {
  const std::size_t rows = layers.batch_rows(count);
  // A long task reuses its batches and keeps a device busy, but each thread needs a few tasks.
  const std::size_t per_task = std::clamp<std::size_t>(count / (4 * rows * thread_count()), 1, 16);
  parallel_blocks(count, rows * per_task, [&](std::size_t begin, std::size_t end) {
    const std::size_t n_batches = (end - begin + rows - 1) / rows;
    const auto first_of = [&](std::size_t i) { return begin + i * rows; };
    const auto size_of = [&](std::size_t i) { return std::min(rows, end - first_of(i)); };
    std::vector<std::unique_ptr<Batch>> ring(layers.is_asynchronous() && n_batches > 1 ? 2 : 1);
    for (auto& batch : ring) batch = layers.make_batch(size_of(0));

    for (std::size_t i = 0; i < n_batches + ring.size(); ++i) {
      Batch& batch = *ring[i % ring.size()];
      if (i >= ring.size()) {
        const std::size_t done = i - ring.size();
        batch.wait();
        for (std::size_t row = 0; row < size_of(done); ++row) {
          read(first_of(done) + row, batch.outputs(row), batch.last_branch(row));
        }
      }
      if (i < n_batches) {
        for (std::size_t row = 0; row < size_of(i); ++row) {
          fill(first_of(i) + row, batch.inputs(row));
        }
        batch.start(size_of(i));
      }
    }
  });
}

}  // namespace forepanel::neural
