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

/// Windows names its files in UTF-16; a narrow name would lose what its code page lacks.
File open_file(const std::filesystem::path& path, std::string_view mode) {
  const std::filesystem::path::string_type native_mode(mode.begin(), mode.end());
#ifdef _WIN32
  return File(_wfopen(path.c_str(), native_mode.c_str()));
#else
  return File(std::fopen(path.c_str(), native_mode.c_str()));
#endif
}

[[noreturn]] void fail_on(std::string_view action, const std::filesystem::path& path,
                          std::error_code cause) {
  const std::u8string name = path.u8string();
  Error error(ErrorCode::io, concat("cannot ", action, " ", std::string(name.begin(), name.end()),
                                    ": ", cause.message()));
  error.details = {{"errno", cause.value()}};
  throw std::move(error);
}

std::error_code last_error() { return {errno, std::generic_category()}; }

/// Writes a new file that is to take the place of `old`, and so is no more open to others.
std::error_code write_to_disk(const std::filesystem::path& path, std::string_view bytes,
                              const std::filesystem::path& old) {
  const File file = open_file(path, "wbx");
  if (!file) return last_error();
  std::error_code ignored;  // Some file systems have no permissions.
  if (const auto before = std::filesystem::status(old, ignored); is_regular_file(before)) {
    std::filesystem::permissions(path, before.permissions(), ignored);
  }
  if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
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
  constexpr std::size_t room_for_labels = std::size_t{1} << 16U;
  std::size_t size = global.size() + room_for_labels;
  for (const std::string& block : series) size += sizeof(std::uint64_t) + block.size();
  Writer writer;
  writer.reserve(size);
  for (const char byte : magic) writer.write(byte);
  writer.write(format_version);
  writer.write(*this);
  writer.write(stable_hash(std::string_view(writer.bytes()).substr(magic.size())));
  return writer.take();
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
  std::error_code cause = write_to_disk(draft, bytes, path);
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
  std::string bytes;
  bytes.reserve(size);
  prefer_huge_pages(bytes.data(), size);
  bytes.resize(size);
  const File file = open_file(path, "rb");
  if (!file || std::fread(bytes.data(), 1, size, file.get()) != size) {
    fail_on("read", path, last_error());
  }
  return bytes;
}

}  // namespace forepanel
