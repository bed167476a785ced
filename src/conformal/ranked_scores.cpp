#include "conformal/ranked_scores.hpp"

#include <cmath>
#include <iterator>
#include <utility>

#include "forepanel/core/archive.hpp"

namespace forepanel {
namespace {

constexpr std::size_t leaf_capacity = 512;
constexpr std::size_t branching = 32;

/// `std::lower_bound` without a branch on the data.
std::size_t position_of(std::span<const double> sorted, double score) {
  if (sorted.empty()) return 0;
  std::size_t first = 0;
  for (std::size_t count = sorted.size(); count > 1; count -= count / 2) {
    const std::size_t middle = first + count / 2;
    first = sorted[middle] < score ? middle : first;
  }
  return first + (sorted[first] < score ? 1 : 0);
}

template <class T>
auto iterator_at(std::vector<T>& items, std::size_t index) {
  return items.begin() + static_cast<std::ptrdiff_t>(index);
}

/// Removes and returns the items from `first` on.
template <class T>
std::vector<T> cut_from(std::vector<T>& items, std::size_t first) {
  std::vector<T> rest(std::make_move_iterator(iterator_at(items, first)),
                      std::make_move_iterator(items.end()));
  items.resize(first);
  return rest;
}

}  // namespace

std::size_t RankedScores::count_below(double score) const {
  std::size_t count = 0;
  for (const RankedScores* node = this;;) {
    const std::size_t index = position_of(node->values_, score);
    if (node->children_.empty()) return count + index;
    for (std::size_t i = 0; i < index; ++i) count += node->children_[i].size_;
    node = &node->children_[index];
  }
}

void RankedScores::insert(double score) {
  if (size_ == 0) values_.reserve(32);
  if (is_full()) {
    RankedScores root;
    root.size_ = size_;
    root.children_.push_back(std::move(*this));
    *this = std::move(root);
  }
  // Full nodes are split on the way down, so there is always room for one more child.
  RankedScores* node = this;
  while (!node->children_.empty()) {
    std::size_t index = position_of(node->values_, score);
    if (node->children_[index].is_full()) {
      node->split_child(index);
      if (node->values_[index] < score) ++index;
    }
    ++node->size_;
    node = &node->children_[index];
  }
  node->values_.insert(iterator_at(node->values_, position_of(node->values_, score)), score);
  ++node->size_;
}

bool RankedScores::is_full() const {
  return values_.size() == leaf_capacity || children_.size() == branching;
}

void RankedScores::split_child(std::size_t index) {
  RankedScores& lower = children_[index];
  RankedScores upper;
  if (lower.children_.empty()) {
    upper.values_ = cut_from(lower.values_, leaf_capacity / 2);
    upper.size_ = upper.values_.size();
  } else {
    upper.children_ = cut_from(lower.children_, branching / 2);
    upper.values_ = cut_from(lower.values_, branching / 2);
    lower.values_.pop_back();
    for (const RankedScores& child : upper.children_) upper.size_ += child.size_;
  }
  lower.size_ -= upper.size_;
  values_.insert(iterator_at(values_, index), upper[0]);
  children_.insert(iterator_at(children_, index + 1), std::move(upper));
}

std::vector<double> RankedScores::sorted() const {
  std::vector<double> scores(size_);
  for (std::size_t i = 0; i < size_; ++i) scores[i] = (*this)[i];
  return scores;
}

void RankedScores::assign(std::span<const double> scores) {
  *this = {};
  for (const double score : scores) {
    require_intact(!std::isnan(score));
    insert(score);
  }
}

}  // namespace forepanel
