#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "forepanel/reserving/clark.hpp"
#include "forepanel/reserving/nuts.hpp"
#include "reserving/growth_curve.hpp"
#include "reserving/overdispersed.hpp"

namespace forepanel {
namespace {

constexpr double logelr_mean = -0.4;
constexpr double logelr_variance = 10;
constexpr CurvePoint curve_sds{0.5, 1};

/// The posterior in coordinates where it is close to a standard normal. Two give the curve, scaled
/// by the curvature at its mode. The third gives the expected loss to date in place of the loss
/// ratio, because the likelihood makes that independent of the curve.
class GrowthPosterior final : public NutsTarget {
 public:
  GrowthPosterior(GrowthLikelihood likelihood, double phi, int step_months)
      : likelihood_(std::move(likelihood)),
        // Past this count, rounding in the likelihood would look like divergence.
        count_(likelihood_.total() / std::max(phi, 1e-10 * likelihood_.total())),
        level_sd_(1 / std::sqrt(count_ + 1 / logelr_variance)),
        prior_means_{std::log(1.5), std::log(4.0 * step_months)} {
    const double scale = 1 + count_;
    peak_ = find_peak(
        [&](CurvePoint point, CurvePoint& gradient) {
          const double value = curve_density(point, gradient);
          for (double& entry : gradient) entry /= scale;
          return value / scale;
        },
        prior_means_);
    for (double& entry : peak_.root) entry /= std::sqrt(scale);
    if (!peak_.is_strict) peak_.root = {curve_sds[0], 0, curve_sds[1]};
  }

  [[nodiscard]] std::size_t dimension() const override { return 3; }

  double log_density(std::span<const double> x, std::span<double> gradient) override {
    CurvePoint by_curve{};
    const double value = curve_density(curve_at(x), by_curve);
    const double excess = level_sd_ * x[2];
    const double growth = std::expm1(excess);
    const double surprise = logelr(x) - logelr_mean;
    for (std::size_t k = 0; k < 2; ++k) {
      by_curve[k] += surprise / logelr_variance * likelihood_.groups()[0].log_slope[k];
    }
    std::ranges::copy(peak_.pull_back(by_curve), gradient.begin());
    gradient[2] = -level_sd_ * (count_ * growth + surprise / logelr_variance);
    return value + count_ * (excess - growth) - surprise * surprise / (2 * logelr_variance);
  }

  void record(std::span<const double> x, std::span<double> row, Random& /*random*/) override {
    const CurvePoint point = curve_at(x);
    CurvePoint gradient{};
    likelihood_.evaluate(point, gradient);
    row[0] = logelr(x);
    row[1] = std::exp(point[0]);
    row[2] = std::exp(point[1]);
  }

 private:
  [[nodiscard]] CurvePoint curve_at(std::span<const double> x) const {
    const CurvePoint offset = peak_.spread({x[0], x[1]});
    return {peak_.point[0] + offset[0], peak_.point[1] + offset[1]};
  }

  /// Under the curve that was evaluated last.
  [[nodiscard]] double logelr(std::span<const double> x) const {
    return level_sd_ * x[2] + std::log(likelihood_.total() / likelihood_.groups()[0].exposure);
  }

  /// The profile likelihood and the priors of the curve.
  double curve_density(CurvePoint point, CurvePoint& gradient) {
    double value = count_ * likelihood_.evaluate(point, gradient);
    for (std::size_t k = 0; k < 2; ++k) {
      const double z = (point[k] - prior_means_[k]) / curve_sds[k];
      value -= z * z / 2;
      gradient[k] = count_ * gradient[k] - z / curve_sds[k];
    }
    return value;
  }

  GrowthLikelihood likelihood_;
  double count_;  ///< The total loss over phi.
  double level_sd_;
  CurvePoint prior_means_;
  CurvePeak peak_;
};

class GrowthCurveFit final : public OverdispersedFit {
 public:
  GrowthCurveFit(const LossCohort& cohort, GrowthCurve curve, double phi, Posterior posterior)
      : OverdispersedFit(cohort, phi, posterior.settings.seed),
        curve_(std::move(curve)),
        posterior_(std::move(posterior)) {}

  [[nodiscard]] Table parameters() const override {
    return posterior_.named({"logelr", "omega", "theta"});
  }

  [[nodiscard]] const Posterior* posterior() const override { return &posterior_; }

  [[nodiscard]] Value::Map diagnostics() const override {
    Value::Map map = posterior_.convergence(predict());
    map.emplace_back("phi", phi());
    return map;
  }

 private:
  [[nodiscard]] std::size_t n_draws() const override { return posterior_.draws.values.extent(0); }

  [[nodiscard]] Expect expectations() const override {
    return [this, curve = curve_](std::size_t draw, std::span<double> levels,
                                  std::span<double> shares) mutable {
      const auto row = posterior_.draws.values[draw];
      curve.move_to({std::log(row[1]), std::log(row[2])});
      curve.write_shares(shares);
      const double elr = std::exp(row[0]);
      for (std::size_t w = 0; w < levels.size(); ++w) levels[w] = elr * cohort().premium[w];
    };
  }

  GrowthCurve curve_;
  Posterior posterior_;
};

}  // namespace

ReservePtr ClarkGrowthCurve::fit(const LossCohort& cohort, const Posterior* saved) const {
  GrowthLikelihood likelihood(cohort, growth, ClarkMethod::cape_cod);
  likelihood.maximize();
  const double phi = likelihood.dispersion();
  const GrowthPosterior target(likelihood, phi, cohort.step_months);
  const auto sample = [&](const SamplerOptions& settings) {
    return sample_nuts([&] { return std::make_unique<GrowthPosterior>(target); }, settings,
                       stable_hash(cohort.name));
  };
  Posterior posterior = saved != nullptr ? saved->restored(target.n_recorded())
                                         : sample_until_converged(sampler, sample);
  return std::make_shared<GrowthCurveFit>(cohort, likelihood.curve(), phi, std::move(posterior));
}

}  // namespace forepanel
