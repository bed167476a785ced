#include "forepanel/panel/model.hpp"

#include "forepanel/core/archive.hpp"

namespace forepanel {

void save_fitted(const FittedModel& fitted, Writer& writer) {
  Writer global;
  Writer series;
  fitted.save(global, series);
  writer.write(global.bytes());
  writer.write(series.bytes());
}

FittedPtr load_fitted(const Model& model, Reader& reader) {
  Reader global(reader.read_view());
  Reader series(reader.read_view());
  return model.load(global, series);
}

}  // namespace forepanel
