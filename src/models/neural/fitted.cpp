#include "models/neural/fitted.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "models/neural/explain.hpp"
#include "models/neural/learned_quantiles.hpp"
#include "models/neural/outputs.hpp"
#include "models/neural/prediction.hpp"

namespace forepanel::neural {
namespace {

constexpr double most_parameters = 5e7;
constexpr double most_batch_cells = 2e8;

Notes padding_notes(const Encoder& encoder, const Panel& history) {
  Notes notes;
  for (std::size_t i = 0; i < history.n_series(); ++i) {
    if (history.length(i) >= encoder.lags) continue;
    notes.push_back({history.id(i), "padded",
                     concat(NeuralPanel::name, " reads ", encoder.lags, " lags but the series has ",
                            count_of(history.length(i), "value"), "; the rest were padded")});
  }
  return notes;
}

class Fitted final : public FittedNeuralPanel {
 public:
  Fitted(std::shared_ptr<const Learned> learned, std::vector<SeriesState> series, Notes notes)
      : learned_(std::move(learned)), series_(std::move(series)), notes_(std::move(notes)) {}

  [[nodiscard]] Forecast forecast(std::size_t horizon, const Future& future) const override {
    const ThreadLimit limit(learned_->config.threads);
    Prediction prediction = predict(*learned_, series_, horizon, future);
    std::vector<std::uint64_t> keys(series_.size());
    std::ranges::transform(series_, keys.begin(), &SeriesState::key);
    return forecast_from_quantiles(std::move(keys), std::move(prediction.mean),
                                   learned_->config.levels(), std::move(prediction.quantiles));
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    require(new_rows.n_series() == series_.size(), "the new rows have ", new_rows.n_series(),
            " series, but the model has ", series_.size());
    new_rows.require_complete(NeuralPanel::name);
    const Encoder& encoder = learned_->encoder;
    const ThreadLimit limit(learned_->config.threads);
    const std::vector<std::size_t> columns = learned_->covariates.columns_in(new_rows);
    std::vector<SeriesState> series(series_.size());
    parallel_each(series.size(), grain_for(encoder.memory()), [&](std::size_t i) {
      series[i] = series_[i];
      series[i].advance(*learned_, new_rows, columns, i);
    });
    return std::make_shared<Fitted>(learned_, std::move(series), notes_);
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    return serve_with(history, {});
  }

  [[nodiscard]] std::shared_ptr<const FittedNeuralPanel> serve_with(
      const Panel& history, const Array<double, 2>& statics) const override {
    history.require_length(1, NeuralPanel::name);
    history.require_complete(NeuralPanel::name);
    const ThreadLimit limit(learned_->config.threads);
    const auto all_statics = static_inputs(history, learned_->config.static_covariates, statics);
    return neural::serve(learned_, history, remainder_of(history, learned_->components),
                         {learned_->covariates, history, all_statics});
  }

  [[nodiscard]] Breakdown explain(const Origins& origins, std::size_t horizon,
                                  const Future& future) const override {
    const ThreadLimit limit(learned_->config.threads);
    return neural::explain(*learned_, series_, origins, horizon, future);
  }

  [[nodiscard]] Breakdown explain_history(const Panel& history) const override {
    const ThreadLimit limit(learned_->config.threads);
    return neural::explain_history(*learned_, series_, history);
  }

  [[nodiscard]] Notes notes() const override { return notes_; }

  void save(Writer& global, Writer& series) const override {
    global.write(learned_->encoder);
    global.write(learned_->network.parameters());
    global.write(learned_->covariates);
    global.write(learned_->pooled_target);
    global.write(learned_->components.has_value());
    if (const auto& components = learned_->components) components->save(global);
    series.write(series_);
    series.write(notes_);
  }

 private:
  std::shared_ptr<const Learned> learned_;
  std::vector<SeriesState> series_;
  Notes notes_;
};

}  // namespace

Architecture architecture_of(const NeuralPanel& config, const Encoder& encoder,
                             const CovariateEncoder& covariates) {
  const Outputs outputs(config);
  const std::size_t ar_inputs = encoder.n_inputs() + covariates.statics.size();
  Architecture architecture{{.widths = {ar_inputs}}};
  if (encoder.lags > 0 && !config.ar_layers.empty()) {
    std::ranges::copy(config.ar_layers, std::back_inserter(architecture.front().widths));
    architecture.push_back({.widths = {encoder.n_inputs(), outputs.horizon()}});
  }
  architecture.front().widths.push_back(outputs.size());
  if (!covariates.lagged.empty()) {
    Branch branch{.first_input = ar_inputs, .widths = {covariates.n_lagged_inputs()}};
    std::ranges::copy(config.lagged_reg_layers, std::back_inserter(branch.widths));
    branch.widths.push_back(outputs.size());
    architecture.push_back(std::move(branch));
  }

  require(count_parameters(architecture) <= most_parameters,
          "the network would have more than 50 million weights; lower `n_lags`, `n_forecasts` "
          "or `ar_layers`, or learn fewer `quantiles`");
  double cells = 0;
  for (const Branch& branch : architecture) {
    for (const auto width : branch.widths) cells += static_cast<double>(width) * config.batch_size;
  }
  require(cells <= most_batch_cells,
          "one batch would hold more than 200 million numbers; lower `batch_size`");
  return architecture;
}

std::shared_ptr<const FittedNeuralPanel> serve(std::shared_ptr<const Learned> learned,
                                               const Panel& history, const Panel& remainder,
                                               const PanelCovariates& covariates) {
  const Encoder& encoder = learned->encoder;
  std::vector<SeriesState> series(history.n_series());
  parallel_each(series.size(), grain_for(encoder.memory()), [&](std::size_t i) {
    series[i] = SeriesState::of(*learned, history, remainder, covariates, i);
  });
  Notes notes = padding_notes(encoder, history);
  return std::make_shared<Fitted>(std::move(learned), std::move(series), std::move(notes));
}

FittedPtr load(const NeuralPanel& config, Reader& global, Reader& series) {
  const auto encoder = global.read<Encoder>();
  const auto parameters = global.read<std::vector<float>>();
  const auto covariates = global.read<CovariateEncoder>();
  require_intact(encoder.is_valid() && covariates.is_valid() && encoder.lags <= parameters.size());
  const Architecture architecture = architecture_of(config, encoder, covariates);
  require_intact(count_parameters(architecture) == static_cast<double>(parameters.size()));
  auto learned = std::make_shared<Learned>(
      Learned{config, encoder, covariates, {}, {}, Network(architecture)});
  learned->network.set_parameters(parameters);
  global.read(learned->pooled_target);
  if (global.read<bool>()) learned->components = Components::load(global);

  auto states = series.read<std::vector<SeriesState>>();
  for (const SeriesState& state : states) state.check_intact(*learned);
  return std::make_shared<Fitted>(std::move(learned), std::move(states), series.read<Notes>());
}

}  // namespace forepanel::neural
