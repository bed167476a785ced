#include "pipeline/group_totals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "forepanel/core/random.hpp"
#include "pipeline/joint.hpp"

namespace forepanel {
namespace {

/// The correlation that best explains the errors of all groups, under a Laplace distribution.
/// `usual_correlation` is favoured as if by a few errors.
double common_correlation(const Tally& tally, std::size_t horizon) {
  constexpr double mean_size = 0.6;  // Of an error, over the reach of its 80% interval.
  const auto misfit = [&](double correlation) {
    double sum = 0;
    for (const auto& [key, steps] : tally.group_errors) {
      for (const GroupStep& step : steps) {
        const double reach = mean_size * joint_reach(step, correlation);
        if (reach > 0)
          sum += std::log(reach) + std::min(std::abs(step.value.value()) / reach, 20.0);
      }
    }
    return sum / static_cast<double>(horizon) + std::abs(std::log(correlation / usual_correlation));
  };
  constexpr std::array candidates = {
      usual_correlation, 1.0, 0.6, 0.2, 0.1, 0.03, 0.01, 0.003, 1e-3};
  std::array<double, candidates.size()> misfits{};
  std::ranges::transform(candidates, misfits.begin(), misfit);
  return candidates[static_cast<std::size_t>(std::ranges::min_element(misfits) - misfits.begin())];
}

/// The sum of the first `n_steps`, each of which is a sum over series. It is empty if one of them
/// is.
GroupStep lead_sum(std::span<const GroupStep> steps, std::size_t n_steps, double correlation) {
  GroupStep sum;
  for (std::size_t h = 0; h < n_steps; ++h) {
    if (h >= steps.size() || steps[h].n_series == 0) return {};
    sum.add(steps[h].value.value(), joint_reach(steps[h], correlation));
  }
  return sum;
}

/// The record of a group on single steps, and on the lead time.
struct GroupRecord {
  RecentErrors of_steps;
  RecentErrors of_lead;
};

/// Goes through each group's past forecasts in time, as a `Track` does for a series.
class GroupReplay {
 public:
  GroupReplay(const Tally& tally, Time clock, const Terms& terms)
      : correlation(common_correlation(tally, terms.horizon)), clock_(clock), terms_(terms) {
    std::map<std::string, std::vector<Past>> pasts;
    for (const auto& [key, steps] : tally.group_errors)
      pasts[key.first].push_back({key.second, steps});
    for (auto& [group, forecasts] : pasts) records[group] = replay(stable_hash(group), forecasts);
  }

  double correlation;
  ErrorPool step_errors;
  ErrorPool lead_errors;
  std::map<std::string, GroupRecord> records;

 private:
  struct Past {
    Time clock;
    std::span<const GroupStep> steps;
    double weight = 1;
    GroupRecord known;  ///< At its origin.
  };

  GroupRecord replay(std::uint64_t key, std::vector<Past>& forecasts) {
    GroupRecord record;
    Random random(terms_.seed, key);
    std::size_t oldest = 0;
    std::size_t n_made = 0;
    for (Time now = forecasts[0].clock; oldest < forecasts.size(); ++now) {
      if (oldest == n_made) now = forecasts[n_made].clock;
      record.of_steps.pass_step(terms_.pace);
      record.of_lead.pass_step(terms_.pace);
      for (std::size_t k = oldest; k < n_made; ++k) take_in(forecasts[k], now, record, random);
      while (oldest < n_made &&
             forecasts[oldest].clock + std::ssize(forecasts[oldest].steps) <= now) {
        ++oldest;
      }
      if (n_made == forecasts.size() || forecasts[n_made].clock != now) continue;
      Past& made = forecasts[n_made];
      made.known = record;
      if (n_made++ == 0) continue;
      const auto gap = static_cast<double>(now - forecasts[n_made - 2].clock);
      made.weight = std::min(gap / static_cast<double>(made.steps.size()), 1.0);
    }
    return record;
  }

  void take_in(const Past& past, Time now, GroupRecord& record, Random& random) {
    const auto h = static_cast<std::size_t>(now - past.clock - 1);
    if (h >= past.steps.size()) return;
    const double fading = ErrorPool::decay_over(static_cast<double>(clock_ - now), terms_.pace);
    if (const double reach = joint_reach(past.steps[h], correlation); reach > 0) {
      const double ratio = past.steps[h].value.value() / reach;
      record.of_steps.add(ratio, past.weight);
      step_errors.add({past.known.of_steps.signs_at(h, terms_.pace), ratio, h, fading * past.weight,
                       random.uniform()});
    }
    if (h + 1 != terms_.total_steps) return;
    const GroupStep sum = lead_sum(past.steps, terms_.total_steps, correlation);
    if (const double reach = joint_reach(sum); reach > 0) {
      const double weight = lead_weight(past.weight, past.steps.size(), terms_.total_steps);
      record.of_lead.add_alone(sum.value.value() / reach, weight, terms_.pace);
      lead_errors.add({past.known.of_lead.signs_at(0, terms_.pace), sum.value.value() / reach, 0,
                       fading * weight, random.uniform()});
    }
  }

  Time clock_;
  const Terms& terms_;
};

/// A sum that cannot be negative reaches at least as high as any of its terms.
void allow_for_launches(const GroupOutlook& outlook, std::size_t row, std::span<double> values) {
  const std::span<double> uppers = values.last(values.size() / 2);
  if (!outlook.has_floor || outlook.launch_bounds.size() < (row + 1) * uppers.size()) return;
  for (std::size_t k = 0; k < uppers.size(); ++k) {
    uppers[k] = std::max(uppers[k], outlook.launch_bounds[row * uppers.size() + k]);
  }
}

}  // namespace

std::vector<GroupTotal> group_totals(const Census& census, const Tally& tally, Time clock,
                                     const Terms& terms) {
  if (census.groups.empty()) return {};
  GroupReplay past(tally, clock, terms);
  past.step_errors.trim();
  past.lead_errors.trim();
  const Widths of_steps = Widths::learn(past.step_errors, Subject::total, terms.horizon);
  const Widths of_lead = Widths::learn(past.lead_errors, Subject::total, 1);
  std::vector<GroupTotal> totals;
  for (const auto& [group, outlook] : census.groups) {
    const GroupRecord& record = past.records[group];
    for (std::size_t h = 0; h < outlook.steps.size() && outlook.steps[h].n_series > 0; ++h) {
      const GroupStep& sum = outlook.steps[h];
      totals.push_back({group, h, 1, sum.n_series,
                        bounded_total(sum.value.value(), joint_reach(sum, past.correlation),
                                      record.of_steps.signs_at(h, terms.pace), h, outlook.has_floor,
                                      of_steps, terms.scores)});
      allow_for_launches(outlook, h, totals.back().values);
    }
    const GroupStep sum = lead_sum(outlook.steps, terms.total_steps, past.correlation);
    if (sum.n_series < 2) continue;  // A total of one step is there already.
    totals.push_back(
        {group, 0, terms.total_steps, outlook.steps[terms.total_steps - 1].n_series,
         bounded_total(sum.value.value(), joint_reach(sum), record.of_lead.signs_at(0, terms.pace),
                       0, outlook.has_floor, of_lead, terms.scores)});
    allow_for_launches(outlook, terms.horizon, totals.back().values);
  }
  return totals;
}

}  // namespace forepanel
