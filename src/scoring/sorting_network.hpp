#pragma once

#include <cstddef>

namespace forepanel::network {

inline constexpr std::size_t lanes = 4;
inline constexpr std::size_t min_rows = 8;

/// Sorts each column of `rows` (n_rows, lanes), which hold no NaN. `n_rows` is a power of two,
/// at least `min_rows`, and the rows from `n_used` on hold +inf.
void sort_columns(double* rows, std::size_t n_rows, std::size_t n_used);

}  // namespace forepanel::network
