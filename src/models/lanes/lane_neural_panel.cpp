#include "forepanel/models/lanes/lane_neural_panel.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/models/lanes/donors.hpp"
#include "models/lanes/graph.hpp"

namespace forepanel {
namespace {

class FittedLanes final : public FittedModel, public Explainable {
 public:
  FittedLanes(std::shared_ptr<const lanes::Graph> graph, FittedPtr network)
      : graph_(std::move(graph)), network_(std::move(network)) {}

  [[nodiscard]] const lanes::Graph& graph() const { return *graph_; }

  [[nodiscard]] Forecast forecast(std::size_t horizon, const Future& future) const override {
    return network_->forecast(horizon, future);
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    return std::make_shared<FittedLanes>(graph_, network_->advance(new_rows));
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    history.require_length(1, LaneNeuralPanel::name);
    history.require_complete(LaneNeuralPanel::name);
    return std::make_shared<FittedLanes>(graph_,
                                         network().serve_with(history, graph_->inputs(history)));
  }

  [[nodiscard]] Breakdown explain(const Origins& origins, std::size_t horizon,
                                  const Future& future) const override {
    return network().explain(origins, horizon, future);
  }

  [[nodiscard]] Breakdown explain_history(const Panel& history) const override {
    return network().explain_history(history);
  }

  [[nodiscard]] Notes notes() const override { return network_->notes(); }

  void save(Writer& global, Writer& series) const override {
    global.write(graph_->state());
    network_->save(global, series);
  }

 private:
  [[nodiscard]] const FittedNeuralPanel& network() const {
    return dynamic_cast<const FittedNeuralPanel&>(*network_);
  }

  std::shared_ptr<const lanes::Graph> graph_;
  FittedPtr network_;
};

void require_lanes(const Forecaster& forecaster) {
  if (forecaster.model()->name() == LaneNeuralPanel::name) return;
  fail(ErrorCode::unsupported, forecaster.model()->name(), " knows no lanes; fit ",
       LaneNeuralPanel::name);
}

/// `future`, with zeros for the lanes whose forecast is not read, so that they need no rows.
Future excuse_unread(const Future& future, const std::vector<std::string>& columns,
                     const std::vector<bool>& is_read, std::size_t horizon) {
  if (columns.empty()) return future;
  PanelData data{.ids = std::vector<std::string>(is_read.size()),
                 .starts = std::vector<Time>(is_read.size()),
                 .offsets = {0}};
  for (const std::string& name : columns) data.covariates.push_back({.name = name});
  for (std::size_t i = 0; i < is_read.size(); ++i) {
    std::size_t steps = horizon;  // An event may act from beyond the horizon.
    for (const std::string& name : columns) steps = std::max(steps, future.values(name, i).size());
    for (Covariate& column : data.covariates) {
      for (std::size_t step = 0; step < steps; ++step) {
        column.values.push_back(is_read[i] ? future.value(column.name, i, step) : 0);
      }
    }
    data.offsets.push_back(std::ssize(data.covariates.front().values));
  }
  data.values.resize(data.covariates.front().values.size());
  return Future::of(Panel(std::move(data)), horizon);
}

}  // namespace

FittedPtr LaneNeuralPanel::fit(const Panel& panel) const {
  panel.require_length(1, name);
  panel.require_complete(name);
  const ThreadLimit limit(neural.threads);
  auto graph = std::make_shared<const lanes::Graph>(lanes::Graph::learn(
      panel, panel.calendar().season_or(neural.season_length),
      static_cast<std::size_t>(neural.n_forecasts), static_cast<std::size_t>(embedding_dim)));
  FittedPtr network = neural.fit_with(panel, graph->inputs(panel));
  return std::make_shared<FittedLanes>(std::move(graph), std::move(network));
}

FittedPtr LaneNeuralPanel::load(Reader& global, Reader& series) const {
  auto graph = std::make_shared<const lanes::Graph>(global.read<lanes::Graph::State>());
  return std::make_shared<FittedLanes>(std::move(graph), neural.load(global, series));
}

LanePrediction predict_for_lanes(const Forecaster& forecaster, std::int64_t horizon,
                                 std::span<const std::string> ids, const Future& future,
                                 std::span<const double> levels) {
  require_lanes(forecaster);
  const auto config = from_options<LaneNeuralPanel>(forecaster.model()->options());
  const std::vector<std::string> columns = config.neural.components.columns();
  const LaneDonors donors(forecaster.origins(), ids);
  const std::size_t steps = checked_horizon(horizon, forecaster.origins().n_series());
  const Forecast fitted =
      forecaster.forecast(horizon, excuse_unread(future, columns, donors.lanes_read(), steps));
  return {to_table(donors.origins(), donors.lend(fitted), levels), donors.notes()};
}

Table lane_features(const Forecaster& forecaster) {
  require_lanes(forecaster);
  const lanes::Graph& graph = dynamic_cast<const FittedLanes&>(*forecaster.fitted()).graph();
  const Array<double, 2> features = graph.features(forecaster.origins().ids);
  Table table = forecaster.origins().future_rows(1);
  table.columns.resize(1);
  const std::vector<std::string> names = graph.feature_names();
  for (std::size_t k = 0; k < names.size(); ++k) {
    std::vector<double> column(features.extent(0));
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = features(i, k);
    table.add_reals(names[k], std::move(column));
  }
  return table;
}

}  // namespace forepanel
