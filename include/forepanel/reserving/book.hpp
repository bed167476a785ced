#pragma once

// One model on one cohort of a triangle, or on all of them.

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/reserving/model.hpp"
#include "forepanel/reserving/triangle.hpp"

namespace forepanel {

inline constexpr auto usual_percentiles = std::to_array<double>({5, 25, 50, 75, 90, 95, 99, 99.5});

/// What to fit. An empty field is the usual one, or else the triangle's only one of its kind.
struct ReserveRequest {
  std::string model;
  Value::Map options;
  LossFields fields;
  std::string paid_field;  ///< Beside incurred losses, it splits the reserve; empty for none.

  /// With every default filled in, and without the fields that the model does not read.
  /// @throws Error with code `invalid_argument` for a bad model or option, or an absent field.
  [[nodiscard]] ReserveRequest resolved(const Triangle& triangle) const;
};

/// `given`, else the paid losses, else the triangle's only losses.
[[nodiscard]] std::string scored_field(const Triangle& triangle, const std::string& given);

/// One cohort's fit, with what it was fitted to.
struct CohortFit {
  Triangle triangle;  ///< That cohort alone.
  ReserveRequest request;
  TriangleCohort source;
  ReservePtr fit;

  /// @throws Error if the cohort is refused.
  [[nodiscard]] static CohortFit of(const Triangle& triangle, std::size_t position,
                                    const ReserveRequest& request,
                                    const Posterior* saved = nullptr);

  /// What speaks against the draws of `fit->predict()`; empty if nothing does. A sampled model's
  /// draws are its answer, so its book warns of their mean instead.
  [[nodiscard]] std::string warning(View<const double, 2> ultimates) const;

  /// Keeps the losses, the request and any posterior; all else follows from them quickly.
  [[nodiscard]] Saved save() const;
  [[nodiscard]] static CohortFit load(const Saved& saved);
};

/// A model's answer for one cohort.
struct CohortReserves {
  std::size_t position = 0;      ///< Among the triangle's cohorts.
  TriangleCohort source;         ///< Its `refusal` also holds that of the model.
  Reserves reserves;             ///< Without `projected`; empty if it is refused.
  double latest = 0;             ///< The total, also of a refused cohort; NaN if that is unknown.
  std::vector<double> paid;      ///< (origin + 1), or empty
  std::vector<double> factors;   ///< (step); the last is the tail
  Array<double, 2> percentiles;  ///< (origin + 1, level) of the reserve; empty without draws
  std::string caveat;            ///< Why a fit lacks its errors or draws.
  std::string skew;              ///< How its draws belie its total, if they were drawn and do.
  Value::Map diagnostics;

  [[nodiscard]] bool is_fitted() const { return source.refusal.empty(); }

  static void fields(auto& self, auto&& visit) {
    visit("refusal", self.source.refusal);
    visit("latest", self.reserves.latest);
    visit("ultimate", self.reserves.ultimate);
    visit("se", self.reserves.se);
    visit("latest_total", self.latest);
    visit("paid", self.paid);
    visit("factors", self.factors);
    visit("percentiles", self.percentiles);
    visit("caveat", self.caveat);
    visit("skew", self.skew);
    visit("diagnostics", self.diagnostics);
  }
};

/// The reserves of many cohorts. Every table starts with the segment columns.
class ReserveBook {
 public:
  /// Fits every cohort in parallel, and keeps no draws. A refusal stops only its own cohort.
  /// `levels` are percentiles, between 0 and 100. One below 1 needs its opposite beside it, as 0.5
  /// needs 99.5, since it would otherwise be a fraction.
  ReserveBook(Triangle triangle, const ReserveRequest& request, std::vector<double> levels = {});

  /// The book of one fit that was made already.
  ReserveBook(const CohortFit& fit, std::vector<double> levels);

  [[nodiscard]] Saved save() const;
  [[nodiscard]] static ReserveBook load(const Saved& saved);

  [[nodiscard]] const Triangle& triangle() const { return triangle_; }
  [[nodiscard]] const ReserveRequest& request() const { return request_; }
  [[nodiscard]] std::span<const CohortReserves> cohorts() const { return cohorts_; }

  /// A row for each origin and a `total` for each cohort: `latest`, `ultimate`, `reserve`, `se`,
  /// `status` and `reason`. A refused cohort has only its total row.
  [[nodiscard]] Table reserves() const;
  /// A row for each refused cohort: `latest` and `reason`.
  [[nodiscard]] Table refusals() const;
  /// A row for each step and the tail: `from_lag`, `to_lag`, `observed`, `factor`, `to_ultimate`.
  [[nodiscard]] Table factors() const;
  /// A row for each origin and total that has draws: `mean_reserve`, and such as `p99.5`.
  [[nodiscard]] Table percentiles() const;
  /// A row for each entry of a fit's diagnostics: `name` and `value`, as text.
  [[nodiscard]] Table diagnostics() const;
  /// The basis, the sums over the fitted cohorts, and what those omit.
  [[nodiscard]] Value::Map totals() const;
  /// The `skew` of the largest reserve that has one, and how many do; empty if none does.
  [[nodiscard]] std::string warning() const;

 private:
  ReserveBook() = default;

  [[nodiscard]] CohortReserves summarise(std::size_t position, TriangleCohort source,
                                         const ReserveFit* fit) const;

  Triangle triangle_;
  ReserveRequest request_;
  std::vector<double> levels_;
  std::vector<CohortReserves> cohorts_;
};

/// The agreement gate. Returns the largest gap between a fit's own pointwise log likelihood and
/// that of its held-out scorer on the same cells.
/// @throws Error with code `fit_failed` if it exceeds 1e-5.
double require_agreement(const ReserveFit& fit);

/// Whether an error speaks against one cohort, rather than against the run.
[[nodiscard]] inline bool is_refusal(const Error& error) {
  return error.code != ErrorCode::cancelled;
}

}  // namespace forepanel
