#include "forepanel/conformal/forest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "forepanel/core/parallel.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

using Row = std::uint32_t;

/// The positions of `values` from the lowest to the highest, ties in their order.
void argsort(std::span<const double> values, std::span<Row> order) {
  std::iota(order.begin(), order.end(), Row{0});
  std::ranges::sort(order, [&](Row a, Row b) {
    return values[a] < values[b] || (values[a] == values[b] && a < b);
  });
}

void check_features(View<const double, 2> features) {
  require(std::ranges::none_of(features.flat(), [](double x) { return std::isinf(x); }),
          "`X` holds an infinite value; mark absent values with NaN");
}

/// Copies the flagged `rows` to `out` without a branch. `out` may be `rows` itself, and otherwise
/// needs room for one row more than is kept.
void keep_rows(std::span<const Row> rows, const std::uint8_t* flags, Row* out) {
  for (const Row row : rows) {
    *out = row;
    out += flags[row];
  }
}

}  // namespace

/// The training rows in the order of their targets, with each feature sorted once for all trees.
struct QuantileForest::Sample {
  Sample(View<const double, 2> features, std::span<const double> given)
      : columns(Array<double, 2>::uninitialized({features.extent(1), given.size()})),
        orders(Array<Row, 2>::uninitialized(columns.shape())) {
    std::vector<Row> by_target(given.size());
    argsort(given, by_target);
    for (const Row row : by_target) targets.push_back(given[row]);
    parallel_each(columns.extent(0), grain_for(10 * given.size()), [&](std::size_t feature) {
      for (std::size_t row = 0; row < given.size(); ++row) {
        const double value = features(by_target[row], feature);
        columns(feature, row) = std::isnan(value) ? -infinity : value;
      }
      argsort(columns[feature], orders[feature]);
    });
  }

  std::vector<double> targets;
  Array<double, 2> columns;  ///< (feature, row)
  Array<Row, 2> orders;      ///< (feature, rank)
};

/// Grows one tree after another in the same buffers.
class QuantileForest::Grower {
 public:
  Grower(const QuantileForestOptions& options, const Sample& sample, std::span<const double> focus)
      : options_(&options),
        sample_(&sample),
        focus_(focus),
        n_rows_(sample.targets.size()),
        orders_(Array<Row, 2>::uninitialized({sample.orders.extent(0), n_rows_ + 1})),
        members_(n_rows_),
        spare_(n_rows_),
        flags_(n_rows_),
        draws_(n_rows_) {}

  Tree grow(std::size_t index) {
    Tree tree{.nodes = {Node{}}};
    std::vector<Branch> open{{.drawn = {0, draw_rows(index)}, .members = {0, n_rows_}}};
    while (!open.empty()) {
      const Branch branch = open.back();
      open.pop_back();
      if (const auto split = best_split(branch)) {
        divide(branch, *split, tree, open);
        continue;
      }
      Node& leaf = tree.nodes[branch.node];
      leaf.begin = static_cast<Row>(tree.rows.size());
      const auto members = branch.members.of(members_);
      tree.rows.insert(tree.rows.end(), members.begin(), members.end());
      leaf.end = static_cast<Row>(tree.rows.size());
    }
    return tree;
  }

 private:
  struct Range {
    std::size_t begin = 0;
    std::size_t size = 0;

    [[nodiscard]] std::span<Row> of(std::span<Row> rows) const { return rows.subspan(begin, size); }
  };

  /// A node that is yet to be split.
  struct Branch {
    std::size_t node = 0;
    int depth = 0;
    Range drawn;    ///< In each row of `orders_`.
    Range members;  ///< In `members_`.
  };

  struct Split {
    std::size_t feature = 0;
    std::size_t n_below = 0;  ///< Of the drawn rows.
  };

  struct Draw {
    double count = 0;
    double sum = 0;  ///< `count` times the target, as centred and scaled for the present node.
  };

  /// Takes a bootstrap sample and returns the number of distinct rows in it.
  std::size_t draw_rows(std::size_t index) {
    Random random(static_cast<std::uint64_t>(options_->random_state), index);
    std::ranges::fill(draws_, Draw{});
    for (std::size_t i = 0; i < n_rows_; ++i) ++draws_[random.below(n_rows_)].count;
    for (std::size_t row = 0; row < n_rows_; ++row) flags_[row] = draws_[row].count > 0 ? 1 : 0;
    for (std::size_t feature = 0; feature < orders_.extent(0); ++feature) {
      keep_rows(sample_->orders[feature], flags_.data(), orders_[feature].data());
    }
    std::iota(members_.begin(), members_.end(), Row{0});
    return static_cast<std::size_t>(std::ranges::count(flags_, 1));
  }

  /// Sets `Draw::sum` and returns the number of draws, or 0 if their targets are all equal.
  double centre(std::span<const Row> rows) {
    const std::vector<double>& targets = sample_->targets;
    const auto [first, last] = std::ranges::minmax(rows);
    const double range = targets[last] - targets[first];
    if (range == 0) return 0;
    const auto scaled = [&, low = targets[first]](Row row) { return (targets[row] - low) / range; };
    double count = 0;
    double sum = 0;
    for (const Row row : rows) {
      count += draws_[row].count;
      sum += draws_[row].count * scaled(row);
    }
    for (const Row row : rows) draws_[row].sum = draws_[row].count * (scaled(row) - sum / count);
    return count;
  }

  std::optional<Split> best_split(const Branch& branch) {
    const auto leaf = static_cast<std::size_t>(options_->min_samples_leaf);
    if (branch.drawn.size < 2 * leaf || options_->max_depth == branch.depth) return {};
    const double total = centre(branch.drawn.of(orders_[0]));
    if (total == 0) return {};

    // With centred targets, a split lowers the squared error in proportion to
    // sum^2 / (count * (total - count)), where both run over the rows below it.
    std::optional<Split> best;
    double to_beat = -1;
    const Draw* draws = draws_.data();
    for (std::size_t feature = 0; feature < orders_.extent(0); ++feature) {
      const std::span<const Row> rows = branch.drawn.of(orders_[feature]);
      const std::span<const double> column = sample_->columns[feature];
      double count = 0;
      double sum = 0;
      for (std::size_t i = 0; i < rows.size() - leaf; ++i) {
        count += draws[rows[i]].count;
        sum += draws[rows[i]].sum;
        const double balance = count * (total - count);
        if (i + 1 < leaf || sum * sum <= to_beat * balance) continue;
        if (column[rows[i]] == column[rows[i + 1]]) continue;
        to_beat = sum * sum / balance * (1 + 1e-9);  // Rounding must not settle a tie.
        best = {feature, i + 1};
      }
    }
    return best;
  }

  void divide(const Branch& branch, Split split, Tree& tree, std::vector<Branch>& open) {
    const std::span<const double> column = sample_->columns[split.feature];
    const auto sorted = branch.drawn.of(orders_[split.feature]);
    const double below = column[sorted[split.n_below - 1]];
    const double above = column[sorted[split.n_below]];
    const double middle = below / 2 + above / 2;
    const double threshold = middle < above ? middle : below;
    const std::size_t children = tree.nodes.size();
    tree.nodes[branch.node] = {.threshold = threshold,
                               .feature = static_cast<Row>(split.feature),
                               .children = static_cast<Row>(children)};
    tree.nodes.resize(children + 2);

    // The side of the focus comes first in the buffers, so the other need not be moved.
    const bool is_above = !focus_.empty() && focus_[split.feature] > threshold;
    std::size_t n_members = 0;
    for (const Row row : branch.members.of(members_)) {
      flags_[row] = (column[row] > threshold) == is_above ? 1 : 0;
      n_members += flags_[row];
    }
    bring_forward(branch.members.of(members_));
    for (std::size_t feature = 0; feature < orders_.extent(0); ++feature) {
      bring_forward(branch.drawn.of(orders_[feature]));
    }
    const auto& [node, depth, drawn, members] = branch;
    const std::size_t n_drawn = is_above ? drawn.size - split.n_below : split.n_below;
    open.push_back({children + (is_above ? 1 : 0), depth + 1, Range{drawn.begin, n_drawn},
                    Range{members.begin, n_members}});
    if (!focus_.empty()) return;
    open.push_back({children + 1, depth + 1, Range{drawn.begin + n_drawn, drawn.size - n_drawn},
                    Range{members.begin + n_members, members.size - n_members}});
  }

  /// A stable partition by `flags_`. With a focus, the rows that are not flagged are lost.
  void bring_forward(std::span<Row> rows) {
    if (!focus_.empty()) {
      keep_rows(rows, flags_.data(), rows.data());
      return;
    }
    Row* front = rows.data();
    Row* back = spare_.data();
    for (const Row row : rows) {
      const std::uint8_t flag = flags_[row];
      *front = *back = row;
      front += flag;
      back += 1 - flag;
    }
    std::copy(spare_.data(), back, front);
  }

  const QuantileForestOptions* options_;
  const Sample* sample_;
  std::span<const double> focus_;
  std::size_t n_rows_;
  Array<Row, 2> orders_;      ///< (feature, rank): the drawn rows, sorted within each node
  std::vector<Row> members_;  ///< All rows, drawn or not, grouped by node.
  std::vector<Row> spare_;
  std::vector<std::uint8_t> flags_;  ///< (row)
  std::vector<Draw> draws_;          ///< (row)
};

QuantileForest::QuantileForest(const QuantileForestOptions& options, View<const double, 2> features,
                               std::span<const double> targets, std::span<const double> focus)
    : n_features_(features.extent(1)) {
  require(!features.empty() && features.extent(0) == targets.size(),
          "`X` must have a column or more, and a row for each value of `y`; they have shapes (",
          features.extent(0), ", ", n_features_, ") and (", targets.size(), ")");
  require(targets.size() < std::numeric_limits<Row>::max() / 2, "`X` has too many rows");
  require(focus.empty() || focus.size() == n_features_, "the focus must be one row of features");
  require(std::ranges::all_of(targets, [](double y) { return std::isfinite(y); }),
          "`y` holds a value that is not finite; drop those rows");
  require(options.n_estimators >= 1 && options.min_samples_leaf >= 1,
          "`n_estimators` and `min_samples_leaf` must be at least 1");
  check_features(features);

  Sample sample(features, targets);
  trees_.resize(static_cast<std::size_t>(options.n_estimators));
  parallel_blocks(trees_.size(), grain_for(features.size()),
                  [&](std::size_t begin, std::size_t end) {
                    Grower grower(options, sample, focus);
                    for (std::size_t index = begin; index < end; ++index)
                      trees_[index] = grower.grow(index);
                  });
  targets_ = std::move(sample.targets);
}

Array<double, 2> QuantileForest::quantiles(View<const double, 2> queries,
                                           std::span<const double> levels, double widening) const {
  require(queries.extent(1) == n_features_, "the forest was fitted on ",
          count_of(n_features_, "feature"), ", but `X` has ", queries.extent(1));
  check_features(queries);
  for (const double level : levels) {
    require(level >= 0 && level <= 1, "a quantile's level must be from 0 to 1, not ", level);
  }
  auto result = Array<double, 2>::uninitialized({queries.extent(0), levels.size()});
  const std::size_t grain = grain_for(20 * trees_.size() + targets_.size());
  parallel_blocks(queries.extent(0), grain, [&](std::size_t begin, std::size_t end) {
    std::vector<double> votes;
    for (std::size_t query = begin; query < end; ++query) {
      votes.assign(targets_.size(), 0);
      for (const auto& [nodes, rows] : trees_) {
        const Node* node = nodes.data();
        while (node->children != 0) {
          node = &nodes[node->children + (queries(query, node->feature) > node->threshold ? 1 : 0)];
        }
        require(node->begin < node->end, "a forest with a focus answers no other query");
        const double share = 1.0 / (node->end - node->begin);
        for (Row i = node->begin; i < node->end; ++i) votes[rows[i]] += share;
      }
      const double squares = std::inner_product(votes.begin(), votes.end(), votes.begin(), 0.0);
      std::partial_sum(votes.begin(), votes.end(), votes.begin());
      const double stretch = widening * squares / (votes.back() * votes.back());
      for (std::size_t i = 0; i < levels.size(); ++i) {
        const double level = std::min(levels[i] + stretch * (levels[i] - 0.5), 1.0);
        const double needed = std::max(level - 1e-12, 0.0) * votes.back();
        result(query, i) = targets_[static_cast<std::size_t>(
            std::ranges::upper_bound(votes, needed) - votes.begin())];
      }
    }
  });
  return result;
}

}  // namespace forepanel
