#include "moonlet/fit/rows/shuffled_file.hpp"

#include <algorithm>

#include "moonlet/base/rounding.hpp"

namespace moonlet {

ShuffledFile::ShuffledFile(std::size_t records, std::size_t record_bytes, std::size_t buffer_bytes,
                           Random random)
    : records_(records),
      record_bytes_(record_bytes),
      runs_(std::max<std::size_t>(
          1, divide_up(records, std::clamp<std::size_t>(buffer_bytes / record_bytes, 1, 1 << 30)))),
      random_(random) {}

void ShuffledFile::start_run() {
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(run_length(0) * record_bytes_);
  // A stretch may be too short to reach every run, so neighbours must not come from one region.
  run_ = Shuffle(static_cast<std::uint32_t>(runs_), random_)(runs_written_);
  order_.emplace(static_cast<std::uint32_t>(run_length(run_)), random_.stream(run_));
}

void ShuffledFile::end_run() {
  file_.write(run_offset(run_), {buffer_.get(), filled_ * record_bytes_});
  order_.reset();
  filled_ = 0;
  if (++runs_written_ == runs_) buffer_.reset();
}

/// Calls `visit(offset, bytes)`.
template <class Visit>
void ShuffledFile::for_each_slice(std::size_t first, std::size_t count, std::uint32_t key,
                                  const Visit& visit) const {
  for (std::size_t position = first; position < first + std::min(count, runs_); ++position) {
    const std::size_t run = position % runs_;
    const std::size_t length = run_length(run);
    const std::size_t before = taken_from(run, first);
    const std::size_t taken = taken_from(run, first + count) - before;
    const std::size_t start = (before + Random(key).bits(static_cast<std::uint32_t>(run))) % length;
    const std::size_t to_end = std::min(taken, length - start);
    visit(run_offset(run) + start * record_bytes_, to_end * record_bytes_);
    if (to_end < taken) visit(run_offset(run), (taken - to_end) * record_bytes_);
  }
}

void ShuffledFile::read(std::size_t first, std::size_t count, std::uint32_t key, char* out) const {
  for_each_slice(first, count, key, [&](std::size_t offset, std::size_t bytes) {
    file_.read(offset, {out, bytes});
    out += bytes;
  });
}

void ShuffledFile::prefetch(std::size_t first, std::size_t count, std::uint32_t key) const {
  for_each_slice(first, count, key,
                 [&](std::size_t offset, std::size_t bytes) { file_.prefetch(offset, bytes); });
}

}  // namespace moonlet
