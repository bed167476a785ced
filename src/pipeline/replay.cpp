#include "pipeline/replay.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// Sums are taken over so many series and then in order, whatever the threads.
constexpr std::size_t chunk_size = 64;

class Replay {
 public:
  Replay(std::span<Track> tracks, const Appointments& appointments, const Share& share,
         const Job& job)
      : tracks_(tracks),
        appointments_(appointments),
        share_(share),
        job_(job),
        terms_(job.terms()),
        n_kept_(tracks.size()),
        tallies_((tracks.size() + chunk_size - 1) / chunk_size) {}

  /// Keeps the appointments before `moment`, or all, and takes in the outcomes up to it.
  void run_until(std::optional<Time> moment, Evidence* evidence) {
    std::vector<Evidence> gathered(evidence != nullptr ? tallies_.size() : 0,
                                   Evidence::none(terms_.n_models));
    parallel_each(tracks_.size(), chunk_size, [&](std::size_t i) {
      const bool is_grouped = !share_.groups.empty() && job_.lag(share_.panel, i) < terms_.horizon;
      run_series({share_.panel, i, is_grouped ? &share_.groups[i] : nullptr,
                  tallies_[i / chunk_size], gathered.empty() ? nullptr : &gathered[i / chunk_size]},
                 moment);
    });
    for (const Evidence& part : gathered) evidence->add(part);
  }

  [[nodiscard]] Tally tally() const {
    Tally all;
    for (const Tally& part : tallies_) all.add(part);
    return all;
  }

  [[nodiscard]] const Terms& terms() const { return terms_; }

 private:
  void run_series(const Witness& witness, std::optional<Time> until) {
    const std::size_t i = witness.series;
    Track& track = tracks_[i];
    for (std::size_t& k = n_kept_[i]; k < appointments_[i].size(); ++k) {
      const Appointment& next = appointments_[i][k];
      const Time moment = moment_after(share_.panel, i, next.origin);
      if (until && moment >= *until) break;
      track.take_in(next.origin, witness, terms_);
      const Occasion occasion{next.origin, next.clock, next.source,
                              lesson_at(job_.lessons, moment)};
      Fan fan = track.issue(next.opinions, occasion, witness, terms_);
      if (next.fan != nullptr) *next.fan = std::move(fan);
    }
    if (until) track.take_in(rows_known(share_.panel, i, *until), witness, terms_);
  }

  std::span<Track> tracks_;
  const Appointments& appointments_;
  const Share& share_;
  const Job& job_;
  Terms terms_;
  std::vector<std::size_t> n_kept_;
  std::vector<Tally> tallies_;
};

}  // namespace

Tally replay(std::span<Track> tracks, const Appointments& appointments, const Share& share,
             const Job& job) {
  Replay replay(tracks, appointments, share, job);
  replay.run_until({}, nullptr);
  return replay.tally();
}

Tally replay_teaching(std::span<Track> tracks, const Appointments& appointments, const Share& share,
                      Job& job, std::span<const Time> moments) {
  Replay replay(tracks, appointments, share, job);
  // Fans point into the lessons.
  job.lessons.reserve(job.lessons.size() + moments.size());
  for (const Time moment : moments) {
    if (job.lessons.size() > 1) {
      const Time before = job.lessons.back().moment;
      const Time steps =
          job.calendar.is_dated() ? job.calendar.floor_steps(before, moment) : moment - before;
      // Evidence fades as new evidence comes, and none does between eras.
      const RecentErrors::Pace& pace = replay.terms().pace;
      job.evidence.pass_steps(std::min(static_cast<double>(steps), pace.period), pace);
    }
    replay.run_until(moment, &job.evidence);
    job.lessons.push_back(job.evidence.teach(moment, job.horizon()));
  }
  replay.run_until({}, &job.evidence);
  return replay.tally();
}

}  // namespace forepanel
