#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace forepanel {

/// A growing set of scores in sorted order. Inserting and ranking take logarithmic time: it is a
/// B-tree that counts, and up to a few hundred scores just one sorted array.
class RankedScores {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The score that sorting would put at `position`, which is below `size`.
  [[nodiscard]] double operator[](std::size_t position) const {
    const RankedScores* node = this;
    while (!node->children_.empty()) {
      node = node->children_.data();
      for (; position >= node->size_; ++node) position -= node->size_;
    }
    return node->values_[position];
  }

  [[nodiscard]] std::size_t count_below(double score) const;

  /// `score` is not NaN.
  void insert(double score);

  /// A saved file holds the sorted scores, not the tree.
  template <class Self>
  static void fields(Self& self, auto&& visit) {
    std::vector<double> sorted = self.sorted();
    visit("sorted", sorted);
    if constexpr (!std::is_const_v<Self>) self.assign(sorted);
  }

 private:
  [[nodiscard]] std::vector<double> sorted() const;
  void assign(std::span<const double> scores);
  [[nodiscard]] bool is_full() const;
  /// Moves the upper half of a child into a new one.
  void split_child(std::size_t index);

  /// A leaf's scores, or the smallest score of every child but the first.
  std::vector<double> values_;
  std::vector<RankedScores> children_;
  std::size_t size_ = 0;
};

}  // namespace forepanel
