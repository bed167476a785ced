#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "forepanel/core/array.hpp"
#include "models/neural/state.hpp"

namespace forepanel::neural {

/// What the networks make of some windows, in target units.
struct Prediction {
  Array<double, 2> mean;       ///< (window, step)
  Array<double, 3> quantiles;  ///< (window, step, level)
  Array<double, 2> lagged;     ///< (window, step), Covar-Net's part of the median; or empty
};

/// Fills all inputs and the baseline of a window, and returns its unit.
using EncodeWindow =
    std::function<double(std::size_t window, std::span<float> inputs, std::span<double> baseline)>;

/// Predicts `horizon` steps of `count` windows, on all threads.
/// @throws Error with code `invalid_argument` if the model learned fewer steps, and with code
///   `unsupported` if its back end cannot run.
[[nodiscard]] Prediction predict(const Learned& learned, std::size_t count, std::size_t horizon,
                                 const EncodeWindow& encode);

/// Predicts each series from its end.
[[nodiscard]] Prediction predict(const Learned& learned, std::span<const SeriesState> series,
                                 std::size_t horizon, const Future& future);

}  // namespace forepanel::neural
