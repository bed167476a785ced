#include "pipeline/lessons.hpp"

#include <algorithm>

#include "forepanel/core/parallel.hpp"

namespace forepanel {

bool Lesson::is_intact(std::size_t n_models) const {
  return weights.shape() == Shape<3>{n_series_kinds, n_points, n_models} &&
         widths.size() == n_subjects && std::ranges::all_of(widths, &Widths::is_intact);
}

Evidence Evidence::none(std::size_t n_models) {
  return {PanelLosses::none(n_models), std::vector<ErrorPool>(n_subjects), {}};
}

void Evidence::add(const Evidence& other) {
  losses.add(other.losses);
  launches.add(other.launches);
  for (std::size_t k = 0; k < n_subjects; ++k) pools[k].add(other.pools[k]);
}

void Evidence::pass_steps(double steps, const RecentErrors::Pace& pace) {
  losses.pass_periods(steps / pace.period);
  launches.fade(ErrorPool::decay_over(steps, pace));
  for (ErrorPool& pool : pools) pool.pass_steps(steps, pace);
}

Lesson Evidence::teach(Time moment, std::size_t horizon) {
  Lesson lesson{moment, losses.weights(), std::vector<Widths>(n_subjects), launches};
  parallel_for(n_subjects, [&](std::size_t k) {
    const auto subject = static_cast<Subject>(k);
    pools[k].trim();
    lesson.widths[k] = Widths::learn(pools[k], subject, subject == Subject::total ? 1 : horizon);
  });
  return lesson;
}

bool Evidence::is_intact(std::size_t n_models) const {
  return losses.is_intact(n_models) && pools.size() == n_subjects &&
         std::ranges::all_of(pools, &ErrorPool::is_intact);
}

const Lesson& lesson_at(const std::vector<Lesson>& lessons, Time moment) {
  return *(
      std::ranges::upper_bound(lessons.begin() + 1, lessons.end(), moment, {}, &Lesson::moment) -
      1);
}

}  // namespace forepanel
