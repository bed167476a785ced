#include "pipeline/census.hpp"

#include <algorithm>

namespace forepanel {

void GroupOutlook::raise_launch_bound(std::size_t position, double bound) {
  launch_bounds.resize(std::max(launch_bounds.size(), position + 1));
  launch_bounds[position] = std::max(launch_bounds[position], bound);
}

void Census::add(const Census& other) {
  n_series += other.n_series;
  n_values += other.n_values;
  n_sparse += other.n_sparse;
  n_short += other.n_short;
  weights.resize(std::max(weights.size(), other.weights.size()));
  for (std::size_t m = 0; m < other.weights.size(); ++m) weights[m] += other.weights[m];
  for (const auto& [name, outlook] : other.groups) {
    GroupOutlook& own = groups[name];
    add_steps(own.steps, outlook.steps);
    own.has_floor = own.has_floor && outlook.has_floor;
    for (std::size_t k = 0; k < outlook.launch_bounds.size(); ++k) {
      own.raise_launch_bound(k, outlook.launch_bounds[k]);
    }
  }
}

}  // namespace forepanel
