#include "pipeline/demands.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

/// What a row counts for against the next.
constexpr double decay = 0.9;
/// The spread of sizes starts out with so many demands of a usual one.
constexpr double spread_prior = 3;
/// A lognormal whose mean exceeds that of the demands by more than this does not describe them.
constexpr double largest_overshoot = 2;
constexpr double least_share_of_level = 0.1;
/// The chance is a geometric mean of the recent one and the one that the forecast implies.
constexpr double trust_in_forecast = 0.7;
/// A low forecast, such as that of a closed day, keeps it within this multiple of the latter.
constexpr double largest_excess = 1.25;
constexpr double largest_chance = 0.95;
/// An outcome that is rarer than this only says that the guess was wrong.
constexpr double least_tail = 1e-5;
/// The 0.9 quantile of Student's t with 2 degrees of freedom.
constexpr double unit_error = 1.8856;

/// The logarithm of the median demand that gives a step its mean.
double log_size(const Demands& demands, double mean, double chance) {
  return std::log(demands.expected(mean) / chance) - demands.spread * demands.spread / 2;
}

/// `squares` sums the squared deviations of `count` logarithms.
double spread_of(double squares, double count) {
  // The next demand also differs by the error of their mean.
  const double doubt = 1 + 1 / (count + 1);
  return std::sqrt(doubt * (squares + spread_prior * usual_spread * usual_spread) /
                   (std::max(count - 1, 0.0) + spread_prior));
}

/// Where the lognormal mirrors traces, it takes the mean and the variance of the `count` demands.
void discount_traces(std::span<const double> rows, double count, Demands& demands) {
  double mean = 0;
  for (const double y : rows) mean += y > 0 ? y / count : 0;
  if (count == 0 || !mirrors_traces(demands.size, demands.spread, mean)) return;
  double moment = 0;
  for (const double y : rows) moment += y > 0 ? (y / mean) * (y / mean) / count : 0;
  demands.spread = spread_of((count - 1) * std::log(moment), count);
  demands.size = mean / std::sqrt(moment);
}

}  // namespace

bool mirrors_traces(double size, double spread, double mean) {
  return spread * spread / 2 > std::log(largest_overshoot * mean / size);
}

double demand_exceeded_by(double share, double centre, double spread, bool is_count) {
  const double size = std::exp(centre - spread * normal_quantile(share));
  return is_count ? std::max(std::nearbyint(size), 1.0) : size;
}

Demands Demands::of(std::span<const double> rows) {
  Demands demands{.is_count = true};
  double weight = 0;
  double count = 0;
  double logs = 0;
  double squares = 0;
  for (const double y : rows) {
    if (std::isnan(y) || (y == 0 && count == 0)) continue;
    weight = decay * weight + 1;
    demands.level += (y - demands.level) / weight;
    demands.chance += ((y > 0 ? 1 : 0) - demands.chance) / weight;
    if (y == 0) continue;
    const double departure = std::log(y) - logs;
    logs += departure / ++count;
    squares += departure * departure * (count - 1) / count;
    demands.is_count = demands.is_count && y == std::floor(y);
  }
  demands.size = std::exp(logs);
  demands.spread = spread_of(squares, count);
  discount_traces(rows, count, demands);
  return demands;
}

double Demands::expected(double mean) const { return std::max(mean, least_share_of_level * level); }

double Demands::chance_at(double mean) const {
  const double implied = expected(mean) / (size * std::exp(spread * spread / 2));
  const double blended =
      std::pow(std::min(implied, 1.0), trust_in_forecast) * std::pow(chance, 1 - trust_in_forecast);
  return std::min({blended, largest_excess * implied, largest_chance});
}

double Demands::error_of(double outcome, double mean, double luck) const {
  const double any = chance_at(mean);
  const auto beyond = [&](double value) {
    const double score = (std::log(value) - log_size(*this, mean, any)) / spread;
    return any * std::erfc(score / std::numbers::sqrt2) / 2;
  };
  double tail = std::lerp(any, 1.0, luck);
  if (is_count && outcome >= 1) {
    tail = std::lerp(beyond(outcome + 0.5), outcome >= 2 ? beyond(outcome - 0.5) : any, luck);
  } else if (outcome > 0) {
    tail = beyond(outcome);
  }
  tail = std::clamp(tail, least_tail, 1 - least_tail);
  return (1 - 2 * tail) / std::sqrt(2 * tail * (1 - tail)) / unit_error;
}

double Demands::outcome_of(double error, double mean) const {
  const double t = error * unit_error;
  const double tail = std::max((1 - t / std::sqrt(2 + t * t)) / 2, least_tail);
  const double any = chance_at(mean);
  if (!(tail < any)) return 0;
  return demand_exceeded_by(tail / any, log_size(*this, mean, any), spread, is_count);
}

}  // namespace forepanel
