#include "pipeline/launches.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "pipeline/demands.hpp"

namespace forepanel {
namespace {

std::size_t octave_of(std::size_t step) { return static_cast<std::size_t>(std::bit_width(step)); }

}  // namespace

void LaunchOutcomes::add(double outcome, double weight) {
  n_outcomes += weight;
  if (!(outcome > 0)) return;
  const double size = std::log(outcome);
  n_demands += weight;
  logs += weight * size;
  squared_logs += weight * size * size;
  sizes += weight * outcome;
  squared_sizes += weight * outcome * outcome;
  is_count = is_count && outcome == std::floor(outcome);
}

void LaunchOutcomes::add(const LaunchOutcomes& other) {
  n_outcomes += other.n_outcomes;
  n_demands += other.n_demands;
  logs += other.logs;
  squared_logs += other.squared_logs;
  sizes += other.sizes;
  squared_sizes += other.squared_sizes;
  is_count = is_count && other.is_count;
}

void LaunchOutcomes::fade(double decay) {
  for (double* sum : {&n_outcomes, &n_demands, &logs, &squared_logs, &sizes, &squared_sizes}) {
    *sum *= decay;
  }
}

double LaunchOutcomes::quantile(double score) const {
  const double tail = std::erfc(score / std::numbers::sqrt2) / 2;
  const double chance = n_demands / n_outcomes;
  if (!(tail < chance)) return 0;
  double centre = logs / n_demands;
  double spread = std::sqrt(std::max(squared_logs / n_demands - centre * centre, 0.0));
  const double mean = sizes / n_demands;
  const double moment = squared_sizes / sizes / mean;
  if (std::isfinite(moment) && mirrors_traces(std::exp(centre), spread, mean)) {
    spread = std::sqrt(std::log(std::max(moment, 1.0)));
    centre = std::log(mean) - spread * spread / 2;
  }
  // A few launches that were alike do not promise that the next will be.
  return demand_exceeded_by(tail / chance, centre, std::max(spread, usual_spread), is_count);
}

void Launches::add(std::size_t step, double outcome, double weight) {
  by_octave.resize(std::max(by_octave.size(), octave_of(step) + 1));
  by_octave[octave_of(step)].add(outcome, weight);
}

void Launches::add(const Launches& other) {
  by_octave.resize(std::max(by_octave.size(), other.by_octave.size()));
  for (std::size_t k = 0; k < other.by_octave.size(); ++k) by_octave[k].add(other.by_octave[k]);
  of_total.add(other.of_total);
}

void Launches::fade(double decay) {
  for (LaunchOutcomes& outcomes : by_octave) outcomes.fade(decay);
  of_total.fade(decay);
}

double Launches::quantile(std::size_t step, double score) const {
  if (by_octave.empty()) return 0;
  return by_octave[std::min(octave_of(step), by_octave.size() - 1)].quantile(score);
}

}  // namespace forepanel
