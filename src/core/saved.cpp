#include "forepanel/core/saved.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include "forepanel/core/archive.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

/// As in PNG, the high byte and the line ends expose a transfer in text mode.
constexpr std::string_view magic = "\211FPL\r\n\032\n";

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_on(std::string_view action, const std::filesystem::path& path,
                          std::error_code cause) {
  Error error(ErrorCode::io, concat("cannot ", action, " ", path.string(), ": ", cause.message()));
  error.details = {{"errno", cause.value()}};
  throw std::move(error);
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_to_disk(const std::filesystem::path& path, std::string_view bytes) {
  const File file(std::fopen(path.string().c_str(), "wbx"));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0) {
    return last_error();
  }
#ifdef _WIN32
  const int status = _commit(_fileno(file.get()));
#else
  const int status = fsync(fileno(file.get()));
#endif
  return status == 0 ? std::error_code() : last_error();
}

}  // namespace

std::string Saved::to_bytes() const {
  // The layout of `Writer::write(*this)`, without its copies of the series blocks.
  Writer head;
  head.write(format_version);
  head.write(std::uint64_t{4});
  const auto add_member = [&](const std::string& name, const auto& member) {
    Writer own;
    own.write(member);
    head.write(name);
    head.write(own.bytes());
  };
  add_member("kind", kind);
  add_member("global", global);
  add_member("labels", labels);
  std::uint64_t size = sizeof(std::uint64_t);
  for (const std::string& block : series) size += sizeof(std::uint64_t) + block.size();
  head.write(std::string("series"));
  head.write(size);

  std::string bytes = concat(magic, head.bytes());
  bytes.reserve(bytes.size() + size + sizeof(std::uint64_t));
  const auto add_number = [&](std::uint64_t number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  add_number(series.size());
  for (const std::string& block : series) {
    add_number(block.size());
    bytes += block;
  }
  add_number(stable_hash(std::string_view(bytes).substr(magic.size())));
  return bytes;
}

Saved Saved::from_bytes(std::string_view bytes) {
  constexpr std::string_view altered = "the file is truncated or altered; restore or recreate it";
  if (!magic.starts_with(bytes.substr(0, magic.size()))) {
    fail(ErrorCode::corrupt_file, "this is not a forepanel file");
  }
  if (bytes.size() < magic.size() + sizeof(format_version) + sizeof(std::uint64_t)) {
    fail(ErrorCode::corrupt_file, altered);
  }
  bytes.remove_prefix(magic.size());
  const std::string_view body = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  Reader reader(body);
  if (const auto version = reader.read<std::uint32_t>(); version > format_version) {
    fail(ErrorCode::corrupt_file, "this file has format version ", version,
         ", and this forepanel reads up to ", format_version, "; upgrade forepanel");
  }
  if (Reader(bytes.substr(body.size())).read<std::uint64_t>() != stable_hash(body)) {
    fail(ErrorCode::corrupt_file, altered);
  }
  return reader.read<Saved>();
}

void Saved::expect(std::string_view expected_kind) const {
  require(kind == expected_kind, "the file holds a ", kind, ", not a ", expected_kind);
}

void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::path draft = path;
  draft += concat(".", std::random_device()(), ".tmp");
  std::error_code cause = write_to_disk(draft, bytes);
  if (!cause) std::filesystem::rename(draft, path, cause);
  if (!cause) return;
  std::error_code ignored;
  std::filesystem::remove(draft, ignored);
  fail_on("write", path, cause);
}

std::string read_bytes(const std::filesystem::path& path) {
  std::error_code cause;
  const auto size = static_cast<std::size_t>(std::filesystem::file_size(path, cause));
  if (cause) fail_on("read", path, cause);
  std::string bytes(size, '\0');
  const File file(std::fopen(path.string().c_str(), "rb"));
  if (!file || std::fread(bytes.data(), 1, size, file.get()) != size) {
    fail_on("read", path, last_error());
  }
  return bytes;
}

}  // namespace forepanel
