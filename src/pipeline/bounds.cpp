#include "pipeline/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/conformal/quantile.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// A gain in width below this share of the least reach is rounding.
constexpr double tie = 1e-3;

void append_known(std::vector<double>& sizes, std::span<const float> errors) {
  for (const float size : errors) {
    if (!std::isnan(size)) sizes.push_back(size);
  }
}

}  // namespace

Calibration::Calibration(const Panel& panel, const Setup& setup, const Trial* trial,
                         std::optional<Time> moment, std::span<const double> levels)
    : setup_(setup),
      trial_(trial),
      levels_(levels),
      pooled_({setup.plan.horizon, levels.size() / 2}, not_a_number) {
  for (std::size_t k = 0; k < pooled_.extent(1); ++k) {
    normal_sizes_.push_back(Spread::normal_size(alpha(k)));
  }
  if (trial == nullptr || !moment) return;
  const Plan& plan = setup.plan;
  std::vector<std::size_t> known(panel.n_series());  // Rows up to the moment.
  Array<std::size_t, 2> trained({panel.n_series(), plan.n_windows()}, 0);
  for (std::size_t i = 0; i < known.size(); ++i) {
    known[i] = rows_known(panel, i, *moment);
    for (std::size_t w = 0; w < plan.n_windows(); ++w)
      trained(i, w) = plan.train_length(panel, i, w);
  }
  parallel_each(plan.horizon, grain_for(known.size() * plan.n_windows()), [&](std::size_t h) {
    std::vector<double> sizes;
    double n_independent = 0;
    for (std::size_t i = 0; i < known.size(); ++i) {
      const std::size_t before = sizes.size();
      for (std::size_t w = 0; w < plan.n_windows(); ++w) {
        const float size = trial->errors(i, h, w);
        if (!std::isnan(size) && trained(i, w) + h < known[i]) sizes.push_back(size);
      }
      n_independent += independent(sizes.size() - before, h);
    }
    for (std::size_t k = 0; k < pooled_.extent(1); ++k) {
      if (n_independent < static_cast<double>(conformal_floor(alpha(k)))) continue;
      pooled_(h, k) = conformal_quantile(sizes, alpha(k));
    }
  });
}

double Calibration::independent(std::size_t n, std::size_t step) const {
  const std::size_t spacing = step / setup_.step + 1;
  const std::size_t count = (n + spacing - 1) / spacing;
  return static_cast<double>(count);
}

BoundSource Calibration::apply(std::size_t series, const Spread& spread, std::size_t row,
                               std::span<const double> median, View<double, 2> quantiles) const {
  BoundSource poorest = BoundSource::own;
  std::vector<double> sizes;
  for (std::size_t h = 0; h < median.size(); ++h) {
    // Beyond the backtests, the last step's correction carries on.
    const std::size_t tested = std::min(h, setup_.plan.horizon - 1);
    sizes.clear();
    if (trial_ != nullptr) append_known(sizes, trial_->errors[series][tested]);
    const std::span<double> bounds = quantiles[h];
    double inner_below = 0;
    double inner_above = 0;
    for (std::size_t k = pooled_.extent(1); k-- > 0;) {
      double& lower = bounds[k];
      double& upper = bounds[bounds.size() - 1 - k];
      const double pooled = pooled_(tested, k);
      const bool is_pooled = !std::isnan(pooled);
      double below = is_pooled ? pooled * spread.below(row, h) : median[h] - lower;
      double above = is_pooled ? pooled * spread.above(row, h) : upper - median[h];
      if (const std::size_t floor = conformal_floor(alpha(k)); sizes.size() >= floor) {
        const double own = conformal_quantile(sizes, alpha(k));
        const double n = independent(sizes.size(), tested);
        const double weight = n / (n + static_cast<double>(floor));
        below += weight * (own * spread.below(row, h) - below);
        above += weight * (own * spread.above(row, h) - above);
      } else {
        poorest = std::max(poorest, is_pooled ? BoundSource::panel : BoundSource::model);
      }
      const bool is_narrowest = k + 1 == normal_sizes_.size();
      const double growth = is_narrowest ? 1 : normal_sizes_[k] / normal_sizes_[k + 1];
      const double least = spread.least(row) * normal_sizes_[k];
      const bool is_tied = std::max(below - inner_below, above - inner_above) <= tie * least;
      inner_below = is_tied ? std::max(growth * inner_below, least) : std::max(inner_below, below);
      inner_above = is_tied ? std::max(growth * inner_above, least) : std::max(inner_above, above);
      lower = median[h] - inner_below;
      upper = median[h] + inner_above;
    }
  }
  return poorest;
}

}  // namespace forepanel
