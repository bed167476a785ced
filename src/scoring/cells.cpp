#include "forepanel/scoring/cells.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel {
namespace {

/// Fills the training lengths and scales. `series_of` maps a cohort to its place in `history`;
/// `cutoffs` (window) are on the history's clock.
template <class SeriesOf>
void scale_by(HoldoutCells& cells, const Panel& history, const SeriesOf& series_of,
              std::span<const Time> cutoffs, int season_length) {
  cells.n_train.resize(cells.n_windows());
  cells.scales.resize(cells.n_windows());
  cells.rms_scales.resize(cells.n_windows());
  parallel_each(cells.n_cohorts(), 64, [&](std::size_t cohort) {
    const std::size_t series = series_of(cohort);
    const std::size_t first = cells.first_window[cohort];
    std::vector<std::size_t> lengths(cells.first_window[cohort + 1] - first);
    for (std::size_t k = 0; k < lengths.size(); ++k) {
      lengths[k] = history.rows_until(series, cutoffs[first + k]);
      cells.n_train[first + k] = static_cast<std::int64_t>(lengths[k]);
    }
    const auto scales = mase_scales(history.values(series), season_length, lengths);
    std::copy(scales.begin(), scales.end(), cells.scales.data() + first);
    const auto roots = rmsse_scales(history.values(series), season_length, lengths);
    std::copy(roots.begin(), roots.end(), cells.rms_scales.data() + first);
  });
}

/// Where each id is in `history`.
std::vector<std::size_t> find_series(const Panel& history, const std::vector<std::string>& ids) {
  std::unordered_map<std::string_view, std::size_t> known;
  for (std::size_t i = 0; i < history.n_series(); ++i) known.emplace(history.id(i), i);
  std::vector<std::size_t> series;
  std::vector<std::string> lacking;
  for (const std::string& id : ids) {
    if (const auto found = known.find(id); found != known.end()) {
      series.push_back(found->second);
    } else {
      lacking.push_back(id);
    }
  }
  if (!lacking.empty()) {
    fail(ErrorCode::invalid_data, "the history lacks series ", list_items(lacking),
         "; pass the rows that the models were trained on");
  }
  return series;
}

void check_columns(const HoldoutRows& table) {
  const Rows& rows = table.outcomes;
  const std::size_t n_rows = rows.values.size();
  require(rows.series.size() == n_rows && rows.times.size() == n_rows &&
              table.cutoffs.size() == n_rows &&
              (rows.instants.empty() || rows.instants.size() == n_rows) &&
              table.cutoff_instants.size() == rows.instants.size(),
          "the columns of the held-out rows differ in length");
  if (table.history == nullptr) return;
  const Calendar& calendar = table.history->calendar();
  require(calendar.is_dated() == rows.is_dated && !(calendar.is_utc && rows.instants.empty()),
          "the history needs the same kind of time as the held-out rows");
}

/// Items 0 to `count - 1`, grouped by a counting sort.
class Groups {
 public:
  template <class GroupOf>
  Groups(std::size_t n_groups, std::size_t count, const GroupOf& group_of)
      : first_(n_groups + 1), items_(count) {
    for (std::size_t i = 0; i < count; ++i) ++first_[group_of(i) + 1];
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    std::vector<std::size_t> next = first_;
    for (std::size_t i = 0; i < count; ++i) items_[next[group_of(i)]++] = i;
  }

  /// The items of one group, ordered by `key_of`.
  template <class KeyOf>
  std::span<const std::size_t> sorted(std::size_t group, const KeyOf& key_of) {
    const std::span items(items_.data() + first_[group], first_[group + 1] - first_[group]);
    const auto before = [&](std::size_t a, std::size_t b) { return key_of(a) < key_of(b); };
    if (!std::is_sorted(items.begin(), items.end(), before)) {
      std::sort(items.begin(), items.end(), before);
    }
    return items;
  }

 private:
  std::vector<std::size_t> first_;
  std::vector<std::size_t> items_;
};

/// Starts a window of the last cohort, unless that has just started one at `cutoff`.
bool start_window(HoldoutCells& cells, Time cutoff) {
  if (cells.n_windows() > cells.first_window.back() && cells.cutoffs.back() == cutoff) return false;
  cells.cutoffs.push_back(cutoff);
  cells.first_cell.push_back(cells.n_cells());
  return true;
}

/// Adds an outcome to the last window, and returns its cell.
std::int64_t add_outcome(HoldoutCells& cells, Time time, double value) {
  if (std::isnan(value)) {
    ++cells.n_excluded.back()[static_cast<std::size_t>(Exclusion::missing_outcome)];
    return HoldoutCells::no_cell;
  }
  cells.times.push_back(time);
  cells.values.push_back(value);
  return static_cast<std::int64_t>(cells.first_cell.back()++);
}

std::string describe_key(const Calendar& calendar, const std::string& id, Time cutoff, Time time) {
  return concat("series ", id, ", cutoff ", calendar.format(cutoff), ", outcome at ",
                calendar.format(time));
}

/// The last position whose offset is at most `item`.
std::size_t owner_of(const std::vector<std::size_t>& offsets, std::size_t item) {
  const auto after = std::upper_bound(offsets.begin(), offsets.end(), item);
  return static_cast<std::size_t>(after - offsets.begin()) - 1;
}

}  // namespace

HoldoutCells HoldoutCells::of(const Panel& panel, std::span<const SeriesCutoff> windows,
                              std::size_t horizon) {
  Groups groups(panel.n_series(), windows.size(), [&](std::size_t w) {
    require(windows[w].series < panel.n_series(), "a window names a series outside the panel");
    return windows[w].series;
  });
  HoldoutCells cells;
  cells.calendar = panel.calendar();
  cells.knows_steps = true;
  const std::size_t expected = windows.size() * std::min(horizon, panel.n_rows());
  cells.times.reserve(expected);
  cells.values.reserve(expected);
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    cells.ids.push_back(panel.id(i));
    cells.n_excluded.emplace_back();
    const auto values = panel.values(i);
    for (const std::size_t w : groups.sorted(i, [&](std::size_t k) { return windows[k].cutoff; })) {
      if (!start_window(cells, windows[w].cutoff)) continue;
      const std::size_t first = panel.rows_until(i, windows[w].cutoff);
      require(first > 0 && panel.time(i, static_cast<std::int64_t>(first) - 1) == windows[w].cutoff,
              "a cutoff of series ", panel.id(i), " is not the time of one of its rows");
      for (std::size_t row = first; row < values.size() && row - first < horizon; ++row) {
        add_outcome(cells, panel.time(i, static_cast<std::int64_t>(row)), values[row]);
      }
    }
    cells.first_window.push_back(cells.n_windows());
  }
  scale_by(cells, panel, std::identity(), cells.cutoffs, panel.calendar().season_length);
  return cells;
}

HoldoutCells HoldoutCells::of(const HoldoutRows& table, std::vector<std::int64_t>& cell_of_row) {
  check_columns(table);
  const Rows& rows = table.outcomes;
  const std::size_t n_rows = rows.values.size();
  Groups groups(rows.ids.size(), n_rows, [&](std::size_t row) {
    const auto series = static_cast<std::size_t>(rows.series[row]);
    require(series < rows.ids.size(), "a held-out row names an unknown series");
    return series;
  });
  Groups by_id(1, rows.ids.size(), [](std::size_t) { return 0U; });

  // Keys are instants where there are some, since a wall-clock hour can occur twice.
  const bool is_utc = !rows.instants.empty();
  const auto cutoffs = is_utc ? table.cutoff_instants : table.cutoffs;
  const auto times = is_utc ? rows.instants : rows.times;
  const auto key_of = [&](std::size_t row) { return std::pair(cutoffs[row], times[row]); };

  HoldoutCells cells;
  if (rows.is_dated) {
    cells.calendar = {
        .unit = Calendar::Unit::microsecond, .step = microseconds_per_day, .is_utc = is_utc};
  }
  cells.times.reserve(n_rows);
  cells.values.reserve(n_rows);
  cell_of_row.resize(n_rows);
  std::vector<Time> wall_cutoffs;
  for (const std::size_t series :
       by_id.sorted(0, [&](std::size_t i) { return std::string_view(rows.ids[i]); })) {
    cells.ids.push_back(rows.ids[series]);
    cells.n_excluded.emplace_back();
    Time previous = 0;
    for (const std::size_t row : groups.sorted(series, key_of)) {
      const auto refuse = [&](std::string_view problem) {
        fail(ErrorCode::invalid_data,
             describe_key(cells.calendar, rows.ids[series], cutoffs[row], times[row]), ": ",
             problem);
      };
      if (start_window(cells, cutoffs[row])) {
        wall_cutoffs.push_back(table.cutoffs[row]);
      } else if (times[row] == previous) {
        refuse("several rows have this key; keep one");
      }
      if (times[row] <= cutoffs[row]) {
        refuse("the outcome is not later than its cutoff; drop the in-sample rows");
      }
      if (std::isinf(rows.values[row])) refuse("the outcome is infinite; correct or empty it");
      cell_of_row[row] = add_outcome(cells, times[row], rows.values[row]);
      previous = times[row];
    }
    cells.first_window.push_back(cells.n_windows());
  }

  if (const Panel* history = table.history) {
    const auto series = find_series(*history, cells.ids);
    scale_by(
        cells, *history, [&](std::size_t cohort) { return series[cohort]; },
        history->calendar().is_utc ? cells.cutoffs : wall_cutoffs,
        table.season_length.value_or(history->calendar().season_length));
  } else {
    cells.n_train.assign(cells.n_windows(), -1);
    cells.scales.assign(cells.n_windows(), not_a_number);
    cells.rms_scales = cells.scales;
  }
  return cells;
}

std::size_t HoldoutCells::window_at(SeriesCutoff where) const {
  require(where.series < n_cohorts(), "a window names a series outside the held-out cells");
  const Time* end = cutoffs.data() + first_window[where.series + 1];
  const Time* found =
      std::lower_bound(cutoffs.data() + first_window[where.series], end, where.cutoff);
  if (found == end || *found != where.cutoff) {
    fail(ErrorCode::invalid_argument, "series ", ids[where.series], " has no window with cutoff ",
         calendar.format(where.cutoff));
  }
  return static_cast<std::size_t>(found - cutoffs.data());
}

std::size_t HoldoutCells::window_of(std::size_t cell) const { return owner_of(first_cell, cell); }

std::size_t HoldoutCells::cohort_of(std::size_t cell) const {
  return owner_of(first_window, window_of(cell));
}

std::string HoldoutCells::describe_cohort(std::size_t cohort) const {
  if (!is_triangle) return concat("series ", ids[cohort]);
  std::string text;
  for (const std::string& part : id_parts(cohort))
    text += concat(text.empty() ? "cohort " : " / ", part);
  return text;
}

std::string HoldoutCells::describe(std::size_t cell) const {
  if (is_triangle) {
    return concat(describe_cohort(cohort_of(cell)), ", origin ", calendar.format(origins[cell]),
                  ", lag ", dev_lags[cell]);
  }
  return describe_key(calendar, ids[cohort_of(cell)], cutoffs[window_of(cell)], times[cell]);
}

std::string HoldoutCells::as_of() const {
  if (cutoffs.empty()) return {};
  const std::unordered_set<Time> distinct(cutoffs.begin(), cutoffs.end());
  const auto [first, last] = std::minmax_element(cutoffs.begin(), cutoffs.end());
  if (distinct.size() == 1) return calendar.format(*first);
  return concat(calendar.format(*first), " to ", calendar.format(*last), " (", distinct.size(),
                " cutoffs)");
}

}  // namespace forepanel
