#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/model.hpp"
#include "pipeline/validation/fold.hpp"
#include "pipeline/validation/tally.hpp"

namespace forepanel::validation {

/// A model in the comparison, set up for each seed; only once if it takes no seed.
struct Entrant {
  std::string name;
  std::vector<ModelPtr> by_seed;

  /// @throws Error with code `invalid_argument` for an unknown name or a bad option.
  [[nodiscard]] static Entrant make(const std::string& name, const LaneValidationOptions& options);

  /// Its class, seeds and backends.
  [[nodiscard]] Value::Map describe() const;
};

/// How one fit went.
struct Outing {
  double fit_seconds = 0;
  double predict_seconds = 0;
  Value::Map fallback;  ///< Scored lanes by the source of their forecast.
};

/// Fits `model` to the fold and adds every test row to `steps`.
///
/// A lane with no training rows borrows from donors. One too short for the model gets `naive`.
/// @throws Error with code `fit_failed` if a test row has no finite forecast.
[[nodiscard]] Outing score_fold(const Model& model, const Fold& fold, std::span<Tally> steps);

}  // namespace forepanel::validation
