// Known-future covariates on the periods of an aggregated panel.

#include <algorithm>
#include <cmath>

#include "panel/aggregation.hpp"
#include "panel/spacing.hpp"

namespace forepanel {
namespace {

/// The covariates of one series, by time or by period.
using Means = std::map<Time, std::vector<CellMean>>;

std::vector<CellMean>& means_at(Means& means, Time time, std::size_t n_covariates) {
  return means.try_emplace(time, n_covariates).first->second;
}

/// Gathers the rows of several tables by series and time.
class Listing {
 public:
  Listing(const Rows& future, const Spacing& spacing) : future_(future), spacing_(spacing) {}

  /// Adds the rows that `is_wanted(at)` picks, at the times that earlier tables did not list.
  template <class Wanted>
  void add(const SortedRows& sorted, const Wanted& is_wanted) {
    const Rows& rows = sorted.rows();
    std::vector<std::span<const double>> columns;
    for (const Rows::Extra& wanted : future_.covariates) {
      const auto found = std::ranges::find(rows.covariates, wanted.name, &Rows::Extra::name);
      columns.push_back(found == rows.covariates.end() ? std::span<const double>() : found->values);
    }
    for (std::size_t i = 0; i < sorted.n_series(); ++i) {
      Means own;
      for (std::size_t at = sorted.begin(i); at < sorted.end(i); ++at) {
        if (!is_wanted(at)) continue;
        auto& means = means_at(own, spacing_.time(sorted, at), columns.size());
        for (std::size_t c = 0; c < columns.size(); ++c) {
          if (!columns[c].empty()) means[c].add(sorted.cell(columns[c], at), 1);
        }
      }
      by_id_[rows.ids[i]].merge(own);
    }
  }

  [[nodiscard]] PeriodRows averaged(const Periods& periods,
                                    const std::map<std::string, double>& fills) const {
    PeriodRows rows{.calendar = periods.calendar()};
    for (const auto& extra : future_.covariates)
      rows.covariates.push_back({extra.name, extra.role});
    for (const auto& [id, by_time] : by_id_) {
      for (auto& [period, means] : by_period(by_time, periods)) {
        rows.series.push_back(std::ssize(rows.ids));
        rows.times.push_back(period);
        for (std::size_t c = 0; c < means.size(); ++c) {
          if (const auto fill = fills.find(rows.covariates[c].name); fill != fills.end()) {
            const double unlisted = spacing_.rows_in(periods, period) - means[c].weight;
            means[c].add(fill->second, std::max(unlisted, 0.0));
          }
          rows.covariates[c].values.push_back(means[c].value());
        }
      }
      rows.ids.push_back(id);
    }
    return rows;
  }

 private:
  [[nodiscard]] Means by_period(const Means& by_time, const Periods& periods) const {
    Means found;
    for (const auto& entry : by_time) {
      spacing_.share_out(periods, entry.first, [&](Time period, double share) {
        auto& means = means_at(found, period, entry.second.size());
        for (std::size_t c = 0; c < means.size(); ++c) means[c].add(entry.second[c].value(), share);
      });
    }
    return found;
  }

  const Rows& future_;
  const Spacing& spacing_;
  std::map<std::string, Means> by_id_;
};

}  // namespace

std::optional<PeriodRows> average_into_periods(const Rows& future, const Rows& past, Time first,
                                               const PanelOptions& options,
                                               const std::map<std::string, double>& fills) {
  if (!options.aggregate || !future.is_dated) return std::nullopt;
  const Periods periods(*options.aggregate);
  const SortedRows history(past);
  const Spacing spacing = Spacing::of(history, options.freq);
  if (spacing.is_period(periods)) return std::nullopt;
  if (spacing.calendar.is_utc && future.instants.empty()) {
    fail(ErrorCode::invalid_data, "the history has a time zone, so the future rows need one too");
  }
  Listing listing(future, spacing);
  if (future.times.data() != past.times.data()) {
    listing.add(SortedRows(future), [](std::size_t /*at*/) { return true; });
  }
  const Time earliest = first - spacing.days_of_row() * microseconds_per_day;
  listing.add(history, [&](std::size_t at) {
    return past.values.empty() || history.times().wall[at] >= earliest ||
           std::isnan(history.value(at));
  });
  return listing.averaged(periods, fills);
}

}  // namespace forepanel
