#include "pipeline/blend.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/weights.hpp"

namespace forepanel {
namespace {

/// Keeps the logarithm of a share finite.
constexpr double least_share = 0.1;
/// Of a demand in a sparse series.
constexpr double usual_chance = 0.25;

/// How many scales a model may lie from the models' weighted median. One that a spike or a break
/// has thrown off then does little harm. Sparse medians are not averaged at all.
constexpr double room_of_mean = 1.5;
constexpr double room_of_median = 1;
/// Likewise, in multiples of the median reach.
constexpr double room_of_reach = 3;

float log_of(double ratio) { return std::log(static_cast<float>(std::clamp(ratio, 1e-3, 1e3))); }

/// The values of the models that are present, and their weights.
class Votes {
 public:
  template <class ValueOf>
  void gather(std::span<const double> weights, const ValueOf& value_of) {
    votes_.clear();
    for (std::size_t m = 0; m < weights.size(); ++m) {
      if (weights[m] > 0) votes_.emplace_back(value_of(m), weights[m]);
    }
    std::ranges::sort(votes_, {}, &Vote::first);
    double sum = 0;
    for (const auto& [value, weight] : votes_) {
      middle_ = value;
      sum += weight;
      if (sum >= 0.5) break;
    }
  }

  [[nodiscard]] double middle() const { return middle_; }
  [[nodiscard]] bool is_alone() const { return votes_.size() == 1; }

  /// The mean once all are within `room` of the middle. Models that agree give exactly their
  /// number.
  [[nodiscard]] double mean(double room) const {
    double offset = 0;
    for (const auto& [value, weight] : votes_) {
      offset += weight * std::clamp(value - middle_, -room, room);
    }
    return middle_ + offset;
  }

  /// The mean distance from `centre`, each at most `limit`.
  [[nodiscard]] double discord(double centre, double limit) const {
    double sum = 0;
    for (const auto& [value, weight] : votes_)
      sum += weight * std::min(std::abs(value - centre), limit);
    return sum;
  }

 private:
  using Vote = std::pair<double, double>;

  std::vector<Vote> votes_;
  double middle_ = 0;
};

/// Totals of sparse demand scatter about their mean as a compound Poisson count does.
void reach_of_sparse(const Clues& clues, Fan::Step& step, Signs::Values& signs) {
  const Demands& demands = clues.demands;
  if (demands.is_count) step.median = std::nearbyint(step.median);
  if (!(demands.level > 0)) return;
  const double expected = demands.expected(step.mean);
  step.below = step.above = std::sqrt(expected) * std::sqrt(demands.size) + clues.least_reach / 2;
  signs[Signs::chance] = log_of(demands.chance_at(step.mean) / usual_chance + least_share);
  signs[Signs::rise] = log_of(2 * expected / (expected + demands.level));
}

void describe_dense(const Clues& clues, const Fan::Step& step, double discord, double mean_reach,
                    Signs::Values& signs) {
  const double reach = (step.below + step.above) / 2;
  if (!(reach > 0)) return;
  if (!std::isnan(discord)) signs[Signs::discord] = log_of(discord / reach + least_share) + 1;
  signs[Signs::rise] = log_of((std::abs(step.median) + reach / 2) / (clues.level + reach / 2));
  signs[Signs::growth] = log_of((clues.level + reach) / (clues.usual_level + reach));
  signs[Signs::profile] = log_of(reach / mean_reach);
  if (!(clues.scale > 0)) return;
  signs[Signs::jitter] = log_of(clues.jitter / reach + least_share);
  signs[Signs::scale] = log_of(clues.calm_scale / reach + least_share);
}

}  // namespace

Blend Blend::of(View<const Opinion, 2> opinions, View<const double, 2> weights, const Clues& clues,
                bool has_floor) {
  const std::size_t horizon = opinions.extent(1);
  const bool is_sparse = clues.kind == SeriesKind::sparse;
  const double scale = clues.calm_scale;
  Blend blend{std::vector<Fan::Step>(horizon), std::vector<Signs::Values>(horizon)};
  std::vector<double> discords(horizon);
  double mean_reach = 0;
  Votes votes;
  for (std::size_t h = 0; h < horizon; ++h) {
    Fan::Step& step = blend.steps[h];
    blend.signs[h] = Signs::at_step(h);
    if (clues.constant) {
      step = {*clues.constant, *clues.constant};
      continue;
    }
    const auto point = [&](std::size_t which, double Opinion::* own, double room) {
      votes.gather(weights[which],
                   [&](std::size_t m) { return floored(opinions(m, h).*own, has_floor); });
      return floored(votes.mean(room * scale), has_floor);
    };
    step.mean = point(mean_point, &Opinion::mean, room_of_mean);
    step.median = point(median_point, &Opinion::median, is_sparse ? 0 : room_of_median);
    if (is_sparse) {
      reach_of_sparse(clues, step, blend.signs[h]);
      continue;
    }
    // A single model agrees with itself, which is no sign of a small error.
    discords[h] = votes.is_alone() ? not_a_number : votes.discord(step.median, 20 * scale);
    const auto reach = [&](double Opinion::* side) {
      votes.gather(weights[median_point], [&](std::size_t m) {
        const double own = opinions(m, h).*side;
        return std::isnan(own) ? scale * std::sqrt(static_cast<double>(h + 1)) : own;
      });
      return clues.least_reach + votes.mean(room_of_reach * (votes.middle() + clues.least_reach));
    };
    step.below = reach(&Opinion::below);
    step.above = reach(&Opinion::above);
    // With no errors to scale by, the two sides vanish but for rounding, which is no unit.
    if (scale == 0 && step.below + step.above <= 1e-9 * clues.level) step.below = step.above = 0;
    mean_reach += (step.below + step.above) / static_cast<double>(2 * horizon);
  }
  for (std::size_t h = 0; h < horizon && mean_reach > 0; ++h) {
    describe_dense(clues, blend.steps[h], discords[h], mean_reach, blend.signs[h]);
    blend.signs[h][Signs::phase] = log_of(clues.phases[h % clues.phases.size()]);
  }
  return blend;
}

}  // namespace forepanel
