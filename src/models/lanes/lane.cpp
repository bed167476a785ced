#include "forepanel/models/lanes/lane.hpp"

#include <algorithm>
#include <utility>

#include "forepanel/core/error.hpp"

namespace forepanel {

std::optional<Lane> parse_lane(std::string_view id) {
  const std::size_t at = std::min(id.find(':'), id.find("->"));
  if (at == std::string_view::npos) return std::nullopt;
  const Lane lane{id.substr(0, at), id.substr(at + (id[at] == ':' ? 1 : 2))};
  if (lane.origin.empty() || lane.destination.empty()) return std::nullopt;
  return lane;
}

std::vector<Lane> parse_lanes(std::span<const std::string> ids) {
  std::vector<Lane> lanes;
  lanes.reserve(ids.size());
  std::vector<std::size_t> offenders;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (const auto lane = parse_lane(ids[i])) {
      lanes.push_back(*lane);
    } else {
      offenders.push_back(i);
      names.push_back(ids[i]);
    }
  }
  if (offenders.empty()) return lanes;
  Error error(ErrorCode::invalid_data,
              concat("series ", list_items(names),
                     ": not a lane; write its id as origin:destination or origin->destination"),
              std::move(offenders));
  error.ids = std::move(names);
  throw std::move(error);
}

}  // namespace forepanel
