#include "pipeline/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/cholesky.hpp"

namespace forepanel {
namespace {

/// Half-lives, in periods.
constexpr double panel_memory = 1;
constexpr double own_memory = 4;
/// The pull towards equal weights, against the best model's loss: a constant part, and one that
/// counts as so many forecasts.
constexpr double ridge = 0.005;
constexpr double panel_prior = 3;
/// A model with 1% more loss on a series gets this many percent less weight, given ample evidence.
constexpr double tilt_strength = 3.5;
constexpr double own_prior = 2;
/// A model whose loss exceeds the series' least by more than this factor loses weight with every
/// further forecast, whatever the rest of the panel says.
constexpr double decisive_ratio = 1.35;
constexpr double decisive_strength = 1.5;
/// A model that the panel has no use for can still win a series.
constexpr double least_weight = 1e-3;
/// In scaled errors.
constexpr double least_size = 0.3;
constexpr double outlier_size = 3;
constexpr double spike_size = 10;

/// What a product of errors counts for, where the models' mean error is `size`. For the median it
/// makes squares act as absolute errors; for the mean it only tames outliers.
double emphasis(std::size_t point, double size) {
  if (point == median_point) return 1 / (size + least_size);
  return size > outlier_size ? outlier_size * outlier_size / (size * size) : 1;
}

struct Sizes {
  double mean = 0;
  double least = infinity;
  double worst = 0;  ///< With its sign.

  explicit Sizes(std::span<const double> errors) {
    double count = 0;
    for (const double error : errors) {
      if (std::isnan(error)) continue;
      mean += std::abs(error);
      least = std::min(least, std::abs(error));
      count += 1;
      if (std::abs(error) > std::abs(worst)) worst = error;
    }
    mean /= std::max(count, 1.0);
  }
};

/// The minimum of w'Aw / 2 - b'w where the `free` weights sum to 1 and the rest are 0. Returns the
/// multiplier of that constraint.
double solve_on_face(View<const double, 2> a, std::span<const double> b,
                     const std::vector<std::size_t>& free, std::span<double> w) {
  const auto solve = [&](const auto& right_side) {
    std::vector<double> matrix;
    std::vector<double> x;
    for (const std::size_t j : free) {
      for (const std::size_t k : free) matrix.push_back(a(j, k));
      x.push_back(right_side(j));
    }
    solve_positive(matrix, x);
    return x;
  };
  const std::vector<double> u = solve([&](std::size_t j) { return b[j]; });
  const std::vector<double> v = solve([](std::size_t) { return 1.0; });
  const double multiplier =
      (1 - std::accumulate(u.begin(), u.end(), 0.0)) / std::accumulate(v.begin(), v.end(), 0.0);
  std::ranges::fill(w, 0);
  for (std::size_t k = 0; k < free.size(); ++k) w[free[k]] = u[k] + multiplier * v[k];
  return multiplier;
}

/// The same on the simplex, by an active set.
void solve_on_simplex(View<const double, 2> a, std::span<const double> b, std::span<double> w) {
  std::vector<std::size_t> free(w.size());
  std::iota(free.begin(), free.end(), 0);
  std::vector<double> slack(w.size());
  for (std::size_t turn = 0; turn < 4 * w.size(); ++turn) {
    const double multiplier = solve_on_face(a, b, free, w);
    if (const auto least = std::ranges::min_element(w); *least < 0) {
      std::erase(free, static_cast<std::size_t>(least - w.begin()));
      continue;
    }
    for (std::size_t j = 0; j < w.size(); ++j) {
      slack[j] = std::inner_product(w.begin(), w.end(), a[j].begin(), -b[j] - multiplier);
    }
    for (const std::size_t j : free) slack[j] = 0;
    const auto least = std::ranges::min_element(slack);
    if (!(*least < -1e-12)) break;
    free.push_back(static_cast<std::size_t>(least - slack.begin()));
  }
  for (double& weight : w) weight = weight > 0 ? weight : 0;
}

void normalise(std::span<double> weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  const bool is_usable = sum > 0 && std::isfinite(sum);
  for (double& w : weights) w = is_usable ? w / sum : 1 / static_cast<double>(weights.size());
}

void learn_weights(View<const double, 2> products, double count, std::span<double> weights) {
  const std::size_t n = weights.size();
  double least = infinity;
  double most = 0;
  for (std::size_t j = 0; j < n; ++j) {
    least = std::min(least, products(j, j));
    most = std::max(most, products(j, j));
  }
  if (most > 0 && count > 0) {
    const double unit = std::max(least, 1e-6 * most);
    const double pull = ridge + panel_prior / count;
    Array<double, 2> a({n, n}, 0);
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t k = 0; k <= j; ++k) a(j, k) = a(k, j) = products(j, k) / unit;
      a(j, j) += pull;
    }
    solve_on_simplex(a, std::vector(n, pull / static_cast<double>(n)), weights);
  }
  normalise(weights);
}

}  // namespace

PanelLosses PanelLosses::none(std::size_t n_models) {
  return {{{n_series_kinds, n_points, n_models, n_models}, 0}, std::vector(n_series_kinds, 0.0)};
}

void PanelLosses::add(SeriesKind kind, View<const double, 2> errors, double share, double rate) {
  const auto which = static_cast<std::size_t>(kind);
  for (std::size_t point = 0; point < n_points; ++point) {
    const Sizes sizes(errors[point]);
    // A model that is absent must not look good for it.
    const auto error = [&](std::size_t m) {
      return std::isnan(errors(point, m)) ? sizes.worst : errors(point, m);
    };
    // Rare demands are all outliers, and taming them would bias the mean.
    const bool is_count = kind == SeriesKind::sparse && point == mean_point;
    const double weight = share * (is_count ? rate : emphasis(point, sizes.mean));
    const View<double, 2> sums = products[which][point];
    for (std::size_t j = 0; j < sums.extent(0); ++j) {
      for (std::size_t k = 0; k <= j; ++k) sums(j, k) += weight * error(j) * error(k);
    }
  }
  counts[which] += share;
}

void PanelLosses::add(const PanelLosses& other) {
  std::ranges::transform(products.flat(), other.products.flat(), products.data(), std::plus());
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
}

void PanelLosses::pass_periods(double periods) {
  const double decay = std::exp2(-periods / panel_memory);
  for (double& sum : products.flat()) sum *= decay;
  for (double& count : counts) count *= decay;
}

Array<double, 3> PanelLosses::weights() const {
  Array<double, 3> weights({n_series_kinds, n_points, products.extent(2)}, 0);
  for (std::size_t kind = 0; kind < n_series_kinds; ++kind) {
    for (std::size_t point = 0; point < n_points; ++point) {
      learn_weights(products[kind][point], counts[kind], weights[kind][point]);
    }
  }
  return weights;
}

bool PanelLosses::is_intact(std::size_t n_models) const {
  return products.shape() == Shape<4>{n_series_kinds, n_points, n_models, n_models} &&
         counts.size() == n_series_kinds;
}

double OwnLosses::decay_over(double periods) { return std::exp2(-periods / own_memory); }

void OwnLosses::fade(double decay) {
  for (double& sum : sums) sum *= decay;
  count *= decay;
}

void OwnLosses::add(View<const double, 2> errors, double share) {
  sums.resize(errors.size());
  const View<double, 2> losses(sums.data(), errors.shape());
  for (std::size_t point = 0; point < n_points; ++point) {
    const Sizes sizes(errors[point]);
    // A spike that no model foresaw must not drown their differences.
    const double weight = share * std::min(spike_size / sizes.least, 1.0);
    for (std::size_t m = 0; m < errors.extent(1); ++m) {
      const double size = std::isnan(errors(point, m)) ? sizes.mean : std::abs(errors(point, m));
      losses(point, m) +=
          weight * (point == median_point ? size : size * size * emphasis(point, sizes.mean));
    }
  }
  count += share;
}

void OwnLosses::tilt(View<double, 2> weights, SeriesKind kind,
                     std::span<const char> is_present) const {
  const std::size_t n = weights.extent(1);
  for (std::size_t point = 0; point < n_points; ++point) {
    // A sparse series' own record would mostly favour the means that are too low.
    const double trust = point == median_point ? 1 : kind == SeriesKind::sparse ? 0 : 0.25;
    const double power = trust * tilt_strength * count / (count + own_prior);
    const auto loss = [&](std::size_t m) { return sums.empty() ? 0 : sums[point * n + m]; };
    double usual = 0;
    double least = infinity;
    for (std::size_t m = 0; m < n; ++m) {
      usual += loss(m) / static_cast<double>(n);
      if (is_present[m] != 0) least = std::min(least, loss(m));
    }
    for (std::size_t m = 0; m < n; ++m) {
      double& weight = weights(point, m);
      weight = is_present[m] != 0 ? weight + least_weight : 0;
      if (!(usual > 0) || weight == 0) continue;
      const double excess = std::log((loss(m) / usual + 1e-3) / (least / usual + 1e-3));
      const double decisive = std::max(excess - std::log(decisive_ratio), 0.0);
      weight *= std::exp(-power * excess - trust * decisive_strength * count * decisive);
    }
    normalise(weights[point]);
  }
}

}  // namespace forepanel
