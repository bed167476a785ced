// Saves and loads triangles, fits and books. Each begins its global block with its triangle.

#include <algorithm>
#include <optional>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/reserving/book.hpp"
#include "periods.hpp"

namespace forepanel {
namespace {

/// Beyond any origin or lag that can be read, and far from overflowing.
constexpr int max_months = 12 * 11'000;

/// What was asked of which losses. Both have a member called `fields`, so neither is a record.
template <class Losses, class Request>
struct Subject {
  Losses& triangle;
  Request& request;

  static void fields(auto& self, auto&& visit) {
    visit("schema", self.triangle.schema);
    visit("segments", self.triangle.segments);
    visit("flaws", self.triangle.flaws);
    visit("fields", self.triangle.fields);
    visit("exposures", self.triangle.exposures);
    visit("origin_months", self.triangle.origin_months);
    visit("step_months", self.triangle.step_months);
    visit("is_cumulative", self.triangle.is_cumulative);
    visit("units", self.triangle.units);
    visit("rows", self.triangle.rows);
    visit("model", self.request.model);
    visit("options", self.request.options);
    visit("loss_field", self.request.fields.losses);
    visit("premium_field", self.request.fields.premium);
    visit("reported_field", self.request.fields.reported);
    visit("paid_field", self.request.paid_field);
  }
};

template <class... Results>
Saved save_as(const char* kind, const Triangle& triangle, const ReserveRequest& request,
              const Results&... results) {
  Writer global;
  global.write(Subject<const Triangle, const ReserveRequest>{triangle, request});
  Writer series;
  (series.write(results), ...);
  Saved saved{.kind = kind, .global = global.take()};
  saved.series.push_back(series.take());
  return saved;
}

bool is_intact(const Triangle& triangle) {
  const auto divides_year = [](int months) { return months > 0 && 12 % months == 0; };
  const auto has_schema = [&](const auto& values) {
    return values.size() == triangle.schema.size();
  };
  const Time earliest = start_of_month(-max_months);
  const Time latest = start_of_month(max_months);
  const auto is_in_range = [&](const LossRow& row) {
    return row.cohort < triangle.n_cohorts() && row.field < triangle.fields.size() &&
           row.origin >= 0 && row.origin < max_months && row.lag > -max_months &&
           row.lag < max_months && row.eval_date > earliest && row.eval_date < latest;
  };
  return divides_year(triangle.origin_months) && divides_year(triangle.step_months) &&
         triangle.flaws.size() == triangle.n_cohorts() &&
         std::ranges::all_of(triangle.segments, has_schema) &&
         std::ranges::all_of(triangle.rows, is_in_range) &&
         std::ranges::is_sorted(triangle.rows, {}, &LossRow::key);
}

/// Reads the global block, and returns a reader of the results.
Reader load_as(const char* kind, const Saved& saved, Triangle& triangle, ReserveRequest& request) {
  saved.expect(kind);
  Subject<Triangle, ReserveRequest> subject{triangle, request};
  Reader(saved.global).read(subject);
  require_intact(saved.series.size() == 1 && is_intact(triangle));
  return Reader(saved.series[0]);
}

/// The request was accepted once, so whatever refuses it now is damage.
template <class Step>
auto or_damaged(const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    require_intact(!is_refusal(error));
    throw;
  }
}

bool is_intact(const CohortReserves& of, std::size_t n_levels) {
  const LossCohort& cohort = of.source.cohort;
  const std::size_t n = of.is_fitted() ? cohort.n_origins() + 1 : 0;
  const bool has_shapes =
      of.reserves.latest.size() == n && of.reserves.ultimate.size() == n &&
      of.reserves.se.size() == n && (of.paid.empty() || of.paid.size() == n) &&
      (of.percentiles.empty() || of.percentiles.shape() == Shape<2>{n, n_levels});
  return has_shapes &&
         (of.is_fitted() ? !cohort.losses.empty() && of.factors.size() == cohort.n_steps()
                         : of.factors.empty() && of.skew.empty());
}

}  // namespace

Saved Triangle::save() const { return save_as("triangle", *this, {}); }

Triangle Triangle::load(const Saved& saved) {
  Triangle triangle;
  ReserveRequest none;
  load_as("triangle", saved, triangle, none);
  return triangle;
}

Saved CohortFit::save() const {
  std::optional<Posterior> posterior;
  if (const Posterior* own = fit->posterior()) posterior = *own;
  return save_as("reserve fit", triangle, request, posterior);
}

CohortFit CohortFit::load(const Saved& saved) {
  Triangle triangle;
  ReserveRequest request;
  Reader results = load_as("reserve fit", saved, triangle, request);
  // Without draws, a sampled model finds an empty posterior, and refuses it rather than sample.
  const Posterior posterior = results.read<std::optional<Posterior>>().value_or(Posterior());
  return or_damaged([&] { return of(triangle, 0, request, &posterior); });
}

Saved ReserveBook::save() const {
  return save_as("reserve book", triangle_, request_, levels_, cohorts_);
}

ReserveBook ReserveBook::load(const Saved& saved) {
  ReserveBook book;
  Reader results = load_as("reserve book", saved, book.triangle_, book.request_);
  book.request_ = or_damaged([&] { return book.request_.resolved(book.triangle_); });
  results.read(book.levels_);
  results.read(book.cohorts_);
  require_intact(book.cohorts_.size() == book.triangle_.n_cohorts());
  parallel_each(book.cohorts_.size(), 64, [&](std::size_t position) {
    CohortReserves& of = book.cohorts_[position];
    of.position = position;
    of.source.refusal =
        std::exchange(of.source, book.triangle_.cohort(position, book.request_.fields)).refusal;
    require_intact(is_intact(of, book.levels_.size()));
  });
  return book;
}

}  // namespace forepanel
