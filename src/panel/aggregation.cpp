#include "panel/aggregation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "forepanel/core/array.hpp"
#include "forepanel/core/parallel.hpp"
#include "panel/faults.hpp"
#include "panel/spacing.hpp"

namespace forepanel {
namespace {

using Gaps = PanelOptions::Gaps;
constexpr Time day = microseconds_per_day;

/// One period of one series.
struct Bucket {
  Time period = 0;
  double total = 0;
  CellMean weight;
  std::vector<CellMean> covariates;
  bool has_gap = false;
};

/// Whether the last day's transactions stop well before those of each recent day did, as when they
/// were exported at noon.
bool stops_early(const SortedRows& rows, Time last_day) {
  constexpr std::int64_t n_days = 29;
  constexpr std::ptrdiff_t least_days = 7;
  constexpr Time margin = day / 24;
  std::vector<Time> closings(n_days, -1);
  rows.each_row([&](std::size_t /*series*/, std::size_t at) {
    const Time time = rows.times().wall[at];
    const std::int64_t age = day_of(last_day) - day_of(time);
    if (age < 0 || age >= n_days || std::isnan(rows.value(at))) return;
    Time& closing = closings[static_cast<std::size_t>(age)];
    closing = std::max(closing, time_of_day(time));
  });
  std::erase(closings, -1);
  return std::ssize(closings) > least_days &&
         closings[0] + margin < *std::min_element(closings.begin() + 1, closings.end());
}

class Summer {
 public:
  Summer(const SortedRows& sorted, const Periods& periods, const Spacing& spacing,
         const PanelOptions& options, Notes& notes)
      : sorted_(sorted),
        rows_(sorted.rows()),
        periods_(periods),
        spacing_(spacing),
        gaps_(options.gaps),
        notes_(notes),
        faults_(rows_.ids) {}

  PeriodRows run() {
    notes_.push_back({"", "aggregated", description()});
    find_whole_periods();
    sums_.calendar = periods_.calendar();
    for (const auto& extra : rows_.covariates) sums_.covariates.push_back({extra.name, extra.role});
    for (std::size_t i = 0; i < sorted_.n_series(); ++i) {
      checkpoint();
      keep_whole(i, buckets_of(i));
    }
    sorted_.reject_gaps(faults_);
    if (sums_.times.empty()) reject_as_short();
    return std::move(sums_);
  }

 private:
  [[nodiscard]] Time period_of(Time time) const {
    return periods_.of(spacing_.calendar.wall_clock(time));
  }

  [[nodiscard]] std::string name(Time period) const {
    return concat("the ", periods_.noun(), " of ", periods_.calendar().format(period));
  }

  /// Whether a period is incomplete if it lacks one of its rows.
  [[nodiscard]] bool needs_all_rows() const {
    return !spacing_.is_transactions && gaps_ != Gaps::zero;
  }

  [[nodiscard]] std::string description() const {
    const std::string rows = spacing_.is_transactions
                                 ? "the transactions"
                                 : concat("the rows (", spacing_.calendar.description(), ")");
    return concat("Summed ", rows, " into ", periods_.noun(), "s",
                  rows_.covariates.empty() ? "." : ", and averaged their covariates.",
                  spacing_.days_of_row() > 0
                      ? " A row is spread evenly over its days, counted from its date."
                      : "");
  }

  [[noreturn]] void reject_as_short() const {
    fail(ErrorCode::invalid_data, "no series has a whole ", periods_.noun(),
         " of rows; choose a shorter period for `aggregate`, or give more rows");
  }

  void note_incomplete(const std::string& id, Time period, std::string_view cause) {
    notes_.push_back({id, "incomplete_period",
                      concat("Left out ", name(period), ", which is incomplete: ", cause, ".")});
  }

  void find_whole_periods() {
    Time first = std::numeric_limits<Time>::max();
    Time last = std::numeric_limits<Time>::min();
    sorted_.each_row([&](std::size_t /*series*/, std::size_t at) {
      if (std::isnan(sorted_.value(at))) return;
      first = std::min(first, spacing_.time(sorted_, at));
      last = std::max(last, spacing_.time(sorted_, at));
    });
    const bool is_cut = spacing_.is_transactions && stops_early(sorted_, last);
    const Time opening = period_of(spacing_.before(first));
    const Time closing = period_of(is_cut ? last : spacing_.after(last));
    first_ = periods_.shift(opening, 1);
    sums_.last = periods_.shift(closing, -1);
    if (first_ > sums_.last) reject_as_short();
    if (period_of(first) == opening) {
      note_incomplete("", opening, "the rows start " + when(spacing_.calendar, first));
    }
    bool reaches_closing = false;
    spacing_.share_out(periods_, last,
                       [&](Time period, double /*share*/) { reaches_closing = period >= closing; });
    if (reaches_closing) {
      note_incomplete(
          "", closing,
          concat("the rows end ", is_cut ? "early " : "", when(spacing_.calendar, last)));
    }
  }

  std::vector<Bucket> buckets_of(std::size_t series) {
    std::vector<Bucket> buckets;
    std::optional<Time> latest;
    for (std::size_t at = sorted_.begin(series); at < sorted_.end(series); ++at) {
      if (std::isnan(sorted_.value(at))) continue;
      const Time time = spacing_.time(sorted_, at);
      const bool resumes = needs_all_rows() && (!latest || time > spacing_.after(*latest));
      if (resumes && latest) mark_gap(series, spacing_.after(*latest), buckets.back());
      spacing_.share_out(periods_, time, [&](Time period, double share) {
        Bucket& bucket = bucket_for(period, buckets);
        bucket.has_gap = bucket.has_gap || (resumes && period == period_of(spacing_.before(time)));
        add_row(at, share, bucket);
      });
      latest = time;
    }
    if (latest && needs_all_rows() && period_of(spacing_.after(*latest)) == buckets.back().period) {
      buckets.back().has_gap = true;
    }
    return buckets;
  }

  /// Repeated rows, and clocks that go back, may return to a period.
  Bucket& bucket_for(Time period, std::vector<Bucket>& buckets) const {
    if (!buckets.empty() && buckets.back().period == period) return buckets.back();
    const auto place = std::ranges::lower_bound(buckets, period, {}, &Bucket::period);
    if (place != buckets.end() && place->period == period) return *place;
    return *buckets.insert(
        place, {.period = period, .covariates = std::vector<CellMean>(rows_.covariates.size())});
  }

  void add_row(std::size_t at, double share, Bucket& bucket) const {
    bucket.total += share * sorted_.value(at);
    if (!rows_.weights.empty()) bucket.weight.add(sorted_.cell(rows_.weights, at), share);
    for (std::size_t c = 0; c < bucket.covariates.size(); ++c) {
      bucket.covariates[c].add(sorted_.cell(rows_.covariates[c].values, at), share);
    }
  }

  void mark_gap(std::size_t series, Time absent, Bucket& before) {
    before.has_gap = before.has_gap || before.period == period_of(absent);
    if (gaps_ != Gaps::error) return;
    faults_.add(series, [&] {
      return concat("has a gap: no value ", when(spacing_.calendar, absent), ", within ",
                    name(period_of(absent)));
    });
  }

  void keep_whole(std::size_t series, std::vector<Bucket> buckets) {
    const std::string& id = rows_.ids[series];
    if (gaps_ == Gaps::zero && !buckets.empty() && buckets[0].period < first_) {
      bucket_for(first_, buckets);  // It was on sale by then.
    }
    std::erase_if(
        buckets, [&](const Bucket& one) { return one.period < first_ || one.period > sums_.last; });
    const auto is_whole = [](const Bucket& one) { return !one.has_gap; };
    const auto begin = std::ranges::find_if(buckets, is_whole);
    if (begin == buckets.end()) {
      notes_.push_back(
          {id, "no_values", concat("It has no whole ", periods_.noun(), ", so it is left out.")});
      return;
    }
    const auto end = std::find_if(buckets.rbegin(), buckets.rend(), is_whole).base();
    for (auto one = buckets.begin(); one != buckets.end(); ++one) {
      if (one < begin || one >= end) {
        note_incomplete(id, one->period, "the series lacks some of its rows");
      } else {
        append(*one);
      }
    }
    sums_.ids.push_back(id);
  }

  void append(const Bucket& bucket) {
    sums_.series.push_back(std::ssize(sums_.ids));
    sums_.times.push_back(bucket.period);
    sums_.values.push_back(bucket.has_gap ? not_a_number : bucket.total);
    if (!rows_.weights.empty()) {
      sums_.weights.push_back(bucket.weight.weight > 0 ? bucket.weight.value() : 1);
    }
    for (std::size_t c = 0; c < bucket.covariates.size(); ++c) {
      sums_.covariates[c].values.push_back(bucket.covariates[c].value());
    }
  }

  const SortedRows& sorted_;
  const Rows& rows_;
  const Periods& periods_;
  const Spacing& spacing_;
  Gaps gaps_;
  Notes& notes_;
  Faults faults_;
  Time first_ = 0;  ///< The first whole period.
  PeriodRows sums_;
};

}  // namespace

Rows PeriodRows::view() const {
  Rows rows{.ids = ids,
            .series = series,
            .is_dated = true,
            .times = times,
            .values = values,
            .weights = weights};
  for (const auto& [name, role, column] : covariates)
    rows.covariates.push_back({name, role, column});
  return rows;
}

std::optional<PeriodRows> sum_into_periods(const SortedRows& rows, const PanelOptions& options,
                                           Notes& notes) {
  if (!options.aggregate) return std::nullopt;
  const Periods periods(*options.aggregate);
  const Spacing spacing = Spacing::of(rows, options.freq);
  if (spacing.is_period(periods)) return std::nullopt;
  if (!spacing.fits_into(periods)) {
    fail(ErrorCode::invalid_data, "the rows are ", spacing.calendar.description(),
         ", so they cannot be summed into ", periods.noun(),
         "s; choose a longer period for `aggregate`, or give their true spacing with `freq`");
  }
  if (!spacing.is_transactions && options.duplicates == PanelOptions::Duplicates::error) {
    rows.reject_duplicates(spacing.calendar);
  }
  rows.check_numbers(spacing.calendar);
  rows.reject_stray_times(spacing.calendar);
  return Summer(rows, periods, spacing, options, notes).run();
}

}  // namespace forepanel
