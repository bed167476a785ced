// Tracks are saved a member at a time, so that the records within them name their own members once
// for a block, not once for each series.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "pipeline/track.hpp"

namespace forepanel {
namespace {

/// Writes as the record that it points to.
template <class T>
struct Borrowed {
  const T* record;

  static void fields(auto& self, auto&& visit) { T::fields(*self.record, visit); }
};

/// Visits the members of a track that are records. `open` and `Track::fields` have the rest.
void for_each_record(const auto& visit) {
  visit(&Track::losses);
  visit(&Track::errors);
  visit(&Track::total_errors);
  visit(&Track::in_backtests);
  visit(&Track::since_issue);
}

}  // namespace

void save_tracks(const std::vector<Track>& tracks, Writer& writer) {
  writer.write(tracks);
  for_each_record([&]<class T>(T Track::* member) {
    std::vector<Borrowed<T>> column;
    column.reserve(tracks.size());
    for (const Track& track : tracks) column.push_back({&(track.*member)});
    writer.write(column);
  });
  std::vector<Borrowed<OpenForecast>> open;
  std::vector<std::uint64_t> owners;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    for (const OpenForecast& one : tracks[i].open) open.push_back({&one});
    owners.resize(open.size(), i);
  }
  writer.write(open);
  writer.write(owners);
}

std::vector<Track> load_tracks(Reader& reader) {
  auto tracks = reader.read<std::vector<Track>>();
  for_each_record([&]<class T>(T Track::* member) {
    auto column = reader.read<std::vector<T>>();
    require_intact(column.size() == tracks.size());
    for (std::size_t i = 0; i < tracks.size(); ++i) tracks[i].*member = std::move(column[i]);
  });
  auto open = reader.read<std::vector<OpenForecast>>();
  const auto owners = reader.read<std::vector<std::uint64_t>>();
  require_intact(owners.size() == open.size());
  for (std::size_t k = 0; k < open.size(); ++k) {
    require_intact(owners[k] < tracks.size());
    tracks[owners[k]].open.push_back(std::move(open[k]));
  }
  return tracks;
}

bool Track::is_intact(std::size_t n_rows, const Terms& terms) const {
  const auto is_whole = [&](const OpenForecast& one) {
    const std::size_t steps = terms.horizon - one.n_forgotten;
    const bool has_total = terms.total_steps > 0;
    return one.origin <= n_rows && n_rows - one.origin < terms.horizon &&
           one.n_forgotten <= n_rows - one.origin && one.source == Source::issued &&
           static_cast<std::size_t>(one.kind) < n_series_kinds &&
           one.told.shape() == Shape<2>{steps, n_points + terms.scores.size()} &&
           one.reaches.shape() == Shape<2>{steps, OpenForecast::n_reaches} &&
           (one.offsets.empty() ||
            one.offsets.shape() == Shape<3>{steps, n_points, terms.n_models}) &&
           (one.signs.empty() || one.signs.size() == steps * Signs::count) &&
           one.total.size() == (has_total ? 1 + terms.scores.size() : 0) &&
           one.total_signs.size() == (has_total ? Signs::count : 0);
  };
  return n_seen == n_rows && !open.empty() && open.back().origin == n_rows &&
         std::ranges::all_of(open, is_whole) && weights.size() == terms.n_models &&
         (losses.sums.empty() || losses.sums.size() == n_points * terms.n_models);
}

}  // namespace forepanel
