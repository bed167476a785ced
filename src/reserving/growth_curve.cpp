#include "reserving/growth_curve.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/optimize.hpp"
#include "reserving/overdispersed.hpp"

namespace forepanel {
namespace {

using CurveFunction = std::function<double(CurvePoint, CurvePoint&)>;

// Omega from 0.02 to 50, and theta from an hour to 13,000 years.
constexpr CurvePoint lowest{-4, -7};
constexpr CurvePoint highest{4, 12};

/// Sets `root` from central differences of the gradient.
void measure_curvature(const CurveFunction& f, CurvePeak& peak) {
  constexpr double h = 1e-5;
  std::array<CurvePoint, 2> curvature{};
  for (std::size_t k = 0; k < 2; ++k) {
    for (const double side : {-h, h}) {
      CurvePoint point = peak.point;
      point[k] += side;
      CurvePoint gradient{};
      f(point, gradient);
      for (std::size_t j = 0; j < 2; ++j) curvature[k][j] -= gradient[j] / (2 * side);
    }
  }
  const double tilt = (curvature[0][1] + curvature[1][0]) / (2 * curvature[1][1]);
  const double marginal = curvature[0][0] - tilt * tilt * curvature[1][1];
  peak.is_strict = marginal > 1e-9 && curvature[1][1] > 1e-9;
  peak.root = {1 / std::sqrt(marginal), -tilt / std::sqrt(marginal),
               1 / std::sqrt(curvature[1][1])};
}

}  // namespace

GrowthCurve::GrowthCurve(const LossCohort& cohort, const GrowthOptions& options)
    : family_(options.growth_curve), bounds_(1) {
  // Ages run from the mean accident date of the part of the period that has passed (Appendix B).
  const auto add = [&](double lag) {
    const double passed = std::min<double>(lag, cohort.origin_months);
    bounds_.push_back(
        {.log_age = std::log(lag - passed / 2), .earned = passed / cohort.origin_months});
  };
  for (std::size_t step = 0; step < cohort.n_steps(); ++step) add(cohort.lag(step));
  const double last = cohort.lag(cohort.n_steps() - 1);
  const double end = options.max_age.value_or(last);
  require(end >= last, "`max_age` is ", format_number(end), " months, but the triangle reaches ",
          format_number(last), "; give at least that");
  add(std::min(end, 1e300));
}

void GrowthCurve::move_to(CurvePoint point) {
  const double omega = std::exp(point[0]);
  for (Bound& bound : std::span(bounds_).subspan(1)) {
    const double t = std::clamp(omega * (bound.log_age - point[1]), -700.0, 700.0);
    const double power = std::exp(t);
    const bool is_weibull = family_ == GrowthFamily::weibull;
    const double left = is_weibull ? std::exp(-power) : 1 / (1 + power);
    const double grown = is_weibull ? -std::expm1(-power) : power * left;
    const double by_t = bound.earned * left * (is_weibull ? power : grown);
    bound.grown = bound.earned * grown;
    bound.left = 1 - bound.earned + bound.earned * left;
    bound.slope = {by_t * t, -by_t * omega};
  }
}

double GrowthCurve::rise(std::size_t from, std::size_t to) const {
  const Bound& a = bounds_[from];
  const Bound& b = bounds_[to];
  return std::max(a.grown < 0.5 ? b.grown - a.grown : a.left - b.left, 0.0);
}

CurvePoint GrowthCurve::slope(std::size_t from, std::size_t to) const {
  return {bounds_[to].slope[0] - bounds_[from].slope[0],
          bounds_[to].slope[1] - bounds_[from].slope[1]};
}

void GrowthCurve::write_shares(std::span<double> shares) const {
  for (std::size_t step = 0; step < shares.size(); ++step) shares[step] = rise(step, step + 1);
}

CurvePeak find_peak(const CurveFunction& f, CurvePoint start) {
  CurvePeak peak{.point = start};
  minimize(
      [&](std::span<const double> x, std::span<double> descent) {
        CurvePoint gradient{};
        const double value = f({x[0], x[1]}, gradient);
        for (std::size_t k = 0; k < 2; ++k) descent[k] = -gradient[k];
        return -value;
      },
      peak.point, {.lower = lowest, .upper = highest, .max_iterations = 500, .tolerance = 1e-14});
  // Values stop telling points apart at half of the digits. Newton's steps find the rest, and a
  // long one shows that the function still rises towards a limit.
  for (int polish = 0; polish < 2; ++polish) {
    measure_curvature(f, peak);
    CurvePoint gradient{};
    f(peak.point, gradient);
    const CurvePoint step = peak.spread(peak.pull_back(gradient));
    peak.is_strict = peak.is_strict && std::hypot(step[0], step[1]) < 0.01;
    if (!peak.is_strict) break;
    for (std::size_t k = 0; k < 2; ++k) peak.point[k] += step[k];
  }
  return peak;
}

GrowthLikelihood::GrowthLikelihood(const LossCohort& cohort, const GrowthOptions& options,
                                   ClarkMethod method)
    : curve_(cohort, options), weights_(cohort.n_origins(), 1), groups_(cohort.n_origins()) {
  require_rising_losses(cohort);
  if (method == ClarkMethod::cape_cod) {
    if (cohort.premium.empty()) {
      fail(ErrorCode::invalid_data,
           "the Cape Cod form needs premium; give it, or fit clark with `method=ldf`");
    }
    cohort.require_premium();
    weights_ = cohort.premium;
    groups_.resize(1);
  }
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    std::size_t from = 0;
    double paid = 0;
    for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
      const double loss = cohort.losses(origin, step);
      if (std::isnan(loss)) continue;
      cells_.push_back({origin, from, step + 1, loss - paid});
      mean_age_ += (loss - paid) * cohort.lag(step);
      from = step + 1;
      paid = loss;
    }
    if (method == ClarkMethod::ldf && paid == 0) {
      fail(ErrorCode::invalid_data, "`method=ldf` needs a loss in every origin, but ",
           cohort.describe(origin, cohort.latest_step(origin).value_or(0)),
           " has none; use `method=cape_cod`");
    }
    latest_bounds_.push_back(from);
    groups_[group_of(origin)].loss += paid;
    total_ += paid;
  }
  mean_age_ /= total_;
  for (const Interval& cell : cells_) {
    if (cell.loss == 0) continue;
    const auto same = std::ranges::find_if(pooled_, [&](const Interval& other) {
      return other.from == cell.from && other.to == cell.to;
    });
    if (same == pooled_.end()) {
      pooled_.push_back(cell);
    } else {
      same->loss += cell.loss;
    }
  }
}

double GrowthLikelihood::evaluate(CurvePoint point, CurvePoint& gradient) {
  curve_.move_to(point);
  double value = 0;
  gradient = {};
  for (const Interval& cell : pooled_) {
    const double rise = curve_.rise(cell.from, cell.to);
    const CurvePoint slope = curve_.slope(cell.from, cell.to);
    value += cell.loss * std::log(rise);
    for (std::size_t k = 0; k < 2; ++k) gradient[k] += cell.loss * (slope[k] / rise);
  }
  for (Group& group : groups_) group = {.loss = group.loss};
  for (std::size_t origin = 0; origin < weights_.size(); ++origin) {
    Group& group = groups_[group_of(origin)];
    const CurvePoint slope = curve_.slope(0, latest_bounds_[origin]);
    group.exposure += weights_[origin] * curve_.rise(0, latest_bounds_[origin]);
    for (std::size_t k = 0; k < 2; ++k) group.log_slope[k] += weights_[origin] * slope[k];
  }
  for (Group& group : groups_) {
    value -= group.loss * std::log(group.exposure);
    for (std::size_t k = 0; k < 2; ++k) {
      group.log_slope[k] /= group.exposure;
      gradient[k] -= group.loss * group.log_slope[k];
    }
  }
  for (double& entry : gradient) entry /= total_;
  return value / total_;
}

CurvePeak GrowthLikelihood::maximize() {
  const auto f = [this](CurvePoint at, CurvePoint& gradient) { return evaluate(at, gradient); };
  const CurvePeak peak = find_peak(f, {0, std::log(mean_age_)});
  CurvePoint gradient{};
  evaluate(peak.point, gradient);
  return peak;
}

double GrowthLikelihood::dispersion() const {
  double pearson = 0;
  for (const Interval& cell : cells_) {
    const double mean = level(cell.origin) * curve_.rise(cell.from, cell.to);
    if (mean > 0) pearson += (cell.loss - mean) * (cell.loss - mean) / mean;
  }
  return pearson_dispersion(pearson, cells_.size(), groups_.size() + 2, total_);
}

double GrowthLikelihood::level(std::size_t origin) const {
  const Group& group = groups_[group_of(origin)];
  return weights_[origin] * group.loss / group.exposure;
}

}  // namespace forepanel
