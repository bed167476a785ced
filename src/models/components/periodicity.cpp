#include "models/components/periodicity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

using Numbers = std::vector<double>;
using Residual = Periodicity::Residual;

/// Smaller changes, relative to a series' largest value, are rounding errors.
constexpr double resolution = 1e-9;

/// A few spikes or steps always fit a period that hardly repeats, so it must do so more often.
constexpr std::size_t few_changes = 6;
constexpr double cycles_for_few = 3;

/// The filters are only roughly right, so no panel counts for more independent series than this.
/// A wave stands at one frequency, where their flaws do not average out.
constexpr double most_independent = 40;
constexpr double most_independent_waves = 1.5;

constexpr double least_freedom = 3;

/// A random walk often looks like one or two slow waves.
constexpr double cycles_for_wave = 2.5;

/// An ARIMA(2,1,1) model. A `ma` of 1 undoes the difference.
struct Filter {
  double ma = 0;
  double ar = 0;
  double ar2 = 0;
};

constexpr auto filters = std::to_array<Filter>({
    {.ma = 1, .ar = -0.4},
    {.ma = 1},  // White noise.
    {.ma = 1, .ar = 0.45},
    {.ma = 1, .ar = 0.75},
    {.ma = 1, .ar = 1.1, .ar2 = -0.4},  // Swings of no fixed length.
    {.ma = 0.8},
    {.ma = 0.5},
    {},  // A random walk.
    {.ar = 0.5},
    {.ar = 0.95},  // A smooth curve.
});

double quantile_of(Numbers values, double level) {
  const auto rank = static_cast<std::ptrdiff_t>(level * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + rank);
  return values[static_cast<std::size_t>(rank)];
}

/// Each value's change from the one before, less the median change. `values` has no gaps.
Numbers changes_of(const Numbers& values) {
  Numbers changes(values.size() - 1);
  for (std::size_t t = 0; t < changes.size(); ++t) changes[t] = values[t + 1] - values[t];
  const double median = quantile_of(changes, 0.5);
  for (double& change : changes) change -= median;
  return changes;
}

Numbers sizes_of(const Numbers& changes) {
  Numbers sizes;
  for (const double change : changes) {
    if (std::abs(change) > resolution) sizes.push_back(std::abs(change));
  }
  return sizes;
}

bool has_few_changes(const Numbers& values) {
  return sizes_of(changes_of(values)).size() < few_changes;
}

void remove_line(Numbers& values) {
  const auto n = static_cast<double>(values.size());
  const auto time = [n](std::size_t t) { return static_cast<double>(t) - (n - 1) / 2; };
  const double mean = mean_of(values);
  double slope = 0;
  for (std::size_t t = 0; t < values.size(); ++t) slope += time(t) * values[t];
  slope *= 12 / (n * (n * n - 1));
  for (std::size_t t = 0; t < values.size(); ++t) values[t] -= mean + slope * time(t);
}

/// The values, or their logarithms if all are positive, without a trend and with outliers and level
/// shifts cut down to size. Empty if nothing is left.
Numbers cleaned(Numbers values) {
  const auto [low, high] = std::ranges::minmax(values);
  if (low == high) return {};
  for (double& value : values) value /= std::max(-low, high);
  // Logarithms would bend a straight line, and give every row a change.
  if (low > resolution * high && !has_few_changes(values)) {
    for (double& value : values) value = std::log(value);
  }
  const Numbers changes = changes_of(values);
  const Numbers sizes = sizes_of(changes);
  if (sizes.empty()) return {};

  // What is cut from a change is owed to the next ones, so that a spike leaves no step behind.
  const double limit = 2.5 * quantile_of(sizes, 0.75);
  double owed = 0;
  for (std::size_t t = 0; t < changes.size(); ++t) {
    const double repaid = changes[t] + owed;
    const double change = std::abs(repaid) < std::abs(changes[t]) - limit ? repaid : changes[t];
    const double kept = std::clamp(change, -limit, limit);
    owed = change - kept;
    values[t + 1] = values[t] + kept;
  }
  remove_line(values);
  return values;
}

/// The one-step errors of `filter`, from the second value on.
Numbers whitened(const Numbers& values, Filter filter) {
  Numbers errors(values.size() - 1);
  double smoothed = filter.ma * filter.ma * values[0];
  double before = smoothed;
  for (std::size_t t = 0; t < errors.size(); ++t) {
    const double earlier = std::exchange(before, smoothed);
    smoothed = values[t + 1] - values[t] + filter.ma * before;
    errors[t] = smoothed - filter.ar * before - filter.ar2 * earlier;
  }
  if (filter.ma == 0) errors[0] *= std::sqrt(1 - filter.ar * filter.ar);
  return errors;
}

/// Fills `sums` with the sum of each phase; its size is the period.
void fold(std::span<const double> values, std::span<double> sums) {
  std::ranges::fill(sums, 0);
  for (std::size_t start = 0; start < values.size(); start += sums.size()) {
    const std::size_t count = std::min(sums.size(), values.size() - start);
#pragma omp simd
    for (std::size_t phase = 0; phase < count; ++phase) sums[phase] += values[start + phase];
  }
}

/// Gram and Schmidt's method. Says whether the columns were independent.
bool orthonormalize(std::span<Numbers> columns) {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    Numbers& column = columns[j];
    for (const Numbers& earlier : columns.first(j)) {
      const double part = dot_product(column, earlier);
      for (std::size_t i = 0; i < column.size(); ++i) column[i] -= part * earlier[i];
    }
    const double squares = dot_product(column, column);
    if (squares < resolution) return false;
    for (double& value : column) value /= std::sqrt(squares);
  }
  return true;
}

/// The one-step errors of every filter, in their rows. Rows without an error hold zeros.
class Errors {
 public:
  /// The filters pass over gaps: `values` are those of `rows`, which ascend.
  Errors(const Numbers& values, const std::vector<std::size_t>& rows) {
    const auto in_rows = [&](const Numbers& errors) {
      Numbers placed(rows.back() + 1);
      for (std::size_t t = 0; t < errors.size(); ++t) placed[rows[t + 1]] = errors[t];
      return placed;
    };
    present_ = in_rows(Numbers(values.size() - 1, 1));
    count_ = static_cast<double>(values.size() - 1);
    for (std::size_t f = 0; f < filters.size(); ++f) {
      errors_[f] = in_rows(whitened(values, filters[f]));
      totals_[f] = dot_product(errors_[f], errors_[f]);
    }
  }

  /// Those of the filter that suits the series best.
  [[nodiscard]] const Numbers& smallest() const {
    return errors_[static_cast<std::size_t>(std::ranges::min_element(totals_) - totals_.begin())];
  }

  /// Excess kurtosis over the count: about one over the number of errors that dominate.
  [[nodiscard]] double spikiness() const {
    double fourths = 0;
    for (const double error : smallest()) fourths += error * error * error * error;
    return std::max(fourths / std::pow(std::ranges::min(totals_), 2) - 3 / count_, 0.0);
  }

  /// What a mean for each phase leaves.
  [[nodiscard]] Residual after_phases(std::size_t period) const {
    Numbers weights(period);
    fold(present_, weights);
    double phases = 0;
    for (double& weight : weights) {
      if (weight == 0) continue;
      weight = 1 / weight;
      ++phases;
    }
    Numbers sums(period);
    return after(phases, [&](const Numbers& errors) {
      fold(errors, sums);
      double explained = 0;
#pragma omp simd reduction(+ : explained)
      for (std::size_t i = 0; i < period; ++i) explained += weights[i] * sums[i] * sums[i];
      return explained;
    });
  }

  /// What a mean and one sine wave leave.
  [[nodiscard]] Residual after_wave(std::size_t period) const {
    std::array<Numbers, 3> basis = {present_, present_, present_};
    for (std::size_t row = 0; row < present_.size(); ++row) {
      const double turns = static_cast<double>(row) / static_cast<double>(period);
      basis[1][row] *= std::cos(2 * std::numbers::pi * turns);
      basis[2][row] *= std::sin(2 * std::numbers::pi * turns);
    }
    if (!orthonormalize(basis)) return {};
    return after(basis.size(), [&](const Numbers& errors) {
      double explained = 0;
      for (const Numbers& column : basis) explained += std::pow(dot_product(column, errors), 2);
      return explained;
    });
  }

 private:
  /// The least that any filter leaves, after a regression with so many `terms`.
  [[nodiscard]] Residual after(double terms, auto&& explained) const {
    if (count_ - terms < least_freedom) return {};
    double squares = std::numeric_limits<double>::infinity();
    for (std::size_t f = 0; f < filters.size(); ++f) {
      squares = std::min(squares, totals_[f] - explained(errors_[f]));
    }
    // An exact repeat leaves only rounding errors, which must not decide between its multiples.
    return {std::max(squares, resolution * std::ranges::max(totals_)), count_ - terms};
  }

  Numbers present_;  ///< 1 in the rows that have an error.
  double count_ = 0;
  std::array<Numbers, filters.size()> errors_;
  std::array<double, filters.size()> totals_{};
};

/// The normal deviate of an F test in which `added` degrees of freedom explain a `share` of the
/// squares and `left` remain: the signed root of the deviance, less its bias.
double deviate_of(double share, double added, double left) {
  const double expected = added / (added + left);
  share = std::max(share, expected / 20);
  const double deviance =
      added * std::log(expected / share) + left * std::log((1 - expected) / (1 - share));
  const double bias = (added - left) / 3 * std::sqrt(2 / (added * left * (added + left)));
  return std::copysign(std::sqrt(std::max(deviance, 0.0)), share - expected) - bias;
}

/// The same for a standardised Poisson count with this skewness.
double without_skew(double deviate, double skewness) {
  const double excess = deviate * skewness;
  if (excess < 1e-3) return deviate;
  return std::sqrt(2 * ((1 + excess) * std::log1p(excess) - excess)) / skewness;
}

}  // namespace

Periodicity::Periodicity(std::vector<Candidate> candidates) : candidates_(std::move(candidates)) {
  candidates_.push_back({.period = 1});
  std::ranges::sort(candidates_, {}, &Candidate::period);
}

bool Periodicity::add(std::span<const double> values) {
  Numbers known;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!std::isfinite(values[row])) continue;
    known.push_back(values[row]);
    rows.push_back(row);
  }
  if (known.size() < fewest_values) return false;
  known = cleaned(std::move(known));
  if (known.empty()) return false;

  const Errors errors(known, rows);
  const double least_cycles = has_few_changes(known) ? cycles_for_few : 0;
  std::vector<Fit> fits(candidates_.back().period + 1);
  for (const Candidate& candidate : candidates_) {
    const double cycles = static_cast<double>(known.size()) / static_cast<double>(candidate.period);
    if (cycles < std::max(candidate.cycles, least_cycles)) continue;
    Fit& fit = fits[candidate.period];
    fit.phases = errors.after_phases(candidate.period);
    if (candidate.as_wave && cycles >= cycles_for_wave) {
      fit.wave = errors.after_wave(candidate.period);
    }
  }
  series_.push_back({std::move(fits), errors.spikiness()});
  note_overlap(errors.smallest());
  return true;
}

void Periodicity::note_overlap(Numbers surprises) {
  const std::size_t n = std::min(surprises.size(), last_surprises_.size());
  const auto a = std::span<const double>(surprises).last(n);
  const auto b = std::span<const double>(last_surprises_).last(n);
  if (const double sizes = dot_product(a, a) * dot_product(b, b); sizes > 0) {
    const auto count = static_cast<double>(n);
    overlap_ += (count * std::pow(dot_product(a, b), 2) / sizes - 1) / (count - 1);
  }
  last_surprises_ = std::move(surprises);
}

double Periodicity::evidence(std::size_t period, std::size_t beyond) const {
  return pooled(period, &Fit::phases, beyond);
}

double Periodicity::wave_evidence(std::size_t period) const {
  return pooled(period, &Fit::wave, 1);
}

double Periodicity::pooled(std::size_t period, Residual Fit::* shape, std::size_t beyond) const {
  double sum = 0;
  double skewness = 0;
  double count = 0;
  for (const auto& [fits, spikiness] : series_) {
    const Residual& full = fits[period].*shape;
    const Residual& reduced = fits[beyond].phases;
    const double added = reduced.freedom - full.freedom;
    if (full.freedom == 0 || added <= 0) continue;
    sum += deviate_of(1 - full.squares / reduced.squares, added, full.freedom);
    // With spikes, the test counts the few pairs of them that share a phase.
    skewness += spikiness * std::sqrt(2 * added);
    ++count;
  }
  if (count == 0) return 0;
  // Series with common shocks repeat each other's coincidences: Kish's design effect.
  const double shared = overlap_ / std::max(static_cast<double>(series_.size()) - 1, 1.0);
  const double least = 1 / (shape == &Fit::wave ? most_independent_waves : most_independent);
  const double correlation = std::clamp(shared + least, least, 1.0);
  const double root = std::sqrt(count / (1 + (count - 1) * correlation));
  return without_skew(sum / count * root, skewness / count / root);
}

}  // namespace forepanel
