#pragma once

#include <span>
#include <vector>

namespace forepanel {

/// An equal mixture of normals with one spread, merged into a few that keep mean and variance.
class MergedNormals {
 public:
  MergedNormals(std::span<const double> means, double sd);

  /// `score` is the standard normal quantile of `level`.
  [[nodiscard]] double quantile(double level, double score) const;
  [[nodiscard]] double log_density(double x) const;

 private:
  struct Part {
    double weight = 0;
    double mean = 0;
    double sd = 0;
  };

  std::vector<Part> parts_;
};

}  // namespace forepanel
