#include <nanobind/stl/filesystem.h>

#include <array>
#include <exception>

#include "forepanel/core/saved.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// `forepanel.errors.from_core` picks the Python class.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  constexpr std::array codes = {
      "invalid_argument", "invalid_data",         "too_short",  "fit_failed",   "unsupported",
      "calibration",      "insufficient_samples", "misaligned", "corrupt_file", "io",
      "cancelled"};
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (error.code == ErrorCode::cancelled && PyErr_Occurred() != nullptr) return;
    const std::string_view text = error.what();
    const nb::object exception =
        nb::module_::import_("forepanel.errors")
            .attr("from_core")(
                codes.at(static_cast<std::size_t>(error.code)),
                nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace"),
                error.series, error.ids, to_python(Value(error.details)));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

}  // namespace

void bind_core(nb::module_& m) {
  nb::register_exception_translator(translate);
  m.def("available_threads", &available_threads);

  nb::class_<Saved>(m, "Saved")
      .def_rw("kind", &Saved::kind)
      .def_prop_rw(
          "labels", [](const Saved& self) { return to_python(self.labels); },
          [](Saved& self, nb::handle labels) { self.labels = to_value(labels); })
      .def("to_bytes",
           [](const Saved& self) {
             const std::string bytes = work([&] { return self.to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    const std::string_view view(bytes.c_str(), bytes.size());
                    return work([&] { return Saved::from_bytes(view); });
                  })
      .def(
          "write",
          [](const Saved& self, const std::filesystem::path& path) {
            write_atomically(path, self.to_bytes());
          },
          nb::call_guard<Work>())
      .def_static(
          "read",
          [](const std::filesystem::path& path) { return Saved::from_bytes(read_bytes(path)); },
          nb::call_guard<Work>());
}

}  // namespace forepanel::bindings
