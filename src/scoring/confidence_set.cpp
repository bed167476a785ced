#include <algorithm>
#include <cmath>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/random.hpp"
#include "forepanel/scoring/significance.hpp"
#include "paired_losses.hpp"
#include "student.hpp"

namespace forepanel {
namespace {

/// More clusters than this are resampled in blocks, which leaves the law of their sum as it is.
constexpr std::size_t max_blocks = 1024;

/// Adds to each row of `resampled` the sum of one resample of blocks of consecutive clusters.
void add_resamples(View<double, 2> resampled, View<const double, 2> clusters,
                   std::size_t block_length, std::uint64_t seed, std::uint64_t stream) {
  const std::size_t n_members = clusters.extent(1);
  const std::size_t n_blocks = std::min(clusters.extent(0) / block_length, max_blocks);
  Array<double, 2> blocks({n_blocks, n_members}, 0);
  for (std::size_t i = 0; i < clusters.extent(0); ++i) {
    const std::size_t block = i * n_blocks / clusters.extent(0);
    for (std::size_t m = 0; m < n_members; ++m) blocks(block, m) += clusters(i, m);
  }
  parallel_each(resampled.extent(0), grain_for(blocks.size()), [&](std::size_t r) {
    Random random(seed, stream, r);
    for (std::size_t draw = 0; draw < n_blocks; ++draw) {
      const auto block = blocks[random.below(n_blocks)];
      for (std::size_t m = 0; m < n_members; ++m) resampled(r, m) += block[m];
    }
  });
}

/// Centred totals, (resample, member).
Array<double, 2> resample(const PairedLosses& losses, const ConfidenceSetOptions& options) {
  Array<double, 2> resampled({static_cast<std::size_t>(options.n_resamples), losses.members.size()},
                             0);
  const Clusters& clusters = losses.clusters;
  const auto seed = static_cast<std::uint64_t>(options.seed);
  if (clusters.by_group()) add_resamples(resampled, losses.by_group, 1, seed, 0);
  if (clusters.by_cutoff()) {
    add_resamples(resampled, losses.by_cutoff, 2 * clusters.overlap - 1, seed, 1);
  }
  return resampled;
}

double average(std::span<const double> values, std::span<const std::size_t> survivors) {
  double sum = 0;
  for (const std::size_t member : survivors) sum += values[member];
  return sum / static_cast<double>(survivors.size());
}

/// The share of resamples whose largest studentised excess loss reaches `observed`.
double share_reaching(double observed, View<const double, 2> resampled, double worse,
                      std::span<const std::size_t> survivors) {
  const std::size_t n = resampled.extent(0);
  Array<double, 2> excess({n, survivors.size()}, 0);
  std::vector<double> spread(survivors.size());
  for (std::size_t r = 0; r < n; ++r) {
    const double mean = average(resampled[r], survivors);
    for (std::size_t k = 0; k < survivors.size(); ++k) {
      excess(r, k) = worse * (resampled(r, survivors[k]) - mean);
      spread[k] += excess(r, k) * excess(r, k) / static_cast<double>(n);
    }
  }
  for (double& value : spread) value = std::sqrt(value);
  double count = 0;
  for (std::size_t r = 0; r < n; ++r) {
    bool reaches = false;
    for (std::size_t k = 0; k < spread.size(); ++k) reaches |= excess(r, k) / spread[k] >= observed;
    count += reaches ? 1 : 0;
  }
  return count / static_cast<double>(n);
}

/// Removes the worst survivor until one is left, and returns each member's p-value. Those that are
/// left when no variance remains keep NaN.
///
/// Each statistic is first put on the normal scale through its t law. With many clusters that
/// changes nothing; with few, the plain bootstrap would take its variances for known.
std::vector<double> eliminate(const PairedLosses& losses, std::vector<std::size_t> survivors,
                              const ConfidenceSetOptions& options) {
  const Array<double, 2> resampled = resample(losses, options);
  std::vector<double> p_values(losses.members.size(), not_a_number);
  double highest = 0;
  while (survivors.size() > 1) {
    checkpoint();
    const double mean = average(losses.totals, survivors);
    std::pair<double, double> extreme{infinity, 0};  // The tail, and minus the statistic.
    std::size_t worst = 0;
    const std::vector<PairedError> errors = losses.errors_among(survivors);
    for (std::size_t k = 0; k < survivors.size(); ++k) {
      const std::size_t member = survivors[k];
      const PairedError& error = errors[k];
      if (std::isnan(error.se)) continue;
      const double statistic = losses.worse * (losses.totals[member] - mean) / error.se;
      const std::pair own{student_upper_tail(statistic, error.df), -statistic};
      if (own >= extreme) continue;
      extreme = own;
      worst = member;
    }
    const double tail = extreme.first;
    if (std::isinf(tail)) return p_values;
    const double share = share_reaching(-normal_quantile(tail), resampled, losses.worse, survivors);
    highest = std::max({highest, share, tail});
    p_values[worst] = highest;
    std::erase(survivors, worst);
  }
  for (const std::size_t member : survivors) p_values[member] = 1;
  return p_values;
}

}  // namespace

Table model_confidence_set(const ForecastPanel& panel, std::string_view score,
                           const ConfidenceSetOptions& options) {
  const PairedLosses losses(panel, panel[score], checked(options));
  const std::size_t n = losses.members.size();

  // One model under several names takes part once, so that all its names share a verdict.
  std::vector<std::size_t> distinct;
  std::vector<std::size_t> stand_in(n);
  for (std::size_t m = 0; m < n; ++m) {
    const auto twin = std::ranges::find_if(distinct, [&](auto d) { return losses.are_tied(d, m); });
    stand_in[m] = twin == distinct.end() ? m : *twin;
    if (stand_in[m] == m && std::isfinite(losses.totals[m])) distinct.push_back(m);
  }
  std::vector<double> p_values(n, not_a_number);
  if (distinct.size() == 1) {
    p_values[distinct[0]] = 1;
  } else if (losses.clusters.obstacle.empty()) {
    p_values = eliminate(losses, distinct, options);
  }

  std::vector<std::string> names;
  std::vector<double> means;
  std::vector<std::int64_t> in_set;
  std::vector<std::string> statuses;
  std::vector<std::string> details;
  for (std::size_t m = 0; m < n; ++m) {
    p_values[m] = p_values[stand_in[m]];
    const bool is_finite = std::isfinite(losses.totals[m]);
    Obstacle obstacle;
    if (!is_finite) {
      obstacle = infinite_score();
    } else if (std::isnan(p_values[m])) {
      obstacle = losses.clusters.obstacle.empty() ? no_variance() : losses.clusters.obstacle;
    }
    const bool is_out = is_finite ? p_values[m] < options.alpha : !distinct.empty();
    names.push_back(panel.models[losses.members[m]]);
    means.push_back(losses.totals[m] / losses.n_cells);
    in_set.push_back(is_out ? 0 : 1);
    statuses.push_back(obstacle.empty() ? "tested" : "na: " + obstacle.reason);
    details.push_back(obstacle.detail);
  }

  Table table;
  table.add_texts("score", std::vector(n, std::string(score)));
  table.add_texts("model", names);
  table.add_reals("per_cell", std::move(means));
  table.add_reals("p_value", std::move(p_values));
  table.add_integers("in_set", std::move(in_set), Column::Kind::flag);
  table.add_texts("cluster", std::vector(n, losses.clusters.name()));
  table.add_texts("status", statuses);
  table.add_texts("detail", details);
  return table;
}

}  // namespace forepanel
