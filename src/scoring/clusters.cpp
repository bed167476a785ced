#include "clusters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <tuple>
#include <unordered_map>

namespace forepanel {
namespace {

/// More cosines than this add no power, and would make the cost quadratic in the cutoffs.
constexpr std::size_t max_cosines = 64;

/// The label of each cohort's group; empty for a cohort that is not in `used`.
std::vector<std::string> group_labels(const HoldoutCells& cells,
                                      const std::vector<std::size_t>& used,
                                      const ClusterOptions& options) {
  require(!options.segment || options.groups.empty(), "give `segment` or `groups`, not both");
  const auto column = std::ranges::find(cells.segments, options.segment.value_or(""));
  require(!options.segment || column != cells.segments.end(), "`segment` must be one of ",
          list_items(cells.segments), "; for other clusters of cohorts, pass `groups`");
  const auto position = static_cast<std::size_t>(column - cells.segments.begin());
  std::vector<std::string> labels(cells.n_cohorts());
  for (const std::size_t cohort : used) {
    const std::string& id = cells.ids[cohort];
    if (!cells.is_triangle) {
      labels[cohort] = id;
    } else if (options.segment) {
      labels[cohort] = cells.id_parts(cohort)[position];
    } else if (!cells.segments.empty()) {  // The fields of one triangle err together.
      labels[cohort] = id.substr(0, id.rfind(HoldoutCells::separator));
    }
    if (options.groups.empty()) continue;
    const auto found = options.groups.find(labels[cohort]);
    require(found != options.groups.end(), "`groups` has no label for ",
            cells.describe_cohort(cohort), "; it needs one for every cohort on the panel");
    labels[cohort] = found->second;
  }
  return labels;
}

void find_groups(Clusters& clusters, const HoldoutCells& cells, const CellSet& on_panel,
                 const ClusterOptions& options) {
  auto& cohorts = clusters.cohorts;
  for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
    if (on_panel.count(cells.first_cell_of(cohort), cells.first_cell_of(cohort + 1)) > 0) {
      cohorts.push_back(cohort);
    }
  }
  const auto labels = group_labels(cells, cohorts, options);
  const auto precedes = [&](std::size_t a, std::size_t b) {
    return std::tie(labels[a], cells.ids[a]) < std::tie(labels[b], cells.ids[b]);
  };
  if (!std::ranges::is_sorted(cohorts, precedes)) std::ranges::sort(cohorts, precedes);
  for (std::size_t i = 0; i < cohorts.size(); ++i) {
    if (i == 0 || labels[cohorts[i]] != labels[cohorts[i - 1]]) clusters.first_cohort.push_back(i);
  }
  clusters.first_cohort.push_back(cohorts.size());
}

void find_cutoffs(Clusters& clusters, const HoldoutCells& cells, const CellSet& on_panel) {
  struct Cutoff {
    std::size_t n_cells = 0;
    Time last_outcome = 0;
    std::size_t rank = 0;
  };
  std::unordered_map<Time, Cutoff> found;
  std::vector<Time> times;
  for (std::size_t window = 0; window < cells.n_windows(); ++window) {
    std::size_t end = cells.first_cell[window + 1];
    const std::size_t count = on_panel.count(cells.first_cell[window], end);
    if (count == 0) continue;
    while (!on_panel.contains(end - 1)) --end;
    const Time last = cells.times[end - 1];
    const auto [at, is_new] = found.try_emplace(cells.cutoffs[window], Cutoff{0, last});
    if (is_new) times.push_back(at->first);
    at->second.n_cells += count;
    at->second.last_outcome = std::max(at->second.last_outcome, last);
  }
  std::ranges::sort(times);
  for (auto at = times.begin(); at != times.end(); ++at) {
    Cutoff& cutoff = found[*at];
    cutoff.rank = clusters.n_cutoffs();
    clusters.cells_at_cutoff.push_back(static_cast<double>(cutoff.n_cells));
    const auto spanned = std::lower_bound(at, times.end(), cutoff.last_outcome) - at;
    clusters.overlap = std::max(clusters.overlap, static_cast<std::size_t>(spanned));
  }
  clusters.cutoff_of.resize(cells.n_windows());
  for (std::size_t window = 0; window < cells.n_windows(); ++window) {
    const auto at = found.find(cells.cutoffs[window]);
    if (at != found.end()) clusters.cutoff_of[window] = at->second.rank;
  }
}

/// Kish's count, so that a few stragglers beside one large cutoff do not pass for many cutoffs.
std::size_t effective_count(const std::vector<double>& sizes) {
  double sum = 0;
  double squares = 0;
  for (const double size : sizes) {
    sum += size;
    squares += size * size;
  }
  return sizes.empty() ? 0 : static_cast<std::size_t>(std::lround(sum * sum / squares));
}

}  // namespace

Clusters::Clusters(const HoldoutCells& cells, const CellSet& on_panel,
                   const ClusterOptions& options)
    : kind(options.cluster) {
  find_groups(*this, cells, on_panel, options);
  find_cutoffs(*this, cells, on_panel);
  if (options.overlap) overlap = static_cast<std::size_t>(*options.overlap);
  const bool has_groups = n_groups() > min_df;
  if (kind == Clustering::automatic && cells.is_triangle) kind = Clustering::cohort;
  if (kind == Clustering::automatic) kind = has_groups ? Clustering::both : Clustering::cutoff;

  const std::size_t n_effective = effective_count(cells_at_cutoff);
  cutoff_df = df_of(n_effective);
  if (by_group() && !has_groups) {
    obstacle = {"too_few_clusters",
                concat("the test needs ", min_df + 1, " clusters of cohorts and has ", n_groups())};
  } else if (by_cutoff() && cutoff_df < min_df) {
    std::string detail = concat("the test needs ", min_df * (2 * overlap - 1) + 1, " cutoffs");
    if (overlap > 1) detail += concat(" when ", overlap, " windows overlap,");
    detail += concat(" and has ", n_cutoffs());
    if (n_effective < n_cutoffs())
      detail += concat(", so unequal that they count as ", n_effective);
    detail += "; add cutoffs";
    if (has_groups) detail += ", or pass `cluster='cohort'` if the series share no shocks";
    obstacle = {"too_few_cutoffs", detail};
  }
  if (kind == Clustering::lags && obstacle.empty()) cutoff_df = n_cutoffs() - 1;
}

std::string Clusters::name() const {
  constexpr std::array names = {"auto", "cohort", "cutoff", "both", "lags"};
  return names.at(static_cast<std::size_t>(kind));
}

std::size_t Clusters::df_of(std::size_t n) const {
  if (n == 0) return 0;
  return overlap == 1 ? n - 1 : std::min((n - 1) / (2 * overlap - 1), max_cosines);
}

}  // namespace forepanel
