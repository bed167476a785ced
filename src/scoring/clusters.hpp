#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "forepanel/scoring/significance.hpp"

namespace forepanel {

/// Why a comparison cannot tell; empty if it can.
struct Obstacle {
  std::string reason;
  std::string detail;

  [[nodiscard]] bool empty() const { return reason.empty(); }
};

/// How the cells of one score's panel fall into clusters. Those without a cell do not count.
struct Clusters {
  /// The fewest degrees of freedom that a variance may rest on.
  static constexpr std::size_t min_df = 3;

  Clusters(const HoldoutCells& cells, const CellSet& on_panel, const ClusterOptions& options);

  Clustering kind = Clustering::both;  ///< Never `automatic`.
  Obstacle obstacle;

  std::vector<std::size_t> cohorts;       ///< Ordered by the label of their group, then by id.
  std::vector<std::size_t> first_cohort;  ///< (group + 1), into `cohorts`
  std::vector<std::size_t> cutoff_of;     ///< (window), the rank of its cutoff
  std::vector<double> cells_at_cutoff;    ///< (cutoff)
  std::size_t overlap = 1;                ///< Consecutive cutoffs whose errors are related.
  std::size_t cutoff_df = 0;

  [[nodiscard]] std::size_t n_groups() const { return first_cohort.size() - 1; }
  [[nodiscard]] std::size_t n_cutoffs() const { return cells_at_cutoff.size(); }
  [[nodiscard]] bool by_group() const {
    return kind == Clustering::cohort || kind == Clustering::both;
  }
  [[nodiscard]] bool by_cutoff() const { return kind != Clustering::cohort; }
  [[nodiscard]] std::string name() const;

  /// The degrees of freedom that a run of cutoffs leaves for its variance.
  [[nodiscard]] std::size_t df_of(std::size_t n) const;
};

}  // namespace forepanel
