#include "panel/filling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "forepanel/core/array.hpp"
#include "forepanel/core/memory.hpp"
#include "panel/faults.hpp"
#include "panel/retirement.hpp"

namespace forepanel {
namespace {

using Gaps = PanelOptions::Gaps;

/// One mistyped year must not turn into all of the memory.
constexpr double most_filled_cells = 2e8;

/// The sorted positions from a series' first value to its last, and the rows they will fill.
struct Extent {
  std::size_t series;
  std::size_t first;
  std::size_t last;
  Time start;
  std::int64_t length;
};

class Filler {
 public:
  Filler(const SortedRows& sorted, const Grid& grid, const PanelOptions& options, Notes& notes)
      : sorted_(sorted), rows_(sorted.rows()), grid_(grid), options_(options), notes_(notes) {}

  PanelData run(std::optional<Time> last, std::optional<Time> fill_limit) {
    const Calendar& calendar = grid_.calendar;
    if (!last) sorted_.check_numbers(calendar);
    if (options_.duplicates == PanelOptions::Duplicates::error && !grid_.is_full()) {
      sorted_.reject_duplicates(calendar);
    }
    std::vector<Extent> extents = find_extents();
    const bool is_complete = grid_.is_full() && std::ranges::none_of(rows_.values, [](double y) {
                               return std::isnan(y);
                             });
    if (options_.gaps == Gaps::error && !is_complete) reject_gaps(extents);
    const bool extends = options_.gaps == Gaps::zero && (fill_limit || share_a_clock(extents));
    if (!last && (extends || (options_.gaps == Gaps::missing && calendar.is_dated()))) {
      sorted_.reject_stray_times(calendar);
    }
    if (extends) extend_to_last_time(extents, std::max(last, fill_limit));
    PanelData data = allocate(extents);
    Faults varying(rows_.ids);
    for (std::size_t i = 0; i < extents.size(); ++i) {
      const auto at = static_cast<std::size_t>(data.offsets[i]);
      if (is_complete &&
          extents[i].length == grid_.between(extents[i].first, extents[i].last) + 1) {
        copy_series(extents[i], data);
      } else {
        fill_series(extents[i], at, data);
      }
      spread_static(extents[i], at, data, varying);
    }
    varying.raise("static_varies", "declare it known-future or historical");
    if (options_.retire_after) retire_dormant(data, *options_.retire_after, notes_);
    return data;
  }

 private:
  [[nodiscard]] double value(std::size_t at) const { return sorted_.value(at); }
  [[nodiscard]] Time time(std::size_t at) const { return sorted_.time(grid_.calendar, at); }

  std::vector<Extent> find_extents() {
    std::vector<Extent> extents;
    for (std::size_t i = 0; i < rows_.ids.size(); ++i) {
      std::size_t first = sorted_.begin(i);
      std::size_t end = sorted_.end(i);
      const std::size_t count = end - first;
      while (first < end && std::isnan(value(first))) ++first;
      while (first < end && std::isnan(value(end - 1))) --end;
      if (first == end) {
        notes_.push_back({rows_.ids[i], "no_values", "It has no values, so it is left out."});
        continue;
      }
      if (end - first < count) {
        notes_.push_back({rows_.ids[i], "empty_ends",
                          concat("Left out ", count_of(count - (end - first), "empty row"),
                                 " before its first value or after its last.")});
      }
      extents.push_back({i, first, end - 1, time(first), grid_.between(first, end - 1) + 1});
    }
    if (extents.empty()) fail(ErrorCode::invalid_data, "the target column holds no values");
    return extents;
  }

  /// The steps between a series' rows if it has several, as evenly spaced as months are; else 0.
  [[nodiscard]] std::int64_t even_spacing(const Extent& extent) const {
    if (extent.last - extent.first < 4) return 0;
    std::int64_t least = extent.length;
    std::int64_t most = 0;
    for (std::size_t at = extent.first; at < extent.last; ++at) {
      least = std::min(least, grid_.between(at, at + 1));
      most = std::max(most, grid_.between(at, at + 1));
    }
    return most - least <= least / 8 ? most : 0;
  }

  /// A pause in a retired series is no gap.
  [[nodiscard]] std::int64_t rows_before_gap(const Extent& extent) const {
    std::int64_t filled = 0;
    std::int64_t last_sale = -1;
    for (std::size_t at = extent.first; at <= extent.last; ++at) {
      if (std::isnan(value(at))) continue;
      const std::int64_t step = grid_.between(extent.first, at);
      const bool is_retired = options_.retire_after && filled - last_sale > *options_.retire_after;
      if (step > filled && !is_retired) break;
      filled = step + 1;
      if (value(at) != 0) last_sale = step;
    }
    return filled;
  }

  void reject_gaps(const std::vector<Extent>& extents) const {
    Faults faults(rows_.ids);
    Faults coarser(rows_.ids);
    bool has_complete_series = false;
    for (const Extent& extent : extents) {
      const std::int64_t filled = rows_before_gap(extent);
      has_complete_series = has_complete_series || (filled == extent.length && filled > 1);
      if (filled == extent.length) continue;
      if (const std::int64_t spacing = even_spacing(extent); spacing > 1) {
        coarser.add(extent.series, [&] {
          return concat("has one row in ", spacing, " steps, though the frequency is ",
                        grid_.calendar.description());
        });
      }
      faults.add(extent.series, [&] {
        return concat("has a gap: no value ",
                      when(grid_.calendar, grid_.calendar.shift(extent.start, filled)),
                      ", though the frequency is ", grid_.calendar.description());
      });
    }
    if (has_complete_series) {
      coarser.raise("gap",
                    "all series share one frequency, so forecast it apart; if the rows between are "
                    "gaps, use `gaps=zero` or `gaps=missing`");
    }
    sorted_.reject_gaps(faults);
  }

  /// Integers that start alike in every series count each one's own rows. Others number the
  /// periods of a calendar, as the weeks of a sales extract do.
  bool share_a_clock(const std::vector<Extent>& extents) {
    const auto differ_in = [&](auto member) {
      return std::ranges::adjacent_find(extents, std::not_equal_to(), member) != extents.end();
    };
    if (grid_.calendar.is_dated() || differ_in(&Extent::start)) return true;
    if (differ_in(&Extent::length)) {
      notes_.push_back({"", "own_clocks",
                        concat("All series start ", when(grid_.calendar, extents[0].start),
                               ", so each is taken to count its own steps, and gets no zeros after "
                               "its last row. Give dates if they share a calendar.")});
    }
    return false;
  }

  /// A sales extract has no row for a period without sales, after the last sale as before it.
  void extend_to_last_time(std::vector<Extent>& extents, std::optional<Time> given) const {
    Time last = given.value_or(std::numeric_limits<Time>::min());
    for (const Extent& extent : extents) last = std::max(last, time(extent.last));
    for (Extent& extent : extents) {
      const std::int64_t whole = grid_.calendar.floor_steps(extent.start, last) + 1;
      extent.length =
          options_.retire_after ? std::min(whole, extent.length + *options_.retire_after) : whole;
    }
  }

  /// The panel's series, with room for their rows.
  [[nodiscard]] PanelData allocate(const std::vector<Extent>& extents) const {
    double total = 0;
    for (const Extent& extent : extents) total += static_cast<double>(extent.length);
    const std::size_t n_columns = rows_.covariates.size() + (rows_.weights.empty() ? 1 : 2);
    const double most_filled_rows = std::floor(most_filled_cells / static_cast<double>(n_columns));
    if (total - static_cast<double>(rows_.values.size()) > most_filled_rows) {
      const Extent longest = std::ranges::max(extents, {}, &Extent::length);
      fail(ErrorCode::invalid_data, "filling the gaps would take ", total,
           " rows, and the limit is ", most_filled_rows, "; series ", rows_.ids[longest.series],
           " would run from ", grid_.calendar.format(longest.start), " to ",
           grid_.calendar.format(grid_.calendar.shift(longest.start, longest.length - 1)),
           ", so look for a mistyped date");
    }
    PanelData data{.calendar = grid_.calendar, .offsets = {0}};
    for (const Extent& extent : extents) {
      data.ids.push_back(rows_.ids[extent.series]);
      data.starts.push_back(extent.start);
      data.offsets.push_back(data.offsets.back() + extent.length);
    }
    const auto size = static_cast<std::size_t>(total);
    data.values = room_for<double>(size);
    data.weights = room_for<double>(rows_.weights.empty() ? 0 : size);
    for (const auto& extra : rows_.covariates) {
      data.covariates.push_back({extra.name, extra.role, room_for<double>(size)});
    }
    return data;
  }

  /// Appends a series that has one value on each of its steps.
  void copy_series(const Extent& extent, PanelData& data) const {
    const RowRange range{extent.first, extent.last + 1};
    sorted_.append(rows_.values, range, data.values);
    if (!rows_.weights.empty()) sorted_.append(rows_.weights, range, data.weights);
    for (std::size_t c = 0; c < data.covariates.size(); ++c) {
      sorted_.append(rows_.covariates[c].values, range, data.covariates[c].values);
    }
  }

  /// Appends any other series.
  void fill_series(const Extent& extent, std::size_t offset, PanelData& data) {
    const std::size_t size = offset + static_cast<std::size_t>(extent.length);
    data.values.resize(size, options_.gaps == Gaps::zero ? 0 : not_a_number);
    if (!rows_.weights.empty()) data.weights.resize(size, 1);
    for (Covariate& covariate : data.covariates) covariate.values.resize(size, not_a_number);
    std::size_t periods = 0;
    std::size_t merged = 0;
    for (std::size_t at = extent.first, end = at; at <= extent.last; at = end) {
      while (end <= extent.last && grid_.between(at, end) == 0) ++end;
      const auto row = offset + static_cast<std::size_t>(grid_.between(extent.first, at));
      const auto sum = [&](std::span<const double> column) {
        if (end == at + 1) return std::pair(sorted_.cell(column, at), 1.0);
        double total = not_a_number;
        double count = 0;
        for (std::size_t k = at; k < end; ++k) {
          const double number = sorted_.cell(column, k);
          if (!std::isnan(number)) total = count++ == 0 ? number : total + number;
        }
        return std::pair(total, count);
      };
      const auto mean = [&](std::span<const double> column) {
        const auto [total, count] = sum(column);
        return total / count;
      };
      if (const double total = sum(rows_.values).first; !std::isnan(total)) {
        data.values[row] = total;
        ++periods;
      }
      if (!data.weights.empty()) data.weights[row] = mean(rows_.weights);
      for (std::size_t c = 0; c < data.covariates.size(); ++c) {
        data.covariates[c].values[row] = mean(rows_.covariates[c].values);
      }
      merged += end - at - 1;
    }
    const std::string& id = rows_.ids[extent.series];
    if (merged > 0) {
      notes_.push_back(
          {id, "duplicates_summed",
           concat("Added ", count_of(merged, "duplicate row"), " to others",
                  data.covariates.empty() ? "." : ", and averaged their covariates.")});
    }
    const auto values =
        std::span(data.values).subspan(offset, static_cast<std::size_t>(extent.length));
    const std::size_t idle =
        options_.retire_after ? fill_retired_pauses(values, *options_.retire_after) : 0;
    note_gaps(id, idle, "0, since it had retired.");
    note_gaps(id, values.size() - periods - idle, options_.gaps == Gaps::zero ? "0." : "missing.");
  }

  void note_gaps(const std::string& id, std::size_t count, std::string_view meaning) {
    if (count == 0) return;
    notes_.push_back({id, "gaps_filled",
                      concat("Took ", count_of(count, "period"), " without a value as ", meaning)});
  }

  static void spread_static(const Extent& extent, std::size_t offset, PanelData& data,
                            Faults& varying) {
    for (Covariate& covariate : data.covariates) {
      if (covariate.role != Role::fixed) continue;
      const auto values =
          std::span(covariate.values).subspan(offset, static_cast<std::size_t>(extent.length));
      double constant = not_a_number;
      for (const double number : values) {
        if (std::isnan(constant)) constant = number;
        if (!(std::abs(number - constant) > 1e-12 * std::abs(constant))) continue;
        varying.add(extent.series,
                    [&] { return "has several values of the static " + covariate.name; });
      }
      std::ranges::fill(values, constant);
    }
  }

  const SortedRows& sorted_;
  const Rows& rows_;
  const Grid& grid_;
  const PanelOptions& options_;
  Notes& notes_;
};

}  // namespace

PanelData fill_grid(const SortedRows& rows, const Grid& grid, const PanelOptions& options,
                    Notes& notes, std::optional<Time> last, std::optional<Time> fill_limit) {
  return Filler(rows, grid, options, notes).run(last, fill_limit);
}

}  // namespace forepanel
