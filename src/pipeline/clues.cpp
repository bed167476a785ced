#include "pipeline/clues.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/scoring/rules.hpp"
#include "models/cleaning.hpp"

namespace forepanel {
namespace {

/// So many exact repeats make a change rarer than a 95% interval allows for.
constexpr std::ptrdiff_t convincing_repeats = 20;
constexpr double least_share_of_scale = 0.05;
/// A spike or a level that lies before the rows read must not set the scale for good.
constexpr double most_recent_scales = 4;
constexpr std::size_t cycles_read = 40;
constexpr std::size_t least_rows_read = 100;
/// The half-life of what is "recent" is a cycle, or this if the cycle is shorter.
constexpr std::size_t least_memory = 6;
constexpr double phase_memory_in_cycles = 12;
/// A phase starts out with this many cycles of average errors.
constexpr double phase_prior = 2;
/// Zeros that recur, such as closed hours, leave the seasonal naive error far below the level.
constexpr double sparse_error_over_level = 0.6;

/// A mean in which each term counts `decay` times less than the next. It skips NaN.
struct FadingMean {
  double decay = 1;
  double sum = 0;
  double weight = 0;

  void add(double term) {
    sum *= decay;
    weight *= decay;
    if (std::isnan(term)) return;
    sum += term;
    weight += 1;
  }

  [[nodiscard]] double value_or(double otherwise) const {
    return weight > 0 ? sum / weight : otherwise;
  }
};

double error_scale(std::span<const double> history, int season_length) {
  double scale = mase_scale(history, season_length);
  if (std::isnan(scale)) scale = mase_scale(history, 1);
  return scale > 0 ? scale : 0;
}

/// How far errors may reach where the seasonal naive error is 0 or unknown. A short history may
/// repeat by chance, and gives its changes or else its size.
double untested_reach(std::span<const double> history, int season_length, std::ptrdiff_t count) {
  if (const double change = mase_scale(history, 1); change > 0) {
    return count - season_length < convincing_repeats ? change : 0;
  }
  if (count > convincing_repeats) return 0;
  double size = 0;
  for (const double y : history) size = std::fmax(size, std::abs(y));
  return size / static_cast<double>(count + 1);
}

std::vector<double> phase_errors(std::span<const double> rows, std::size_t season) {
  if (season == 1 || rows.size() < 2 * season) return {1};
  std::vector<FadingMean> errors(season, {.decay = std::exp2(-1 / phase_memory_in_cycles)});
  for (std::size_t t = season, phase = (season - rows.size() % season) % season; t < rows.size();
       ++t, phase = phase + 1 == season ? 0 : phase + 1) {
    errors[phase].add(std::abs(rows[t] - rows[t - season]));
  }
  FadingMean all;
  for (const FadingMean& error : errors) {
    all.sum += error.sum;
    all.weight += error.weight;
  }
  const double usual = all.value_or(0);
  if (!(usual > 0)) return {1};
  std::vector<double> phases(season);
  for (std::size_t k = 0; k < season; ++k) {
    phases[k] = (errors[k].sum / usual + phase_prior) / (errors[k].weight + phase_prior);
  }
  return phases;
}

void read_levels(std::span<const double> rows, std::size_t season, Clues& clues) {
  const double decay = std::exp2(-1 / static_cast<double>(std::max(season, least_memory)));
  const std::size_t lag = season > 1 && rows.size() > season + 2 ? season : 0;
  FadingMean jitter{decay};
  FadingMean level{decay};
  FadingMean usual;
  for (std::size_t t = 0; t < rows.size(); ++t) {
    level.add(std::abs(rows[t]));
    usual.add(std::abs(rows[t]));
    if (t <= lag) continue;
    const double before = lag > 0 ? rows[t - lag] - rows[t - lag - 1] : 0;
    jitter.add(std::abs(rows[t] - rows[t - 1] - before));
  }
  clues.jitter = jitter.value_or(clues.least_reach);
  clues.level = level.value_or(0);
  clues.usual_level = usual.value_or(0);
}

void read_kind(std::span<const double> rows, Clues& clues) {
  if (clues.was_negative || !is_sparse(rows) ||
      clues.scale < sparse_error_over_level * clues.usual_level) {
    return;
  }
  clues.kind = SeriesKind::sparse;
  clues.demands = Demands::of(rows);
}

}  // namespace

Clues Clues::of(std::span<const double> history, int season_length) {
  Clues clues;
  std::ptrdiff_t count = 0;
  double lowest = infinity;
  double highest = -infinity;
  for (const double y : history) {
    count += std::isnan(y) ? 0 : 1;
    lowest = y < lowest ? y : lowest;
    highest = y > highest ? y : highest;
  }
  clues.was_negative = lowest < 0;
  clues.is_all_zero = lowest == 0 && highest == 0;
  if (lowest == highest && count > convincing_repeats) clues.constant = lowest;

  const auto season = static_cast<std::size_t>(season_length);
  const auto recent =
      history.last(std::min(history.size(), std::max(cycles_read * season, least_rows_read)));
  std::vector<double> rows(recent.begin(), recent.end());
  remove_spikes(rows, season);
  clues.scale = clues.calm_scale = error_scale(history, season_length);
  if (!std::ranges::equal(rows, recent, [](double a, double b) { return !(a < b || a > b); })) {
    clues.calm_scale = error_scale(rows, season_length);
  } else if (rows.size() < history.size()) {
    const double limit = most_recent_scales * error_scale(rows, season_length);
    if (limit > 0) clues.calm_scale = std::min(clues.scale, limit);
  }
  clues.least_reach = least_share_of_scale * clues.calm_scale;
  if (clues.calm_scale == 0) {
    clues.calm_scale = clues.least_reach = untested_reach(history, season_length, count);
  }
  read_levels(rows, season, clues);
  read_kind(rows, clues);
  clues.phases = phase_errors(rows, season);
  return clues;
}

}  // namespace forepanel
