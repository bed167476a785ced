#pragma once

#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// The panel with the empty cells of its changing covariates filled, and a note for each series
/// and column. Models refuse a series for one such cell, and would lose the covariate for it.
[[nodiscard]] Panel fill_covariate_gaps(const Panel& panel, Notes& notes);

}  // namespace forepanel
