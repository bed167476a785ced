#include "pipeline/groups.hpp"

#include <algorithm>
#include <utility>

#include "forepanel/panel/origins.hpp"

namespace forepanel {
namespace {

/// It ends each value, so no group is the empty string.
constexpr char separator = '\x1f';

std::string joined(const Groups& groups, std::size_t row) {
  std::string group;
  for (const std::vector<std::string>& column : groups.values) {
    require(column.size() == groups.ids.size(), "the group columns differ in length");
    require(column[row].find(separator) == std::string::npos,
            "a group's name cannot hold the control character U+001F");
    group += column[row] + separator;
  }
  return group;
}

}  // namespace

std::vector<std::string> groups_of(const Panel& panel, const Groups* groups,
                                   std::vector<std::string> known) {
  const bool is_given = groups != nullptr && !groups->columns.empty();
  if (!is_given && known.empty()) return {};
  known.resize(panel.n_series());
  std::vector<std::size_t> offenders;
  if (is_given) {
    require(groups->values.size() == groups->columns.size(), "each group column needs its values");
    const auto series = Origins::of(panel).find(groups->ids);
    for (std::size_t row = 0; row < series.size(); ++row) {
      const auto i = series[row];
      if (!i) continue;
      std::string group = joined(*groups, row);
      if (!known[*i].empty() && known[*i] != group) offenders.push_back(*i);
      known[*i] = std::move(group);
    }
  }
  if (!offenders.empty()) {
    std::ranges::sort(offenders);
    offenders.erase(std::unique(offenders.begin(), offenders.end()), offenders.end());
    panel.reject(ErrorCode::invalid_data, offenders,
                 concat("a series must stay in one group, but its ", list_items(groups->columns),
                        " changes; correct it, or choose other `group_cols`"));
  }
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (known[i].empty()) offenders.push_back(i);
  }
  if (!offenders.empty()) {
    panel.reject(ErrorCode::invalid_data, offenders,
                 "its group is not known; give the `group_cols` with its rows");
  }
  return known;
}

Groups groups_table(const Panel& panel, const std::vector<std::string>& columns,
                    const std::vector<std::string>& groups) {
  Groups table{columns, Origins::of(panel).ids, {}};
  for (std::size_t c = 0; c < columns.size(); ++c) {
    std::vector<std::string>& values = table.values.emplace_back();
    for (const std::string& group : groups) values.push_back(group_value(group, c));
  }
  return table;
}

std::string group_value(const std::string& group, std::size_t column) {
  std::size_t begin = 0;
  for (std::size_t k = 0; k < column; ++k) begin = group.find(separator, begin) + 1;
  return group.substr(begin, group.find(separator, begin) - begin);
}

}  // namespace forepanel
