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

Saved Run::save() const {
  const RunState& run = *state_;
  const ThreadLimit limit(options().threads);
  Writer global;
  run.job.save(global);
  global.write(GlobalRecord<const RunState&>{run});
  Saved saved{.kind = "run", .global = global.take()};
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

Run Run::load(const Saved& saved) {
  saved.expect("run");
  require_intact(saved.series.size() >= 2);
  Reader global(saved.global);
  auto rows = Reader(saved.series[0]).read<RowsRecord>();
  auto run = std::make_shared<RunState>(RunState{.job = Job::load(global),
                                                 .history = Panel(std::move(rows.history)),
                                                 .groups = std::move(rows.groups),
                                                 .notes = std::move(rows.notes),
                                                 .kept = std::move(rows.kept)});
  GlobalRecord<RunState&> record{*run};
  global.read(record);
  run->blocks.resize(saved.series.size() - 1);
  parallel_for(run->blocks.size(), [&](std::size_t k) {
    Reader reader(saved.series[k + 1]);
    run->blocks[k] = Block::load(reader, run->job, run->history);
  });
  require_intact(is_intact(*run));
  return Run(std::move(run));
}

}  // namespace forepanel
