#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// A model, as the front ends list it.
struct ModelEntry {
  std::string_view name;        ///< Such as "seasonal_naive".
  std::string_view class_name;  ///< In Python, such as "SeasonalNaiveForecaster".
  std::string_view summary;
  std::vector<OptionInfo> (*describe)();
  ModelPtr (*make)(const Value::Map& options);
};

[[nodiscard]] std::span<const ModelEntry> registered_models();

/// @throws Error with code `invalid_argument` for an unknown name or a bad option.
[[nodiscard]] ModelPtr make_model(std::string_view name, const Value::Map& options = {});

}  // namespace forepanel
