#include <optional>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "pipeline/intact.hpp"
#include "pipeline/state.hpp"

namespace forepanel {
namespace {

/// What follows the job in the global block.
template <class Whole>
struct GlobalRecord {
  Whole run;

  static void fields(auto& self, auto&& visit) {
    visit("tally", self.run.tally);
    visit("latest_update", self.run.latest_update);
    visit("is_fresh", self.run.is_fresh);
    visit("census", self.run.census);
    visit("leaderboard", self.run.leaderboard);
    visit("newcomers", self.run.newcomers);
  }
};

/// The first series block. Each `Block` follows in one of its own.
struct RowsRecord {
  PanelData history;
  std::vector<std::string> groups;
  Notes notes;
  KeptRows kept;

  static void fields(auto& self, auto&& visit) {
    visit("history", self.history);
    visit("groups", self.groups);
    visit("notes", self.notes);
    visit("kept", self.kept);
  }
};

}  // namespace

Saved save_state(const RunState& run, bool with_job) {
  const ThreadLimit limit(run.job.options.threads);
  Writer global;
  if (with_job) run.job.save(global);
  global.write(GlobalRecord<const RunState&>{run});
  Saved saved{.global = global.take()};
  saved.series.resize(1 + run.blocks.size());
  parallel_for(saved.series.size(), [&](std::size_t k) {
    Writer writer;
    if (k == 0) {
      writer.write(RowsRecord{run.history.copy_data(), run.groups, run.notes, run.kept});
    } else {
      run.blocks[k - 1].save(writer);
    }
    saved.series[k] = writer.take();
  });
  return saved;
}

RunState load_state(const Saved& saved, const Job* job) {
  require_intact(!saved.series.empty());
  Reader global(saved.global);
  auto rows = Reader(saved.series[0]).read<RowsRecord>();
  auto run = RunState{.job = job != nullptr ? *job : Job::load(global),
                      .history = Panel(std::move(rows.history)),
                      .groups = std::move(rows.groups),
                      .notes = std::move(rows.notes),
                      .kept = std::move(rows.kept)};
  GlobalRecord<RunState&> record{run};
  global.read(record);
  run.blocks.resize(saved.series.size() - 1);
  parallel_for(run.blocks.size(), [&](std::size_t k) {
    Reader reader(saved.series[k + 1]);
    run.blocks[k] = Block::load(reader, run.job, run.history);
  });
  require_intact(is_intact(run));
  return run;
}

Saved Run::save() const {
  Saved saved = save_state(*state_, !state_->is_part());
  saved.kind = state_->is_part() ? "part" : "run";
  return saved;
}

Run Run::load(const Saved& saved) {
  saved.expect("run");
  auto run = std::make_shared<RunState>(load_state(saved, nullptr));
  require_intact(!run->is_part());
  return Run(std::move(run));
}

}  // namespace forepanel
