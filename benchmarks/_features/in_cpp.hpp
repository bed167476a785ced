#pragma once

#include <functional>
#include <string>

#include "forepanel/core/array.hpp"

namespace forepanel::features {

using Matrix = View<const double, 2>;
using Work = std::function<void()>;

/// The work that in_python.py calls `kind`, on an input of inputs.py, which must outlive it.
[[nodiscard]] Work prepare(const std::string& kind, const std::string& variant, Matrix matrix);

}  // namespace forepanel::features
