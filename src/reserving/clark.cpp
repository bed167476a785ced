#include "forepanel/reserving/clark.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/random.hpp"
#include "reserving/growth_curve.hpp"
#include "reserving/overdispersed.hpp"

namespace forepanel {
namespace {

/// On thin data the normal approximation reaches absurd sizes, so one variate may move a parameter
/// by a factor of 100 at most.
constexpr double farthest = 2 * std::numbers::ln10;

/// A standard normal variate whose product with `effect` is within `farthest` of 0. Sets
/// `is_redrawn` if the first one lay outside.
double draw_bounded(Random& random, double effect, bool& is_redrawn) {
  const double z = random.normal();
  if (std::abs(effect * z) <= farthest) return z;
  is_redrawn = true;
  const double inside = std::erf(farthest / (effect * std::numbers::sqrt2));
  return normal_quantile(0.5 + inside * (random.uniform() - 0.5));
}

/// In the inverse of the full information, the curve has the variance of its profile. Given the
/// curve, a group's log level follows its profile too, with a variance of phi over its loss.
class ClarkFit final : public OverdispersedFit {
 public:
  ClarkFit(const LossCohort& cohort, const ClarkLikelihood& config, GrowthLikelihood likelihood,
           double phi, const CurvePeak& peak)
      : OverdispersedFit(cohort, phi, config.seed),
        method_(config.method),
        likelihood_(std::move(likelihood)),
        peak_(peak),
        departures_({static_cast<std::size_t>(config.n_draws), likelihood_.groups().size() + 2},
                    0) {
    for (double& entry : peak_.root) entry *= std::sqrt(phi / likelihood_.total());
    draw_departures(Random(static_cast<std::uint64_t>(config.seed), stable_hash(cohort.name)));
  }

  /// The estimate, with errors by the delta method.
  [[nodiscard]] Reserves reserves() const override {
    const std::size_t n = cohort().n_origins();
    const GrowthCurve& curve = likelihood_.curve();
    const auto& groups = likelihood_.groups();
    const std::vector<double> zeros(n + 1);
    Reserves result{zeros, zeros, zeros, cohort().losses};
    Array<double, 2> pattern({n, curve.last_bound()}, 0);
    std::vector<double> group_reserves(groups.size());
    CurvePoint total_slope{};
    for (std::size_t w = 0; w < n; ++w) {
      const std::size_t g = likelihood_.group_of(w);
      const double reserve = likelihood_.level(w) * curve.rise(next_step(w), curve.last_bound());
      CurvePoint slope = curve.slope(next_step(w), curve.last_bound());
      for (std::size_t k = 0; k < 2; ++k) {
        slope[k] = likelihood_.level(w) * slope[k] - reserve * groups[g].log_slope[k];
        total_slope[k] += slope[k];
      }
      group_reserves[g] += reserve;
      result.latest[w] = latest(w);
      result.ultimate[w] = latest(w) + reserve;
      result.se[w] = std::sqrt(curve_variance(slope) + group_variance(g, reserve));
      result.latest[n] += result.latest[w];
      result.ultimate[n] += result.ultimate[w];
      curve.write_shares(pattern[w]);
    }
    double variance = curve_variance(total_slope);
    for (std::size_t g = 0; g < groups.size(); ++g) {
      variance += group_variance(g, group_reserves[g]);
    }
    result.se[n] = std::sqrt(variance);
    project(result, pattern);
    return result;
  }

  [[nodiscard]] Table parameters() const override {
    Table table;
    table.add_reals("omega", {std::exp(peak_.point[0])});
    table.add_reals("theta", {std::exp(peak_.point[1])});
    const auto& groups = likelihood_.groups();
    for (std::size_t g = 0; g < groups.size(); ++g) {
      table.add_reals(method_ == ClarkMethod::ldf ? concat("level[", g + 1, "]") : "elr",
                      {groups[g].loss / groups[g].exposure});
    }
    return table;
  }

  [[nodiscard]] Value::Map diagnostics() const override {
    return {{"phi", phi()}, {"n_draws", n_draws()}, {"n_redrawn", n_redrawn_}};
  }

 private:
  void draw_departures(Random random) {
    const auto& groups = likelihood_.groups();
    // How the curve's two variates move each parameter, and the most that each moves any.
    std::vector<CurvePoint> loadings{peak_.pull_back({1, 0}), peak_.pull_back({0, 1})};
    for (const auto& group : groups) {
      loadings.push_back(peak_.pull_back({-group.log_slope[0], -group.log_slope[1]}));
    }
    CurvePoint largest{};
    for (const CurvePoint& loading : loadings) {
      for (std::size_t j = 0; j < 2; ++j) largest[j] = std::max(largest[j], std::abs(loading[j]));
    }
    for (std::size_t draw = 0; draw < departures_.extent(0); ++draw) {
      bool is_redrawn = false;
      const CurvePoint z{draw_bounded(random, largest[0], is_redrawn),
                         draw_bounded(random, largest[1], is_redrawn)};
      for (std::size_t k = 0; k < loadings.size(); ++k) {
        departures_(draw, k) = loadings[k][0] * z[0] + loadings[k][1] * z[1];
      }
      for (std::size_t g = 0; g < groups.size(); ++g) {
        const double sd = std::sqrt(phi() / groups[g].loss);
        departures_(draw, g + 2) += sd * draw_bounded(random, sd, is_redrawn);
      }
      if (is_redrawn) ++n_redrawn_;
    }
  }

  [[nodiscard]] double curve_variance(CurvePoint slope) const {
    const CurvePoint z = peak_.pull_back(slope);
    return z[0] * z[0] + z[1] * z[1];
  }

  /// The process variance of a reserve, and that of its group's level.
  [[nodiscard]] double group_variance(std::size_t group, double reserve) const {
    return phi() * reserve * (1 + reserve / likelihood_.groups()[group].loss);
  }

  [[nodiscard]] std::size_t n_draws() const override { return departures_.extent(0); }

  [[nodiscard]] Expect expectations() const override {
    return [this, curve = likelihood_.curve()](std::size_t draw, std::span<double> levels,
                                               std::span<double> shares) mutable {
      const auto row = departures_[draw];
      curve.move_to({peak_.point[0] + row[0], peak_.point[1] + row[1]});
      curve.write_shares(shares);
      for (std::size_t w = 0; w < levels.size(); ++w) {
        levels[w] = likelihood_.level(w) * std::exp(row[2 + likelihood_.group_of(w)]);
      }
    };
  }

  ClarkMethod method_;
  GrowthLikelihood likelihood_;
  CurvePeak peak_;  ///< Its root is that of the covariance.
  /// (draw, 2 + group): logs of the curve and levels, less their estimates
  Array<double, 2> departures_;
  std::size_t n_redrawn_ = 0;
};

}  // namespace

ReservePtr ClarkLikelihood::fit(const LossCohort& cohort) const {
  GrowthLikelihood likelihood(cohort, growth, method);
  const CurvePeak peak = likelihood.maximize();
  const double phi = likelihood.dispersion();
  if (!peak.is_strict) {
    fail(ErrorCode::fit_failed,
         "no growth curve fits best, because the losses stop at once or never slow down; "
         "clark_growth_curve has priors that settle this");
  }
  return std::make_shared<ClarkFit>(cohort, *this, std::move(likelihood), phi, peak);
}

}  // namespace forepanel
