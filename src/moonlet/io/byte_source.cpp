#include "moonlet/io/byte_source.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <limits>
#include <system_error>
#include <utility>
#include <vector>

#include "moonlet/base/error.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kInputBytes = 1 << 16;
constexpr std::size_t kUnknownSize = std::numeric_limits<std::size_t>::max();

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::string& path)
      : name_(source_name(path)),
        descriptor_(path == "-" ? ::dup(STDIN_FILENO)
                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_with_errno();
    const std::optional<std::size_t> size = regular_file_size(path);
    set_facts({size.has_value(), false, size.value_or(kUnknownSize)});
  }
  ~FileSource() override { ::close(descriptor_); }

  std::size_t read(char* out, std::size_t capacity) override {
    while (true) {
      const ssize_t count = ::read(descriptor_, out, std::min<std::size_t>(capacity, 1 << 30));
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno == EAGAIN) {
        pollfd request{descriptor_, POLLIN, 0};
        ::poll(&request, 1, -1);
      } else if (errno != EINTR) {
        fail_with_errno();
      }
    }
  }

  bool ready() const override {
    pollfd request{descriptor_, POLLIN, 0};
    return facts().is_regular || ::poll(&request, 1, 0) > 0;
  }

 private:
  [[noreturn]] void fail_with_errno() const {
    const std::string reason = std::generic_category().message(errno);
    throw Error(name_ + ": cannot be read: " + reason + ".");
  }

  std::string name_;
  int descriptor_;
};

/// Shows the first two bytes of a source without using them up.
class PeekedSource final : public ByteSource {
 public:
  explicit PeekedSource(std::unique_ptr<ByteSource> rest) : rest_(std::move(rest)), mark_(2, 0) {
    mark_.resize(rest_->read_fully(mark_.data(), mark_.size()));
    set_facts(rest_->facts());
  }

  bool starts_with(std::string_view mark) const { return mark_ == mark; }

  std::size_t read(char* out, std::size_t capacity) override {
    if (mark_.empty()) return rest_->read(out, capacity);
    const std::size_t count = mark_.copy(out, capacity);
    mark_.erase(0, count);
    return count;
  }

  bool ready() const override { return !mark_.empty() || rest_->ready(); }

 private:
  std::unique_ptr<ByteSource> rest_;
  std::string mark_;
};

class GzipSource final : public ByteSource {
 public:
  GzipSource(std::unique_ptr<ByteSource> packed, std::string name)
      : packed_(std::move(packed)), name_(std::move(name)), input_(kInputBytes) {
    constexpr int kGzipWindow = MAX_WBITS + 16;
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
    constexpr std::size_t kBestRatio = 1032;  // Deflate cannot pack tighter.
    const Facts& inner = packed_->facts();
    set_facts({inner.is_regular, true,
               std::min(inner.most_bytes, kUnknownSize / kBestRatio) * kBestRatio});
  }
  ~GzipSource() override { inflateEnd(&stream_); }

  std::size_t read(char* out, std::size_t capacity) override {
    const auto room = static_cast<uInt>(std::min<std::size_t>(capacity, 1 << 30));
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = room;
    while (stream_.avail_out == room) {
      if (stream_.avail_in == 0 && !output_pending_ && !refill()) {
        if (!inside_member_) return 0;
        throw Error(name_ + ": the gzip data is cut short. Copy or download the file again.");
      }
      if (!inside_member_ && *stream_.next_in == 0) {  // Tapes and dd pad a file with zeros.
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      inside_member_ = status != Z_STREAM_END;
      output_pending_ = inside_member_ && stream_.avail_out == 0;
      if (status == Z_STREAM_END) {
        inflateReset(&stream_);  // Concatenated files are one file.
      } else if (status != Z_OK && status != Z_BUF_ERROR) {
        throw Error(name_ + ": the gzip data is damaged. Copy or download the file again.");
      }
    }
    return room - stream_.avail_out;
  }

  bool ready() const override { return stream_.avail_in > 0 || packed_->ready(); }

 private:
  bool refill() {
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(packed_->read(input_.data(), input_.size()));
    return stream_.avail_in > 0;
  }

  std::unique_ptr<ByteSource> packed_;
  std::string name_;
  std::vector<char> input_;
  z_stream stream_{};
  bool inside_member_ = true;
  bool output_pending_ = false;
};

class RecodedSource final : public ByteSource {
 public:
  RecodedSource(std::unique_ptr<ByteSource> encoded, std::string name, std::string encoding)
      : encoded_(std::move(encoded)),
        name_(std::move(name)),
        encoding_(std::move(encoding)),
        converter_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw Error(option("encoding") + ": " + in_quotes(encoding_) +
                  " is unknown. `iconv -l` lists the names.");
    }
    set_facts({encoded_->facts().is_regular, true, encoded_->facts().most_bytes});
  }
  ~RecodedSource() override { iconv_close(converter_); }

  std::size_t read(char* out, std::size_t capacity) override {
    while (true) {
      char* in = input_.data();
      char* next = out;
      std::size_t in_left = input_.size();
      std::size_t out_left = capacity;
      const bool invalid =
          iconv(converter_, &in, &in_left, &next, &out_left) == static_cast<std::size_t>(-1) &&
          errno == EILSEQ;
      input_.erase(0, input_.size() - in_left);
      line_ += static_cast<std::size_t>(std::count(out, next, '\n'));
      if (next != out) return capacity - out_left;
      if (!invalid && refill()) continue;
      if (input_.empty()) return 0;
      throw Error(name_ + ":" + std::to_string(line_) + ": the text is not " +
                  printable(encoding_) + ". Pass the right " + option("encoding") + ".");
    }
  }

  bool ready() const override { return encoded_->ready(); }

 private:
  bool refill() {
    const std::size_t kept = input_.size();
    input_.resize(kept + kInputBytes);
    input_.resize(kept + encoded_->read(input_.data() + kept, kInputBytes));
    return input_.size() > kept;
  }

  std::unique_ptr<ByteSource> encoded_;
  std::string name_;
  std::string encoding_;
  iconv_t converter_;
  std::string input_;
  std::size_t line_ = 1;
};

}  // namespace

std::unique_ptr<ByteSource> ByteSource::open(const std::string& path, const std::string& encoding) {
  const std::string name = source_name(path);
  auto source = std::make_unique<PeekedSource>(std::make_unique<FileSource>(path));
  if (source->starts_with("\x1f\x8b")) {
    source = std::make_unique<PeekedSource>(std::make_unique<GzipSource>(std::move(source), name));
  }
  const bool is_utf16 = source->starts_with("\xFF\xFE") || source->starts_with("\xFE\xFF");
  if (encoding.empty() && !is_utf16) return source;
  return std::make_unique<RecodedSource>(std::move(source), name,
                                         encoding.empty() ? "UTF-16" : encoding);
}

std::size_t ByteSource::read_fully(char* out, std::size_t count) {
  std::size_t done = 0;
  while (done < count) {
    const std::size_t got = read(out + done, count - done);
    if (got == 0) break;
    done += got;
  }
  return done;
}

std::optional<std::size_t> regular_file_size(const std::string& path) {
  // Opening standard input again need not start it from the top.
  if (path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd/")) return std::nullopt;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return static_cast<std::size_t>(status.st_size);
}

std::string source_name(const std::string& path) {
  return path == "-" ? "standard input" : printable(path);
}

}  // namespace moonlet
