#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/pipeline/run.hpp"

namespace forepanel {
namespace {

struct GlobalBlock {
  RunOptions options;
  Table leaderboard;
  Value summary;

  static void fields(auto& self, auto&& visit) {
    visit("options", self.options);
    visit("leaderboard", self.leaderboard);
    visit("summary", self.summary);
  }
};

struct SeriesBlock {
  PanelData history;
  Table forecast;
  Notes notes;

  static void fields(auto& self, auto&& visit) {
    visit("history", self.history);
    visit("forecast", self.forecast);
    visit("notes", self.notes);
  }
};

}  // namespace

Saved Run::save() const {
  Writer global;
  Writer series;
  global.write(GlobalBlock{options, leaderboard, summary});
  series.write(SeriesBlock{history.copy_data(), forecast, notes});
  return {.kind = "run", .global = global.bytes(), .series = {series.bytes()}};
}

Run Run::load(const Saved& saved) {
  saved.expect("run");
  require_intact(saved.series.size() == 1);
  auto global = Reader(saved.global).read<GlobalBlock>();
  auto series = Reader(saved.series[0]).read<SeriesBlock>();
  return {std::move(global.options),  Panel(std::move(series.history)),
          std::move(series.forecast), std::move(global.leaderboard),
          std::move(series.notes),    std::move(global.summary)};
}

}  // namespace forepanel
