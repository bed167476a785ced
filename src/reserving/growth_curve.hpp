#pragma once

// Clark's (2003) curves, and their likelihood with the levels profiled out.

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "forepanel/reserving/clark.hpp"

namespace forepanel {

/// The logs of omega and theta, or a derivative by them.
using CurvePoint = std::array<double, 2>;

/// A curve at the bounds of the steps: bound 0 is age 0, bound `step + 1` ends that step, and the
/// last one is where the projection stops.
class GrowthCurve {
 public:
  /// @throws Error with code `invalid_argument` if `max_age` lies before the last step.
  GrowthCurve(const LossCohort& cohort, const GrowthOptions& options);

  void move_to(CurvePoint point);

  [[nodiscard]] std::size_t last_bound() const { return bounds_.size() - 1; }

  /// The share of the ultimate that falls between two bounds, and its gradient.
  [[nodiscard]] double rise(std::size_t from, std::size_t to) const;
  [[nodiscard]] CurvePoint slope(std::size_t from, std::size_t to) const;

  /// The rise over each step and then over the tail.
  void write_shares(std::span<double> shares) const;

 private:
  struct Bound {
    double log_age = 0;
    double earned = 0;  ///< The part of the origin period that has passed.
    double grown = 0;
    double left = 1;  ///< `1 - grown`, with its own digits.
    CurvePoint slope{};
  };

  GrowthFamily family_;
  std::vector<Bound> bounds_;
};

/// The top of a function of the curve.
struct CurvePeak {
  CurvePoint point{};
  std::array<double, 3> root{};  ///< The lower Cholesky factor of the inverse curvature, by rows.
  bool is_strict = false;        ///< Otherwise it lies on a ridge or a limit, and has no `root`.

  /// `root` times `z`.
  [[nodiscard]] CurvePoint spread(CurvePoint z) const {
    return {root[0] * z[0], root[1] * z[0] + root[2] * z[1]};
  }

  /// A gradient by the curve as one by `z`.
  [[nodiscard]] CurvePoint pull_back(CurvePoint gradient) const {
    return {root[0] * gradient[0] + root[1] * gradient[1], root[2] * gradient[1]};
  }
};

/// Maximises `f`, which returns a value of order 1 and writes its gradient.
[[nodiscard]] CurvePeak find_peak(const std::function<double(CurvePoint, CurvePoint&)>& f,
                                  CurvePoint start);

/// Origins that share a level form a group: all of them under Cape Cod, else each alone.
class GrowthLikelihood {
 public:
  struct Group {
    double loss = 0;
    /// Weights times the curve at each latest age; `loss` over it is the level.
    double exposure = 0;
    CurvePoint log_slope{};  ///< The gradient of the log of `exposure`.
  };

  /// @throws Error with code `invalid_data` for losses or premium that the method cannot use.
  GrowthLikelihood(const LossCohort& cohort, const GrowthOptions& options, ClarkMethod method);

  /// Moves the curve, and returns the quasi-likelihood for each unit of loss, at a dispersion of 1.
  double evaluate(CurvePoint point, CurvePoint& gradient);

  /// Moves the curve to the maximum.
  CurvePeak maximize();

  /// Pearson's dispersion about the current curve.
  [[nodiscard]] double dispersion() const;

  [[nodiscard]] const GrowthCurve& curve() const { return curve_; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] std::size_t group_of(std::size_t w) const { return groups_.size() == 1 ? 0 : w; }
  [[nodiscard]] double total() const { return total_; }

  /// An origin's loss at the end of the curve.
  [[nodiscard]] double level(std::size_t origin) const;

 private:
  /// The loss between two known values of an origin; a hole makes it span several steps.
  struct Interval {
    std::size_t origin;
    std::size_t from;
    std::size_t to;
    double loss;
  };

  GrowthCurve curve_;
  std::vector<Interval> cells_;
  std::vector<Interval> pooled_;  ///< Positive cells, summed over origins.
  std::vector<double> weights_;   ///< (origin): premium, or 1
  std::vector<std::size_t> latest_bounds_;
  std::vector<Group> groups_;
  double total_ = 0;
  double mean_age_ = 0;  ///< In months, weighted by loss.
};

}  // namespace forepanel
