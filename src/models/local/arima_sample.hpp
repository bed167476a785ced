#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace forepanel {

using ArimaColumns = std::vector<std::vector<double>>;

/// Replaces `values` by their differences at `lag`, which are fewer.
void take_differences(std::vector<double>& values, std::size_t lag);

/// One series, from its first value to its last.
struct ArimaSeries {
  std::span<const double> values;  ///< With NaN for gaps.
  std::vector<double> filled;      ///< The same with its gaps bridged.
  ArimaColumns regressors;         ///< (regressor, row), complete
  std::size_t n_gaps = 0;
  std::size_t m = 1;
  double rounding = 0;  ///< Variation below this is rounding error.

  ArimaSeries(std::span<const double> y, ArimaColumns columns, std::size_t season_length);
};

/// Least squares on an orthogonal basis, which conditions the later search whatever the units.
/// A column that earlier ones explain gets a coefficient of zero.
class OrthogonalRegression {
 public:
  OrthogonalRegression(std::vector<double> y, ArimaColumns columns);

  /// The size of the basis.
  [[nodiscard]] std::size_t rank() const { return basis_.size(); }

  /// The root mean square of the least-squares residuals.
  [[nodiscard]] double scale() const { return scale_; }

  /// The residuals, in units of `scale`, after moving the fit by `offsets` along the basis.
  void residuals(std::span<const double> offsets, std::span<double> out) const;

  /// The coefficients of the columns for the same.
  [[nodiscard]] std::vector<double> coefficients(std::span<const double> offsets) const;

 private:
  std::vector<double> residuals_;
  std::vector<double> least_squares_;  ///< (column)
  ArimaColumns basis_;                 ///< (rank, row), each of mean square 1
  ArimaColumns recipes_;               ///< (rank, column), the basis in terms of the columns
  double scale_ = 0;
};

/// A series after differencing.
struct ArimaSample {
  const ArimaSeries& series;
  std::size_t d;
  std::size_t seasonal_d;
  std::vector<double> differences;  ///< As an autoregression.
  std::size_t n;                    ///< The rows that are left.
  /// Without and with a constant, which is then the first column.
  std::vector<OrthogonalRegression> regressions;

  ArimaSample(const ArimaSeries& source, std::size_t plain, std::size_t seasonal);
};

}  // namespace forepanel
