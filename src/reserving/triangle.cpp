#include "forepanel/reserving/triangle.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "forepanel/core/error.hpp"
#include "periods.hpp"

namespace forepanel {
namespace {

using Run = std::span<const LossRow>;

/// Everything but the rows.
Triangle frame_of(const Triangle& from) {
  return {from.schema,        from.segments,    from.flaws,         from.fields, from.exposures,
          from.origin_months, from.step_months, from.is_cumulative, from.units,  {}};
}

/// The rows of one cell that were current on `date`: one, unless it was entered twice.
Run current(Run versions, Time date) {
  std::size_t end = versions.size();
  while (end > 0 && versions[end - 1].eval_date > date) --end;
  std::size_t begin = end;
  while (begin > 0 && versions[begin - 1].eval_date == versions[end - 1].eval_date) --begin;
  return versions.subspan(begin, end - begin);
}

/// Arithmetic across cells needs one version of each: a restated cell is an error, and a
/// repeated one is a flaw of its cohort.
Triangle frame_for_arithmetic(const Triangle& from) {
  Triangle result = frame_of(from);
  for_each_run(from.rows, &LossRow::cell, [&](Run versions) {
    if (versions.size() == 1) return;
    const LossRow& row = versions[0];
    if (row.eval_date != versions.back().eval_date) {
      const std::string name = from.cohort_name(row.cohort);
      fail(ErrorCode::invalid_data, describe_row(from, row), name.empty() ? "" : " in ", name,
           " was restated; first choose one version of each cell with `as_of`");
    }
    if (result.flaws[row.cohort].empty()) {
      result.flaws[row.cohort] = concat(describe_row(from, row), " was given more than once");
    }
  });
  return result;
}

/// The last month in which each cohort is valued.
std::vector<int> latest_months(const Triangle& triangle) {
  std::vector<int> months(triangle.n_cohorts());
  for (const LossRow& row : triangle.rows) {
    if (triangle.is_exposure(row.field)) continue;
    months[row.cohort] = std::max(months[row.cohort], valuation_month(row));
  }
  return months;
}

template <class T>
std::vector<T> distinct(Run rows, T LossRow::* member) {
  std::set<T> found;
  for (const LossRow& row : rows) found.insert(row.*member);
  return {found.begin(), found.end()};
}

}  // namespace

std::string Triangle::cohort_name(std::size_t cohort) const {
  std::string name;
  for (std::size_t k = 0; k < schema.size(); ++k) {
    name += concat(k == 0 ? "" : " / ", segments[cohort][k]);
  }
  return name;
}

std::uint32_t Triangle::field_index(std::string_view name) const {
  const auto found = std::find(fields.begin(), fields.end(), name);
  if (found == fields.end()) {
    fail(ErrorCode::invalid_argument, "the triangle has no field '", name, "', only ",
         list_items(fields, 12));
  }
  return static_cast<std::uint32_t>(found - fields.begin());
}

bool Triangle::is_exposure(std::uint32_t field) const {
  return std::find(exposures.begin(), exposures.end(), fields[field]) != exposures.end();
}

std::span<const LossRow> Triangle::rows_of(std::size_t cohort, std::uint32_t field) const {
  const auto found = std::ranges::equal_range(
      rows, std::pair(cohort, field), {},
      [](const LossRow& row) { return std::pair(std::size_t{row.cohort}, row.field); });
  return {found.begin(), found.end()};
}

std::vector<std::size_t> Triangle::find_cohorts(
    const std::map<std::string, std::set<std::string>>& wanted) const {
  std::vector<std::size_t> found(n_cohorts());
  std::iota(found.begin(), found.end(), 0);
  for (const auto& segment : wanted) {
    const auto k =
        static_cast<std::size_t>(std::ranges::find(schema, segment.first) - schema.begin());
    require(
        k < schema.size(), "'", segment.first, "' is no segment; ",
        schema.empty() ? "the triangle has none" : "the segments are " + list_items(schema, 12));
    std::erase_if(found, [&](std::size_t at) { return !segment.second.contains(segments[at][k]); });
  }
  return found;
}

std::vector<Time> Triangle::origins() const {
  std::vector<Time> dates;
  for (const int month : distinct(rows, &LossRow::origin)) dates.push_back(start_of_month(month));
  return dates;
}

std::vector<Time> Triangle::eval_dates() const { return distinct(rows, &LossRow::eval_date); }

std::vector<int> Triangle::dev_lags() const { return distinct(rows, &LossRow::lag); }

Triangle Triangle::as_of(Time date) const {
  Triangle result = frame_of(*this);
  result.rows.reserve(rows.size());
  for_each_run(rows, &LossRow::cell, [&](Run versions) {
    for (const LossRow& row : current(versions, date)) result.rows.push_back(row);
  });
  return result;
}

Triangle Triangle::to_cumulative(bool absent_is_zero) const {
  if (is_cumulative) return *this;
  Triangle result = frame_for_arithmetic(*this);
  result.is_cumulative = true;
  const std::vector<int> latest = latest_months(*this);
  for_each_run(rows, &LossRow::track, [&](Run track) {
    if (is_exposure(track[0].field)) {
      result.rows.insert(result.rows.end(), track.begin(), track.end());
      return;
    }
    LossRow sum = track[0];
    sum.lag = first_lag_of(sum.lag, step_months);
    sum.value = 0;
    Time known = track[0].eval_date;  // A sum is known once all of its terms are.
    const auto fill_before = [&](int lag) {
      for (; sum.lag < lag; sum.lag += step_months) {
        sum.eval_date = end_of_month(valuation_month(sum));
        if (sum.lag > track[0].lag) sum.eval_date = std::max(sum.eval_date, known);
        result.rows.push_back(sum);
      }
    };
    for (LossRow row : track) {
      if (absent_is_zero) fill_before(row.lag);
      row.value = sum.value = row.lag == sum.lag ? sum.value + row.value : not_a_number;
      row.eval_date = known = std::max(known, row.eval_date);
      result.rows.push_back(row);
      sum.lag = row.lag + step_months;
    }
    if (absent_is_zero) fill_before(latest[sum.cohort] - sum.origin + 2);
  });
  return result;
}

Triangle Triangle::to_incremental() const {
  if (!is_cumulative) return *this;
  Triangle result = frame_for_arithmetic(*this);
  result.is_cumulative = false;
  result.rows = rows;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    LossRow& row = result.rows[i];
    if (row.lag <= step_months || is_exposure(row.field)) continue;
    if (i > 0 && rows[i - 1].track() == row.track() && rows[i - 1].lag == row.lag - step_months) {
      row.value -= rows[i - 1].value;
      row.eval_date = std::max(row.eval_date, rows[i - 1].eval_date);
    } else {
      row.value = not_a_number;
    }
  }
  return result;
}

Triangle Triangle::latest_diagonal() const {
  Triangle result = frame_of(*this);
  for_each_run(rows, &LossRow::track, [&](Run track) {
    for (const LossRow& row : track) {
      if (row.key() == track.back().key()) result.rows.push_back(row);
    }
  });
  return result;
}

Triangle Triangle::with_dev_grain(std::string_view grain) const {
  const int step = grain_months(grain, "grain");
  require(step % step_months == 0, "development steps of ", step_months, " months",
          " cannot be joined into steps of ", step, "; choose a longer `grain`");
  if (step == step_months) return *this;
  Triangle result = frame_of(*this);
  result.step_months = step;
  const std::vector<int> latest = latest_months(*this);
  const auto months_short = [&](const LossRow& row) {
    return ((latest[row.cohort] - valuation_month(row)) % step + step) % step;
  };
  if (!is_cumulative) result.flaws = frame_for_arithmetic(*this).flaws;
  for_each_run(rows, &LossRow::track, [&](Run track) {
    if (is_exposure(track[0].field)) {
      // An origin keeps its exposure even if that is recorded at none of the remaining lags.
      const bool has_step = std::ranges::any_of(track, [&](auto& r) { return !months_short(r); });
      for (const LossRow& row : track) {
        if (!has_step || months_short(row) == 0) result.rows.push_back(row);
      }
      return;
    }
    for (std::size_t i = 0; i < track.size();) {
      LossRow sum = track[i++];
      if (is_cumulative) {
        if (months_short(sum) == 0) result.rows.push_back(sum);
        continue;
      }
      sum.lag += months_short(sum);
      int n_terms = 1;
      for (; i < track.size() && track[i].lag <= sum.lag; ++i, ++n_terms) {
        sum.value += track[i].value;
        sum.eval_date = std::max(sum.eval_date, track[i].eval_date);
      }
      if (n_terms != (std::min(sum.lag, step) + step_months - 1) / step_months) {
        sum.value = not_a_number;
        sum.eval_date = std::max(sum.eval_date, end_of_month(valuation_month(sum)));
      }
      result.rows.push_back(sum);
    }
  });
  return result;
}

Triangle Triangle::with_origin_grain(std::string_view grain) const {
  const int length = grain_months(grain, "grain");
  require(length % origin_months == 0, "origins of ", origin_months, " months",
          " cannot be joined into origins of ", length, "; choose a longer `grain`");
  if (length == origin_months) return *this;
  Triangle result = frame_for_arithmetic(*this);
  result.origin_months = length;
  const auto start_of = [&](const LossRow& row) { return row.origin - row.origin % length; };
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    LossRow parent = rows[begin];
    parent.origin = start_of(parent);
    while (end < rows.size() && rows[end].cohort == parent.cohort &&
           rows[end].field == parent.field && start_of(rows[end]) == parent.origin) {
      ++end;
    }
    const Run members = Run(rows).subspan(begin, end - begin);
    std::map<int, Time> valuations;
    for (const LossRow& row : members) {
      Time& date = valuations.try_emplace(valuation_month(row), row.eval_date).first->second;
      date = std::max(date, row.eval_date);
    }
    for (const auto& [month, date] : valuations) {
      parent.lag = month - parent.origin + 1;
      parent.eval_date = date;
      parent.value = 0;
      const int until = month;
      for_each_run(members, &LossRow::track, [&](Run track) {
        const auto after = std::ranges::upper_bound(track, until, {}, valuation_month);
        if (after == track.begin() && track[0].origin > until) return;  // It has not begun.
        const bool is_known = after != track.begin() &&
                              (valuation_month(after[-1]) == until || is_exposure(parent.field));
        parent.value += is_known ? after[-1].value : not_a_number;
      });
      result.rows.push_back(parent);
    }
  }
  return result;
}

Triangle Triangle::select_fields(std::span<const std::string> names) const {
  std::vector<bool> is_kept(fields.size());
  for (const std::string& name : names) is_kept[field_index(name)] = true;
  Triangle result = frame_of(*this);
  result.fields.clear();
  result.exposures.clear();
  std::vector<std::uint32_t> position(fields.size());
  for (std::uint32_t field = 0; field < fields.size(); ++field) {
    position[field] = static_cast<std::uint32_t>(result.fields.size());
    if (is_kept[field]) result.fields.push_back(fields[field]);
    if (is_kept[field] && is_exposure(field)) result.exposures.push_back(fields[field]);
  }
  for (const LossRow& row : rows) {
    if (is_kept[row.field]) result.rows.emplace_back(row).field = position[row.field];
  }
  return result;
}

Triangle Triangle::select_cohorts(std::vector<std::size_t> cohorts) const {
  std::sort(cohorts.begin(), cohorts.end());
  cohorts.erase(std::unique(cohorts.begin(), cohorts.end()), cohorts.end());
  Triangle result{schema,        {},    {}, fields, exposures, origin_months, step_months,
                  is_cumulative, units, {}};
  for (const std::size_t cohort : cohorts) {
    require(cohort < n_cohorts(), "there is no cohort ", cohort, " among ", n_cohorts());
    for (std::uint32_t field = 0; field < fields.size(); ++field) {
      for (const LossRow& row : rows_of(cohort, field)) {
        result.rows.emplace_back(row).cohort = static_cast<std::uint32_t>(result.n_cohorts());
      }
    }
    result.segments.push_back(segments[cohort]);
    result.flaws.push_back(flaws[cohort]);
  }
  return result;
}

Triangle Triangle::with_difference(const std::string& name, std::string_view field,
                                   std::string_view minus) const {
  const std::uint32_t left = field_index(field);
  const std::uint32_t right = field_index(minus);
  Triangle result = frame_of(*this);
  if (std::find(fields.begin(), fields.end(), name) == fields.end()) result.fields.push_back(name);
  const std::uint32_t target = result.field_index(name);
  std::erase(result.exposures, name);
  if (is_exposure(left)) result.exposures.push_back(name);

  // The difference has a version for each version of either term.
  const auto subtract = [&](Run terms, Run others) {
    const std::size_t first = result.rows.size();
    const auto add = [&](LossRow row, Run from, Run less) {
      row.field = target;
      row.value = less.empty() ? not_a_number : from[0].value - less[0].value;
      result.rows.insert(result.rows.end(), std::max(from.size(), less.size()), row);
    };
    std::size_t next = 0;
    for_each_run(terms, &LossRow::cell, [&](Run versions) {
      const auto place = [](const LossRow& row) { return std::pair(row.origin, row.lag); };
      while (next < others.size() && place(others[next]) < place(versions[0])) ++next;
      const std::size_t begin = next;
      while (next < others.size() && place(others[next]) == place(versions[0])) ++next;
      const Run less = others.subspan(begin, next - begin);
      for_each_run(versions, &LossRow::key,
                   [&](Run same) { add(same[0], same, current(less, same[0].eval_date)); });
      for_each_run(less, &LossRow::key, [&](Run same) {
        const Run from = current(versions, same[0].eval_date);
        if (!from.empty() && from[0].eval_date < same[0].eval_date) add(same[0], from, same);
      });
    });
    sort_rows(std::span(result.rows).subspan(first));
  };
  result.rows.reserve(rows.size() + rows.size() / fields.size());
  for (std::size_t cohort = 0; cohort < n_cohorts(); ++cohort) {
    for (std::uint32_t k = 0; k < result.fields.size(); ++k) {
      if (k == target) {
        subtract(rows_of(cohort, left), rows_of(cohort, right));
      } else {
        const Run kept = rows_of(cohort, k);
        result.rows.insert(result.rows.end(), kept.begin(), kept.end());
      }
    }
  }
  return result;
}

}  // namespace forepanel
