#include "forepanel/panel/note.hpp"

#include <algorithm>

namespace forepanel {

Table to_table(const Notes& notes) {
  Table table;
  std::vector<std::string> texts(notes.size());
  const auto add = [&](const char* name, std::string Note::* member) {
    std::ranges::transform(notes, texts.begin(), member);
    table.add_texts(name, texts);
  };
  add("id", &Note::id);
  table.columns.back().kind = Column::Kind::series;
  add("code", &Note::code);
  add("message", &Note::message);
  return table;
}

}  // namespace forepanel
