#pragma once

// A reserving model is a config (see core/options.hpp) and a line in registry.cpp. The config has:
//
//   static constexpr ReserveTraits traits;
//   ReservePtr fit(const LossCohort&) const;
//
// A sampled model's `fit` also takes a `const Posterior* saved`, which stands in for the sampling.
//
// `fit` refuses a cohort with an `Error` whose code is `invalid_data` or `too_short` and whose
// message names the cell, and gives up on a sampler with `fit_failed`. It may run inside a parallel
// loop over cohorts; random streams are keyed by the seed and `stable_hash(cohort.name)`.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/reserving/cohort.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {

struct ReserveTraits {
  std::string_view name;  ///< Such as "mack".
  std::string_view summary;
  std::string_view default_field = "paid_loss";
  bool reads_premium = false;
  bool reads_reported = false;  ///< It fits `reported_loss` beside the paid field.
  bool has_density = false;
  bool has_draws = true;
};

/// What a fit expects. The last entry of `latest`, `ultimate` and `se` is the total.
struct Reserves {
  std::vector<double> latest;    ///< (origin + 1)
  std::vector<double> ultimate;  ///< (origin + 1), with any tail
  std::vector<double> se;        ///< (origin + 1), NaN if the model gives none
  Array<double, 2> projected;    ///< (origin, step): the known losses, then the expected ones
};

/// A reserving model that has seen one cohort. Immutable.
class ReserveFit {
 public:
  virtual ~ReserveFit() = default;

  [[nodiscard]] virtual Reserves reserves() const = 0;

  /// Simulated ultimates, (draw, origin + 1); the last column is the total.
  /// @throws Error with code `unsupported` if the model, or this fit, has no draws.
  [[nodiscard]] virtual Array<double, 2> predict() const = 0;

  /// One cumulative outcome for each draw and cell, (draw, cell).
  [[nodiscard]] virtual Array<double, 2> predict_at(std::span<const LossCell> cells) const = 0;

  /// The log density of each cell's amount under each draw, (draw, cell).
  /// @throws Error with code `unsupported` without a density, and `invalid_data` for an outcome
  ///   outside its support.
  [[nodiscard]] virtual Array<double, 2> log_lik_at(std::span<const LossCell> cells) const;

  /// The cells in the likelihood.
  [[nodiscard]] virtual std::vector<LossCell> training_cells() const = 0;

  /// Their log densities (draw, cell) by the code that fitted them, not by `log_lik_at`: the
  /// agreement gate compares the two.
  [[nodiscard]] virtual Array<double, 2> training_log_lik() const;

  /// A column of draws for each parameter, or one row of estimates.
  [[nodiscard]] virtual Table parameters() const = 0;

  /// The sampler's diagnostics, and what was redrawn, left out or overridden.
  [[nodiscard]] virtual Value::Map diagnostics() const { return {}; }

  /// Null unless the model is sampled, so that its reserve is the mean of its draws.
  [[nodiscard]] virtual const Posterior* posterior() const { return nullptr; }
};

using ReservePtr = std::shared_ptr<const ReserveFit>;

/// A reserving model, as the front ends list it.
struct ReserveEntry {
  ReserveTraits traits;
  std::vector<OptionInfo> (*describe)();
  /// Checks the options, and returns them with the defaults filled in.
  Value::Map (*resolve)(const Value::Map& options);
  /// `saved` is null, or the posterior of an earlier fit with these options and this cohort.
  ReservePtr (*fit)(const Value::Map& options, const LossCohort& cohort, const Posterior* saved);
};

[[nodiscard]] std::span<const ReserveEntry> reserve_models();

/// @throws Error with code `invalid_argument` for an unknown name.
[[nodiscard]] const ReserveEntry& find_reserve_model(std::string_view name);

/// The mean and standard deviation of `ultimates` (draw, origin + 1) as reserves. The caller fills
/// in the unknown cells of `projected`, except those of the last step.
[[nodiscard]] Reserves reserves_from_draws(const LossCohort& cohort,
                                           View<const double, 2> ultimates);

}  // namespace forepanel
