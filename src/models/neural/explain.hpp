#pragma once

#include <cstddef>
#include <span>

#include "forepanel/models/neural/breakdown.hpp"
#include "models/neural/state.hpp"

namespace forepanel::neural {

/// See `Explainable`.
[[nodiscard]] Breakdown explain(const Learned& learned, std::span<const SeriesState> series,
                                const Origins& origins, std::size_t horizon, const Future& future);
[[nodiscard]] Breakdown explain_history(const Learned& learned, std::span<const SeriesState> series,
                                        const Panel& history);

}  // namespace forepanel::neural
