#include "forepanel/scoring/scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>

#include "forepanel/scoring/rules.hpp"

namespace forepanel {
namespace {

double absolute_loss(const CellForecast& cell) { return std::abs(cell.observed - cell.median); }

double squared_loss(const CellForecast& cell) {
  return (cell.observed - cell.mean) * (cell.observed - cell.mean);
}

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

// A line here gives a score its own members, panel and columns on every table.
constexpr auto kinds = std::to_array<ScoreKind>({
    {.name = "mase", .axis = Axis::point, .loss = absolute_loss, .is_scaled = true},
    {.name = "absolute_error", .axis = Axis::point, .loss = absolute_loss},
    {.name = "squared_error", .axis = Axis::point, .loss = squared_loss},
    {.name = "pinball", .axis = Axis::quantiles, .loss = pinball_loss},
    {.name = "scaled_pinball", .axis = Axis::quantiles, .loss = pinball_loss, .is_scaled = true},
    {.name = "crps", .axis = Axis::draws, .loss = crps_loss},
    {.name = "scaled_crps", .axis = Axis::draws, .loss = crps_loss, .is_scaled = true},
});

bool holds(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

std::span<const ScoreKind> score_kinds() { return kinds; }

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
}

std::vector<BoardScore> ScoreOptions::list() const {
  std::vector<BoardScore> chosen;
  for (const ScoreKind& kind : kinds) {
    if (!scores.empty() && !holds(scores, kind.name)) continue;
    if (kind.axis != Axis::quantiles) {
      chosen.push_back({std::string(kind.name), &kind, {}});
    } else if (each_level) {
      for (const double level : levels) {
        chosen.push_back({concat(kind.name, "_", level), &kind, {level}});
      }
    } else if (!levels.empty()) {
      chosen.push_back({std::string(kind.name), &kind, levels});
    }
  }
  return chosen;
}

}  // namespace forepanel
