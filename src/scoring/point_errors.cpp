// The two errors behind the ranking. All that follows from them is linear within a window, so each
// model's cells are read once.

#include "point_errors.hpp"

#include <cmath>
#include <span>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// One model's errors, summed over the shared cells of each window.
struct WindowErrors {
  std::vector<double> absolute;  ///< (window)
  std::vector<double> squared;   ///< (window)
};

/// The shared cells, and the errors on them, scaled or not.
class Basis {
 public:
  Basis(const ForecastPanel& panel, bool is_scaled)
      : cells_(*panel.cells),
        is_scaled_(is_scaled),
        absolute_(ranked_panel(panel, is_scaled)),
        squared_(panel["squared_error"]),
        counts_(cells_.n_windows()) {
    for (std::size_t w = 0; w < counts_.size(); ++w) {
      counts_[w] = static_cast<double>(
          absolute_.cells.count(cells_.first_cell[w], cells_.first_cell[w + 1]));
    }
  }

  [[nodiscard]] WindowErrors errors(std::size_t model) const {
    const double* absolute = absolute_.entries[model].losses->data();
    const double* squared = squared_.entries[model].losses->data();
    WindowErrors errors{std::vector<double>(counts_.size()), std::vector<double>(counts_.size())};
    for (std::size_t w = 0; w < counts_.size(); ++w) {
      if (counts_[w] == 0) continue;
      const std::size_t end = cells_.first_cell[w + 1];
      const bool is_whole = counts_[w] == static_cast<double>(end - cells_.first_cell[w]);
      double absolutes = 0;
      double squares = 0;
      for (std::size_t cell = cells_.first_cell[w]; cell < end; ++cell) {
        if (!is_whole && !absolute_.cells.contains(cell)) continue;
        absolutes += absolute[cell];
        squares += squared[cell];
      }
      errors.absolute[w] = is_scaled_ ? absolutes / cells_.scales[w] : absolutes;
      errors.squared[w] =
          is_scaled_ ? squares / (cells_.rms_scales[w] * cells_.rms_scales[w]) : squares;
    }
    return errors;
  }

  /// The sum over the cells of their group's root mean squared error.
  [[nodiscard]] PreciseSum roots(const WindowErrors& errors) const {
    PreciseSum sum;
    each_group(
        [&](Windows group) { sum += std::sqrt(group.sum(errors.squared) * group.sum(counts_)); });
    return sum;
  }

  /// Each window's first-order share of `PointErrors::score`. Over the cells, their mean is that
  /// score, so paired tests on them give the standard errors of the delta method.
  [[nodiscard]] std::vector<double> shares(const WindowErrors& errors) const {
    const auto ratio = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
    const Windows all{0, counts_.size()};
    const double n_cells = all.sum(counts_);
    const PointErrors whole{all.sum(errors.absolute) / n_cells, roots(errors).value() / n_cells};
    const double score = whole.score();
    std::vector<double> shares(counts_.size());
    each_group([&](Windows group) {
      const double root = std::sqrt(group.sum(errors.squared) / group.sum(counts_));
      for (std::size_t w = group.begin; w < group.end; ++w) {
        if (counts_[w] == 0) continue;
        const double of_root = (counts_[w] * root + ratio(errors.squared[w], root)) / 2;
        const double share =
            (ratio(errors.absolute[w], whole.of_median) + ratio(of_root, whole.of_mean)) / 2;
        shares[w] = std::isinf(score) ? score : score * share;
      }
    });
    return shares;
  }

  /// Shrinks the wild gaps between a model's `sums` (window) and the best model's. That comes
  /// before `shares`, which spreads a wild error over all the windows.
  void tame(std::span<double> sums, std::span<const double> least) const {
    std::vector<double> gaps(cells_.n_cohorts());  // NaN without a cell.
    for (std::size_t cohort = 0; cohort < gaps.size(); ++cohort) {
      const Windows own = windows_of(cohort);
      gaps[cohort] = (own.sum(sums) - own.sum(least)) / own.sum(counts_);
    }
    const double cap = widest_tame_gap(gaps);
    for (std::size_t cohort = 0; cohort < gaps.size(); ++cohort) {
      if (!std::isfinite(gaps[cohort]) || gaps[cohort] <= cap) continue;
      const Windows own = windows_of(cohort);
      for (std::size_t w = own.begin; w < own.end; ++w) {
        sums[w] = std::lerp(least[w], sums[w], cap / gaps[cohort]);
      }
    }
  }

 private:
  struct Windows {
    std::size_t begin;
    std::size_t end;

    [[nodiscard]] double sum(std::span<const double> values) const {
      double total = 0;
      for (std::size_t w = begin; w < end; ++w) total += values[w];
      return total;
    }
  };

  [[nodiscard]] Windows windows_of(std::size_t cohort) const {
    return {cells_.first_window[cohort], cells_.first_window[cohort + 1]};
  }

  /// A root is taken over each series if scaled, and else over the whole panel.
  template <class Visit>
  void each_group(const Visit& visit) const {
    if (!is_scaled_) return visit(Windows{0, counts_.size()});
    for (std::size_t cohort = 0; cohort < cells_.n_cohorts(); ++cohort) visit(windows_of(cohort));
  }

  const HoldoutCells& cells_;
  bool is_scaled_;
  const ScorePanel& absolute_;
  const ScorePanel& squared_;
  std::vector<double> counts_;  ///< (window), its shared cells
};

}  // namespace

double PointErrors::score() const { return std::sqrt(of_median) * std::sqrt(of_mean); }

const ScorePanel& ranked_panel(const ForecastPanel& panel, bool is_scaled) {
  return panel[is_scaled ? "mase" : "absolute_error"];
}

PreciseSum pooled_roots(const ForecastPanel& panel, std::size_t model) {
  const Basis basis(panel, true);
  return basis.roots(basis.errors(model));
}

std::vector<Gap> point_gaps(const ForecastPanel& panel, bool is_scaled, std::size_t best) {
  const ScorePanel& score = ranked_panel(panel, is_scaled);
  std::vector<std::vector<double>> plain(panel.models.size());  // (model)(window)
  std::vector<std::vector<double>> tame(panel.models.size());
  if (score.entries[best].is_member) {
    const Basis basis(panel, is_scaled);
    const WindowErrors least = basis.errors(best);
    parallel_each(plain.size(), grain_for(panel.cells->n_cells()), [&](std::size_t model) {
      if (!score.entries[model].is_member) return;
      WindowErrors errors = basis.errors(model);
      plain[model] = basis.shares(errors);
      basis.tame(errors.absolute, least.absolute);
      basis.tame(errors.squared, least.squared);
      tame[model] = basis.shares(errors);
    });
  }
  return gaps_to_best(
      *panel.cells, score, [&](std::size_t model, std::size_t w) { return plain[model][w]; },
      [&](std::size_t model, std::size_t w) { return tame[model][w]; }, best);
}

}  // namespace forepanel
