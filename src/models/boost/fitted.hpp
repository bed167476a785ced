#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "models/boost/error_paths.hpp"
#include "models/boost/predictor.hpp"

namespace forepanel::boosting {

/// What all series share.
struct Learned {
  Predictor predictor;
  ErrorPaths errors;
  std::uint64_t horizon;  ///< The steps that were asked for.
  std::optional<int> threads;
};

/// The states of new series.
/// @throws Error with code `too_short` for a series without a value, or `invalid_argument` if
///   `history` lacks a covariate.
[[nodiscard]] std::vector<SeriesState> states_of(const Features& features, const Panel& history);

[[nodiscard]] FittedPtr make_fitted(std::shared_ptr<const Learned> learned,
                                    std::vector<SeriesState> series);

[[nodiscard]] FittedPtr load(const LagBoost& config, Reader& global, Reader& series);

}  // namespace forepanel::boosting
