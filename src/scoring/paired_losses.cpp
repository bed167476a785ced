#include "paired_losses.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

constexpr std::size_t no_row = std::numeric_limits<std::size_t>::max();

/// Adds the product of each pair's differences in `x` and in `y`. Forming the differences first
/// keeps one model's huge losses from swamping the other pairs.
void add_products(View<double, 2> variance, std::span<const double> x, std::span<const double> y,
                  double weight) {
  for (std::size_t a = 0; a < x.size(); ++a) {
    double* row = variance[a].data();
    for (std::size_t b = a + 1; b < x.size(); ++b) row[b] += weight * (x[a] - x[b]) * (y[a] - y[b]);
  }
}

/// The variance of the total of independent, centred rows (Liang and Zeger 1986).
void add_independent(View<double, 2> variance, View<const double, 2> rows) {
  const auto n = static_cast<double>(rows.extent(0));
  for (std::size_t i = 0; i < rows.extent(0); ++i) {
    add_products(variance, rows[i], rows[i], n / (n - 1));
  }
}

/// The same for rows that are related to their neighbours: only the slowest cosines count
/// (Lazarus, Lewis, Stock and Watson 2018). With all of them it is `add_independent`.
void add_cosines(View<double, 2> variance, View<const double, 2> rows, std::size_t n_cosines) {
  Array<double, 2> waves({n_cosines, rows.extent(1)}, 0);
  const auto n = static_cast<double>(rows.extent(0));
  for (std::size_t i = 0; i < rows.extent(0); ++i) {
    const double first = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.5) / n);
    double before = 1;
    double cosine = first;
    for (std::size_t k = 0; k < n_cosines; ++k) {
      for (std::size_t m = 0; m < rows.extent(1); ++m) waves(k, m) += cosine * rows(i, m);
      before = std::exchange(cosine, 2 * first * cosine - before);
    }
  }
  for (std::size_t k = 0; k < n_cosines; ++k) {
    add_products(variance, waves[k], waves[k], 2 / static_cast<double>(n_cosines));
  }
}

void add_run(View<double, 2> variance, View<const double, 2> rows, std::size_t overlap,
             std::size_t df) {
  if (overlap == 1) {
    add_independent(variance, rows);
  } else {
    add_cosines(variance, rows, df);
  }
}

/// Autocovariances up to lag `overlap - 1`, corrected as by Harvey, Leybourne and Newbold (1997).
void add_lags(View<double, 2> variance, View<const double, 2> rows, std::size_t overlap) {
  const auto n = static_cast<double>(rows.extent(0));
  const auto h = static_cast<double>(overlap);
  const double weight = n / (n + 1 - 2 * h + h * (h - 1) / n);
  std::vector<double> earlier(rows.extent(1));
  for (std::size_t i = 0; i < rows.extent(0); ++i) {
    add_products(variance, rows[i], rows[i], weight);
    add_products(variance, rows[i], earlier, 2 * weight);
    for (std::size_t m = 0; m < earlier.size(); ++m) {
      earlier[m] += rows(i, m) - (i + 1 >= overlap ? rows(i + 1 - overlap, m) : 0);
    }
  }
}

double of_pair(View<const double, 2> variance, std::size_t a, std::size_t b) {
  return variance(std::min(a, b), std::max(a, b));
}

/// The variance of each chosen total minus their average, from those of the pairs.
std::vector<double> against_average(View<const double, 2> variance,
                                    std::span<const std::size_t> chosen) {
  std::vector<double> own(chosen.size());
  double among = 0;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    for (const std::size_t other : chosen) own[k] += of_pair(variance, chosen[k], other);
    among += own[k] / 2;
  }
  const auto n = static_cast<double>(chosen.size());
  for (double& value : own) value = value / n - among / (n * n);
  return own;
}

/// No error, unless it stands out from the rounding of totals as large as `magnitude`.
PairedError above_rounding(double variance, double df, double magnitude) {
  const double se = std::sqrt(variance);
  return se > 1e-13 * magnitude && std::isfinite(se) ? PairedError{se, df} : PairedError{};
}

}  // namespace

PairedLosses::PairedLosses(const ForecastPanel& panel, const ScorePanel& score,
                           const ClusterOptions& options)
    : PairedLosses(*panel.cells, score, Clusters(*panel.cells, score.cells, options),
                   [&](std::size_t model, std::size_t window) {
                     return panel.of_window(score, model, window).sum;
                   }) {}

PairedLosses::PairedLosses(const HoldoutCells& cells, const ScorePanel& score, Clusters clustering,
                           const WindowLoss& loss_of)
    : clusters(std::move(clustering)),
      n_cells(static_cast<double>(score.cells.count())),
      worse(score.score.kind->higher_is_better ? -1 : 1) {
  require(score.score.kind->is_ranked, score.score.name,
          " should be near its level, so no model is better at it; test an interval score");
  for (std::size_t model = 0; model < score.entries.size() && n_cells > 0; ++model) {
    if (!score.entries[model].is_member) continue;
    for (std::size_t a = 0; a < members.size(); ++a) ties_.emplace_back(a, members.size());
    members.push_back(model);
  }
  const std::size_t n = members.size();
  totals.resize(n);
  parallel_each(n, grain_for(cells.n_cells()), [&](std::size_t m) {
    double total = 0;
    for (std::size_t w = 0; w < cells.n_windows(); ++w) total += loss_of(members[m], w);
    totals[m] = total;
  });

  by_group = Array<double, 2>({clusters.n_groups(), n}, 0);
  by_cutoff = Array<double, 2>({clusters.n_cutoffs(), n}, 0);
  group_variance_ = Array<double, 2>({n, n}, 0);
  cutoff_variance_ = Array<double, 2>({n, n}, 0);
  within_variance_ = Array<double, 2>({n, n}, 0);
  std::vector<std::size_t> row_of_cutoff(clusters.n_cutoffs(), no_row);
  for (std::size_t group = 0; group < clusters.n_groups(); ++group) {
    if (group % 1024 == 0) checkpoint();
    add_group(cells, score.cells, loss_of, group, row_of_cutoff);
  }
  if (clusters.by_group() && clusters.n_groups() > 1) add_independent(group_variance_, by_group);
  if (!clusters.obstacle.empty()) return;
  if (clusters.kind == Clustering::lags) {
    add_lags(cutoff_variance_, by_cutoff, clusters.overlap);
  } else if (clusters.by_cutoff()) {
    add_run(cutoff_variance_, by_cutoff, clusters.overlap, clusters.cutoff_df);
  }
}

void PairedLosses::add_group(const HoldoutCells& cells, const CellSet& on_panel,
                             const WindowLoss& loss_of, std::size_t group,
                             std::vector<std::size_t>& row_of_cutoff) {
  const std::size_t n = members.size();
  const auto for_each_window = [&](const auto& visit) {
    for (std::size_t i = clusters.first_cohort[group]; i < clusters.first_cohort[group + 1]; ++i) {
      const std::size_t cohort = clusters.cohorts[i];
      for (std::size_t w = cells.first_window[cohort]; w < cells.first_window[cohort + 1]; ++w) {
        const std::size_t count = on_panel.count(cells.first_cell[w], cells.first_cell[w + 1]);
        if (count > 0) visit(w, clusters.cutoff_of[w], static_cast<double>(count));
      }
    }
  };

  std::vector<std::size_t> cutoffs;
  for_each_window([&](std::size_t, std::size_t cutoff, double) {
    if (std::exchange(row_of_cutoff[cutoff], 0) == no_row) cutoffs.push_back(cutoff);
  });
  std::ranges::sort(cutoffs);
  for (std::size_t row = 0; row < cutoffs.size(); ++row) row_of_cutoff[cutoffs[row]] = row;

  Array<double, 2> rows({cutoffs.size(), n}, 0);
  std::vector<double> sizes(cutoffs.size());
  std::vector<double> sums(n);
  double size = 0;
  for_each_window([&](std::size_t window, std::size_t cutoff, double count) {
    for (std::size_t m = 0; m < n; ++m) {
      sums[m] = loss_of(members[m], window);
      const double centred = sums[m] - totals[m] * (count / n_cells);
      rows(row_of_cutoff[cutoff], m) += centred;
      by_cutoff(cutoff, m) += centred;
      by_group(group, m) += centred;
    }
    std::erase_if(ties_, [&](const auto& pair) { return sums[pair.first] != sums[pair.second]; });
    sizes[row_of_cutoff[cutoff]] += count;
    size += count;
  });
  for (const std::size_t cutoff : cutoffs) row_of_cutoff[cutoff] = no_row;
  if (clusters.kind != Clustering::both) return;

  const std::size_t df = clusters.df_of(cutoffs.size());
  if (df == 0) {  // Too short to tell the group's own effect from noise.
    add_products(within_variance_, by_group[group], by_group[group], 1);
    return;
  }
  for (std::size_t row = 0; row < cutoffs.size(); ++row) {
    for (std::size_t m = 0; m < n; ++m) rows(row, m) -= by_group(group, m) * (sizes[row] / size);
  }
  add_run(within_variance_, rows, clusters.overlap, df);
}

bool PairedLosses::are_tied(std::size_t a, std::size_t b) const {
  return std::ranges::find(ties_, std::pair(std::min(a, b), std::max(a, b))) != ties_.end();
}

double PairedLosses::larger_total(std::size_t a, std::size_t b) const {
  return std::max(std::abs(totals[a]), std::abs(totals[b]));
}

PairedError PairedLosses::error(std::size_t member, std::size_t other) const {
  return error_from(of_pair(group_variance_, member, other),
                    of_pair(cutoff_variance_, member, other),
                    of_pair(within_variance_, member, other), larger_total(member, other));
}

std::vector<PairedError> PairedLosses::errors_among(std::span<const std::size_t> chosen) const {
  const std::vector<double> of_groups = against_average(group_variance_, chosen);
  const std::vector<double> of_cutoffs = against_average(cutoff_variance_, chosen);
  const std::vector<double> within = against_average(within_variance_, chosen);
  double magnitude = 0;
  for (const std::size_t member : chosen) magnitude = std::max(magnitude, std::abs(totals[member]));
  std::vector<PairedError> errors(chosen.size());
  for (std::size_t k = 0; k < errors.size(); ++k) {
    errors[k] = error_from(of_groups[k], of_cutoffs[k], within[k], magnitude);
  }
  return errors;
}

PairedError PairedLosses::error_from(double of_groups, double of_cutoffs, double within,
                                     double magnitude) const {
  const auto groups = static_cast<double>(clusters.n_groups());
  const auto cutoff_df = static_cast<double>(clusters.cutoff_df);
  double variance = clusters.by_cutoff() ? of_cutoffs : of_groups;
  double df = clusters.by_cutoff() ? cutoff_df : groups - 1;
  if (clusters.kind == Clustering::both) {
    // Both ways count the noise of a single window, so it is taken off once (Cameron, Gelbach and
    // Miller 2011). The degrees of freedom of the sum are Satterthwaite's.
    const double noise = std::max(0.0, (groups * within - of_cutoffs) / (groups - 1));
    if (of_groups > noise) {
      variance += of_groups - noise;
      const auto square = [&](double part) { return (part / variance) * (part / variance); };
      df = 1 / (square(of_cutoffs) / cutoff_df +
                (square(of_groups) + square(noise) / cutoff_df) / (groups - 1));
      df = std::max(df, std::min(cutoff_df, groups - 1));
    }
  }
  return above_rounding(variance, df, magnitude);
}

PairedError PairedLosses::error_over_groups(std::size_t member, std::size_t other) const {
  return above_rounding(of_pair(group_variance_, member, other),
                        static_cast<double>(clusters.n_groups()) - 1, larger_total(member, other));
}

Obstacle infinite_score() { return {"infinite_score", "a total is infinite"}; }

Obstacle no_variance() {
  return {"no_variance", "the estimated variance of the difference is not positive"};
}

}  // namespace forepanel
