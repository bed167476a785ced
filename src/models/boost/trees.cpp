#include "forepanel/models/boost/trees.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <utility>

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

constexpr std::size_t rows_at_once = 64;

std::uint32_t checked_depth(const BoostTree& tree, std::size_t n_features) {
  require(!tree.empty(), "a boosted tree has no nodes");
  std::vector<std::uint32_t> depths(tree.size());
  for (std::size_t k = 0; k < tree.size(); ++k) {
    const BoostNode& node = tree[k];
    require(node.feature < n_features && std::isfinite(node.value),
            "a boosted tree has an unknown feature or a value that is not finite");
    if (node.left == 0 && node.right == 0) continue;
    for (const std::uint32_t child : {node.left, node.right}) {
      require(child > k && child < tree.size(), "a boosted tree has a child out of order");
      depths[child] = std::max(depths[child], depths[k] + 1);
    }
  }
  return std::ranges::max(depths);
}

struct Installed {
  std::mutex mutex;
  BoostTrainer trainer;
};

Installed& installed() {
  static Installed instance;
  return instance;
}

}  // namespace

BoostedTrees::BoostedTrees(std::vector<BoostTree> trees, std::size_t n_features)
    : trees_(std::move(trees)), n_features_(n_features) {
  for (const BoostTree& tree : trees_) depths_.push_back(checked_depth(tree, n_features));
}

void BoostedTrees::predict(View<const float, 2> features, std::span<double> out) const {
  require(features.extent(1) == n_features_ && features.extent(0) == out.size(), "the trees read ",
          count_of(n_features_, "feature"), " for each row");
  std::ranges::fill(out, 0.0);
  for (std::size_t first = 0; first < out.size(); first += rows_at_once) {
    const std::size_t count = std::min(rows_at_once, out.size() - first);
    const float* const block = features[first].data();
    for (std::size_t t = 0; t < trees_.size(); ++t) {
      // Rows descend together and without branches, so that their loads overlap.
      const BoostNode* const nodes = trees_[t].data();
      std::array<std::uint32_t, rows_at_once> at{};
      for (std::uint32_t level = 0; level < depths_[t]; ++level) {
        for (std::size_t row = 0; row < count; ++row) {
          const BoostNode& node = nodes[at[row]];
          const float x = block[row * n_features_ + node.feature];
          const auto goes_left =
              static_cast<std::uint32_t>(std::isnan(x) ? node.missing_left : x <= node.threshold);
          const std::uint32_t child = node.right + goes_left * (node.left - node.right);
          at[row] = std::max(at[row], child);  // A leaf keeps its row.
        }
      }
      for (std::size_t row = 0; row < count; ++row) out[first + row] += nodes[at[row]].value;
    }
  }
}

BoostTrainer set_boost_trainer(BoostTrainer trainer) {
  const std::scoped_lock lock(installed().mutex);
  return std::exchange(installed().trainer, std::move(trainer));
}

BoostTrainer boost_trainer() {
  const std::scoped_lock lock(installed().mutex);
  if (!installed().trainer) {
    fail(ErrorCode::unsupported,
         "boosted trees need a trainer; install one with forepanel::set_boost_trainer");
  }
  return installed().trainer;
}

}  // namespace forepanel
