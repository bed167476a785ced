// What comes out of a triangle: its findings, its cohorts as models read them, and its tables.

#include <algorithm>
#include <array>
#include <cmath>

#include "forepanel/core/error.hpp"
#include "periods.hpp"

namespace forepanel {
namespace {

using Run = std::span<const LossRow>;

constexpr std::size_t max_cells = 4'000'000;

enum class Finding : std::uint8_t { repeated, restated, early, late, lag, offset };

/// What is said after a cell's name, in the order of `Finding`.
constexpr auto finding_texts = std::to_array<std::string_view>({
    "is a duplicate; add up such rows, or name the segment columns that tell them apart",
    "was restated; choose one version with `as_of` before changing the measure",
    "has a date before its origin plus its lag; check the dates and `dev_lag_unit`",
    "has a date after its origin plus its lag",
    "has a non-positive lag; the first year of an origin ends at 12 months",
    "is off the steps of the other lags (mixed lag offsets); check `dev_grain`, or choose an "
    "`as_of` on those steps",
});

/// Calls `report(finding, row)` for what is wrong or unusual in one field of one cohort.
void inspect(Run rows, int step, const auto& report) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const LossRow& row = rows[i];
    if (i > 0 && rows[i - 1].cell() == row.cell()) {
      report(rows[i - 1].eval_date == row.eval_date ? Finding::repeated : Finding::restated, row);
    } else if (row.lag <= 0) {
      report(Finding::lag, row);
    } else if ((row.lag - rows[0].lag) % step != 0) {
      report(Finding::offset, row);
    } else if (row.eval_date < start_of_month(valuation_month(row))) {
      report(Finding::early, row);
    } else if (row.eval_date > start_of_month(valuation_month(row) + 1)) {
      report(Finding::late, row);
    }
  }
}

std::string explain(const Triangle& triangle, Finding finding, const LossRow& row) {
  return concat(describe_row(triangle, row), " ",
                finding_texts.at(static_cast<std::size_t>(finding)));
}

/// Why these rows cannot be fitted; empty if they can.
std::string refusal_of(const Triangle& triangle, Run rows, bool is_exposure) {
  std::string refusal;
  inspect(rows, is_exposure ? 1 : triangle.step_months, [&](Finding finding, const LossRow& row) {
    if (refusal.empty() && finding != Finding::restated && finding != Finding::late) {
      refusal = explain(triangle, finding, row);
    }
  });
  return refusal;
}

/// Spreadsheets often show 0 where nothing is known yet.
bool has_zeros_for_future(Run rows, int first_lag) {
  const int diagonal = rows.back().origin + first_lag - 1;
  int n_falls = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (valuation_month(rows[i]) <= diagonal) continue;
    if (rows[i].value != 0) return false;
    if (rows[i - 1].track() == rows[i].track() && rows[i - 1].value != 0) ++n_falls;
  }
  return n_falls >= 2;
}

/// Lays out one field on the cohort's grid, cumulative. Returns why that fails, or nothing.
std::string fill_grid(const Triangle& triangle, Run rows, std::span<const int> origins,
                      const LossCohort& cohort, Array<double, 2>& grid) {
  std::string refusal;
  for_each_run(rows, &LossRow::track, [&](Run track) {
    const auto found = std::lower_bound(origins.begin(), origins.end(), track[0].origin);
    const auto values = grid[static_cast<std::size_t>(found - origins.begin())];
    std::size_t step = 0;
    for (const LossRow& row : track) {
      step = static_cast<std::size_t>((row.lag - cohort.first_lag) / cohort.step_months);
      values[step] = row.value;
    }
    for (std::size_t k = 1; !triangle.is_cumulative && k <= step; ++k) values[k] += values[k - 1];
    if (std::isnan(values[step]) && refusal.empty()) {
      refusal = concat(describe_row(triangle, track.back()),
                       " is unknown, because an amount that it is made of is missing; write 0 "
                       "where there was no loss");
    }
  });
  return refusal;
}

/// Fills in `result.cohort`. Returns why that fails, or nothing.
std::string lay_out(const Triangle& triangle, std::size_t position, const LossFields& wanted,
                    TriangleCohort& result) {
  const auto rows_named = [&](const std::string& name) {
    return name.empty() ? Run{} : triangle.rows_of(position, triangle.field_index(name));
  };
  const Run losses = triangle.rows_of(position, triangle.field_index(wanted.losses));
  const Run reported = rows_named(wanted.reported);
  const Run premium = rows_named(wanted.premium);
  if (!triangle.flaws[position].empty()) return triangle.flaws[position];
  if (losses.empty()) return concat("there is no value of ", wanted.losses, " by this date");
  if (auto refusal = refusal_of(triangle, premium, true); !refusal.empty()) return refusal;

  LossCohort& cohort = result.cohort;
  cohort.origin_months = triangle.origin_months;
  cohort.step_months = triangle.step_months;
  cohort.first_lag = first_lag_of(losses[0].lag, cohort.step_months);
  result.eval_date = losses[0].eval_date;
  for (const LossRow& row : losses) result.eval_date = std::max(result.eval_date, row.eval_date);
  std::vector<int> origins;
  int last_lag = 0;
  for (const Run rows : {losses, reported}) {
    if (rows.empty()) continue;
    if (auto refusal = refusal_of(triangle, rows, false); !refusal.empty()) return refusal;
    if (first_lag_of(rows[0].lag, cohort.step_months) != cohort.first_lag) {
      return explain(triangle, Finding::offset, rows[0]);
    }
    for_each_run(rows, &LossRow::track, [&](Run track) {
      origins.push_back(track[0].origin);
      last_lag = std::max(last_lag, track.back().lag);
    });
  }
  if (triangle.is_cumulative && has_zeros_for_future(losses, cohort.first_lag)) {
    return concat(wanted.losses,
                  " falls to 0 in every cell below the diagonal; leave unknown "
                  "cells empty, or cut them off with `as_of`");
  }
  std::sort(origins.begin(), origins.end());
  origins.erase(std::unique(origins.begin(), origins.end()), origins.end());
  const int n_steps = (last_lag - cohort.first_lag) / cohort.step_months + 1;
  const Shape<2> shape{origins.size(), static_cast<std::size_t>(n_steps)};
  if (shape[0] * shape[1] > max_cells) {
    return concat("it spans more than ", max_cells, " cells; choose longer grains");
  }

  for (const int origin : origins) cohort.origins.push_back(start_of_month(origin));
  if (!wanted.premium.empty()) cohort.premium.assign(origins.size(), not_a_number);
  for (const LossRow& row : premium) {
    const auto found = std::lower_bound(origins.begin(), origins.end(), row.origin);
    if (found == origins.end() || *found != row.origin) continue;
    cohort.premium[static_cast<std::size_t>(found - origins.begin())] = row.value;
  }
  cohort.losses = Array<double, 2>(shape, not_a_number);
  if (!wanted.reported.empty()) cohort.reported = Array<double, 2>(shape, not_a_number);
  const std::string refusal = fill_grid(triangle, losses, origins, cohort, cohort.losses);
  return refusal.empty() ? fill_grid(triangle, reported, origins, cohort, cohort.reported)
                         : refusal;
}

}  // namespace

std::vector<std::string> Triangle::validate() const {
  std::vector<std::string> findings;
  const auto add = [&](std::size_t cohort, const std::string& text, std::size_t count) {
    const std::string name = cohort_name(cohort);
    findings.push_back(concat(name, name.empty() ? "" : ": ", text,
                              count > 1 ? concat(" (and ", count - 1, " more like it)") : ""));
  };
  for (std::size_t k = 0; k < schema.size(); ++k) {
    const auto is_null = [&](const auto& values) { return values[k].empty(); };
    if (std::any_of(segments.begin(), segments.end(), is_null)) {
      findings.push_back(concat("segment '", schema[k], "' is null in some rows"));
    }
  }
  for (std::size_t cohort = 0; cohort < n_cohorts(); ++cohort) {
    if (!flaws[cohort].empty()) add(cohort, flaws[cohort], 1);
  }
  std::array<std::size_t, finding_texts.size()> counts{};
  std::array<const LossRow*, finding_texts.size()> firsts{};
  for (std::size_t cohort = 0; cohort < n_cohorts(); ++cohort) {
    for (std::uint32_t field = 0; field < fields.size(); ++field) {
      const int step = is_exposure(field) ? 1 : step_months;
      inspect(rows_of(cohort, field), step, [&](Finding finding, const LossRow& row) {
        const auto k = static_cast<std::size_t>(finding);
        if (counts.at(k)++ == 0) firsts.at(k) = &row;
      });
    }
  }
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (const LossRow* row = firsts.at(k)) {
      add(row->cohort, explain(*this, static_cast<Finding>(k), *row), counts.at(k));
    }
  }
  return findings;
}

TriangleCohort Triangle::cohort(std::size_t position, const LossFields& wanted) const {
  require(position < n_cohorts(), "there is no cohort ", position, " among ", n_cohorts());
  TriangleCohort result;
  result.schema = schema;
  result.segments = segments[position];
  result.field = wanted.losses;
  result.refusal = lay_out(*this, position, wanted, result);
  if (!result.refusal.empty()) result.cohort = {};
  result.cohort.name = cohort_name(position);
  return result;
}

std::vector<TriangleCohort> Triangle::cohorts(const LossFields& wanted) const {
  std::vector<TriangleCohort> all;
  all.reserve(n_cohorts());
  for (std::size_t k = 0; k < n_cohorts(); ++k) all.push_back(cohort(k, wanted));
  return all;
}

Table Triangle::segment_columns(std::span<const std::size_t> cohort_of_row) const {
  Table table;
  for (std::size_t k = 0; k < schema.size(); ++k) {
    std::vector<std::string> values;
    values.reserve(n_cohorts());
    for (const auto& cohort : segments) values.push_back(cohort[k]);
    table.add_texts(schema[k], values);
    std::vector<std::int64_t> codes;
    codes.reserve(cohort_of_row.size());
    for (const std::size_t cohort : cohort_of_row) {
      codes.push_back(table.columns[k].integers.at(cohort));
    }
    table.columns[k].integers = std::move(codes);
  }
  return table;
}

Table Triangle::to_long() const {
  std::vector<std::size_t> cohort_of_row;
  std::array<std::vector<std::int64_t>, 4> keys;
  std::vector<double> values;
  for (const LossRow& row : rows) {
    if (std::isnan(row.value)) continue;
    cohort_of_row.push_back(row.cohort);
    keys[0].push_back(start_of_month(row.origin));
    keys[1].push_back(row.lag);
    keys[2].push_back(row.eval_date);
    keys[3].push_back(row.field);
    values.push_back(row.value);
  }
  Table table = segment_columns(cohort_of_row);
  table.add_integers("origin_period", std::move(keys[0]), Column::Kind::time);
  table.add_integers("dev_lag", std::move(keys[1]));
  table.add_integers("eval_date", std::move(keys[2]), Column::Kind::time);
  table.add_coded("field", std::move(keys[3]), fields);
  table.add_reals("value", std::move(values));
  return table;
}

Table Triangle::to_wide(std::string_view field) const {
  const Triangle one = select_fields(std::array{std::string(field)});
  const std::vector<int> lags = one.dev_lags();
  std::vector<std::size_t> cohort_of_row;
  std::vector<std::int64_t> starts;
  std::vector<std::vector<double>> columns(lags.size());
  for_each_run(one.rows, &LossRow::track, [&](Run track) {
    inspect(track, 1, [&](Finding finding, const LossRow& row) {
      if (finding == Finding::repeated) fail(ErrorCode::invalid_data, explain(one, finding, row));
    });
    cohort_of_row.push_back(track[0].cohort);
    starts.push_back(start_of_month(track[0].origin));
    for (auto& column : columns) column.push_back(not_a_number);
    for (const LossRow& row : track) {
      const auto found = std::lower_bound(lags.begin(), lags.end(), row.lag);
      columns[static_cast<std::size_t>(found - lags.begin())].back() = row.value;
    }
  });
  Table table = segment_columns(cohort_of_row);
  table.add_integers("origin_period", std::move(starts), Column::Kind::time);
  for (std::size_t k = 0; k < lags.size(); ++k) {
    table.add_reals(concat(lags[k]), std::move(columns[k]));
  }
  return table;
}

}  // namespace forepanel
