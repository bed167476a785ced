#include "panel/filling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "forepanel/core/array.hpp"

namespace forepanel {
namespace {

using Gaps = PanelOptions::Gaps;

/// Squares and sums of larger numbers would overflow.
constexpr double largest_value = 1e100;
/// One mistyped year must not turn into all of the memory.
constexpr double most_filled_rows = 2e8;
/// After so many rows, a lone one is suspect if it follows a pause longer than all of them and
/// than so many steps.
constexpr std::size_t settled_rows = 30;
constexpr std::int64_t longest_pause = 100;

/// Gathers the series that have one kind of fault, and describes the first case.
class Faults {
 public:
  explicit Faults(std::span<const std::string> ids) : ids_(ids) {}

  template <class Describe>
  void add(std::size_t series, const Describe& describe) {
    if (offenders_.empty()) first_case_ = concat("series ", ids_[series], " ", describe());
    if (offenders_.empty() || offenders_.back() != series) offenders_.push_back(series);
  }

  void raise(const char* reason, std::string_view way_out) const {
    if (offenders_.empty()) return;
    const std::size_t others = offenders_.size() - 1;
    const std::string likewise = others > 0 ? concat(" (", others, " more series likewise)") : "";
    Error error(ErrorCode::invalid_data, concat(first_case_, likewise, "; ", way_out), offenders_);
    for (const std::size_t i : offenders_) error.ids.push_back(ids_[i]);
    error.details = {{"reason", reason}};
    throw std::move(error);
  }

 private:
  std::span<const std::string> ids_;
  std::vector<std::size_t> offenders_;
  std::string first_case_;
};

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
  Filler(const Rows& rows, const RowOrder& order, const SortedTimes& times, const Grid& grid,
         const PanelOptions& options, Notes& notes)
      : rows_(rows), order_(order), times_(times), grid_(grid), options_(options), notes_(notes) {}

  PanelData run() {
    check_numbers();
    if (options_.duplicates == PanelOptions::Duplicates::error) reject_duplicates();
    std::vector<Extent> extents = find_extents();
    if (options_.gaps == Gaps::error) reject_gaps(extents);
    if (options_.gaps == Gaps::zero && grid_.calendar.is_dated()) extend_to_last_date(extents);
    PanelData data = allocate(extents);
    Faults varying(rows_.ids);
    for (std::size_t i = 0; i < extents.size(); ++i) {
      const auto at = static_cast<std::size_t>(data.offsets[i]);
      fill_series(extents[i], at, data);
      spread_static(extents[i], at, data, varying);
    }
    varying.raise("static_varies", "declare it known-future or historical");
    return data;
  }

 private:
  [[nodiscard]] double value(std::size_t at) const { return rows_.values[order_[at]]; }

  [[nodiscard]] Time time(std::size_t at) const {
    return grid_.calendar.is_utc ? times_.utc[at] : times_.wall[at];
  }

  [[nodiscard]] std::string when(Time moment) const {
    return (grid_.calendar.is_dated() ? "on " : "at ") + grid_.calendar.format(moment);
  }

  template <class Visit>
  void each_row(const Visit& visit) const {
    for (std::size_t i = 0; i < rows_.ids.size(); ++i) {
      for (std::size_t at = times_.offsets[i]; at < times_.offsets[i + 1]; ++at) visit(i, at);
    }
  }

  void check_numbers() const {
    const auto check = [&](std::span<const double> column, const std::string& name, auto is_bad,
                           std::string_view way_out) {
      if (std::ranges::none_of(column, is_bad)) return;
      Faults faults(rows_.ids);
      each_row([&](std::size_t i, std::size_t at) {
        const double number = column[order_[at]];
        if (!is_bad(number)) return;
        faults.add(i, [&] { return concat("has ", number, " as ", name, " ", when(time(at))); });
      });
      faults.raise("bad_number", way_out);
    };
    const auto too_large = [](double x) { return std::abs(x) > largest_value; };
    const std::string limit = concat("numbers must be finite, and at most ", largest_value);
    check(rows_.values, "its target", too_large, limit);
    for (const auto& extra : rows_.covariates) check(extra.values, extra.name, too_large, limit);
    check(
        rows_.weights, "its weight", [](double x) { return !(x > 0 && x <= largest_value); },
        "weights must be positive and finite");
  }

  void reject_duplicates() const {
    Faults faults(rows_.ids);
    each_row([&](std::size_t i, std::size_t at) {
      if (at == times_.offsets[i] || grid_.steps[at] != grid_.steps[at - 1]) return;
      faults.add(i, [&] { return "has duplicate rows " + when(time(at)); });
    });
    faults.raise("duplicate",
                 "remove them, add them up with `duplicates=sum`, or check that `id_col` tells "
                 "the series apart");
  }

  std::vector<Extent> find_extents() {
    std::vector<Extent> extents;
    for (std::size_t i = 0; i < rows_.ids.size(); ++i) {
      std::size_t first = times_.offsets[i];
      std::size_t end = times_.offsets[i + 1];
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
      extents.push_back(
          {i, first, end - 1, time(first), grid_.steps[end - 1] - grid_.steps[first] + 1});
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
      least = std::min(least, grid_.steps[at + 1] - grid_.steps[at]);
      most = std::max(most, grid_.steps[at + 1] - grid_.steps[at]);
    }
    return most - least <= least / 8 ? most : 0;
  }

  void reject_gaps(const std::vector<Extent>& extents) const {
    Faults faults(rows_.ids);
    Faults coarser(rows_.ids);
    bool has_complete_series = false;
    for (const Extent& extent : extents) {
      std::int64_t filled = 0;
      for (std::size_t at = extent.first; at <= extent.last; ++at) {
        if (grid_.steps[at] - grid_.steps[extent.first] == filled && !std::isnan(value(at)))
          ++filled;
      }
      has_complete_series = has_complete_series || (filled == extent.length && filled > 1);
      if (filled == extent.length) continue;
      if (const std::int64_t spacing = even_spacing(extent); spacing > 1) {
        coarser.add(extent.series, [&] {
          return concat("has one row in ", spacing, " steps, though the frequency is ",
                        grid_.calendar.description());
        });
      }
      faults.add(extent.series, [&] {
        return concat("has a gap: no value ", when(grid_.calendar.shift(extent.start, filled)),
                      ", though the frequency is ", grid_.calendar.description());
      });
    }
    if (has_complete_series) {
      coarser.raise("gap",
                    "all series share one frequency, so forecast it apart; if the rows between are "
                    "gaps, use `gaps=zero` or `gaps=missing`");
    }
    const bool has_zeros = std::ranges::find(rows_.values, 0.0) != rows_.values.end();
    faults.raise("gap", has_zeros ? "use `gaps=missing` if the value is unknown, or `gaps=zero` if "
                                    "it was 0"
                                  : "the data holds no zeros, so periods without sales may be left "
                                    "out: if so use `gaps=zero`, and otherwise `gaps=missing`");
  }

  /// A sales extract has no row for a period without sales, after the last sale as before it.
  void extend_to_last_date(std::vector<Extent>& extents) const {
    Time last = std::numeric_limits<Time>::min();
    for (const Extent& extent : extents) last = std::max(last, time(extent.last));
    reject_stray_end(extents, last);
    for (Extent& extent : extents)
      extent.length = grid_.calendar.floor_steps(extent.start, last) + 1;
  }

  /// One row with a mistyped year would bury every series under zeros.
  void reject_stray_end(const std::vector<Extent>& extents, Time last) const {
    Time first = last;
    Time before = std::numeric_limits<Time>::min();
    std::size_t n_earlier = 0;
    std::vector<std::size_t> on_last;
    for (const Extent& extent : extents) {
      first = std::min(first, extent.start);
      std::size_t end = extent.last + 1;
      for (; end > extent.first && time(end - 1) == last; --end) on_last.push_back(extent.series);
      if (end > extent.first) before = std::max(before, time(end - 1));
      n_earlier += end - extent.first;
    }
    if (on_last.size() > 1 || n_earlier < settled_rows) return;
    const std::int64_t pause = grid_.calendar.floor_steps(before, last);
    if (pause <= std::max(grid_.calendar.floor_steps(first, before), longest_pause)) return;
    Faults stray(rows_.ids);
    stray.add(on_last[0], [&] {
      return concat("has a row ", when(last), ", but all other rows end ", when(before));
    });
    stray.raise("stray_date", "correct a mistyped date, or confirm it with a row of 0 just before");
  }

  [[nodiscard]] PanelData allocate(const std::vector<Extent>& extents) const {
    double total = 0;
    for (const Extent& extent : extents) total += static_cast<double>(extent.length);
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
    data.values.assign(size, options_.gaps == Gaps::zero ? 0 : not_a_number);
    data.weights.assign(rows_.weights.empty() ? 0 : size, 1);
    for (const auto& extra : rows_.covariates) {
      data.covariates.push_back({extra.name, extra.role, std::vector(size, not_a_number)});
    }
    return data;
  }

  void fill_series(const Extent& extent, std::size_t offset, PanelData& data) {
    std::size_t periods = 0;
    std::size_t merged = 0;
    for (std::size_t at = extent.first, end = at; at <= extent.last; at = end) {
      while (end <= extent.last && grid_.steps[end] == grid_.steps[at]) ++end;
      const auto row =
          offset + static_cast<std::size_t>(grid_.steps[at] - grid_.steps[extent.first]);
      const auto sum = [&](std::span<const double> column) {
        if (end == at + 1) return std::pair(column[order_[at]], 1.0);
        double total = not_a_number;
        double count = 0;
        for (std::size_t k = at; k < end; ++k) {
          const double number = column[order_[k]];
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
    if (const std::size_t gaps = static_cast<std::size_t>(extent.length) - periods; gaps > 0) {
      notes_.push_back({id, "gaps_filled",
                        concat("Took ", count_of(gaps, "period"), " without a value as ",
                               options_.gaps == Gaps::zero ? "0." : "missing.")});
    }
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

  const Rows& rows_;
  const RowOrder& order_;
  const SortedTimes& times_;
  const Grid& grid_;
  const PanelOptions& options_;
  Notes& notes_;
};

}  // namespace

PanelData fill_grid(const Rows& rows, const RowOrder& order, const SortedTimes& times,
                    const Grid& grid, const PanelOptions& options, Notes& notes) {
  return Filler(rows, order, times, grid, options, notes).run();
}

}  // namespace forepanel
