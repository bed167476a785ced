#include "pipeline/widths.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "forepanel/core/cholesky.hpp"

namespace forepanel {
namespace {

constexpr std::size_t n_signs = Signs::count;
using Slopes = std::array<double, n_signs>;

constexpr double least_period = 6;
/// Half-lives, in periods.
constexpr double lasting_memory = 6;
constexpr double latest_memory = 1.0 / 3;
constexpr double pool_memory = 2;
/// The mean error over the reach of a right 80% interval, and the most that one error counts for.
constexpr double usual_ratio = 0.6;
constexpr double largest_ratio = 8;

constexpr std::size_t pool_size = 30'000;
/// The priors count as so many errors.
constexpr double level_prior = 8;
constexpr double slope_prior = 100;
constexpr double shape_prior = 80;
/// The series of a large panel err together, so the slopes' prior also grows with the evidence.
constexpr double slope_prior_share = 0.15;
/// A step's own errors are joined by so many that are spread like those of all steps.
constexpr double step_prior = 240;
/// Estimates err, so bounds that rest on n errors grow by this over the root of n.
constexpr double caution = 0.3;
constexpr double largest_log_correction = 4;
constexpr int n_iterations = 6;
constexpr std::size_t most_knots = 4;

/// Errors are counted in bins on each side of 0: an even first one, then even in the logarithm.
constexpr int bins_per_octave = 8;
constexpr int first_octave = -7;
constexpr std::size_t side_bins = 1 + 17 * bins_per_octave;
using Bins = std::array<double, 2 * side_bins>;

constexpr double score_spacing = 0.125;
constexpr std::size_t n_scores = 73;
constexpr double highest_score = score_spacing * (n_scores - 1) / 2;

struct Prior {
  Slopes slopes;
  bool is_skewed;  ///< The sides are learned apart, and the upper one sets the unit.
};

Prior prior_of(Subject subject) {
  switch (subject) {
    case Subject::dense:
      return {{0.05, 0, 0.2, 0.2, 0.2, 0.25, 0.2, 0.15, 0.15, 0.15, 0.1, 0}, false};
    case Subject::sparse:
      return {{0.25}, true};
    default:
      return {{0, 0, 0.8, 0.15}, false};
  }
}

/// The outer edge of a side's bin.
double edge(std::size_t bin) {
  return std::exp2(first_octave + static_cast<double>(bin) / bins_per_octave);
}

std::size_t bin_of(double error) {
  const double place = (std::log2(std::abs(error)) - first_octave) * bins_per_octave;
  const auto bin = static_cast<std::size_t>(std::clamp<double>(place + 1, 0, side_bins - 1));
  return error > 0 ? side_bins + bin : side_bins - 1 - bin;
}

/// Student's t with 4 degrees of freedom, or 2 if skewed, scaled so that 10% lie above 1.
Bins prior_shape(bool is_skewed) {
  const auto central = [is_skewed](double size) {
    const double t = size * (is_skewed ? 1.8856 : 1.5332);
    if (is_skewed) return t / std::sqrt(2 + t * t) / 2;
    const double u = t / std::sqrt(1 + t * t / 4);
    return 3 * u * (1 - u * u / 12) / 8;
  };
  Bins bins{};
  double inner = 0;
  for (std::size_t k = 0; k < side_bins; ++k) {
    const double outer = k + 1 < side_bins ? central(edge(k)) : 0.5;
    bins[side_bins + k] = bins[side_bins - 1 - k] = outer - inner;
    inner = outer;
  }
  return bins;
}

/// Adds `count` errors that are spread like `shape`.
void add_shape(Bins& bins, const Bins& shape, double count) {
  const double total = std::accumulate(shape.begin(), shape.end(), 0.0);
  for (std::size_t k = 0; k < bins.size(); ++k) bins[k] += count * shape[k] / total;
}

/// The size that a share `tail` of all errors exceed on one side.
double side_quantile(const Bins& bins, bool is_upper, double tail) {
  double left = tail * std::accumulate(bins.begin(), bins.end(), 0.0);
  for (std::size_t k = side_bins; k-- > 0;) {
    const double mass = bins[is_upper ? side_bins + k : side_bins - 1 - k];
    if (mass > left) return std::lerp(edge(k), k > 0 ? edge(k - 1) : 0, left / mass);
    left -= mass;
  }
  return 0;
}

/// The knot at or before a step, and the share of the way to the next.
std::pair<std::size_t, double> place_among(std::span<const double> knots, std::size_t step) {
  const double place = std::log(static_cast<double>(step + 1)) / knots[1];
  const std::size_t knot = std::min(static_cast<std::size_t>(place), knots.size() - 2);
  return {knot, std::min(place - static_cast<double>(knot), 1.0)};
}

double log_correction(std::span<const double> slopes, const float* signs) {
  double sum = 0;
  for (std::size_t k = 0; k < n_signs; ++k) sum += slopes[k] * signs[k];
  return std::clamp(sum, -largest_log_correction, largest_log_correction);
}

/// A quantile regression of the errors' logarithms, by Newton steps on a smoothed pinball loss
/// with the curvature held fixed. Unlike a mean, a quantile minds neither zeros nor outliers.
Slopes fit_slopes(std::span<const float> signs, std::span<const float> ratios,
                  std::span<const float> weights, double share, const Prior& prior) {
  const double level = prior.is_skewed ? 0.9 : 0.8;
  const double density = 1.5 * (1 - level) + 0.1;
  const double evidence = share * std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto stiffness = [&](std::size_t k) {
    return k == 0 ? level_prior : slope_prior + slope_prior_share * evidence;
  };
  std::array<double, n_signs * n_signs> curvature{};
  std::vector<double> logs(ratios.size());
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    logs[i] = std::log(std::max<double>(prior.is_skewed ? ratios[i] : std::abs(ratios[i]), 1e-3));
    const float* x = &signs[i * n_signs];
    for (std::size_t j = 0; j < n_signs; ++j) {
      const double weighted = share * weights[i] * x[j];
      for (std::size_t k = 0; k < n_signs; ++k) curvature[j * n_signs + k] += weighted * x[k];
    }
  }
  for (std::size_t k = 0; k < n_signs; ++k) curvature[k * (n_signs + 1)] += stiffness(k);

  Slopes slopes = prior.slopes;
  for (int iteration = 0; iteration < n_iterations; ++iteration) {
    Slopes move{};
    for (std::size_t k = 0; k < n_signs; ++k)
      move[k] = stiffness(k) * (prior.slopes[k] - slopes[k]);
    for (std::size_t i = 0; i < ratios.size(); ++i) {
      const float* x = &signs[i * n_signs];
      const double covered = std::clamp(0.5 + log_correction(slopes, x) - logs[i], 0.0, 1.0);
      const double pull = share * weights[i] * (level - covered) / density;
      for (std::size_t k = 0; k < n_signs; ++k) move[k] += pull * x[k];
    }
    auto factor = curvature;
    solve_positive(factor, move);
    for (std::size_t k = 0; k < n_signs; ++k) slopes[k] += move[k];
  }
  return slopes;
}

}  // namespace

Signs::Values Signs::at_step(std::size_t step_index) {
  Values signs{};
  signs[constant] = 1;
  signs[step] = std::log(static_cast<float>(step_index + 1) / 4);
  return signs;
}

RecentErrors::Pace::Pace(std::size_t horizon)
    : period(std::max(static_cast<double>(horizon), least_period)),
      lasting(std::exp2(-1 / (lasting_memory * period))),
      latest(std::exp2(-1 / (latest_memory * period))) {}

void RecentErrors::pass_step(const Pace& pace) {
  lasting_sum *= pace.lasting;
  lasting_weight *= pace.lasting;
  latest_sum *= pace.latest;
  latest_weight *= pace.latest;
}

void RecentErrors::add(double ratio, double weight) {
  const double term = weight * std::min(std::abs(ratio), largest_ratio);
  lasting_sum += term;
  lasting_weight += weight;
  latest_sum += term;
  latest_weight += weight;
}

void RecentErrors::add_alone(double ratio, double weight, const Pace& pace) {
  add(ratio, weight * pace.period / 8);
}

Signs::Values RecentErrors::signs_at(std::size_t step, const Pace& pace) const {
  Signs::Values signs = Signs::at_step(step);
  const auto sign = [](double sum, double weight, double prior) {
    return static_cast<float>(std::log((sum / usual_ratio + prior) / (weight + prior) + 0.02));
  };
  signs[Signs::lasting_errors] = sign(lasting_sum, lasting_weight, pace.period / 2);
  signs[Signs::latest_errors] = sign(latest_sum, latest_weight, pace.period / 8);
  return signs;
}

void ErrorPool::add(const Entry& entry) {
  const auto& [signs, ratio, step, weight, luck] = entry;
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (std::isnan(ratio) || !is_finite(weight) || !std::ranges::all_of(signs, is_finite)) return;
  signs_.insert(signs_.end(), signs.begin(), signs.end());
  ratios_.push_back(static_cast<float>(std::clamp(ratio, -1e6, 1e6)));
  steps_.push_back(static_cast<std::uint32_t>(step));
  weights_.push_back(static_cast<float>(weight));
  // The first steps have few neighbours to lean on, so more of their errors are kept.
  priorities_.push_back(
      static_cast<float>(weight / luck / std::sqrt(static_cast<double>(step + 1))));
}

void ErrorPool::add(const ErrorPool& other) {
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  append(signs_, other.signs_);
  append(ratios_, other.ratios_);
  append(steps_, other.steps_);
  append(weights_, other.weights_);
  append(priorities_, other.priorities_);
}

double ErrorPool::decay_over(double steps, const RecentErrors::Pace& pace) {
  return std::exp2(-steps / (pool_memory * pace.period));
}

void ErrorPool::pass_steps(double steps, const RecentErrors::Pace& pace) {
  const auto decay = static_cast<float>(decay_over(steps, pace));
  for (float& weight : weights_) weight *= decay;
  for (float& priority : priorities_) priority *= decay;
}

void ErrorPool::trim() {
  if (ratios_.size() <= pool_size) return;
  std::vector<float> sorted = priorities_;
  std::ranges::nth_element(sorted, sorted.begin() + pool_size, std::greater());
  const float threshold = sorted[pool_size];
  std::size_t kept = 0;
  for (std::size_t i = 0; i < ratios_.size(); ++i) {
    if (!(priorities_[i] > threshold)) continue;
    std::copy_n(&signs_[i * n_signs], n_signs, &signs_[kept * n_signs]);
    ratios_[kept] = ratios_[i];
    steps_[kept] = steps_[i];
    // It stands for those that were dropped, too.
    weights_[kept] =
        std::max(weights_[i], threshold * std::sqrt(static_cast<float>(steps_[i] + 1)));
    priorities_[kept++] = priorities_[i];
  }
  signs_.resize(kept * n_signs);
  ratios_.resize(kept);
  steps_.resize(kept);
  weights_.resize(kept);
  priorities_.resize(kept);
}

bool ErrorPool::is_intact() const {
  const std::size_t n = ratios_.size();
  const auto is_finite = [](float x) { return std::abs(x) < 1e30F; };
  return signs_.size() == n * n_signs && steps_.size() == n && weights_.size() == n &&
         priorities_.size() == n && std::ranges::all_of(signs_, is_finite) &&
         std::ranges::all_of(ratios_, is_finite) && std::ranges::all_of(priorities_, is_finite) &&
         std::ranges::all_of(weights_, [](float w) { return w >= 0 && w < 1e30F; });
}

Widths Widths::learn(const ErrorPool& pool, Subject subject, std::size_t horizon) {
  const Prior prior = prior_of(subject);
  // The errors of one forecast go together, and count for about the root of their number.
  const double share = 1 / std::sqrt(static_cast<double>(horizon));
  Slopes slopes = fit_slopes(pool.signs_, pool.ratios_, pool.weights_, share, prior);
  if (!std::isfinite(std::accumulate(slopes.begin(), slopes.end(), 0.0))) slopes = prior.slopes;
  Widths widths{.slopes = {slopes.begin(), slopes.end()}};
  const std::size_t n_knots = std::clamp<std::size_t>(horizon, 2, most_knots);
  for (std::size_t k = 0; k < n_knots; ++k) {
    widths.knots.push_back(std::log(std::max(static_cast<double>(horizon), 2.0)) *
                           static_cast<double>(k) / static_cast<double>(n_knots - 1));
  }

  Bins all{};
  std::vector<Bins> by_knot(n_knots);
  for (std::size_t i = 0; i < pool.ratios_.size(); ++i) {
    const double unit = std::exp(log_correction(slopes, &pool.signs_[i * n_signs]));
    const std::size_t bin = bin_of(pool.ratios_[i] / unit);
    const double weight = share * pool.weights_[i];
    const auto [knot, part] = place_among(widths.knots, pool.steps_[i]);
    all[bin] += weight;
    by_knot[knot][bin] += 2 * weight * (1 - part);
    by_knot[knot + 1][bin] += 2 * weight * part;
    widths.n_errors += weight;
  }
  add_shape(all, prior_shape(prior.is_skewed), shape_prior);

  const double growth = 1 + caution / std::sqrt(widths.n_errors + 1);
  widths.quantiles = {{n_knots, n_scores}, 0};
  for (std::size_t knot = 0; knot < n_knots; ++knot) {
    Bins& bins = by_knot[knot];
    add_shape(bins, all, step_prior);
    // A run of errors on one side is mostly a shock that all series share, and does not last.
    for (std::size_t k = 0; k < side_bins && !prior.is_skewed; ++k) {
      bins[k] = bins[2 * side_bins - 1 - k] = bins[k] + bins[2 * side_bins - 1 - k];
    }
    for (std::size_t k = 1; k <= n_scores / 2; ++k) {
      const double score = score_spacing * static_cast<double>(k);
      const double tail = std::erfc(score / std::numbers::sqrt2) / 2;
      widths.quantiles(knot, n_scores / 2 + k) = growth * side_quantile(bins, true, tail);
      widths.quantiles(knot, n_scores / 2 - k) = -growth * side_quantile(bins, false, tail);
    }
  }
  return widths;
}

double Widths::correction(const Signs::Values& signs) const {
  return std::exp(log_correction(slopes, signs.data()));
}

void Widths::multiples(std::size_t step, std::span<const double> scores,
                       std::span<double> out) const {
  const auto [knot, part] = place_among(knots, step);
  const double* before = quantiles[knot].data();
  const double* after = quantiles[knot + 1].data();
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double place =
        (std::clamp(scores[k], -highest_score, highest_score) + highest_score) / score_spacing;
    const std::size_t j = std::min(static_cast<std::size_t>(place), n_scores - 2);
    const double way = place - static_cast<double>(j);
    out[k] = (1 - part) * (before[j] + way * (before[j + 1] - before[j])) +
             part * (after[j] + way * (after[j + 1] - after[j]));
  }
}

bool Widths::is_intact() const {
  return slopes.size() == n_signs && knots.size() >= 2 && knots[1] > 0.1 &&
         quantiles.shape() == Shape<2>{knots.size(), n_scores};
}

}  // namespace forepanel
