#include "forepanel/pipeline/parts.hpp"

#include <nanobind/stl/filesystem.h>

#include "support.hpp"

namespace forepanel::bindings {

void bind_parts(nb::module_& m) {
  nb::class_<Survey>(m, "Survey")
      .def("__init__",
           [](Survey* self, const Rows& rows, const nb::dict& given) {
             const auto options = from_options<RunOptions>(to_options(given));
             new (self) Survey(work([&] { return Survey(rows, options); }));
           })
      .def("add", &Survey::add)
      .def_prop_ro("routing", &Survey::routing)
      .def("save", &Survey::save)
      .def_static("load", &Survey::load);

  nb::class_<Routing>(m, "Routing")
      .def_ro("n_parts", &Routing::n_parts)
      .def("parts_of",
           [](const Routing& self, const std::vector<std::string>& ids) {
             std::vector<std::uint16_t> parts;
             parts.reserve(ids.size());
             for (const std::string& id : ids) {
               parts.push_back(static_cast<std::uint16_t>(self.part_of(id)));
             }
             return to_numpy(std::move(parts));
           })
      .def("__getstate__",
           [](const Routing& self) {
             return nb::make_tuple(self.seed, self.lead_limit, self.n_parts);
           })
      .def("__setstate__", [](Routing& self, const nb::tuple& state) {
        new (&self) Routing{nb::cast<std::int64_t>(state[0]), nb::cast<std::uint64_t>(state[1]),
                            nb::cast<std::uint64_t>(state[2])};
      });

  nb::class_<Brief>(m, "Brief")
      .def(nb::init<const Run&>(), nb::call_guard<Work>())
      .def(
          "follow",
          [](const Brief& self, const Rows* rows, const Rows* future, const Groups* groups) {
            const Rows none;
            return self.follow(rows != nullptr ? *rows : none, {future, groups});
          },
          "rows"_a.none(), "future"_a.none(), "groups"_a.none(), nb::call_guard<Work>())
      .def("resume", &Brief::resume, nb::call_guard<Work>())
      .def("refit", &Brief::refit, nb::call_guard<Work>())
      .def("save", &Brief::save, nb::call_guard<Work>())
      .def_static("load", &Brief::load, nb::call_guard<Work>());

  nb::class_<Digest>(m, "Digest")
      .def(nb::init<const Run&>(), nb::call_guard<Work>())
      .def("add", &Digest::add, nb::call_guard<Work>())
      .def("save", &Digest::save, nb::call_guard<Work>())
      .def_static("load", &Digest::load, nb::call_guard<Work>());

  m.def("write_atomically", [](const std::filesystem::path& path, const nb::bytes& data) {
    const std::string_view bytes(data.c_str(), data.size());
    work([&] { write_atomically(path, bytes); });
  });
}

}  // namespace forepanel::bindings
