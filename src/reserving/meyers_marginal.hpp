#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forepanel/reserving/cohort.hpp"
#include "forepanel/reserving/nuts.hpp"

namespace forepanel {

/// The one parameter that links origins: gamma in CSR, rho in CCL.
enum class MeyersLink : std::uint8_t { settlement, correlation };

/// Where the parameters lie in a row of draws. alpha(0) and the last beta are 0.
struct MeyersLayout {
  std::size_t n_origins;
  std::size_t n_steps;

  static constexpr std::size_t logelr = 0;
  static constexpr std::size_t link = 1;
  [[nodiscard]] static std::size_t alpha(std::size_t origin) { return 2 + origin; }
  [[nodiscard]] std::size_t beta(std::size_t step) const { return alpha(n_origins) + step; }
  [[nodiscard]] std::size_t sigma(std::size_t step) const { return beta(n_steps) + step; }
  [[nodiscard]] std::size_t size() const { return sigma(n_steps); }
};

/// The posterior of the variances and the link, with every Gaussian coefficient integrated out.
///
/// The sampler sees the logits of the variance increments, then the link. Given those, a cell is a
/// regression on its step's beta and on filtered origin levels u[w] = level[w] - rho u[w-1]. The
/// betas do not meet each other, so eliminating them leaves one system as large as the origins.
class MeyersMarginal final : public NutsTarget {
 public:
  MeyersMarginal(const LossCohort& cohort, MeyersLink link);

  [[nodiscard]] std::size_t dimension() const override { return layout_.n_steps + 1; }
  double log_density(std::span<const double> x, std::span<double> gradient) override;
  void start(std::span<double> x, Random& random) override;
  [[nodiscard]] std::size_t n_recorded() const override { return layout_.size(); }

  /// Draws the coefficients from their exact conditional.
  void record(std::span<const double> x, std::span<double> row, Random& random) override;

  /// The log density of each log loss under a recorded row, by step and then origin.
  void pointwise(std::span<const double> row, std::span<double> out);

 private:
  /// A number with its derivative in the link.
  struct Sloped {
    double value = 0;
    double slope = 0;
  };

  /// response = u[origin] + on_gap u[gap] + on_beta beta + noise.
  struct Cell {
    std::size_t origin = 0;
    bool follows = false;    ///< The origin before is known at this step.
    bool after_gap = false;  ///< In CCL, an earlier origin is not, so the filter started again.
    std::size_t gap = 0;     ///< The last such origin.
    double log_ratio = 0;    ///< Less its prior mean.
    Sloped response;
    Sloped on_beta;
    Sloped on_gap;
  };

  struct Step {
    std::vector<Cell> cells;
    double share = 0;     ///< Its variance increment's place between the bounds.
    double variance = 0;  ///< sigma squared
    double spread = 0;    ///< The variance of beta given u; 0 at the last step.
    double centre = 0;    ///< The mean of beta at u = 0.
  };

  double set_parameters(std::span<const double> x);
  void set_link(double link);
  template <std::size_t Width>
  void eliminate_betas();
  template <std::size_t Width>
  double integrate(std::span<double> gradient);

  MeyersLayout layout_;
  MeyersLink kind_;
  double link_ = 0;
  double rho_ = 0;
  std::vector<Step> steps_;
  std::vector<Sloped> speeds_;   ///< (origin), (1 - gamma)^origin
  std::size_t width_;            ///< Origins, padded to whole SIMD registers.
  Array<double, 2> matrix_;      ///< (origin, width): the precision of u, then its covariance
  Array<double, 2> loadings_;    ///< (step, width): minus the slope of beta's mean in u
  std::vector<double> shift_;    ///< (width): the precision times the mean
  std::vector<double> mean_;     ///< (width)
  std::vector<double> scratch_;  ///< (width)
  std::vector<double> factor_;   ///< (origin x origin)
};

}  // namespace forepanel
