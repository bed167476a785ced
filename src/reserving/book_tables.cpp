// The tables and totals of a book of reserves.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "forepanel/reserving/book.hpp"
#include "periods.hpp"

namespace forepanel {
namespace {

constexpr std::string_view total_label = "total";

/// The rows of a table: some number of them for each cohort.
class BookRows {
 public:
  template <class Count>
  BookRows(const Triangle& triangle, std::span<const CohortReserves> cohorts, const Count& count) {
    std::vector<std::size_t> positions;
    for (const CohortReserves& cohort : cohorts) {
      for (std::size_t k = 0, n = count(cohort); k < n; ++k) {
        rows_.emplace_back(&cohort, k);
        positions.push_back(cohort.position);
      }
    }
    table_ = triangle.segment_columns(positions);
    n_segments_ = table_.columns.size();
  }

  /// Adds a column of `read(cohort, k)`, which gives a real, an integer or text.
  template <class Read>
  void add(const std::string& name, const Read& read) {
    for (const Column& segment : std::span(table_.columns).first(n_segments_)) {
      require(segment.name != name, "a segment is named '", name,
              "', like a column of the results; rename it");
    }
    using T = decltype(read(*rows_[0].first, 0));
    std::vector<T> values;
    values.reserve(rows_.size());
    for (const auto& [cohort, k] : rows_) values.push_back(read(*cohort, k));
    if constexpr (std::is_same_v<T, double>) {
      table_.add_reals(name, std::move(values));
    } else if constexpr (std::is_same_v<T, std::string>) {
      table_.add_texts(name, values);
    } else {
      table_.add_integers(name, std::move(values));
    }
  }

  void add_origins() {
    add("origin", [](const CohortReserves& of, std::size_t k) {
      const bool is_total = !of.is_fitted() || k == of.source.cohort.n_origins();
      return is_total ? std::string(total_label) : of.source.cohort.origin_label(k);
    });
  }

  [[nodiscard]] Table take() { return std::move(table_); }

 private:
  std::vector<std::pair<const CohortReserves*, std::size_t>> rows_;
  Table table_;
  std::size_t n_segments_ = 0;
};

double at(const std::vector<double>& values, std::size_t k) {
  return values.empty() ? not_a_number : values[k];
}

/// The volume-weighted average of all link ratios of a step.
double observed_factor(const LossCohort& cohort, std::size_t step) {
  double from = 0;
  double to = 0;
  for (std::size_t origin = 0; origin < cohort.n_origins() && step + 1 < cohort.n_steps();
       ++origin) {
    if (std::isnan(cohort.increment(origin, step + 1))) continue;
    from += cohort.losses(origin, step);
    to += cohort.losses(origin, step + 1);
  }
  return from == 0 ? not_a_number : to / from;
}

/// Whether even the youngest of several origins is known at the last age.
bool is_square(const LossCohort& cohort) {
  return cohort.n_origins() > 1 && cohort.n_steps() > 1 &&
         cohort.latest_step(cohort.n_origins() - 1) == cohort.n_steps() - 1;
}

/// The last day of the youngest origin.
Time last_origin_end(const LossCohort& cohort) {
  const Calendar months{.unit = Calendar::Unit::month};
  return months.shift(cohort.origins.back(), cohort.origin_months) - microseconds_per_day;
}

}  // namespace

Table ReserveBook::reserves() const {
  BookRows rows(triangle_, cohorts_, [](const CohortReserves& of) {
    return of.is_fitted() ? of.reserves.latest.size() : 1;
  });
  const auto latest = [](const CohortReserves& of, std::size_t k) {
    return of.is_fitted() ? of.reserves.latest[k] : of.latest;
  };
  const auto ultimate = [](const CohortReserves& of, std::size_t k) {
    return at(of.reserves.ultimate, k);
  };
  const auto reserve = [&](const CohortReserves& of, std::size_t k) {
    return ultimate(of, k) - latest(of, k);
  };
  rows.add_origins();
  rows.add("latest", latest);
  rows.add("ultimate", ultimate);
  rows.add("reserve", reserve);
  rows.add("se", [](const CohortReserves& of, std::size_t k) { return at(of.reserves.se, k); });
  if (!request_.paid_field.empty()) {
    const auto paid = [](const CohortReserves& of, std::size_t k) { return at(of.paid, k); };
    rows.add("paid", paid);
    rows.add("case_reserve",
             [&](const CohortReserves& of, std::size_t k) { return latest(of, k) - paid(of, k); });
    rows.add("ibnr", reserve);
    rows.add("unpaid", [&](const CohortReserves& of, std::size_t k) {
      return ultimate(of, k) - paid(of, k);
    });
  }
  rows.add("status", [](const CohortReserves& of, std::size_t) {
    return std::string(of.is_fitted() ? "fitted" : "refused");
  });
  rows.add("reason", [](const CohortReserves& of, std::size_t k) {
    if (!of.is_fitted()) return of.source.refusal;
    return k == of.source.cohort.n_origins() ? of.caveat + of.skew : std::string();
  });
  return rows.take();
}

Table ReserveBook::refusals() const {
  BookRows rows(triangle_, cohorts_,
                [](const CohortReserves& of) { return of.is_fitted() ? 0U : 1U; });
  rows.add("latest", [](const CohortReserves& of, std::size_t) { return of.latest; });
  rows.add("reason", [](const CohortReserves& of, std::size_t) { return of.source.refusal; });
  return rows.take();
}

Table ReserveBook::factors() const {
  BookRows rows(triangle_, cohorts_, [](const CohortReserves& of) { return of.factors.size(); });
  rows.add("from_lag", [](const CohortReserves& of, std::size_t step) {
    return std::int64_t{of.source.cohort.lag(step)};
  });
  rows.add("to_lag", [](const CohortReserves& of, std::size_t step) {
    return step + 1 == of.factors.size() ? "ultimate" : concat(of.source.cohort.lag(step + 1));
  });
  rows.add("observed", [](const CohortReserves& of, std::size_t step) {
    return observed_factor(of.source.cohort, step);
  });
  rows.add("factor", [](const CohortReserves& of, std::size_t step) { return of.factors[step]; });
  rows.add("to_ultimate", [](const CohortReserves& of, std::size_t step) {
    double product = 1;
    for (const double factor : std::span(of.factors).subspan(step)) product *= factor;
    return product;
  });
  return rows.take();
}

Table ReserveBook::percentiles() const {
  BookRows rows(triangle_, cohorts_, [](const CohortReserves& of) {
    return of.percentiles.empty() ? 0 : of.percentiles.extent(0);
  });
  rows.add_origins();
  rows.add("mean_reserve", [](const CohortReserves& of, std::size_t k) {
    return of.reserves.ultimate[k] - of.reserves.latest[k];
  });
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    rows.add(concat("p", levels_[level]),
             [&](const CohortReserves& of, std::size_t k) { return of.percentiles(k, level); });
  }
  return rows.take();
}

Table ReserveBook::diagnostics() const {
  BookRows rows(triangle_, cohorts_,
                [](const CohortReserves& of) { return of.diagnostics.size(); });
  rows.add("name", [](const CohortReserves& of, std::size_t k) { return of.diagnostics[k].first; });
  rows.add("value", [](const CohortReserves& of, std::size_t k) {
    const Value& value = of.diagnostics[k].second;
    if (const auto* text = value.get_if<std::string>()) return *text;
    return value.is_null() ? std::string() : value.text();
  });
  return rows.take();
}

Value::Map ReserveBook::totals() const {
  double latest = 0;
  double ultimate = 0;
  double paid = 0;
  double omitted = 0;
  std::size_t n_fitted = 0;
  std::size_t n_unreadable = 0;
  std::size_t n_without_errors = 0;
  std::size_t n_skewed = 0;
  std::size_t n_squares = 0;
  std::optional<Time> square_end;
  std::vector<Time> valuations;
  for (const CohortReserves& of : cohorts_) {
    const LossCohort& cohort = of.source.cohort;
    if (!cohort.losses.empty()) valuations.push_back(of.source.eval_date);
    if (is_square(cohort)) {
      ++n_squares;
      square_end = std::max(square_end, std::optional(last_origin_end(cohort)));
    }
    if (!of.is_fitted()) {
      if (std::isnan(of.latest)) {
        ++n_unreadable;
      } else {
        omitted += of.latest;
      }
      continue;
    }
    ++n_fitted;
    if (!of.caveat.empty()) ++n_without_errors;
    if (!of.skew.empty()) ++n_skewed;
    latest += of.reserves.latest.back();
    ultimate += of.reserves.ultimate.back();
    if (!of.paid.empty()) paid += of.paid.back();
  }
  const Time valuation = valuations.empty() ? 0 : std::ranges::max(valuations);
  // A sum of nothing is unknown, not zero.
  const auto sum = [&](double amount) {
    return n_fitted == 0 || std::isnan(amount) ? Value() : Value(amount);
  };
  Value::Map totals{{"model", request_.model},
                    {"field", request_.fields.losses},
                    {"measure", std::string(triangle_.measure())},
                    {"valuation_date", valuations.empty() ? Value() : format_day(valuation)},
                    {"n_cohorts", cohorts_.size()},
                    {"n_fitted", n_fitted},
                    {"n_refused", cohorts_.size() - n_fitted},
                    {"latest", sum(latest)},
                    {"ultimate", sum(ultimate)},
                    {"reserve", sum(ultimate - latest)}};
  if (!request_.paid_field.empty()) {
    totals.insert(
        totals.end(),
        {{"paid", sum(paid)}, {"ibnr", sum(ultimate - latest)}, {"unpaid", sum(ultimate - paid)}});
  }
  totals.insert(totals.end(), {{"omitted_latest", omitted},
                               {"n_omitted_unreadable", n_unreadable},
                               {"n_without_errors", n_without_errors},
                               {"n_skewed", n_skewed},
                               {"n_valued_earlier",
                                std::ssize(valuations) - std::ranges::count(valuations, valuation)},
                               {"n_full_squares", n_squares},
                               {"square_as_of", square_end ? format_day(*square_end) : Value()}});
  return totals;
}

std::string ReserveBook::warning() const {
  std::vector<const CohortReserves*> skewed;
  for (const CohortReserves& of : cohorts_) {
    if (!of.skew.empty()) skewed.push_back(&of);
  }
  if (skewed.empty()) return {};
  const CohortReserves* largest = std::ranges::max(skewed, {}, [](const CohortReserves* of) {
    return of->reserves.ultimate.back() - of->reserves.latest.back();
  });
  if (cohorts_.size() == 1) return largest->skew;
  return concat("the draws are very skewed in ", count_of(skewed.size(), "triangle"), ", such as ",
                largest->source.cohort.name, ", where ", largest->skew);
}

}  // namespace forepanel
