#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

class Reader;
class Writer;

/// A row-major array of floats or doubles whose first axis is the series. Copies share it.
///
/// Kernels take one series at a time as doubles, so they are written and compiled once.
class Reals {
 public:
  using Extents = std::vector<std::size_t>;

  Reals() = default;

  /// Takes over an array.
  template <std::size_t Rank>
  Reals(Array<double, Rank> array) : shape_(array.shape().begin(), array.shape().end()) {
    const auto owner = std::make_shared<Array<double, Rank>>(std::move(array));
    data_ = {owner, owner->data()};
  }

  /// Memory that its owner may still change; `data` keeps it alive.
  [[nodiscard]] static Reals borrow(std::shared_ptr<const void> data, Extents shape,
                                    bool is_single);
  /// To be filled by `set_row`.
  [[nodiscard]] static Reals uninitialized(Extents shape, bool is_single);

  [[nodiscard]] const Extents& shape() const { return shape_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return shape_[axis]; }
  [[nodiscard]] std::size_t row_size() const;
  [[nodiscard]] std::size_t size_bytes() const;
  [[nodiscard]] const void* data() const { return data_.get(); }
  [[nodiscard]] bool is_single() const { return is_single_; }
  [[nodiscard]] bool is_borrowed() const { return is_borrowed_; }
  /// False for a default-constructed array.
  [[nodiscard]] bool is_given() const { return !shape_.empty(); }

  /// One element, by its position in memory.
  [[nodiscard]] double operator[](std::size_t i) const {
    return is_single_ ? static_cast<const float*>(data())[i]
                      : static_cast<const double*>(data())[i];
  }

  /// One series. Doubles are not copied; floats are widened into `buffer`.
  [[nodiscard]] std::span<const double> row(std::size_t series, std::vector<double>& buffer) const;

  /// Fills one series of an `uninitialized` array, from element `offset` of its row on.
  void set_row(std::size_t series, std::span<const double> values, std::size_t offset = 0);

  /// A checksum of one series, to notice that borrowed memory has changed.
  [[nodiscard]] std::uint64_t fingerprint(std::size_t series) const;

  /// This array, or a copy if it is borrowed.
  [[nodiscard]] Reals owned() const;

  void save(Writer& writer) const;
  [[nodiscard]] static Reals load(Reader& reader);

 private:
  [[nodiscard]] std::size_t item_size() const { return is_single_ ? 4 : 8; }

  std::shared_ptr<const void> data_;
  Extents shape_;
  bool is_single_ = false;
  bool is_borrowed_ = false;
};

/// "(8, 30, 24)"
[[nodiscard]] std::string shape_text(std::span<const std::size_t> shape);

/// `value` as an array of the given precision would hold it.
[[nodiscard]] inline double rounded(double value, bool is_single) {
  return is_single ? static_cast<float>(value) : value;
}

}  // namespace forepanel
