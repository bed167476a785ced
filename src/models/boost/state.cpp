#include "models/boost/state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace forepanel::boosting {
namespace {

constexpr double constant_within = 1e-12;

/// A historical covariate carries its last value, and any other the one that it has always had.
double carry(Role role, std::span<const double> values, double before) {
  if (role == Role::historical) return values.empty() ? not_a_number : values.back();
  const bool has_changed = std::ranges::any_of(
      values, [&](double value) { return std::abs(value - before) > constant_within; });
  return has_changed ? not_a_number : before;
}

}  // namespace

void SeriesState::absorb(const Features& features, const Panel& rows, std::size_t i) {
  const auto values = rows.values(i);
  const bool is_new = recent.empty();
  if (is_new) {
    id = rows.id(i);
    key = rows.key(i);
    carried.assign(features.inputs.size(), not_a_number);
  }
  if (values.empty()) return;
  time = rows.last_time(i);
  for (const double value : values) {
    if (std::isnan(value)) continue;
    if (n_values++ > 0) total_change += std::abs(value - last);
    total_size += std::abs(value);
    last = value;
  }
  const std::size_t memory = features.memory();
  const auto added = values.last(std::min(values.size(), memory));
  const std::size_t kept = std::min(recent.size(), memory - added.size());
  recent.erase(recent.begin(), recent.end() - static_cast<std::ptrdiff_t>(kept));
  recent.insert(recent.end(), added.begin(), added.end());

  for (std::size_t k = 0; k < carried.size(); ++k) {
    const auto c = rows.find_covariate(features.inputs[k].name);
    const auto column = c ? rows.covariate(*c, i) : std::span<const double>();
    carried[k] = carry(features.inputs[k].role, column, is_new && c ? column[0] : carried[k]);
  }
}

double SeriesState::scale() const {
  const double mean = total_size / static_cast<double>(n_values);
  return mean >= std::numeric_limits<double>::min() ? mean : 1;
}

double SeriesState::error_unit() const {
  return n_values > 1 ? total_change / static_cast<double>(n_values - 1) : total_size;
}

std::vector<SeriesState> states_after(const Features& features, const Panel& rows,
                                      std::vector<SeriesState> before) {
  before.resize(rows.n_series());
  parallel_each(before.size(), grain_for(features.memory() + rows.median_length()),
                [&](std::size_t i) { before[i].absorb(features, rows, i); });
  std::vector<std::size_t> offenders;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (!std::isfinite(before[i].total_size + before[i].total_change)) offenders.push_back(i);
  }
  if (!offenders.empty()) {
    rows.reject(ErrorCode::invalid_data, std::move(offenders),
                concat("the values are too large for ", LagBoost::name, "; rescale them"));
  }
  return before;
}

}  // namespace forepanel::boosting
