#include "pipeline/job.hpp"

#include <algorithm>

#include "forepanel/core/archive.hpp"
#include "pipeline/fan.hpp"

namespace forepanel {
namespace {

/// The members of a job that are plain data.
template <class Whole>
struct JobRecord {
  Whole job;

  static void fields(auto& self, auto&& visit) {
    visit("options", self.job.options);
    visit("calendar", self.job.calendar);
    visit("group_columns", self.job.group_columns);
    visit("sample_limit", self.job.sample_limit);
    visit("last", self.job.last);
    visit("clock", self.job.clock);
    visit("role", self.job.role);
    visit("routing", self.job.routing);
    visit("shares_clock", self.job.shares_clock);
    visit("ranked", self.job.ranked);
    visit("lessons", self.job.lessons);
    visit("evidence", self.job.evidence);
  }
};

void save_fits(const std::vector<SharedFits>& by_member, Writer& writer) {
  writer.write(!by_member.empty());
  for (const SharedFits& shared : by_member) {
    writer.write(shared.moments);
    writer.write(shared.unserved.reason);
    for (const FittedPtr& fitted : shared.fits) save_fitted(*fitted, writer);
  }
}

std::vector<SharedFits> load_fits(const Setup& setup, std::size_t horizon, Reader& reader) {
  std::vector<SharedFits> by_member(reader.read<bool>() ? setup.members.size() : 0);
  for (std::size_t m = 0; m < by_member.size(); ++m) {
    SharedFits& shared = by_member[m];
    reader.read(shared.moments);
    reader.read(shared.unserved.reason);
    const ModelPtr model = setup.members[m].model->for_horizon(horizon);
    while (shared.fits.size() < shared.moments.size()) {
      shared.fits.push_back(load_fitted(*model, reader));
    }
  }
  return by_member;
}

}  // namespace

Terms Job::terms() const {
  return {.n_models = setup.members.size(),
          .horizon = horizon(),
          .total_steps = static_cast<std::size_t>(options.total_steps.value_or(0)),
          .scores = interval_scores(options.level),
          .allow_negative = options.allow_negative,
          .seed = static_cast<std::uint64_t>(options.seed)};
}

std::vector<double> Job::coverages() const {
  std::vector<double> coverages = options.level;
  std::ranges::sort(coverages);
  coverages.erase(std::unique(coverages.begin(), coverages.end()), coverages.end());
  return coverages;
}

std::vector<std::string> Job::labels() const {
  std::vector<std::string> labels;
  if (setup.members.size() > 1) labels.emplace_back(combination_label);
  for (const Member& member : setup.members) labels.push_back(member.label);
  return labels;
}

std::size_t Job::lag(const Panel& panel, std::size_t series) const {
  if (!calendar.is_dated()) return 0;
  return static_cast<std::size_t>(
      std::max<std::int64_t>(calendar.floor_steps(panel.last_time(series), last), 0));
}

void Job::save(Writer& writer) const {
  writer.write(JobRecord<const Job&>{*this});
  setup.save(writer);
  save_fits(backtest_fits, writer);
  save_fits(fits, writer);
}

Job Job::load(Reader& reader) {
  Job job;
  JobRecord<Job&> record{job};
  reader.read(record);
  job.setup = Setup::load(reader);
  const std::size_t n_models = job.setup.members.size();
  require_intact(
      job.options.horizon >= 1 && !job.lessons.empty() && job.evidence.is_intact(n_models) &&
      std::ranges::all_of(job.lessons, [&](const Lesson& one) { return one.is_intact(n_models); }));
  job.backtest_fits = load_fits(job.setup, job.setup.plan.horizon, reader);
  job.fits = load_fits(job.setup, job.horizon(), reader);
  require_intact(job.fits.size() == n_models);
  return job;
}

Share Share::select(std::span<const std::size_t> series) const {
  Share share{panel.select(series), future.select(series), {}};
  for (std::size_t k = 0; k < series.size() && !groups.empty(); ++k) {
    share.groups.push_back(groups[series[k]]);
  }
  return share;
}

}  // namespace forepanel
