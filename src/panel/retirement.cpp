#include "panel/retirement.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "panel/faults.hpp"

namespace forepanel {

std::size_t fill_retired_pauses(std::span<double> values, int patience) {
  std::size_t n_filled = 0;
  std::int64_t n_zeros = 0;
  for (double& value : values) {
    if (std::isnan(value) && n_zeros >= patience) {
      value = 0;
      ++n_filled;
    }
    n_zeros = value == 0 ? n_zeros + 1 : 0;
  }
  return n_filled;
}

void retire_dormant(PanelData& data, int patience, Notes& notes) {
  const Panel whole(std::move(data));
  const auto kept_zeros = static_cast<std::size_t>(patience);
  std::vector<Slice> slices;
  slices.reserve(whole.n_series());
  for (std::size_t i = 0; i < whole.n_series(); ++i) {
    const auto values = whole.values(i);
    std::size_t active = values.size();
    while (active > 0 && values[active - 1] == 0) --active;
    const std::size_t end = active + kept_zeros;
    slices.push_back({i, 0, std::min(end, values.size())});
    if (end > values.size()) continue;
    const Time last = whole.time(i, static_cast<std::int64_t>(end) - 1);
    notes.push_back(
        {whole.id(i), "retired",
         concat("It ends ", when(whole.calendar(), last), ", after ",
                count_of(kept_zeros, "period"), " without a sale; a later sale revives it.")});
  }
  data = whole.slice(slices).copy_data();
}

}  // namespace forepanel
