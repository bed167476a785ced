#pragma once

// The first guess at the distribution of a sparse series: no demand, or one of lognormal size.
//
// An outcome's error is its rank in that distribution. Ranks are comparable between rare and
// frequent demands, which distances from the mean are not, and calibrating them keeps a bound at
// zero where a demand is too unlikely.

#include <span>

namespace forepanel {

/// The deviation of the logarithms of demands, where little is known of them.
inline constexpr double usual_spread = 0.6;

/// The size that a `share` of demands exceed, if their logarithms are normal about `centre`.
[[nodiscard]] double demand_exceeded_by(double share, double centre, double spread, bool is_count);

/// Mere traces of demand lie far out among the logarithms, and a lognormal of that median `size`
/// mirrors them as vast demands. It shows in a mean far above the demands' own.
[[nodiscard]] bool mirrors_traces(double size, double spread, double mean);

struct Demands {
  double level = 0;   ///< The recent mean, since the first demand.
  double chance = 0;  ///< The recent share of rows with a demand, likewise.
  double size = 1;    ///< The geometric mean of the demands.
  double spread = 0;  ///< The deviation of their logarithms.
  bool is_count = false;

  /// `rows` are never negative, and may hold NaN.
  [[nodiscard]] static Demands of(std::span<const double> rows);

  /// `mean`, kept off zero: no forecast rules out a demand in a series that has had one.
  [[nodiscard]] double expected(double mean) const;

  /// The chance of a demand at a step whose forecast is `mean`.
  [[nodiscard]] double chance_at(double mean) const;

  /// The rank of `outcome`, as a quantile of Student's t with 2 degrees of freedom that is scaled
  /// so that 10% lie above 1. `luck`, uniform on (0, 1), breaks ties (Dunn and Smyth 1996).
  [[nodiscard]] double error_of(double outcome, double mean, double luck) const;

  /// The inverse of `error_of`.
  [[nodiscard]] double outcome_of(double error, double mean) const;

  static void fields(auto& self, auto&& visit) {
    visit("level", self.level);
    visit("chance", self.chance);
    visit("size", self.size);
    visit("spread", self.spread);
    visit("is_count", self.is_count);
  }
};

}  // namespace forepanel
