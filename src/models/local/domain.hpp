#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// Refuses the series with a value that a model's options rule out, and dates the first case.
template <class IsBad>
void reject_values(const Panel& panel, const IsBad& is_bad, std::string_view need,
                   std::string_view way_out) {
  std::vector<std::size_t> offenders;
  std::string first_case;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    const auto values = panel.values(i);
    const auto bad = std::ranges::find_if(values, is_bad);
    if (bad == values.end()) continue;
    if (offenders.empty()) {
      first_case = concat(panel.id(i), " has ", *bad, panel.calendar().is_dated() ? " on " : " at ",
                          panel.calendar().format(panel.time(i, bad - values.begin())));
    }
    offenders.push_back(i);
  }
  if (offenders.empty()) return;
  panel.reject(ErrorCode::invalid_data, offenders,
               concat(need, ", but ", first_case, "; ", way_out));
}

}  // namespace forepanel
