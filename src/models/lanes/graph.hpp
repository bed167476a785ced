#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/models/lanes/lane.hpp"
#include "models/lanes/profiles.hpp"

namespace forepanel::lanes {

/// What the training rows say about each lane and node. Immutable.
class Graph {
 public:
  struct State {
    ProfileBasis basis;
    std::vector<std::string> ids;        ///< (lane), by key
    std::vector<double> means;           ///< (lane)
    std::vector<std::uint64_t> lengths;  ///< (lane), in rows
    std::uint64_t least_length = 0;      ///< Of a lane whose features the network may read.
    Array<double, 2> embeddings;         ///< (lane, component)

    static void fields(auto& self, auto&& visit) {
      visit("basis", self.basis);
      visit("ids", self.ids);
      visit("means", self.means);
      visit("lengths", self.lengths);
      visit("least_length", self.least_length);
      visit("embeddings", self.embeddings);
    }
  };

  /// @throws Error with code `invalid_data` if an id is no lane, or two name the same one.
  [[nodiscard]] static State learn(const Panel& panel, std::size_t season, std::size_t horizon,
                                   std::size_t embedding_dim);

  /// @throws Error with code `corrupt_file` if `learn` could not have given `state`.
  explicit Graph(State state);
  Graph(const Graph&) = delete;  // The maps below borrow from the ids.
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] std::vector<std::string> feature_names() const;

  /// (lane, feature), for the fitted lanes with these ids.
  [[nodiscard]] Array<double, 2> features(std::span<const std::string> ids) const;

  /// (series, feature), as the network reads them: the asinh of each, less its usual value.
  ///
  /// A fitted lane has the features of its training rows. Another is described by its rows in
  /// `history`, as if it alone had joined the graph. A short lane gets zeros: its features are
  /// little more than its targets, which the network would learn by heart.
  [[nodiscard]] Array<double, 2> inputs(const Panel& history) const;

 private:
  /// Sums over the lanes that leave a node, or those that enter it.
  struct Node {
    double degree = 0;
    double flow = 0;
    std::vector<double> embedding;

    void add(double mean, std::span<const double> lane_embedding);
  };
  using Nodes = std::unordered_map<std::string_view, Node>;

  struct LaneHash {
    std::size_t operator()(const Lane& lane) const;
  };

  [[nodiscard]] std::size_t n_features() const;
  void describe(Lane lane, double mean, std::span<const double> embedding,
                std::span<double> out) const;

  State state_;
  std::unordered_map<Lane, std::size_t, LaneHash> positions_;
  Nodes origins_;
  Nodes destinations_;
  std::vector<double> usual_;  ///< (feature), the mean asinh over the lanes that are not short
};

}  // namespace forepanel::lanes
