#include "forepanel/reserving/holdout.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "forepanel/core/error.hpp"
#include "periods.hpp"

namespace forepanel {
namespace {

using Run = std::span<const LossRow>;

constexpr Time never = std::numeric_limits<Time>::max();

Run of_origin(Run rows, int origin) {
  const auto found = std::ranges::equal_range(rows, origin, {}, &LossRow::origin);
  return {found.begin(), found.end()};
}

bool is_chosen(const DiagonalRequest& request, const LossRow& row) {
  return request.origins.empty() ||
         std::ranges::find(request.origins, start_of_month(row.origin)) != request.origins.end();
}

/// Adds the cells of one field of one cohort that first appear on `date`.
void add_cells(const Triangle& training, Run rows, Time date, const DiagonalRequest& request,
               HoldoutDiagonal& diagonal) {
  const std::size_t cohort = rows[0].cohort;
  const Run trained = training.rows_of(cohort, rows[0].field);
  const Run premiums = request.premium.empty()
                           ? Run{}
                           : training.rows_of(cohort, training.field_index(request.premium));
  HoldoutDiagonal::Cohort entry{training.segments[cohort], training.fields[rows[0].field], {}};
  int deepest = 0;
  for_each_run(trained, &LossRow::track, [&](Run track) {
    entry.train_origins.push_back(start_of_month(track[0].origin));
    deepest = std::max(deepest, track.back().lag);
  });

  for_each_run(rows, &LossRow::cell, [&](Run versions) {
    const LossRow& row = versions[0];
    if (row.eval_date != date || !is_chosen(request, row)) return;
    HoldoutDiagonal::Cell& cell = diagonal.cells.emplace_back();
    cell.cohort = diagonal.cohorts.size();
    cell.origin = start_of_month(row.origin);
    cell.dev_lag = row.lag;
    cell.eval_date = date;
    if (versions.size() == 1 || versions[1].eval_date != date) cell.value = row.value;
    if (const Run premium = of_origin(premiums, row.origin); !premium.empty()) {
      cell.premium = premium.back().value;
    }
    const Run track = of_origin(trained, row.origin);
    const auto before = std::ranges::find(track, row.lag - training.step_months, &LossRow::lag);
    if (before != track.end()) cell.prev_value = before->value;
    if (row.lag <= training.step_months) cell.prev_value = 0;

    if (track.empty()) {
      cell.exclusion = Exclusion::new_origin;
    } else if (row.lag > deepest) {
      cell.exclusion = Exclusion::dev_beyond_trained;
    } else if (training.is_cumulative && std::isnan(cell.prev_value)) {
      cell.exclusion = Exclusion::no_predecessor;
    } else if (std::isnan(cell.value)) {
      cell.exclusion = Exclusion::missing_outcome;
    }
  });
  diagonal.cohorts.push_back(std::move(entry));
}

/// The position in `diagonal.cohorts` of a fit's cohort and field.
std::size_t find_cohort(const HoldoutDiagonal& diagonal, const TriangleCohort& contract) {
  if (diagonal.segments != contract.schema) {
    fail(ErrorCode::misaligned, "the cells have the segments (", list_items(diagonal.segments),
         ") and the fit has (", list_items(contract.schema), "); take both from one triangle");
  }
  if (diagonal.measure != "cumulative") {
    fail(ErrorCode::misaligned, "a fit scores cumulative cells; take them from to_cumulative()");
  }
  bool has_cohort = false;
  for (std::size_t k = 0; k < diagonal.cohorts.size(); ++k) {
    if (diagonal.cohorts[k].segments != contract.segments) continue;
    if (diagonal.cohorts[k].field == contract.field) return k;
    has_cohort = true;
  }
  if (has_cohort) {
    fail(ErrorCode::misaligned, "the fit is of ", contract.field,
         ", and the cells are of another field; add it to `fields`");
  }
  fail(ErrorCode::misaligned, "the fit is of cohort ", contract.cohort.name,
       ", and the cells are of another cohort");
}

}  // namespace

HoldoutDiagonal next_diagonal(const Triangle& triangle, const DiagonalRequest& request) {
  require(!request.fields.empty(), "`fields` needs a field to score");
  std::vector<std::uint32_t> fields;
  for (const std::string& name : request.fields) {
    const std::uint32_t field = triangle.field_index(name);
    if (std::ranges::find(fields, field) == fields.end()) fields.push_back(field);
  }
  const Triangle training = triangle.as_of(request.as_of);
  HoldoutDiagonal diagonal;
  diagonal.as_of = request.as_of;
  diagonal.segments = triangle.schema;
  diagonal.measure = triangle.measure();
  for (std::size_t cohort = 0; cohort < triangle.n_cohorts(); ++cohort) {
    Time date = never;
    for (const std::uint32_t field : fields) {
      for (const LossRow& row : triangle.rows_of(cohort, field)) {
        const bool is_sooner = row.eval_date > request.as_of && row.eval_date < date;
        if (is_sooner && is_chosen(request, row)) date = row.eval_date;
      }
    }
    for (const std::uint32_t field : fields) {
      const Run rows = triangle.rows_of(cohort, field);
      if (date != never && !rows.empty()) add_cells(training, rows, date, request, diagonal);
    }
  }
  if (diagonal.cohorts.empty()) {
    fail(ErrorCode::invalid_data, "there is no valuation of ", list_items(request.fields),
         " after ", format_day(request.as_of), request.origins.empty() ? "" : " for these origins",
         "; choose an earlier `as_of`");
  }
  return diagonal;
}

Table diagonal_table(const HoldoutDiagonal& diagonal, bool excluded) {
  std::vector<const HoldoutDiagonal::Cell*> cells;
  for (const auto& cell : diagonal.cells) {
    if (cell.exclusion.has_value() == excluded) cells.push_back(&cell);
  }
  const auto each = [&](const auto& read) {
    std::vector<std::decay_t<decltype(std::invoke(read, *cells[0]))>> column;
    column.reserve(cells.size());
    for (const auto* cell : cells) column.push_back(std::invoke(read, *cell));
    return column;
  };
  using Cell = HoldoutDiagonal::Cell;
  Table table;
  for (std::size_t k = 0; k < diagonal.segments.size(); ++k) {
    table.add_texts(diagonal.segments[k],
                    each([&](const Cell& at) { return diagonal.cohorts[at.cohort].segments[k]; }));
  }
  table.add_texts("field", each([&](const Cell& at) { return diagonal.cohorts[at.cohort].field; }));
  table.add_integers("origin_period", each(&Cell::origin), Column::Kind::time);
  table.add_integers("dev_lag", each(&Cell::dev_lag));
  table.add_integers("eval_date", each(&Cell::eval_date), Column::Kind::time);
  table.add_reals("value", each(&Cell::value));
  table.add_reals("prev_value", each(&Cell::prev_value));
  table.add_reals("premium", each(&Cell::premium));
  if (excluded) {
    table.add_texts("reason", each([](const Cell& at) {
                      const Exclusion reason = at.exclusion.value_or(Exclusion::missing_outcome);
                      return std::string(exclusion_names.at(static_cast<std::size_t>(reason)));
                    }));
  }
  return table;
}

std::vector<LossCell> index_into(const HoldoutDiagonal& diagonal, const TriangleCohort& contract) {
  return index_into(diagonal, find_cohort(diagonal, contract), contract.cohort);
}

std::vector<LossCell> index_into(const HoldoutDiagonal& diagonal, std::size_t position,
                                 const LossCohort& cohort) {
  std::vector<LossCell> cells;
  for (const HoldoutDiagonal::Cell& cell :
       std::ranges::equal_range(diagonal.cells, position, {}, &HoldoutDiagonal::Cell::cohort)) {
    if (cell.exclusion || std::isnan(cell.value)) continue;
    const auto refuse = [&](std::string_view problem) {
      fail(ErrorCode::misaligned, "the cell of origin ", format_day(cell.origin), " at ",
           cell.dev_lag, " months ", problem, "; give the fit and the cells one triangle and one ",
           "`as_of`");
    };
    const auto found = std::ranges::find(cohort.origins, cell.origin);
    if (found == cohort.origins.end()) refuse("has an origin that the fit does not know");
    const std::int64_t months = cell.dev_lag - cohort.first_lag;
    if (months < 0 || months % cohort.step_months != 0) refuse("is off the grain of the fit");
    const auto origin = static_cast<std::size_t>(found - cohort.origins.begin());
    const auto step = static_cast<std::size_t>(months / cohort.step_months);
    if (step >= cohort.n_steps()) refuse("is deeper than the last lag of the fit");
    if (!std::isnan(cohort.losses(origin, step))) refuse("was used in training");
    cells.push_back({origin, step, cell.value, cell.prev_value});
  }
  return cells;
}

std::vector<LossCell> training_index(const LossCohort& cohort) {
  std::vector<LossCell> cells;
  for (const bool is_outstanding : {true, false}) {
    if (is_outstanding && cohort.reported.empty()) continue;
    const auto amount = [&](std::size_t origin, std::size_t step) {
      const double paid = cohort.losses(origin, step);
      return is_outstanding ? cohort.reported(origin, step) - paid : paid;
    };
    for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
      for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
        if (std::isnan(amount(origin, step))) continue;
        cells.push_back({origin, step, amount(origin, step),
                         step == 0 ? 0 : amount(origin, step - 1), is_outstanding});
      }
    }
  }
  return cells;
}

}  // namespace forepanel
