#pragma once

#include <string>
#include <vector>

#include "forepanel/pipeline/run.hpp"

namespace forepanel {

/// The group of each series: its values in the group columns, joined. `known` holds those of the
/// first series from before; `groups`, which may be null, need not list them again.
/// @throws Error with code `invalid_data` if a series has no group, or several.
[[nodiscard]] std::vector<std::string> groups_of(const Panel& panel, const Groups* groups,
                                                 std::vector<std::string> known = {});

/// The table from which `groups_of` gives `groups` again.
[[nodiscard]] Groups groups_table(const Panel& panel, const std::vector<std::string>& columns,
                                  const std::vector<std::string>& groups);

/// A group's value in one of the columns.
[[nodiscard]] std::string group_value(const std::string& group, std::size_t column);

}  // namespace forepanel
