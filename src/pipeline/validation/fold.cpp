#include "pipeline/validation/fold.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/models/lanes/lane.hpp"
#include "forepanel/panel/origins.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel::validation {
namespace {

constexpr std::size_t shortest_tail = 8;

bool has_value(std::span<const double> values) {
  return !std::ranges::all_of(values, [](double y) { return std::isnan(y); });
}

/// The last fifth of the distinct names, and at least one; sorted.
std::vector<std::string> last_fifth(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  names.erase(names.begin(), names.end() - std::max<std::ptrdiff_t>(1, std::ssize(names) / 5));
  return names;
}

/// Where the last `count` values start. Missing ones do not count.
std::size_t start_of_tail(std::span<const double> values, std::size_t count) {
  std::size_t start = values.size();
  for (std::size_t row = values.size(); row-- > 0 && count > 0;) {
    if (std::isnan(values[row])) continue;
    start = row;
    --count;
  }
  return start;
}

Time end_of(const Panel& panel) { return std::ranges::max(Origins::of(panel).times); }

/// The rows that a lane would have if it ran to `end`.
std::int64_t reach(const Panel& panel, std::size_t lane, Time end) {
  const Calendar& calendar = panel.calendar();
  return calendar.is_dated() ? calendar.floor_steps(panel.time(lane, 0), end) + 1
                             : std::ssize(panel.values(lane));
}

}  // namespace

std::size_t span_of(const Panel& panel) {
  const Time end = end_of(panel);
  std::int64_t steps = 0;
  for (std::size_t i = 0; i < panel.n_series(); ++i) steps = std::max(steps, reach(panel, i, end));
  return static_cast<std::size_t>(steps);
}

Splitter::Splitter(const Panel& panel, LaneSplit split, std::size_t horizon)
    : panel_(panel),
      split_(split),
      horizon_(horizon),
      end_(end_of(panel)),
      is_chosen_(panel.n_series(), true) {
  const std::vector<std::string> ids = Origins::of(panel).ids;
  const std::vector<Lane> lanes = parse_lanes(ids);
  if (split == LaneSplit::rolling_origin) return;

  std::vector<std::string> keys = ids;
  if (split == LaneSplit::cold_origin) {
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = lanes[i].origin;
  }
  const std::vector<std::string> fifth = last_fifth(keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    is_chosen_[i] = std::ranges::binary_search(fifth, keys[i]);
    if (is_chosen_[i]) lanes_.push_back(ids[i]);
  }
  std::ranges::sort(lanes_);
  if (split == LaneSplit::cold_origin) origins_ = fifth;
}

std::int64_t Splitter::row_after(std::size_t lane, std::size_t back) const {
  return reach(panel_, lane, end_) - static_cast<std::int64_t>(back);
}

Fold Splitter::fold(std::size_t back) const {
  const bool is_cold = split_ == LaneSplit::cold_lane || split_ == LaneSplit::cold_origin;
  std::vector<Slice> train;
  std::vector<Slice> ahead;
  std::vector<Slice> test;
  std::vector<bool> is_retired;
  std::vector<std::size_t> first_step;
  std::vector<double> scales;
  for (std::size_t i = 0; i < panel_.n_series(); ++i) {
    const auto values = panel_.values(i);
    const auto inside = [&](std::int64_t row) {
      return static_cast<std::size_t>(std::clamp<std::int64_t>(row, 0, std::ssize(values)));
    };
    const std::int64_t next = row_after(i, back);
    const Slice block{i, inside(next), inside(next + static_cast<std::int64_t>(horizon_))};
    const auto past = values.first(block.begin);

    if (has_value(past) && !(is_cold && is_chosen_[i])) {
      const bool is_sparse = split_ == LaneSplit::sparse_tail && is_chosen_[i];
      const std::size_t tail = std::max(horizon_ + 2, shortest_tail);
      train.push_back({i, is_sparse ? start_of_tail(past, tail) : 0, block.begin});
      ahead.push_back(block);
      is_retired.push_back(next > std::ssize(values));
    }
    if (is_chosen_[i] && has_value(values.first(block.end).subspan(block.begin))) {
      test.push_back(block);
      first_step.push_back(static_cast<std::size_t>(std::max<std::int64_t>(-next, 0)));
      scales.push_back(mase_scale(past, panel_.calendar().season_length));
    }
  }
  return {.horizon = horizon_,
          .cutoff = panel_.calendar().shift(end_, -static_cast<std::int64_t>(back)),
          .train = panel_.slice(train),
          .ahead = panel_.slice(ahead),
          .is_retired = std::move(is_retired),
          .test = panel_.slice(test),
          .first_step = std::move(first_step),
          .scales = std::move(scales)};
}

Value::Map Splitter::describe(const Fold& fold) const {
  const Calendar& calendar = panel_.calendar();
  const bool is_sparse = split_ == LaneSplit::sparse_tail;
  const Value lanes = Value::list_of(lanes_);
  const Value none = Value::List{};
  return {{"split_type", lane_split_names()[static_cast<std::size_t>(split_)]},
          {"cutoff", calendar.is_dated() ? Value(calendar.format(fold.cutoff)) : fold.cutoff},
          {"train_rows", fold.train.n_values()},
          {"test_rows", fold.test.n_values()},
          {"heldout_lanes", is_sparse ? none : lanes},
          {"heldout_origins", Value::list_of(origins_)},
          {"sparse_tail_lanes", is_sparse ? lanes : none}};
}

}  // namespace forepanel::validation
