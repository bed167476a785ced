#pragma once

#include <memory>

#include "forepanel/models/neural/neural_panel.hpp"
#include "models/neural/covariates.hpp"
#include "models/neural/network.hpp"
#include "models/neural/state.hpp"

namespace forepanel::neural {

/// AR-Net; if it has hidden layers, a linear path from the lags to the medians; and last, if there
/// are lagged regressors, Covar-Net.
/// @throws Error with code `invalid_argument` if it would be too large to train.
[[nodiscard]] Architecture architecture_of(const NeuralPanel& config, const Encoder& encoder,
                                           const CovariateEncoder& covariates);

/// A fitted model that forecasts the series of `history` from their ends.
[[nodiscard]] std::shared_ptr<const FittedNeuralPanel> serve(std::shared_ptr<const Learned> learned,
                                                             const Panel& history,
                                                             const Panel& remainder,
                                                             const PanelCovariates& covariates);

/// Reads what such a model saved.
[[nodiscard]] FittedPtr load(const NeuralPanel& config, Reader& global, Reader& series);

}  // namespace forepanel::neural
