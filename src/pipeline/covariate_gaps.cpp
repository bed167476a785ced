#include "pipeline/covariate_gaps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace forepanel {
namespace {

bool is_empty(double value) { return std::isnan(value); }

bool has_gaps(const Panel& panel) {
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      if (std::ranges::any_of(panel.covariate(c, i), is_empty)) return true;
    }
  }
  return false;
}

/// Fills one series of a column, and says how. Returns nothing if no value can stand in.
const char* fill(std::span<double> values, Role role, bool is_flag) {
  if (is_flag) {
    std::ranges::replace_if(values, is_empty, 0);
    return "0";
  }
  // A historical column must not be read ahead, even for the rows before its first value.
  double last = 0;
  if (role == Role::known_future) {
    const auto first = std::ranges::find_if_not(values, is_empty);
    if (first == values.end()) return nullptr;
    last = *first;
  }
  const bool starts_empty = is_empty(values.front());
  for (double& value : values) last = value = is_empty(value) ? last : value;
  if (!starts_empty) return "the value before";
  return role == Role::known_future ? "the value before, or else the first one"
                                    : "the value before, or else 0";
}

}  // namespace

std::vector<std::string> flag_columns(const Panel& panel) {
  const auto is_flag = [](double x) { return is_empty(x) || x == 0 || x == 1; };
  std::vector<std::string> flags;
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    bool is_all_flags = panel.covariate_role(c) == Role::known_future;
    for (std::size_t i = 0; i < panel.n_series() && is_all_flags; ++i) {
      is_all_flags = std::ranges::all_of(panel.covariate(c, i), is_flag);
    }
    if (is_all_flags) flags.push_back(panel.covariate_name(c));
  }
  return flags;
}

Panel fill_covariate_gaps(const Panel& panel, std::span<const std::string> flags, Notes& notes) {
  if (!has_gaps(panel)) return panel;
  PanelData data = panel.copy_data();
  for (auto& [name, role, column] : data.covariates) {
    if (role == Role::fixed) continue;
    const bool is_flag = std::ranges::find(flags, name) != flags.end();
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const auto values =
          std::span(column).subspan(static_cast<std::size_t>(data.offsets[i]), panel.length(i));
      const auto count = static_cast<std::size_t>(std::ranges::count_if(values, is_empty));
      if (const char* how = count > 0 ? fill(values, role, is_flag) : nullptr) {
        notes.push_back(
            {panel.id(i), "covariate_filled",
             concat("Took ", count_of(count, "empty cell"), " of '", name, "' as ", how, ".")});
      }
    }
  }
  return Panel(std::move(data));
}

}  // namespace forepanel
