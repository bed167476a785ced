#include "models/lanes/graph.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/random.hpp"
#include "forepanel/panel/origins.hpp"
#include "models/order.hpp"

namespace forepanel::lanes {
namespace {

/// A lane is short if it has fewer rows than this many seasons, horizons or `least_span`s.
constexpr std::size_t least_spans = 4;
constexpr std::size_t least_span = 12;

constexpr std::array embedding_names = {"embedding", "origin_embedding", "destination_embedding"};
constexpr std::array graph_names = {"observed_lane_mean", "reverse_lane_mean",
                                    "origin_outflow",     "destination_inflow",
                                    "origin_out_degree",  "destination_in_degree"};

}  // namespace

Graph::State Graph::learn(const Panel& panel, std::size_t season, std::size_t horizon,
                          std::size_t embedding_dim) {
  const std::vector<std::string> ids = Origins::of(panel).ids;
  const std::vector<Lane> lanes = parse_lanes(ids);
  std::unordered_map<Lane, std::size_t, LaneHash> first;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    if (const auto [other, is_new] = first.emplace(lanes[i], i); !is_new) {
      panel.reject(ErrorCode::invalid_data, {other->second, i},
                   "two spellings of one lane; use one separator for both");
    }
  }
  const std::vector<std::size_t> order = order_by_key(panel);
  State state{.basis = ProfileBasis::fit(panel, order, season, embedding_dim),
              .ids = std::vector<std::string>(order.size()),
              .means = std::vector<double>(order.size()),
              .lengths = std::vector<std::uint64_t>(order.size()),
              .least_length = least_spans * std::max({season, horizon, least_span}),
              .embeddings = Array<double, 2>::uninitialized({order.size(), embedding_dim})};
  parallel_each(order.size(), grain_for(4 * panel.median_length()), [&](std::size_t k) {
    state.ids[k] = ids[order[k]];
    state.means[k] = mean_of(panel.values(order[k]));
    state.lengths[k] = panel.length(order[k]);
    state.basis.embed(panel, order[k], state.embeddings[k]);
  });
  return state;
}

Graph::Graph(State state) : state_(std::move(state)) {
  const std::size_t count = state_.ids.size();
  require_intact(state_.basis.is_valid() && state_.means.size() == count &&
                 state_.lengths.size() == count &&
                 state_.embeddings.shape() == Shape<2>{count, state_.basis.n_components()});
  const std::vector<Lane> lanes = parse_lanes(state_.ids);
  for (std::size_t k = 0; k < count; ++k) {
    positions_.emplace(lanes[k], k);
    origins_[lanes[k].origin].add(state_.means[k], state_.embeddings[k]);
    destinations_[lanes[k].destination].add(state_.means[k], state_.embeddings[k]);
  }
  usual_.resize(n_features());
  std::vector<double> row(n_features());
  double seen = 0;
  for (std::size_t k = 0; k < count; ++k) {
    if (state_.lengths[k] < state_.least_length) continue;
    describe(lanes[k], state_.means[k], state_.embeddings[k], row);
    ++seen;  // A running mean is exact for a feature that all lanes share.
    for (std::size_t j = 0; j < row.size(); ++j)
      usual_[j] += (std::asinh(row[j]) - usual_[j]) / seen;
  }
}

std::size_t Graph::LaneHash::operator()(const Lane& lane) const {
  return 31 * stable_hash(lane.origin) + stable_hash(lane.destination);
}

void Graph::Node::add(double mean, std::span<const double> lane_embedding) {
  ++degree;
  flow += mean;
  embedding.resize(lane_embedding.size());
  for (std::size_t k = 0; k < embedding.size(); ++k) embedding[k] += lane_embedding[k];
}

std::size_t Graph::n_features() const {
  return embedding_names.size() * state_.basis.n_components() + graph_names.size();
}

std::vector<std::string> Graph::feature_names() const {
  std::vector<std::string> names;
  names.reserve(n_features());
  for (const char* kind : embedding_names) {
    for (std::size_t k = 0; k < state_.basis.n_components(); ++k) {
      names.push_back(concat("lane_", kind, "_", k));
    }
  }
  for (const char* kind : graph_names) names.push_back(concat("lane_graph_", kind));
  return names;
}

void Graph::describe(Lane lane, double mean, std::span<const double> embedding,
                     std::span<double> out) const {
  const auto node_of = [&](const Nodes& nodes, std::string_view name) {
    const auto found = nodes.find(name);
    Node node = found == nodes.end() ? Node() : found->second;
    if (!positions_.contains(lane)) node.add(mean, embedding);
    return node;
  };
  const Node origin = node_of(origins_, lane.origin);
  const Node destination = node_of(destinations_, lane.destination);
  const auto reverse = positions_.find({lane.destination, lane.origin});

  auto next = std::ranges::copy(embedding, out.begin()).out;
  for (const Node* node : {&origin, &destination}) {
    for (const double sum : node->embedding) *next++ = sum / (node->degree + 1);
  }
  const double reverse_mean = reverse == positions_.end() ? 0 : state_.means[reverse->second];
  std::ranges::copy(std::array{mean, reverse_mean, origin.flow, destination.flow, origin.degree,
                               destination.degree},
                    next);
}

Array<double, 2> Graph::features(std::span<const std::string> ids) const {
  const std::vector<Lane> lanes = parse_lanes(ids);
  auto out = Array<double, 2>::uninitialized({lanes.size(), n_features()});
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const auto fitted = positions_.find(lanes[i]);
    require_intact(fitted != positions_.end());
    describe(lanes[i], state_.means[fitted->second], state_.embeddings[fitted->second], out[i]);
  }
  return out;
}

Array<double, 2> Graph::inputs(const Panel& history) const {
  const std::vector<std::string> ids = Origins::of(history).ids;
  const std::vector<Lane> lanes = parse_lanes(ids);
  Array<double, 2> out({lanes.size(), n_features()}, 0);
  parallel_each(lanes.size(), grain_for(20 * n_features()), [&](std::size_t i) {
    if (const auto fitted = positions_.find(lanes[i]); fitted != positions_.end()) {
      const std::size_t k = fitted->second;
      if (state_.lengths[k] < state_.least_length) return;
      describe(lanes[i], state_.means[k], state_.embeddings[k], out[i]);
    } else {
      if (history.length(i) < state_.least_length) return;
      std::vector<double> embedding(state_.basis.n_components());
      state_.basis.embed(history, i, embedding);
      describe(lanes[i], mean_of(history.values(i)), embedding, out[i]);
    }
    for (std::size_t j = 0; j < usual_.size(); ++j) out(i, j) = std::asinh(out(i, j)) - usual_[j];
  });
  return out;
}

}  // namespace forepanel::lanes
