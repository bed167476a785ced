#include "forepanel/scoring/scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>

namespace forepanel {
namespace {

double absolute_loss(const CellForecast& cell) {
  return absolute_error(cell.observed, cell.median);
}

double squared_loss(const CellForecast& cell) { return squared_error(cell.observed, cell.mean); }

double pinball_loss(const CellForecast& cell) {
  double sum = 0;
  for (std::size_t k = 0; k < cell.levels.size(); ++k) {
    sum += pinball(cell.observed, cell.quantiles[k], cell.levels[k]);
  }
  return sum / static_cast<double>(cell.levels.size());
}

double crps_loss(const CellForecast& cell) {
  return crps_of_sorted(cell.observed, cell.draws, cell.fair);
}

/// The probability outside an interval.
double alpha_of(double percent) { return (100 - percent) / 100; }

double interval_loss(const CellForecast& cell) {
  return interval_score(cell.observed, cell.lower[0], cell.upper[0], alpha_of(cell.levels[0]));
}

double is_covered(const CellForecast& cell) {
  return covered(cell.observed, cell.lower[0], cell.upper[0]);
}

double width_of(const CellForecast& cell) { return cell.upper[0] - cell.lower[0]; }

double weighted_interval_loss(const CellForecast& cell) {
  thread_local std::vector<double> alphas;
  alphas.resize(cell.levels.size());
  std::ranges::transform(cell.levels, alphas.begin(), alpha_of);
  return weighted_interval_score(cell.observed, cell.median, cell.lower, cell.upper, alphas);
}

double elpd_of(const CellForecast& cell) { return cell.density.elpd; }

double ess_of(const CellForecast& cell) { return cell.density.ess_kish; }

double count_densities(const CellForecast& cell) { return static_cast<double>(cell.n_densities); }

double count_draws(const CellForecast& cell) { return static_cast<double>(cell.draws.size()); }

// A line here gives a score its own members, panel and columns on every table.
constexpr auto kinds = std::to_array<ScoreKind>({
    {.name = "mase", .axis = Axis::point, .loss = absolute_loss, .is_scaled = true},
    {.name = "rmsse",
     .axis = Axis::point,
     .loss = squared_loss,
     .is_scaled = true,
     .is_rooted = true},
    {.name = "absolute_error", .axis = Axis::point, .loss = absolute_loss},
    {.name = "squared_error", .axis = Axis::point, .loss = squared_loss},
    {.name = "pinball", .axis = Axis::quantiles, .loss = pinball_loss},
    {.name = "scaled_pinball", .axis = Axis::quantiles, .loss = pinball_loss, .is_scaled = true},
    {.name = "interval_score", .axis = Axis::intervals, .loss = interval_loss},
    {.name = "coverage", .axis = Axis::intervals, .loss = is_covered, .is_ranked = false},
    {.name = "width", .axis = Axis::intervals, .loss = width_of},
    {.name = "wis", .axis = Axis::intervals, .loss = weighted_interval_loss, .joins_levels = true},
    {.name = "crps", .axis = Axis::draws, .loss = crps_loss},
    {.name = "scaled_crps", .axis = Axis::draws, .loss = crps_loss, .is_scaled = true},
    {.name = "elpd", .axis = Axis::density, .loss = elpd_of, .higher_is_better = true},
});

constexpr auto diagnostic_kinds = std::to_array<ScoreKind>({
    {.name = "ess_kish", .axis = Axis::density, .loss = ess_of},
    {.name = "n_draws_density", .axis = Axis::density, .loss = count_densities},
    {.name = "n_draws_sample", .axis = Axis::draws, .loss = count_draws},
});

double rounded(double level) { return std::round(level * 1e12) / 1e12; }

bool holds(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

std::span<const ScoreKind> score_kinds() { return kinds; }

std::span<const BoardScore> diagnostic_columns() {
  static const auto columns = [] {
    std::vector<BoardScore> all;
    all.reserve(diagnostic_kinds.size());
    for (const ScoreKind& kind : diagnostic_kinds)
      all.push_back({std::string(kind.name), &kind, {}});
    return all;
  }();
  return columns;
}

void ScoreOptions::check() const {
  std::vector<std::string> known;
  known.reserve(kinds.size());
  for (const ScoreKind& kind : kinds) known.emplace_back(kind.name);
  for (const std::string& name : scores) {
    require(holds(known, name), "`scores` holds the unknown score '", name, "'; choose from ",
            list_items(known, known.size()));
  }
  require(std::adjacent_find(levels.begin(), levels.end(), std::greater_equal()) == levels.end(),
          "`levels` must ascend, without repeats");
  require(std::ranges::adjacent_find(coverages, std::greater_equal()) == coverages.end(),
          "`coverages` must ascend, without repeats");
  require(coverages.empty() || coverages[0] >= 1,
          "the level of an interval is in percent: write 90, not 0.9");
}

ScoreOptions ScoreOptions::resolved() const {
  ScoreOptions copy = *this;
  for (double& level : copy.levels) level = rounded(level);
  if (coverages.empty()) {
    for (const double level : copy.levels) {
      const bool has_pair = std::ranges::count(copy.levels, rounded(1 - level)) > 0;
      if (level >= 0.505 && has_pair) copy.coverages.push_back(200 * level - 100);
    }
  }
  for (double& percent : copy.coverages) percent = std::round(percent * 1e9) / 1e9;
  return checked(copy);
}

std::vector<double> ScoreOptions::bound_levels() const {
  const std::size_t count = coverages.size();
  std::vector<double> bounds(2 * count);
  for (std::size_t k = 0; k < count; ++k) {
    bounds[count - 1 - k] = rounded(alpha_of(coverages[k]) / 2);
    bounds[count + k] = rounded(1 - alpha_of(coverages[k]) / 2);
  }
  return bounds;
}

std::vector<BoardScore> ScoreOptions::list() const {
  std::vector<BoardScore> chosen;
  for (const ScoreKind& kind : kinds) {
    if (!scores.empty() && !holds(scores, kind.name)) continue;
    const bool is_interval = kind.axis == Axis::intervals;
    const std::vector<double>& own = is_interval ? coverages : levels;
    if (kind.axis != Axis::quantiles && !is_interval) {
      chosen.push_back({std::string(kind.name), &kind, {}});
    } else if (is_interval ? !kind.joins_levels : each_level) {
      for (const double level : own)
        chosen.push_back({concat(kind.name, "_", level), &kind, {level}});
    } else if (!own.empty()) {
      chosen.push_back({std::string(kind.name), &kind, own});
    }
  }
  return chosen;
}

}  // namespace forepanel
