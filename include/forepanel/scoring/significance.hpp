#pragma once

// Which differences on a panel are more than luck. The cost is linear in the cells.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

/// Which cells may err together.
enum class Clustering : std::uint8_t {
  automatic,  ///< `both` for a backtest (`cutoff` if it has few series); `cohort` for triangles.
  cohort,     ///< Those of one cohort, or of one group of cohorts.
  cutoff,     ///< Those of one cutoff, and of cutoffs whose windows overlap.
  both,
  lags,  ///< Like `cutoff`, in the form of Harvey, Leybourne and Newbold (1997).
};

struct ClusterOptions {
  Clustering cluster = Clustering::automatic;
  std::optional<std::string> segment;
  std::map<std::string, std::string> groups;
  std::optional<int> overlap;

  static void options(auto& self, auto&& visit) {
    visit("cluster", self.cluster, one_of({"auto", "cohort", "cutoff", "both", "lags"}),
          "Which cells may err together. Backtests default to both, triangles to the cohort.");
    visit("segment", self.segment, any_value(),
          "A segment column, such as the company, whose cohorts form one cluster.");
    visit("groups", self.groups, any_value(),
          "From each cohort's id to a label; cohorts with one label form one cluster.");
    visit("overlap", self.overlap, between(1, 1'000'000),
          "Consecutive cutoffs whose errors are related. Default: as many as one window spans.");
  }
};

struct PairedTestOptions : ClusterOptions {
  double alpha = 0.05;
  std::vector<std::string> pooled;

  static void options(auto& self, auto&& visit) {
    ClusterOptions::options(self, visit);
    visit("alpha", self.alpha, strictly_between(0, 1),
          "The accepted chance of calling any of the pairs different by mistake.");
    visit("pooled", self.pooled, any_value(),
          "Models that were fitted across cohorts; their pairs are flagged.");
  }
};

struct ConfidenceSetOptions : ClusterOptions {
  double alpha = 0.1;
  int n_resamples = 1000;
  int seed = 0;

  static void options(auto& self, auto&& visit) {
    ClusterOptions::options(self, visit);
    visit("alpha", self.alpha, strictly_between(0, 1),
          "The accepted chance of leaving a best model out of the set.");
    visit("n_resamples", self.n_resamples, between(100, 100'000), "Bootstrap resamples.");
    visit("seed", self.seed, at_least(0), "Seed of the resamples.");
  }
};

/// Diebold-Mariano tests: a row for each pair of the score's members, `model` before `other` in
/// name order.
///
/// Reals: `difference` (the total of `model` minus that of `other`), `se`, `difference_per_cell`,
/// `se_per_cell`, `statistic`, `df`, `p_value`, `p_holm`. Texts: `score`, `model`, `other`,
/// `better` (the winner if `p_holm` is below `alpha`, else null), `cluster`, `status` and `detail`
/// (a sentence on why it cannot tell). Also `n_cells` and the flag `pooled`.
///
/// `status` is "tested", "tie", or "na: " and one of `too_few_cutoffs`, `too_few_clusters`,
/// `infinite_score` and `no_variance`; then `se` and what follows from it are null.
[[nodiscard]] Table diebold_mariano(const ForecastPanel& panel, std::string_view score,
                                    const PairedTestOptions& options = {});

/// The models that cannot be told from the best (Hansen, Lunde and Nason 2011): a row for each
/// member in name order, with `score`, `model`, `per_cell`, `p_value`, the flag `in_set`,
/// `cluster`, `status` and `detail`. Where it cannot tell, `p_value` is null and the model stays.
[[nodiscard]] Table model_confidence_set(const ForecastPanel& panel, std::string_view score,
                                         const ConfidenceSetOptions& options = {});

}  // namespace forepanel
