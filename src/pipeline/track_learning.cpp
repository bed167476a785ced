// How a track takes in outcomes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/random.hpp"
#include "pipeline/joint.hpp"
#include "pipeline/track.hpp"

namespace forepanel {
namespace {

using enum OpenForecast::Reach;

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
      learn_launches(open, h);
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

  [[nodiscard]] double total_outcome(const OpenForecast& open, std::size_t n_steps) const {
    const auto steps = values_.subspan(open.origin, n_steps);
    return std::accumulate(steps.begin(), steps.end(), 0.0);
  }

  [[nodiscard]] Random random(const OpenForecast& open, std::size_t h) const {
    return Random(terms_.seed, key_, (open.origin << 20U) + h);
  }

  void mark(const OpenForecast& open, std::size_t h, Time time) const {
    const double y = outcome(open, h);
    const std::size_t kept = h - open.n_forgotten;
    Tally& tally = witness_.tally;
    for (Marks* marks :
         {open.source == Source::issued ? &track_.since_issue : &track_.in_backtests,
          &tally.by_step[{open.source, h + 1}], &tally.by_time[{open.source, time}]}) {
      marks->add(y, open.told[kept], open.scale);
    }
    if (witness_.group == nullptr) return;
    std::vector<GroupStep>& steps = tally.group_errors[{*witness_.group, open.clock}];
    steps.resize(std::max(steps.size(), open.horizon()));
    steps[h].add(y - open.told(kept, mean_point), open.reaches(kept, corrected));
  }

  void learn_weights(const OpenForecast& open, std::size_t h) {
    if (open.offsets.empty()) return;
    const std::size_t kept = h - open.n_forgotten;
    for (std::size_t point = 0; point < n_points; ++point) {
      const double error = std::clamp((open.told(kept, point) - outcome(open, h)) / open.scale,
                                      -largest_offset, largest_offset);
      std::ranges::transform(open.offsets[kept][point], errors_[point].begin(),
                             [error](double offset) { return offset + error; });
    }
    const double share = open.weight / static_cast<double>(open.horizon());
    track_.losses.add(errors_.view(), share);
    if (witness_.evidence != nullptr)
      witness_.evidence->losses.add(open.kind, errors_.view(), share, open.rate);
  }

  void learn_launches(const OpenForecast& open, std::size_t h) const {
    if (!open.is_all_zero || witness_.evidence == nullptr) return;
    Launches& launches = witness_.evidence->launches;
    launches.add(h, outcome(open, h), open.weight);
    // A backtest that is shorter than the total stands for all of it.
    if (h + 1 != std::min(terms_.total_steps, open.horizon())) return;
    const double total = total_outcome(open, h + 1) *
                         (static_cast<double>(terms_.total_steps) / static_cast<double>(h + 1));
    if (!std::isnan(total)) launches.of_total.add(total, open.weight);
  }

  void learn_widths(const OpenForecast& open, std::size_t h) const {
    const double y = outcome(open, h);
    const std::size_t kept = h - open.n_forgotten;
    const double error = y - open.told(kept, median_point);
    const double reach = open.reaches(kept, error < 0 ? first_below : first_above);
    if (!(reach > 0)) return;
    Random draws = random(open, h);
    const double luck = draws.uniform();
    const bool is_sparse = open.kind == SeriesKind::sparse;
    const double ratio =
        is_sparse ? open.demands.error_of(y, open.told(kept, mean_point), draws.uniform())
                  : error / reach;
    track_.errors.add(ratio, open.weight);
    if (witness_.evidence == nullptr || open.signs.empty()) return;
    witness_.evidence->pool_of(static_cast<Subject>(open.kind))
        .add({signs_from(&open.signs[kept * Signs::count]), ratio, h, open.weight, luck});
  }

  void learn_total(const OpenForecast& open) const {
    const double error = total_outcome(open, terms_.total_steps) - open.total[0];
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

/// `array` without the first entries of its first axis.
template <class T, std::size_t Rank>
Array<T, Rank> without_first(const Array<T, Rank>& array, std::size_t count) {
  if (array.empty()) return {};
  Shape<Rank> shape = array.shape();
  shape[0] -= count;
  return Array<T, Rank>(View<const T, Rank>(array[count].data(), shape));
}

}  // namespace

void OpenForecast::forget_before(std::size_t n_rows) {
  const std::size_t count = n_rows - origin - n_forgotten;
  if (count == 0) return;
  n_forgotten += count;
  told = without_first(told, count);
  reaches = without_first(reaches, count);
  offsets = without_first(offsets, count);
  if (signs.empty()) return;
  signs = {signs.begin() + static_cast<std::ptrdiff_t>(count * Signs::count), signs.end()};
}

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

}  // namespace forepanel
