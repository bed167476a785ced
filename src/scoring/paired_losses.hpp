#pragma once

#include <cstddef>
#include <functional>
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

/// A model's loss over the cells of one window that are on the panel.
using WindowLoss = std::function<double(std::size_t model, std::size_t window)>;

/// The members of one score, reduced to sums over clusters and the variance of each pair.
class PairedLosses {
 public:
  PairedLosses(const ForecastPanel& panel, const ScorePanel& score, const ClusterOptions& options);

  /// Other losses on the cells and members of `score`.
  PairedLosses(const HoldoutCells& cells, const ScorePanel& score, Clusters clustering,
               const WindowLoss& loss_of);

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

  /// Of the total of `member` minus that of `other`.
  [[nodiscard]] PairedError error(std::size_t member, std::size_t other) const;

  /// Of the total of each of `chosen` minus their average total.
  [[nodiscard]] std::vector<PairedError> errors_among(std::span<const std::size_t> chosen) const;

  /// Like `error`, if only the cells of one group err together. It needs no cutoffs.
  [[nodiscard]] PairedError error_over_groups(std::size_t member, std::size_t other) const;

 private:
  /// Joins the three variances of one difference of totals, the largest of which is `magnitude`.
  [[nodiscard]] PairedError error_from(double of_groups, double of_cutoffs, double within,
                                       double magnitude) const;
  [[nodiscard]] double larger_total(std::size_t a, std::size_t b) const;
  void add_group(const HoldoutCells& cells, const CellSet& on_panel, const WindowLoss& loss_of,
                 std::size_t group, std::vector<std::size_t>& row_of_cutoff);

  std::vector<std::pair<std::size_t, std::size_t>> ties_;
  /// Variances of the difference of two totals, (member, later member).
  Array<double, 2> group_variance_;
  Array<double, 2> cutoff_variance_;
  Array<double, 2> within_variance_;  ///< Over each group's own cutoffs, summed.
};

[[nodiscard]] Obstacle infinite_score();
[[nodiscard]] Obstacle no_variance();

}  // namespace forepanel
