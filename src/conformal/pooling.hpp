#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "forepanel/conformal/calibrated.hpp"

namespace forepanel {

/// Fills the `borrowers`' rows of `margins` (series, step, 2) from the other series' scores.
///
/// A borrower's scale comes from its few windows, so it is noisy. Each donor score is therefore
/// divided by a scale from equally few earlier windows, which puts that noise into the quantile.
/// Returns why it cannot be done, if so.
[[nodiscard]] std::optional<std::string> pool_margins(const Windows& windows, const Tails& tails,
                                                      std::span<const std::size_t> borrowers,
                                                      std::span<const std::int64_t> n_samples,
                                                      const SeriesContext& context,
                                                      View<double, 3> margins);

}  // namespace forepanel
