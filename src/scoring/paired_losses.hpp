#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "clusters.hpp"
#include "forepanel/core/array.hpp"

namespace forepanel {

/// The standard error of a difference of totals; NaN if its variance is not positive.
struct PairedError {
  double se = not_a_number;
  double df = not_a_number;
};

/// The members of one score, reduced to sums over clusters and the variance of each pair.
class PairedLosses {
 public:
  PairedLosses(const ForecastPanel& panel, const ScorePanel& score, const ClusterOptions& options);

  Clusters clusters;
  std::vector<std::size_t> members;  ///< Positions among the panel's models.
  std::vector<double> totals;        ///< (member)
  double n_cells = 0;
  double worse = 1;  ///< The sign of a difference in which the first model is the worse.
  /// Sums less their share of the total.
  Array<double, 2> by_group;   ///< (group, member)
  Array<double, 2> by_cutoff;  ///< (cutoff, member)

  /// Whether two members have the same sum in every window.
  [[nodiscard]] bool are_tied(std::size_t a, std::size_t b) const;

  /// Of the total of `member` minus the average total of `others`, which may include it.
  [[nodiscard]] PairedError error(std::size_t member, std::span<const std::size_t> others) const;

  /// The same for two members, if only the cells of one group err together. It needs no cutoffs.
  [[nodiscard]] PairedError error_over_groups(std::size_t member, std::size_t other) const;

 private:
  [[nodiscard]] PairedError error_from(double variance, double df, std::size_t member,
                                       std::span<const std::size_t> others) const;
  void add_group(const ForecastPanel& panel, const ScorePanel& score, std::size_t group,
                 std::vector<std::size_t>& row_of_cutoff);

  std::vector<std::pair<std::size_t, std::size_t>> ties_;
  /// Variances of the difference of two totals, (member, later member).
  Array<double, 2> group_variance_;
  Array<double, 2> cutoff_variance_;
  Array<double, 2> within_variance_;  ///< Over each group's own cutoffs, summed.
};

[[nodiscard]] Obstacle infinite_score();
[[nodiscard]] Obstacle no_variance();

}  // namespace forepanel
