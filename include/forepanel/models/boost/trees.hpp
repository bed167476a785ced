#pragma once

// Boosted trees are stored and evaluated here. Growing them is left to a trainer that the
// application installs; the Python package installs one that calls LightGBM.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// A split or a leaf. Children are positions in the same tree, after their parent.
struct BoostNode {
  std::uint32_t feature = 0;
  float threshold = 0;        ///< A value up to this goes left.
  std::uint32_t left = 0;     ///< 0 in a leaf.
  std::uint32_t right = 0;    ///< 0 in a leaf.
  bool missing_left = false;  ///< Whether NaN goes left.
  double value = 0;           ///< What a leaf adds to the prediction.

  static void fields(auto& self, auto&& visit) {
    visit("feature", self.feature);
    visit("threshold", self.threshold);
    visit("left", self.left);
    visit("right", self.right);
    visit("missing_left", self.missing_left);
    visit("value", self.value);
  }
};

/// The root comes first.
using BoostTree = std::vector<BoostNode>;

/// A sum of regression trees.
class BoostedTrees {
 public:
  /// @throws Error with code `invalid_argument` for a malformed tree.
  BoostedTrees(std::vector<BoostTree> trees, std::size_t n_features);

  [[nodiscard]] const std::vector<BoostTree>& trees() const { return trees_; }

  /// Fills `out` (row) from `features` (row, feature). Fastest on a few dozen rows at a time.
  void predict(View<const float, 2> features, std::span<double> out) const;

 private:
  std::vector<BoostTree> trees_;
  std::vector<std::uint32_t> depths_;
  std::size_t n_features_;
};

/// The trees in the text that LightGBM saves for a regression on numeric features.
/// @throws Error with code `invalid_argument` for any other text.
[[nodiscard]] std::vector<BoostTree> read_lightgbm(std::string_view text);

/// One regression with squared loss.
struct BoostProblem {
  View<const float, 2> features;   ///< (row, feature); NaN is a missing value.
  std::span<const float> targets;  ///< (row)
  std::span<const float> weights;  ///< (row), or empty
  int n_estimators = 0;
  double learning_rate = 0;
  int max_depth = 0;
  int min_samples_leaf = 0;
  double min_gain = 0;
  std::size_t threads = 1;  ///< The most to use. The trees must not depend on it.
};

/// Several threads may call it at once.
using BoostTrainer = std::function<std::vector<BoostTree>(const BoostProblem&)>;

/// Installs the trainer of this process, and returns the previous one. Either may be empty.
BoostTrainer set_boost_trainer(BoostTrainer trainer);

/// @throws Error with code `unsupported` if none is installed.
[[nodiscard]] BoostTrainer boost_trainer();

}  // namespace forepanel
