#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace forepanel {

/// A subset of cells, one bit each. Sets that meet must have the same size.
class CellSet {
 public:
  CellSet() = default;

  /// The empty subset of `size` cells.
  explicit CellSet(std::size_t size) : words_((size + 63) / 64) {}

  template <class Predicate>
  [[nodiscard]] static CellSet where(std::size_t size, const Predicate& holds) {
    CellSet set(size);
    for (std::size_t begin = 0; begin < size; begin += 64) {
      std::uint64_t word = 0;
      for (std::size_t bit = 0; bit < 64 && begin + bit < size; ++bit) {
        word |= static_cast<std::uint64_t>(holds(begin + bit)) << bit;
      }
      set.words_[begin / 64] = word;
    }
    return set;
  }

  void insert(std::size_t cell) { words_[cell / 64] |= std::uint64_t{1} << (cell % 64); }

  [[nodiscard]] bool contains(std::size_t cell) const {
    return ((words_[cell / 64] >> (cell % 64)) & 1U) != 0;
  }

  [[nodiscard]] std::size_t count() const {
    std::size_t total = 0;
    for (const std::uint64_t word : words_) total += static_cast<std::size_t>(std::popcount(word));
    return total;
  }

  /// How many of the cells `begin` to `end - 1` it holds.
  [[nodiscard]] std::size_t count(std::size_t begin, std::size_t end) const {
    std::size_t total = 0;
    for (std::size_t w = begin / 64; w * 64 < end; ++w) {
      std::uint64_t word = words_[w];
      if (w == begin / 64) word &= ~std::uint64_t{0} << (begin % 64);
      if (w == end / 64) word &= ~(~std::uint64_t{0} << (end % 64));
      total += static_cast<std::size_t>(std::popcount(word));
    }
    return total;
  }

  [[nodiscard]] bool operator==(const CellSet& other) const = default;

  CellSet& operator&=(const CellSet& other) {
    for (std::size_t w = 0; w < words_.size(); ++w) words_[w] &= other.words_[w];
    return *this;
  }

  CellSet& operator|=(const CellSet& other) {
    for (std::size_t w = 0; w < words_.size(); ++w) words_[w] |= other.words_[w];
    return *this;
  }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace forepanel
