#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "forepanel/core/random.hpp"
#include "forepanel/pipeline/validation.hpp"

namespace forepanel {
namespace {

constexpr std::int64_t max_rows = 20'000'000;
constexpr Time first_day = 19'723 * microseconds_per_day;  // Monday, 1 January 2024.
constexpr std::size_t week = 7;

/// What a place adds to the log demand of each lane that starts or ends there.
std::vector<double> node_effect(Random random, std::size_t days) {
  const double size = 0.4 * random.normal();
  const double weekend = -0.15 + 0.12 * random.normal();
  const double peak = random.uniform();
  std::array<double, week> profile{};
  for (std::size_t day = 0; day < week; ++day) {
    const double angle = 2 * std::numbers::pi * (static_cast<double>(day) / week - peak);
    profile.at(day) = (day >= 5 ? weekend : 0) + 0.06 * std::cos(angle);
  }
  std::vector<double> effect(days);
  double drift = 0;
  for (std::size_t t = 0; t < days; ++t) {
    drift = 0.98 * drift + 0.015 * random.normal();
    effect[t] = size + profile.at(t % week) + drift;
  }
  return effect;
}

/// Lanes join each node to the next, then to the one after, so that all nodes recur alike.
std::vector<std::pair<std::size_t, std::size_t>> network(std::size_t lanes, std::size_t nodes) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs(lanes);
  for (std::size_t k = 0; k < lanes; ++k) pairs[k] = {k % nodes, (k + 1 + k / nodes) % nodes};
  std::ranges::sort(pairs);
  return pairs;
}

}  // namespace

void GeneratedLanes::check() const {
  const std::int64_t rows = std::int64_t{lanes} * days;
  require(rows <= max_rows, "that would be ", rows, " rows, and the limit is ", max_rows,
          "; lower `lanes` or `days`");
}

Panel generate_lanes(const GeneratedLanes& options) {
  const auto lanes = static_cast<std::size_t>(checked(options).lanes);
  const auto days = static_cast<std::size_t>(options.days);
  const auto seed = static_cast<std::uint64_t>(options.seed);
  std::size_t n_nodes = 2;
  while (n_nodes * (n_nodes - 1) < lanes) ++n_nodes;

  std::vector<std::string> names;
  std::vector<std::vector<double>> effects;
  for (std::size_t node = 1; node <= n_nodes; ++node) {
    const std::string number = concat(node);
    names.push_back(concat("N", std::string(concat(n_nodes).size() - number.size(), '0'), number));
    effects.push_back(node_effect(Random(seed, stable_hash(names.back())), days));
  }

  PanelData data{.calendar = Calendar::parse("D"), .offsets = {0}};
  data.calendar.season_length = week;
  data.values.reserve(lanes * days);
  for (const auto& [from, to] : network(lanes, n_nodes)) {
    data.ids.push_back(concat(names[from], ":", names[to]));
    data.starts.push_back(first_day);
    Random random(seed, stable_hash(data.ids.back()));
    const double level = std::log(100.0) + 0.2 * random.normal();
    for (std::size_t t = 0; t < days; ++t) {
      const double mean = std::exp(level + effects[from][t] + effects[to][t]);
      data.values.push_back(std::round(std::max(0.0, mean + std::sqrt(mean) * random.normal())));
    }
    data.offsets.push_back(std::ssize(data.values));
  }
  return Panel(std::move(data));
}

}  // namespace forepanel
