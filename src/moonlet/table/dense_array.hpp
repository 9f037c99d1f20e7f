#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "moonlet/table/table.hpp"

namespace moonlet {

enum class ElementType : std::uint8_t { U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64 };

std::size_t element_size(ElementType type);

/// An array in its file's own element type, so that a pixel takes one byte. The first axis is the
/// rows, and the others are flattened into columns. NaN is a gap; a file never gives infinity.
struct DenseArray {
  ElementType type = ElementType::U8;
  std::vector<std::size_t> shape;
  std::vector<std::uint8_t> bytes;  ///< Row-major, in this machine's byte order.

  std::size_t rows() const { return shape.empty() ? 0 : shape.front(); }
  std::size_t columns() const;

  /// Converts rows from `first_row` on, until `out` is full. It must hold whole rows.
  void copy_rows(std::size_t first_row, std::span<float> out) const;
  void copy_rows(std::size_t first_row, std::span<double> out) const;

  /// Some rows as number columns, at 8 bytes a cell: for labels, or for a chunk at a time.
  /// They are named like those of a file with no header: "column1", "column2", ...
  Table to_table(std::size_t first_row, std::size_t row_count) const;
};

/// Whether `path` is a regular file that starts like a .npy or IDX file, plain or gzipped.
bool is_array_file(const std::string& path);

/// Reads a .npy or IDX file, plain or gzipped.
DenseArray read_array(const std::string& path);

/// Reads the same some rows at a time.
class ArrayFile {
 public:
  explicit ArrayFile(const std::string& path);
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  ~ArrayFile();

  std::size_t rows() const;
  std::size_t columns() const;
  /// The next `count` rows, or those that are left.
  DenseArray next(std::size_t count);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace moonlet
