// The held-out cells of loss triangles.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "forepanel/scoring/cells.hpp"

namespace forepanel {
namespace {

void check_schema(const HoldoutDiagonal& diagonal) {
  require(diagonal.measure == "cumulative" || diagonal.measure == "incremental",
          "`measure` must be cumulative or incremental, not '", diagonal.measure, "'");
  for (const HoldoutDiagonal::Cell& cell : diagonal.cells) {
    require(cell.cohort < diagonal.cohorts.size(), "a held-out cell names an unknown cohort");
  }
}

std::string id_of(const HoldoutDiagonal::Cohort& cohort, std::size_t n_segments) {
  require(cohort.segments.size() == n_segments, "a cohort needs one value for each segment");
  std::string id;
  for (const std::string& value : cohort.segments) id += value + HoldoutCells::separator;
  id += cohort.field;
  if (std::cmp_not_equal(std::ranges::count(id, HoldoutCells::separator), n_segments)) {
    fail(ErrorCode::invalid_data, "a segment or field holds the control character 0x1F; remove it");
  }
  return id;
}

void start_cohort(HoldoutCells& cells, std::string id, std::vector<Time> origins, Time as_of) {
  std::ranges::sort(origins);
  origins.erase(std::unique(origins.begin(), origins.end()), origins.end());
  cells.ids.push_back(std::move(id));
  cells.n_excluded.emplace_back();
  cells.train_origins.push_back(std::move(origins));
  cells.cutoffs.push_back(as_of);
  cells.first_window.push_back(cells.n_windows());
  cells.first_cell.push_back(cells.n_cells());
}

/// Adds a row to the last cohort, and returns its cell.
std::int64_t add_row(HoldoutCells& cells, const HoldoutDiagonal::Cell& row) {
  if (row.exclusion || std::isnan(row.value)) {
    const Exclusion reason = row.exclusion.value_or(Exclusion::missing_outcome);
    ++cells.n_excluded.back()[static_cast<std::size_t>(reason)];
    return HoldoutCells::no_cell;
  }
  cells.origins.push_back(row.origin);
  cells.dev_lags.push_back(row.dev_lag);
  cells.times.push_back(row.eval_date);
  cells.values.push_back(row.value);
  cells.prev_values.push_back(row.prev_value);
  cells.premiums.push_back(row.premium);
  return static_cast<std::int64_t>(cells.first_cell.back()++);
}

}  // namespace

Exclusion exclusion_named(std::string_view name) {
  const auto* found = std::ranges::find(exclusion_names, name);
  if (found == exclusion_names.end()) {
    const std::vector<std::string> choices(exclusion_names.begin(), exclusion_names.end());
    fail(ErrorCode::invalid_argument, "unknown exclusion reason '", name, "'; choose from ",
         list_items(choices, choices.size()));
  }
  return static_cast<Exclusion>(found - exclusion_names.begin());
}

HoldoutCells HoldoutCells::of(const HoldoutDiagonal& diagonal,
                              std::vector<std::int64_t>& cell_of_row) {
  check_schema(diagonal);
  std::vector<std::string> names;
  names.reserve(diagonal.cohorts.size());
  for (const auto& cohort : diagonal.cohorts)
    names.push_back(id_of(cohort, diagonal.segments.size()));
  const auto key = [&](std::size_t row) {
    const HoldoutDiagonal::Cell& cell = diagonal.cells[row];
    return std::tie(names[cell.cohort], cell.origin, cell.dev_lag);
  };
  std::vector<std::size_t> order(diagonal.cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key);

  HoldoutCells cells;
  if (diagonal.is_dated) {
    cells.calendar = {.unit = Calendar::Unit::microsecond, .step = microseconds_per_day};
  }
  cells.is_triangle = true;
  cells.segments = diagonal.segments;
  cells.measure = diagonal.measure;
  cell_of_row.resize(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    const HoldoutDiagonal::Cell& row = diagonal.cells[order[k]];
    if (k == 0 || names[row.cohort] != cells.ids.back()) {
      start_cohort(cells, names[row.cohort], diagonal.cohorts[row.cohort].train_origins,
                   diagonal.as_of);
    }
    const auto refuse = [&](std::string_view problem) {
      fail(ErrorCode::invalid_data, cells.describe_cohort(cells.n_cohorts() - 1), ", origin ",
           cells.calendar.format(row.origin), ", lag ", row.dev_lag, ": ", problem);
    };
    if (k > 0 && key(order[k]) == key(order[k - 1])) refuse("several rows have this key; keep one");
    if (row.eval_date <= diagonal.as_of) {
      refuse("the outcome is not later than its cutoff; drop the in-sample rows");
    }
    if (std::isinf(row.value)) refuse("the outcome is infinite; correct or empty it");
    cell_of_row[order[k]] = add_row(cells, row);
  }
  cells.n_train.assign(cells.n_windows(), -1);
  cells.scales.assign(cells.n_windows(), not_a_number);
  cells.rms_scales = cells.scales;
  return cells;
}

std::vector<std::string> HoldoutCells::id_parts(std::size_t cohort) const {
  std::vector<std::string> parts(1);
  for (const char letter : ids[cohort]) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

}  // namespace forepanel
