#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

namespace forepanel::neural {

/// One thread's rows on their way through a back end: filled, started, waited for, read, and
/// then perhaps filled again.
class Batch {
 public:
  virtual ~Batch() = default;

  /// It holds anything at first.
  [[nodiscard]] virtual std::span<float> inputs(std::size_t row) = 0;

  /// Begins to compute the first `rows` rows.
  virtual void start(std::size_t rows) = 0;
  virtual void wait() {}

  [[nodiscard]] virtual std::span<const float> outputs(std::size_t row) const = 0;

  /// The outputs of the last branch alone: at least as many as `Backend::load` was told to keep.
  [[nodiscard]] virtual std::span<const float> last_branch(std::size_t row) const = 0;
};

/// A network's weights, where a back end computes with them. Immutable, so threads share it freely.
class DenseLayers {
 public:
  virtual ~DenseLayers() = default;

  /// The size of batch that suits it, for `count` rows in all.
  [[nodiscard]] virtual std::size_t batch_rows(std::size_t count) const = 0;

  /// Whether `Batch::start` returns early, so that a thread can fill another batch meanwhile.
  [[nodiscard]] virtual bool is_asynchronous() const { return false; }

  /// A batch with room for `rows` rows. It must not outlive this object.
  [[nodiscard]] virtual std::unique_ptr<Batch> make_batch(std::size_t rows) const = 0;
};

/// Sets every input of an item.
using FillRow = std::function<void(std::size_t item, std::span<float> inputs)>;
using ReadRow = std::function<void(std::size_t item, std::span<const float> outputs,
                                   std::span<const float> last_branch)>;

/// Sends items 0 to `count - 1` through `layers`, on all threads. One thread fills and reads an
/// item, and which items share a batch does not depend on the threads.
void forward(const DenseLayers& layers, std::size_t count, const FillRow& fill,
             const ReadRow& read);

}  // namespace forepanel::neural
