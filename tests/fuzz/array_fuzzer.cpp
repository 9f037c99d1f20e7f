// Any bytes give a .npy or IDX array whose shape fits its data, or an Error.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "moonlet/base/error.hpp"
#include "moonlet/table/dense_array.hpp"
#include "tests/table/scratch_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const moonlet::test::ScratchFile file(std::string(data, data + size));
  moonlet::DenseArray array;
  try {
    array = moonlet::read_array(file.path());
  } catch (const moonlet::Error&) {
    return 0;
  }
  if (array.bytes.size() != array.rows() * array.columns() * element_size(array.type)) std::abort();
  array.to_table(array.rows() - 1, 1).validate();
  return 0;
}
