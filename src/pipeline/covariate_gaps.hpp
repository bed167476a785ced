#pragma once

#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// The known-future columns that hold only zeros and ones. Their empty cells mean 0.
[[nodiscard]] std::vector<std::string> flag_columns(const Panel& panel);

/// The panel with the empty cells of its changing covariates filled, and a note for each series
/// and column. Models refuse a series for one such cell, and would lose the covariate for it.
[[nodiscard]] Panel fill_covariate_gaps(const Panel& panel, std::span<const std::string> flags,
                                        Notes& notes);

}  // namespace forepanel
