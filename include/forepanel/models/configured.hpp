#pragma once

// Makes a `Model` of a config. A config is a struct with options (see core/options.hpp) and:
//
//   static constexpr std::string_view name, class_name, summary;
//   static constexpr bool is_shared;
//   std::size_t min_length(const Calendar&) const;
//   FittedPtr fit(const Panel&) const;
//   FittedPtr load(Reader& global, Reader& series) const;
//   void set_horizon(std::size_t);  // Optional.

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "forepanel/core/options.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// @throws Error with code `invalid_argument` if an option is out of range.
template <Configurable Config>
[[nodiscard]] ModelPtr make_model(const Config& config);

template <Configurable Config>
class Configured final : public Model {
 public:
  explicit Configured(const Config& config) : config_(checked(config)) {}

  [[nodiscard]] std::string_view name() const override { return Config::name; }
  [[nodiscard]] Value::Map options() const override { return to_options(config_); }
  [[nodiscard]] bool is_shared() const override { return Config::is_shared; }

  [[nodiscard]] std::size_t min_length(const Calendar& calendar) const override {
    return config_.min_length(calendar);
  }

  [[nodiscard]] ModelPtr for_horizon([[maybe_unused]] std::size_t horizon) const override {
    Config config = config_;
    if constexpr (requires { config.set_horizon(horizon); }) config.set_horizon(horizon);
    return make_model(config);
  }

  [[nodiscard]] FittedPtr fit(const Panel& panel) const override {
    panel.require_length(min_length(panel.calendar()), Config::name);
    return config_.fit(panel);
  }

  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const override {
    return config_.load(global, series);
  }

 private:
  Config config_;
};

template <Configurable Config>
ModelPtr make_model(const Config& config) {
  return std::make_shared<Configured<Config>>(config);
}

}  // namespace forepanel
