// How a track issues a forecast.

#include "pipeline/track.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/blend.hpp"
#include "pipeline/joint.hpp"

namespace forepanel {
namespace {

using enum OpenForecast::Reach;

Array<double, 2> weights_of(const Track& track, View<const Opinion, 2> opinions, SeriesKind kind,
                            const Lesson& lesson) {
  if (opinions.extent(0) == 1) return {{n_points, 1}, 1};
  std::vector<char> is_present(opinions.extent(0));
  for (std::size_t m = 0; m < is_present.size(); ++m) {
    is_present[m] = std::isnan(opinions(m, 0).mean) ? 0 : 1;
  }
  Array<double, 2> weights(lesson.weights[static_cast<std::size_t>(kind)]);
  track.losses.tilt(weights, kind, is_present);
  return weights;
}

Array<float, 3> offsets_of(View<const Opinion, 2> opinions, const Fan& fan, double scale) {
  if (opinions.extent(0) == 1 || !(scale > 0)) return {};
  auto offsets = Array<float, 3>::uninitialized({fan.steps.size(), n_points, opinions.extent(0)});
  const auto offset = [&](double own, double combined) {
    const double distance = (floored(own, fan.has_floor) - combined) / scale;
    return static_cast<float>(std::clamp(distance, -largest_offset, largest_offset));
  };
  for (std::size_t h = 0; h < fan.steps.size(); ++h) {
    for (std::size_t m = 0; m < opinions.extent(0); ++m) {
      offsets(h, mean_point, m) = offset(opinions(m, h).mean, fan.steps[h].mean);
      offsets(h, median_point, m) = offset(opinions(m, h).median, fan.steps[h].median);
    }
  }
  return offsets;
}

Array<double, 2> told_by(const Fan& fan, std::span<const double> scores) {
  auto bounds = Array<double, 2>::uninitialized({fan.steps.size(), scores.size()});
  fan.quantiles(scores, bounds);
  auto told = Array<double, 2>::uninitialized({fan.steps.size(), n_points + scores.size()});
  for (std::size_t h = 0; h < fan.steps.size(); ++h) {
    told(h, mean_point) = fan.steps[h].mean;
    told(h, median_point) = fan.steps[h].median;
    std::ranges::copy(bounds[h], &told(h, n_points));
  }
  return told;
}

void add_total(OpenForecast& open, const RecentErrors& errors, const Lesson& lesson,
               const Terms& terms) {
  if (terms.total_steps == 0 || terms.total_steps > open.horizon()) return;
  GroupStep sum;
  for (std::size_t h = 0; h < terms.total_steps; ++h) {
    sum.add(open.told(h, mean_point), open.reaches(h, corrected));
  }
  const Signs::Values signs = errors.signs_at(0, terms.pace);
  open.total_signs.assign(signs.begin(), signs.end());
  const Widths& widths = lesson.widths_of(Subject::total);
  open.total_reach = joint_reach(sum);
  open.total = bounded_total(sum.value.value(), open.total_reach, signs, 0, open.has_floor, widths,
                             terms.scores);
  if (!open.is_all_zero) return;
  for (std::size_t k = terms.scores.size() / 2; k < terms.scores.size(); ++k) {
    const double score = terms.scores[k];
    // A total is at least its last step, which may have outcomes while the total has none yet.
    open.total[1 + k] = std::max({open.total[0], lesson.launches.of_total.quantile(score),
                                  open.told(terms.total_steps - 1, n_points + k)});
  }
}

}  // namespace

Fan Track::issue(View<const Opinion, 2> opinions, const Occasion& occasion, const Witness& witness,
                 const Terms& terms) {
  const Panel& panel = witness.panel;
  const Clues clues = Clues::of(panel.values(witness.series).first(occasion.origin),
                                panel.calendar().season_length);
  const bool has_floor = !terms.allow_negative && !clues.was_negative;
  const Array<double, 2> own = weights_of(*this, opinions, clues.kind, occasion.lesson);
  weights.assign(terms.n_models, 0);
  if (own.extent(1) == weights.size()) std::ranges::copy(own[median_point], weights.begin());
  Blend blend = Blend::of(opinions, own, clues, has_floor);

  const std::size_t horizon = blend.steps.size();
  const std::size_t gap = last_origin > 0 ? occasion.origin - last_origin : horizon;
  OpenForecast next{
      .origin = occasion.origin,
      .clock = occasion.clock,
      .source = occasion.source,
      .kind = clues.kind,
      .has_floor = has_floor,
      .is_all_zero = clues.is_all_zero,
      .weight = static_cast<double>(std::min(gap, horizon)) / static_cast<double>(horizon),
      .scale = clues.scale,
      .rate = clues.rate(),
      .demands = clues.demands,
      .reaches = Array<double, 2>::uninitialized({horizon, n_reaches})};
  Fan fan{.widths = &occasion.lesson.widths_of(static_cast<Subject>(clues.kind)),
          .has_floor = has_floor,
          .launches = clues.is_all_zero ? &occasion.lesson.launches : nullptr,
          .steps = std::move(blend.steps)};
  if (clues.kind == SeriesKind::sparse) fan.demands = clues.demands;
  const Signs::Values recent = errors.signs_at(0, terms.pace);
  for (std::size_t h = 0; h < horizon; ++h) {
    Signs::Values& signs = blend.signs[h];
    signs[Signs::lasting_errors] = recent[Signs::lasting_errors];
    signs[Signs::latest_errors] = recent[Signs::latest_errors];
    if (witness.evidence != nullptr)
      next.signs.insert(next.signs.end(), signs.begin(), signs.end());
    Fan::Step& step = fan.steps[h];
    const double correction = step.correction = fan.widths->correction(signs);
    next.reaches(h, first_below) = std::exchange(step.below, correction * step.below);
    next.reaches(h, first_above) = std::exchange(step.above, correction * step.above);
    next.reaches(h, corrected) = (step.below + step.above) / 2;
  }
  next.told = told_by(fan, terms.scores);
  next.offsets = offsets_of(opinions, fan, clues.scale);
  add_total(next, total_errors, occasion.lesson, terms);

  if (!open.empty() && open.back().origin == next.origin) open.pop_back();
  open.push_back(std::move(next));
  return fan;
}

}  // namespace forepanel
