#include "pipeline/changes.hpp"

#include <algorithm>

#include "forepanel/panel/origins.hpp"
#include "pipeline/kept_rows.hpp"

namespace forepanel {
namespace {

/// The rows of series `old` that differ in series `i`, which has `shift` more rows in front.
std::vector<std::size_t> changed_rows(const Panel& before, std::size_t old, const Panel& after,
                                      std::size_t i, std::size_t shift) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < before.length(old); ++row) {
    bool is_same = is_same_cell(before.values(old)[row], after.values(i)[shift + row]);
    for (std::size_t c = 0; c < before.n_covariates(); ++c) {
      is_same = is_same &&
                is_same_cell(before.covariate(c, old)[row], after.covariate(c, i)[shift + row]);
    }
    if (!is_same) rows.push_back(shift + row);
  }
  return rows;
}

}  // namespace

void UpdateCounts::add(const UpdateCounts& other) {
  n_new_rows += other.n_new_rows;
  n_new_series += other.n_new_series;
  n_restated_rows += other.n_restated_rows;
  n_restated_series += other.n_restated_series;
  n_new_plans += other.n_new_plans;
}

Changes Changes::between(const Panel& before, const Panel& after) {
  const Calendar& calendar = after.calendar();
  const auto positions = Origins::of(before).find(Origins::of(after).ids);
  Changes changes{.series = std::vector<Series>(after.n_series())};
  for (std::size_t i = 0; i < after.n_series(); ++i) {
    Series& own = changes.series[i];
    own.before = positions[i];
    if (!own.before) {
      own.n_appended = after.length(i);
      changes.counts.n_new_rows += static_cast<std::int64_t>(own.n_appended);
      ++changes.counts.n_new_series;
      changes.notes.push_back({after.id(i), "new_series", "It is new, and has had no backtests."});
      continue;
    }
    const std::size_t old = *own.before;
    own.is_cut =
        after.time(i, 0) > before.time(old, 0) || after.last_time(i) < before.last_time(old);
    std::size_t n_restated = before.length(old);
    std::size_t first = 0;
    if (!own.is_cut) {
      own.n_prepended = after.rows_until(i, before.time(old, 0)) - 1;
      own.n_appended = after.length(i) - own.n_prepended - before.length(old);
      const auto rows = changed_rows(before, old, after, i, own.n_prepended);
      n_restated = own.n_prepended + rows.size();
      if (own.n_prepended == 0 && !rows.empty()) first = rows[0];
    }
    changes.counts.n_new_rows += static_cast<std::int64_t>(own.n_appended);
    if (n_restated == 0) {
      own.n_unchanged = before.length(old);
      continue;
    }
    changes.counts.n_restated_rows += static_cast<std::int64_t>(n_restated);
    ++changes.counts.n_restated_series;
    changes.notes.push_back(
        {after.id(i), "restated",
         concat("Its past changed in ", count_of(n_restated, "row"), ", the first at ",
                calendar.format(after.time(i, static_cast<std::int64_t>(first))),
                ", so its own models were fitted again.")});
  }
  return changes;
}

}  // namespace forepanel
