#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pipeline/job.hpp"
#include "pipeline/track.hpp"

namespace forepanel {

/// A forecast that a series' track is to issue.
struct Appointment {
  std::size_t origin;  ///< The rows that it sees.
  Time clock;
  Source source;
  View<const Opinion, 2> opinions;
  Fan* fan = nullptr;  ///< Where the forecast goes too, if anywhere.
};

/// (series), each oldest first.
using Appointments = std::vector<std::vector<Appointment>>;

/// Takes each track through its appointments, with the lessons that the job had by then.
[[nodiscard]] Tally replay(std::span<Track> tracks, const Appointments& appointments,
                           const Share& share, const Job& job);

/// The same for the series that teach the job. They move in step, and at each of the ascending
/// `moments` the job draws a lesson from all outcomes up to it.
[[nodiscard]] Tally replay_teaching(std::span<Track> tracks, const Appointments& appointments,
                                    const Share& share, Job& job, std::span<const Time> moments);

}  // namespace forepanel
