#pragma once

#include "forepanel/conformal/weighted_split.hpp"

namespace forepanel {

/// (1, step): the weighted quantile of all series' scores, each divided by its series' scale.
/// @throws Error with code `insufficient_samples` if a pool is below the floor, unless
///   `on_insufficient` asks for infinity.
[[nodiscard]] Array<double, 2> global_quantiles(const MethodOptions& options,
                                                const Windows& windows, const Reals& scales,
                                                const TransferTarget& target);

}  // namespace forepanel
