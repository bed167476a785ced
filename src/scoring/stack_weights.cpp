// Three convex problems on the simplex.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/optimize.hpp"
#include "forepanel/core/parallel.hpp"
#include "scoring/member_arrays.hpp"

namespace forepanel {
namespace {

/// Below a cell's best log density. Its exponential is still a normal double.
constexpr double log_density_floor = -700;

/// Moves `weights` to the minimum of `loss`, which adds to a gradient that starts at zero. The
/// search runs over any non-negative multiple of the weights, so that bounds alone suffice.
void minimize_on_simplex(const Objective& loss, std::vector<double>& weights) {
  const auto normalise = [&](std::span<const double> x) {
    const double sum = std::accumulate(x.begin(), x.end(), 0.0);
    std::ranges::transform(x, weights.begin(), [&](double value) { return value / sum; });
    return sum;
  };
  const auto objective = [&](std::span<const double> x, std::span<double> gradient) {
    checkpoint();
    const double sum = normalise(x);
    std::ranges::fill(gradient, 0);
    const double value = loss(weights, gradient);
    const double along = dot_product(weights, gradient);
    for (double& slope : gradient) slope = (slope - along) / sum + (sum - 1);
    return value + (sum - 1) * (sum - 1) / 2;
  };
  std::vector<double> x = weights;
  const std::vector<double> lower(x.size(), 0);
  const std::vector<double> upper(x.size(), 2);
  minimize(objective, x, {lower, upper, 1000, 1e-14});
  normalise(x);
}

struct PanelCell {
  std::size_t cell = 0;
  double scale = 1;
};

std::vector<PanelCell> cells_of(const ForecastPanel& panel, const ScorePanel& score) {
  std::vector<PanelCell> found;
  const HoldoutCells& cells = *panel.cells;
  for (std::size_t w = 0; w < cells.n_windows(); ++w) {
    const double scale = score.score.kind->is_scaled ? panel.scales_of(score)[w] : 1;
    for (std::size_t cell = cells.first_cell[w]; cell < cells.first_cell[w + 1]; ++cell) {
      if (score.cells.contains(cell)) found.push_back({cell, scale});
    }
  }
  return found;
}

void fit_densities(StackWeights& fit, const ScorePanel& score, std::span<const PanelCell> cells) {
  Array<double, 2> densities({cells.size(), fit.members.size()}, 0);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto row = densities[i];
    std::size_t m = 0;
    for (const ScorePanel::Entry& entry : score.entries) {
      if (entry.is_member) row[m++] = (*entry.losses)(cells[i].cell);
    }
    const double best = std::ranges::max(row);
    for (double& value : row) {
      if (value == -infinity) ++fit.n_floored_neg_inf;
      value = value == best ? 1 : std::exp(std::max(value - best, log_density_floor));
    }
  }
  const auto n = static_cast<double>(cells.size());
  const auto loss = [&](std::span<const double> weights, std::span<double> gradient) {
    double sum = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const double mixed = dot_product(weights, densities[i]);
      // At the optimum no cell's mixture is below 1 / n of its best member's.
      if (mixed * n < 1e-3 / static_cast<double>(weights.size())) return infinity;
      sum -= std::log(mixed);
      for (std::size_t m = 0; m < weights.size(); ++m) gradient[m] -= densities(i, m) / (mixed * n);
    }
    return sum / n;
  };
  minimize_on_simplex(loss, fit.weights);
}

/// The integral of the squared difference between the distribution functions of ascending draws.
double cramer_distance(std::span<const double> a, std::span<const double> b) {
  const double step_a = 1 / static_cast<double>(a.size());
  const double step_b = 1 / static_cast<double>(b.size());
  double sum = 0;
  double gap = 0;
  double last = a[0];
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const bool takes_a = j == b.size() || (i < a.size() && a[i] <= b[j]);
    const double next = takes_a ? a[i++] : b[j++];
    sum += gap * gap * (next - last);
    last = next;
    gap += takes_a ? step_a : -step_b;
  }
  return sum;
}

/// A mixture's CRPS is the weighted CRPS of its members, less the distance of each pair times both
/// weights. So one pass over the cells reduces the problem to a small matrix.
void fit_draws(StackWeights& fit, std::span<const MemberArrays> arrays,
               std::span<const PanelCell> cells, std::span<const double> observed) {
  constexpr std::size_t grain = 256;
  const std::size_t n = arrays.size();
  Array<double, 3> blocks({(cells.size() + grain - 1) / grain, n, n}, 0);
  parallel_blocks(cells.size(), grain, [&](std::size_t begin, std::size_t end) {
    const auto sums = blocks[begin / grain];
    std::vector<std::vector<double>> sorted(n);
    for (const auto& [cell, scale] : cells.subspan(begin, end - begin)) {
      for (std::size_t a = 0; a < n; ++a) {
        const Draws draws = arrays[a].matrix(Axis::draws, cell);
        if (draws.n_draws == 0) refuse_let_go(fit.members[a]);
        sorted[a].resize(draws.n_draws);
        draws.sorted(0, sorted[a]);
        sums(a, a) += crps_of_sorted(observed[cell], sorted[a], false) / scale;
        for (std::size_t b = 0; b < a; ++b) {
          sums(a, b) += cramer_distance(sorted[a], sorted[b]) / scale;
        }
      }
    }
  });
  Array<double, 2> sums({n, n}, 0);
  for (std::size_t i = 0; i < blocks.size(); ++i) sums.flat()[i % sums.size()] += blocks.flat()[i];
  std::size_t best = 0;
  for (std::size_t a = 0; a < n; ++a) best = sums(a, a) < sums(best, best) ? a : best;
  const double unit = sums(best, best);
  std::ranges::fill(fit.weights, 0);
  fit.weights[best] = 1;
  if (unit == 0) return;
  const auto loss = [&](std::span<const double> weights, std::span<double> gradient) {
    double sum = 0;
    for (std::size_t a = 0; a < n; ++a) {
      sum += weights[a] * sums(a, a) / unit;
      gradient[a] += sums(a, a) / unit;
      for (std::size_t b = 0; b < a; ++b) {
        sum -= weights[a] * weights[b] * sums(a, b) / unit;
        gradient[a] -= weights[b] * sums(a, b) / unit;
        gradient[b] -= weights[a] * sums(a, b) / unit;
      }
    }
    return sum;
  };
  minimize_on_simplex(loss, fit.weights);
}

/// Rounds off the kink of the pinball loss, ever less, so that gradients can find its minimum.
void fit_quantiles(StackWeights& fit, std::span<const MemberArrays> arrays,
                   std::span<const PanelCell> cells, std::span<const double> observed,
                   std::span<const double> levels) {
  const std::size_t n = arrays.size();
  Array<double, 2> errors({cells.size() * levels.size(), n}, 0);
  parallel_each(errors.extent(0), 256, [&](std::size_t i) {
    const auto [cell, scale] = cells[i / levels.size()];
    for (std::size_t m = 0; m < n; ++m) {
      errors(i, m) = (observed[cell] - arrays[m].quantile(cell, levels[i % levels.size()])) / scale;
      if (std::isnan(errors(i, m))) refuse_let_go(fit.members[m]);
    }
  });
  std::vector<double> totals(n);
  for (std::size_t i = 0; i < errors.size(); ++i) {
    totals[i % n] += pinball(errors.flat()[i], 0, levels[i / n % levels.size()]);
  }
  const auto best = std::ranges::min_element(totals);
  const double unit = *best;
  std::ranges::fill(fit.weights, 0);
  fit.weights[static_cast<std::size_t>(best - totals.begin())] = 1;
  if (unit == 0) return;
  for (const double share : {1e-1, 1e-3, 1e-5}) {
    const double width = share * unit / static_cast<double>(errors.extent(0));
    const auto loss = [&](std::span<const double> weights, std::span<double> gradient) {
      double sum = 0;
      for (std::size_t i = 0; i < errors.extent(0); ++i) {
        const double level = levels[i % levels.size()];
        const double error = dot_product(weights, errors[i]);
        const double slope = std::clamp(error / width, level - 1, level);
        sum += slope * (error - slope * width / 2);
        for (std::size_t m = 0; m < n; ++m) gradient[m] += slope / unit * errors(i, m);
      }
      return sum / unit;
    };
    minimize_on_simplex(loss, fit.weights);
  }
}

}  // namespace

StackWeights fit_stack_weights(const ForecastPanel& panel, const ScorePanel& score,
                               std::span<const MemberArrays> arrays) {
  const std::vector<PanelCell> cells = cells_of(panel, score);
  StackWeights fit{.members = panel.members(score), .n_cells = cells.size()};
  fit.weights.assign(fit.members.size(), 1 / static_cast<double>(fit.members.size()));
  if (score.score.kind->axis == Axis::density) {
    fit_densities(fit, score, cells);
  } else if (score.score.kind->axis == Axis::draws) {
    fit_draws(fit, arrays, cells, panel.cells->values);
  } else {
    fit_quantiles(fit, arrays, cells, panel.cells->values, score.score.levels);
  }
  return fit;
}

}  // namespace forepanel
