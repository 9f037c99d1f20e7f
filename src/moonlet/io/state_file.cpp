#include "moonlet/io/state_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/io/atomic_file.hpp"
#include "moonlet/io/mapped_file.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/train/state_bytes.hpp"

namespace moonlet {
namespace {

std::uint32_t extend_crc(std::uint32_t crc, std::string_view bytes) {
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

void write_state(const std::filesystem::path& file, const Serialize& list) {
  AtomicFile out(file);
  std::uint32_t crc = 0;
  for_each_piece(list, [&](std::span<char> piece) {
    const std::string_view bytes(piece.data(), piece.size());
    crc = extend_crc(crc, bytes);
    out.write(bytes);
  });
  out.write({reinterpret_cast<const char*>(&crc), sizeof crc});
  out.commit();
}

bool read_state(const std::filesystem::path& file, const Serialize& list) {
  const MappedFile mapped(file);
  std::string_view rest = mapped.bytes();
  std::uint32_t crc = 0;
  if (rest.size() <= sizeof crc) return false;
  std::memcpy(&crc, &rest[rest.size() - sizeof crc], sizeof crc);
  rest.remove_suffix(sizeof crc);
  if (extend_crc(0, rest) != crc) return false;

  try {
    unpack_state(rest, list, printable(file.string()) + ": another build of moonlet wrote this.");
  } catch (const Error& error) {
    throw Error(error.message() +
                if_offered(" Pass " + option("restart") + ".", " Delete its folder."));
  }
  return true;
}

std::string fingerprint(const Serialize& list) {
  std::uint64_t hash = 0;
  for_each_piece(list, [&](std::span<char> piece) {
    hash = hash * 0x9E3779B97F4A7C15 + std::hash<std::string_view>()({piece.data(), piece.size()});
  });
  return std::to_string(hash);
}

}  // namespace moonlet
