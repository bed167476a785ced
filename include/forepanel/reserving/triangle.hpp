#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "forepanel/core/saved.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/reserving/cohort.hpp"

namespace forepanel {

/// Losses as a long table in any order. Every column but those of `values` is coded text.
///
/// A period is a year ("1997"), a quarter ("1997Q3"), a month ("1997-07", "199707") or a date.
struct LossTable {
  Table segments;
  Column origin;
  std::optional<Column> eval_date;  ///< At least one of this and `dev_lag` is needed.
  std::optional<Column> dev_lag;
  std::optional<Column> field;  ///< Names each row's field; `values` then has one column.
  Table values;                 ///< A column of reals for each field. NaN is unknown.

  std::string measure;       ///< "cumulative" or "incremental"; never inferred.
  std::string origin_grain;  ///< "Y", "S", "Q" or "M". Default: from the origins.
  std::string dev_grain;     ///< Likewise. Default: the usual distance between lags.
  std::string dev_lag_unit;  ///< "months", "quarters" or "years". Default: from the lags.
  std::string units;         ///< Such as "USD thousands"; only a label.
  /// Fields that each row repeats for its origin, and that are never accumulated or differenced.
  /// Default: those with "prem" or "exposure" in their name.
  std::optional<std::vector<std::string>> exposures;
};

/// One version of one cell.
struct LossRow {
  std::uint32_t cohort = 0;
  std::uint32_t field = 0;
  int origin = 0;  ///< Its first month, counted from January of the year 0.
  int lag = 0;     ///< Months from the start of the origin to the end of the valuation month.
  Time eval_date = 0;
  double value = 0;  ///< NaN only for a sum that lacks one of its terms.

  [[nodiscard]] auto track() const { return std::tuple(cohort, field, origin); }
  [[nodiscard]] auto cell() const { return std::tuple(cohort, field, origin, lag); }
  [[nodiscard]] auto key() const { return std::tuple(cohort, field, origin, lag, eval_date); }

  static void fields(auto& self, auto&& visit) {
    visit("cohort", self.cohort);
    visit("field", self.field);
    visit("origin", self.origin);
    visit("lag", self.lag);
    visit("eval_date", self.eval_date);
    visit("value", self.value);
  }
};

/// The fields that a fit reads.
struct LossFields {
  std::string losses;
  std::string premium;   ///< Empty for none.
  std::string reported;  ///< Empty for none.
};

/// A cohort with what identifies it: the contract between a fit and held-out cells.
struct TriangleCohort {
  std::vector<std::string> schema;    ///< The segment columns.
  std::vector<std::string> segments;  ///< A value for each.
  std::string field;
  LossCohort cohort;    ///< Cumulative. Only its name is set if it is refused.
  Time eval_date = 0;   ///< The latest valuation of `field`.
  std::string refusal;  ///< Why it cannot be fitted; empty if it can.
};

/// Loss triangles: one for each cohort (a combination of segments) and field.
///
/// Operations return a new triangle with the same cohorts in the same order, empty ones included.
/// A flaw in one cohort's rows is that cohort's refusal, and never stops the others.
struct Triangle {
  std::vector<std::string> schema;                 ///< The segment columns.
  std::vector<std::vector<std::string>> segments;  ///< (cohort, column); empty text is null
  std::vector<std::string> flaws;                  ///< (cohort), why rows were lost; else empty
  std::vector<std::string> fields;
  std::vector<std::string> exposures;
  int origin_months = 12;
  int step_months = 12;
  bool is_cumulative = true;
  std::string units;
  std::vector<LossRow> rows;  ///< Ordered by `key`.

  /// @throws Error with code `invalid_argument` without a measure, and `invalid_data` for a column
  ///   that holds no periods or lags.
  [[nodiscard]] static Triangle of(const LossTable& table);

  [[nodiscard]] Saved save() const;
  /// @throws Error with code `corrupt_file` if the rows do not form a triangle.
  [[nodiscard]] static Triangle load(const Saved& saved);

  [[nodiscard]] std::size_t n_cohorts() const { return segments.size(); }
  [[nodiscard]] std::string_view measure() const {
    return is_cumulative ? "cumulative" : "incremental";
  }
  /// Its segments joined by " / "; empty without segments.
  [[nodiscard]] std::string cohort_name(std::size_t cohort) const;
  /// @throws Error with code `invalid_argument` if there is no such field.
  [[nodiscard]] std::uint32_t field_index(std::string_view name) const;
  [[nodiscard]] bool is_exposure(std::uint32_t field) const;
  [[nodiscard]] std::span<const LossRow> rows_of(std::size_t cohort, std::uint32_t field) const;
  /// The cohorts in which each named segment has one of the values given for it.
  /// @throws Error with code `invalid_argument` for a name that is no segment.
  [[nodiscard]] std::vector<std::size_t> find_cohorts(
      const std::map<std::string, std::set<std::string>>& wanted) const;
  /// The distinct origins and valuation dates, ascending.
  [[nodiscard]] std::vector<Time> origins() const;
  [[nodiscard]] std::vector<Time> eval_dates() const;
  [[nodiscard]] std::vector<int> dev_lags() const;

  /// Each cell's latest version that is dated `date` or earlier; see `valuation_date`.
  [[nodiscard]] Triangle as_of(Time date) const;
  /// A sum that lacks an increment is unknown, unless absent increments are declared to be zero.
  [[nodiscard]] Triangle to_cumulative(bool absent_is_zero = false) const;
  [[nodiscard]] Triangle to_incremental() const;
  /// The last cell of each origin.
  [[nodiscard]] Triangle latest_diagonal() const;
  /// Longer steps, counted back from each cohort's latest valuation.
  [[nodiscard]] Triangle with_dev_grain(std::string_view grain) const;
  /// Longer origin periods, whose members are added up at each valuation.
  [[nodiscard]] Triangle with_origin_grain(std::string_view grain) const;
  [[nodiscard]] Triangle select_fields(std::span<const std::string> names) const;
  /// Only these cohorts, which are numbered anew in ascending order.
  [[nodiscard]] Triangle select_cohorts(std::vector<std::size_t> cohorts) const;
  /// Adds or replaces the field `name`: `field` less `minus`, such as incurred less bulk reserves.
  [[nodiscard]] Triangle with_difference(const std::string& name, std::string_view field,
                                         std::string_view minus) const;

  /// What is wrong or unusual in the rows, one sentence for each kind of finding.
  [[nodiscard]] std::vector<std::string> validate() const;

  /// Every cohort as a model reads it, with each cell's latest version. Increments are accumulated.
  [[nodiscard]] std::vector<TriangleCohort> cohorts(const LossFields& wanted) const;
  [[nodiscard]] TriangleCohort cohort(std::size_t position, const LossFields& wanted) const;

  /// The segment columns of a result whose rows belong to these cohorts.
  [[nodiscard]] Table segment_columns(std::span<const std::size_t> cohort_of_row) const;
  /// The segments, `origin_period`, `dev_lag`, `eval_date`, `field` and `value`.
  [[nodiscard]] Table to_long() const;
  /// The segments, `origin_period` and a column for each lag.
  [[nodiscard]] Table to_wide(std::string_view field) const;
};

/// The last day of a period, or the date itself: "1997" is 31 December 1997.
/// @throws Error with code `invalid_argument` if `text` is no period.
[[nodiscard]] Time valuation_date(std::string_view text);

/// The first day of a period's first month.
[[nodiscard]] Time origin_date(std::string_view text);

/// "Y", "S", "Q" or "M" for 12, 6, 3 or 1 months; otherwise such as "4M".
[[nodiscard]] std::string grain_name(int months);

}  // namespace forepanel
