#include "pipeline/track.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/random.hpp"
#include "pipeline/blend.hpp"
#include "pipeline/joint.hpp"

namespace forepanel {
namespace {

using enum OpenForecast::Reach;

/// Scaled errors beyond this only say that a model has run away.
constexpr double largest_offset = 1e6;

Signs::Values signs_from(const float* values) {
  Signs::Values signs;
  std::copy_n(values, signs.size(), signs.begin());
  return signs;
}

/// Learns from the outcomes of one series.
class Learner {
 public:
  Learner(Track& track, const Witness& witness, const Terms& terms)
      : track_(track),
        witness_(witness),
        terms_(terms),
        values_(witness.panel.values(witness.series)),
        key_(witness.panel.key(witness.series)),
        errors_({n_points, terms.n_models}, 0) {}

  void take_in(std::size_t row) {
    const Panel& panel = witness_.panel;
    const bool is_dated = panel.calendar().is_dated();
    const Time time = is_dated ? panel.time(witness_.series, static_cast<std::int64_t>(row)) : 0;
    for (const OpenForecast& open : track_.open) {
      const std::size_t h = row - open.origin;
      if (h >= open.horizon()) continue;
      track_.last_origin = std::max(track_.last_origin, open.origin);
      if (std::isnan(values_[row])) continue;
      learn_weights(open, h);
      if (open.source == Source::warm_up) continue;
      mark(open, h, is_dated ? time : open.clock + static_cast<Time>(h + 1));
      learn_widths(open, h);
      if (h + 1 == terms_.total_steps && !open.total.empty()) learn_total(open);
    }
  }

 private:
  [[nodiscard]] double outcome(const OpenForecast& open, std::size_t h) const {
    return values_[open.origin + h];
  }

  [[nodiscard]] Random random(const OpenForecast& open, std::size_t h) const {
    return Random(terms_.seed, key_, (open.origin << 20U) + h);
  }

  void mark(const OpenForecast& open, std::size_t h, Time time) const {
    const double y = outcome(open, h);
    Tally& tally = witness_.tally;
    for (Marks* marks :
         {open.source == Source::issued ? &track_.since_issue : &track_.in_backtests,
          &tally.by_step[{open.source, h + 1}], &tally.by_time[{open.source, time}]}) {
      marks->add(y, open.told[h], open.scale);
    }
    if (witness_.group == nullptr) return;
    std::vector<GroupStep>& steps = tally.group_errors[{*witness_.group, open.clock}];
    steps.resize(std::max(steps.size(), open.horizon()));
    steps[h].add(y - open.told(h, mean_point), open.reaches(h, corrected));
  }

  void learn_weights(const OpenForecast& open, std::size_t h) {
    if (open.offsets.empty()) return;
    for (std::size_t point = 0; point < n_points; ++point) {
      const double error = std::clamp((open.told(h, point) - outcome(open, h)) / open.scale,
                                      -largest_offset, largest_offset);
      std::ranges::transform(open.offsets[h][point], errors_[point].begin(),
                             [error](double offset) { return offset + error; });
    }
    const double share = open.weight / static_cast<double>(open.horizon());
    track_.losses.add(errors_.view(), share);
    if (witness_.evidence != nullptr)
      witness_.evidence->losses.add(open.kind, errors_.view(), share, open.rate);
  }

  void learn_widths(const OpenForecast& open, std::size_t h) const {
    const double y = outcome(open, h);
    const double error = y - open.told(h, median_point);
    const double reach = open.reaches(h, error < 0 ? first_below : first_above);
    if (!(reach > 0)) return;
    Random draws = random(open, h);
    const double luck = draws.uniform();
    const bool is_sparse = open.kind == SeriesKind::sparse;
    const double ratio = is_sparse
                             ? open.demands.error_of(y, open.told(h, mean_point), draws.uniform())
                             : error / reach;
    track_.errors.add(ratio, open.weight);
    if (witness_.evidence == nullptr || open.signs.empty()) return;
    witness_.evidence->pool_of(static_cast<Subject>(open.kind))
        .add({signs_from(&open.signs[h * Signs::count]), ratio, h, open.weight, luck});
  }

  void learn_total(const OpenForecast& open) const {
    double error = -open.total[0];
    for (std::size_t h = 0; h < terms_.total_steps; ++h) error += outcome(open, h);
    if (std::isnan(error) || !(open.total_reach > 0)) return;
    const double weight = lead_weight(open.weight, open.horizon(), terms_.total_steps);
    track_.total_errors.add_alone(error / open.total_reach, weight, terms_.pace);
    if (witness_.evidence == nullptr) return;
    witness_.evidence->pool_of(Subject::total)
        .add({signs_from(open.total_signs.data()), error / open.total_reach, 0, weight,
              random(open, open.horizon()).uniform()});
  }

  Track& track_;
  const Witness& witness_;
  const Terms& terms_;
  std::span<const double> values_;
  std::uint64_t key_;
  Array<double, 2> errors_;
};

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
}

}  // namespace

void Track::take_in(std::size_t n_rows, const Witness& witness, const Terms& terms) {
  if (n_rows <= n_seen) return;
  if (!open.empty()) {
    Learner learner(*this, witness, terms);
    const double decay = OwnLosses::decay_over(1 / terms.pace.period);
    for (std::size_t row = n_seen; row < n_rows; ++row) {
      losses.fade(decay);
      errors.pass_step(terms.pace);
      total_errors.pass_step(terms.pace);
      learner.take_in(row);
    }
    std::erase_if(open,
                  [&](const OpenForecast& old) { return old.origin + old.horizon() <= n_rows; });
  }
  n_seen = n_rows;
}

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
      .weight = static_cast<double>(std::min(gap, horizon)) / static_cast<double>(horizon),
      .scale = clues.scale,
      .rate = clues.rate(),
      .demands = clues.demands,
      .reaches = Array<double, 2>::uninitialized({horizon, n_reaches})};
  Fan fan{&occasion.lesson.widths_of(static_cast<Subject>(clues.kind)),
          has_floor,
          {},
          std::move(blend.steps)};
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

bool Track::is_intact(std::size_t n_rows, const Terms& terms) const {
  const auto is_whole = [&](const OpenForecast& one) {
    const std::size_t steps = terms.horizon;
    const bool has_total = terms.total_steps > 0;
    return one.origin <= n_rows && one.source == Source::issued &&
           static_cast<std::size_t>(one.kind) < n_series_kinds &&
           one.told.shape() == Shape<2>{steps, n_points + terms.scores.size()} &&
           one.reaches.shape() == Shape<2>{steps, n_reaches} &&
           (one.offsets.empty() ||
            one.offsets.shape() == Shape<3>{steps, n_points, terms.n_models}) &&
           (one.signs.empty() || one.signs.size() == steps * Signs::count) &&
           one.total.size() == (has_total ? 1 + terms.scores.size() : 0) &&
           one.total_signs.size() == (has_total ? Signs::count : 0);
  };
  return n_seen == n_rows && !open.empty() && open.back().origin == n_rows &&
         std::ranges::all_of(open, is_whole) && weights.size() == terms.n_models &&
         (losses.sums.empty() || losses.sums.size() == n_points * terms.n_models);
}

}  // namespace forepanel
