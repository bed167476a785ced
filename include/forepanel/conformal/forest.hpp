#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/options.hpp"

namespace forepanel {

struct QuantileForestOptions {
  int n_estimators = 100;
  int min_samples_leaf = 5;
  std::int64_t random_state = 0;
  std::optional<int> max_depth;

  static void options(auto& self, auto&& visit) {
    visit("n_estimators", self.n_estimators, between(1, 100'000), "Trees in the forest.");
    visit(
        "min_samples_leaf", self.min_samples_leaf, at_least(1),
        "The fewest distinct rows of a tree's sample in one leaf. More gives smoother quantiles.");
    visit("random_state", self.random_state, at_least(0), "Seed of the bootstrap samples.");
    visit("max_depth", self.max_depth, at_least(1), "The most splits above a leaf. Default: any.");
  }
};

/// A quantile regression forest (Meinshausen 2006). Immutable.
///
/// Each tree splits a bootstrap sample by least squares, trying every feature. All training rows
/// in a query's leaf then share that tree's vote. A NaN feature counts as lower than any number.
class QuantileForest {
 public:
  /// `features` is (row, feature). Given a `focus`, trees grow only the branch that holds this
  /// one query, which is much faster, and the forest answers no other.
  /// @throws Error with code `invalid_argument` for unequal sizes or values that are not finite.
  QuantileForest(const QuantileForestOptions& options, View<const double, 2> features,
                 std::span<const double> targets, std::span<const double> focus = {});

  /// (query, level): the least target at which the votes reach each level.
  ///
  /// Quantiles of few rows hold less than they state, so `widening` moves each level away from
  /// 1/2 by the factor 1 + widening / n, where n is the effective number of rows that vote.
  [[nodiscard]] Array<double, 2> quantiles(View<const double, 2> queries,
                                           std::span<const double> levels,
                                           double widening = 0) const;

 private:
  struct Node {
    double threshold = 0;  ///< A query above it goes to the second child.
    std::uint32_t feature = 0;
    std::uint32_t children = 0;  ///< The first of two adjacent nodes; 0 in a leaf.
    std::uint32_t begin = 0;     ///< A leaf's range in `Tree::rows`.
    std::uint32_t end = 0;
  };

  struct Tree {
    std::vector<Node> nodes;
    std::vector<std::uint32_t> rows;
  };

  struct Sample;
  class Grower;

  std::size_t n_features_;
  std::vector<double> targets_;  ///< Ascending: a row's number is its rank.
  std::vector<Tree> trees_;
};

}  // namespace forepanel
