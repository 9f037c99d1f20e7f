#include <rapidcheck.h>

#include <filesystem>
#include <locale>
#include <set>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/fit/training_files.hpp"
#include "moonlet/table/csv/reader.hpp"
#include "tests/model/sealed_file.hpp"
#include "tests/model/tables.hpp"
#include "tests/table/scratch_file.hpp"

namespace moonlet::test {
namespace {

const std::string kModel =
    R"({"columns":[{"name":"x","type":"number","center":1,"scale":0.5}],)"
    R"("network":{"kind":"dense","tensors":["weight"]},)"
    R"("decoder":{"task":"regress","targets":[{"name":"y","type":"number"}],"link":"identity",)"
    R"("scales":[10],"offsets":[7],"loss":{"type":"mse"}}})";
const std::string kTensors =
    R"(,"network.weight":{"dtype":"F32","shape":[1,1],"data_offsets":[0,4]})";
const std::string kTwo("\0\0\0\x40", 4);

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(ModelFile, ReadsAFileWrittenFromTheSpecification) {
  const double x[] = {4};
  double y[1];
  Model::from_bytes(sealed_file(kModel, kTensors, kTwo)).predict(x, y);
  EXPECT_EQ(y[0], (4 - 1) * 0.5 * 2 * 10 + 7);
}

TEST(ModelFile, RefusesANewerFormatAndContradictions) {
  const auto open = [](const std::string& bytes) { Model::from_bytes(bytes, "m.moonlet"); };
  EXPECT_FAILS(open(sealed_file(kModel, kTensors, kTwo, "3")), "m.moonlet", "newer", "Update");
  EXPECT_FAILS(open("a,b\n1,2\n3,4\n"), "not a moonlet model");
  EXPECT_FAILS(
      open(sealed_file(kModel, replaced(kTensors, "[1,1]", "[2000000000,2000000000]"), kTwo)),
      "does not fit the file");
  EXPECT_FAILS(open(sealed_file(kModel, kTensors, std::string("\0\0\xc0\x7f", 4))), "NaN");
  EXPECT_FAILS(open(sealed_file(replaced(kModel, "[10]", "[10,1]"), kTensors, kTwo)), "damaged");
  EXPECT_FAILS(open(sealed_file(replaced(kModel, "dense", "future"), kTensors, kTwo)), "newer",
               "future");
}

TEST(ModelFile, RefusesEveryTruncationAndEveryChangedByte) {
  const std::string bytes = Model::from_bytes(sealed_file(kModel, kTensors, kTwo)).to_bytes();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string altered = bytes;
    altered[i] = static_cast<char>(altered[i] ^ (1 << i % 8));
    EXPECT_FAILS(Model::from_bytes(altered, "m.moonlet"), "m.moonlet: ");
    EXPECT_FAILS(Model::from_bytes(bytes.substr(0, i), "m.moonlet"), "m.moonlet: ");
  }
}

TEST(ModelFile, AnyModelSurvivesSavingAndLoading) {
  const std::string awkward[] = {"</script>", "*/ \"x\\", "%n", "Köln\n", R"("checksum":"0")"};
  rc::Gen<int> small = rc::gen::resize(100, rc::gen::inRange(0, 1000));
  EXPECT_TRUE(rc::check([&] {
    const int seed = *small;
    const int rows = 6 + *small % 20;
    Column gappy = noise(awkward[seed % 5], rows, seed);
    for (double& x : gappy.values) x = x > 1 ? NAN : x * std::pow(10, seed % 60 - 30);
    const auto label = [&](int r) { return awkward[(r + seed) % 3]; };
    const Table table = table_of({gappy, texts("kind", rows, [&](int r) { return awkward[r % 5]; }),
                                  seed % 2 ? texts("y", rows, label) : noise("y", rows, seed + 1)});
    FitOptions options = quick({{"epochs", "1"}, {"activation", kActivationNames[seed % 4]}});
    options.hidden = std::vector<int>(*small % 3, 1 + *small % 9);
    if (seed % 10 == 0) {
      options.preset = "tuned";
      options.hidden = {{4}};
    }
    const Model model = Model::fit(table, options);
    const Model loaded = Model::from_bytes(model.to_bytes());
    RC_ASSERT(loaded.to_bytes() == model.to_bytes());
    RC_ASSERT(loaded.predict(table).values == model.predict(table).values);
  }));
}

TEST(ModelFile, DoesNotDependOnTheLocale) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const Table table = table_of({noise("x", 1200, 1), noise("y", 1200, 2)});
  const FitOptions options = quick({{"epochs", "1"}, {"lr", "0.0015"}});
  const std::string bytes = Model::fit(table, options).to_bytes();
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  EXPECT_TRUE(Model::fit(table, options).to_bytes() == bytes);
  EXPECT_TRUE(Model::from_bytes(bytes).to_bytes() == bytes);
  std::locale::global(before);
}

// Never regenerate these files: they stand for the models that users have saved. Each has its
// predictions beside it, for the rows.csv of its folder.
TEST(ModelFile, CommittedModelsKeepTheirPredictions) {
  std::set<std::string> presets;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/model/data")) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".moonlet") continue;
    SCOPED_TRACE(path);
    const Model model = Model::load(path);
    presets.insert(model.record().preset);
    const Table rows = read_rows_as({{path.parent_path() / "rows.csv"}},
                                    column_request(model.encoder().schema(), {}))
                           .examples.table;
    const Table expected = read_table({path.replace_extension(".csv")}).table;
    const Predictions predictions = model.predict(rows);
    ASSERT_EQ(predictions.rows, expected.rows());
    for (std::size_t row = 0; row < predictions.rows; ++row) {
      for (int j = 0; j < predictions.width; ++j) {
        const double value =
            expected.columns[expected.columns.size() - predictions.width + j].values[row];
        EXPECT_NEAR(predictions.row(row)[j], value, 1e-5 * std::max(1.0, std::abs(value)));
      }
    }
  }
  for (const char* preset : kPresetNames) EXPECT_TRUE(presets.contains(preset)) << preset;
}

TEST(ModelFile, SavingReplacesALinksTargetAndKeepsItsPermissions) {
  namespace fs = std::filesystem;
  const ScratchFile target("old", "target.moonlet");
  const ScratchFile link("", "link.moonlet");
  fs::remove(link.path());
  fs::create_symlink(target.path(), link.path());
  const fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(target.path(), secret);
  const Model model = Model::from_bytes(sealed_file(kModel, kTensors, kTwo));
  model.save(link.path());
  EXPECT_TRUE(fs::is_symlink(link.path()));
  EXPECT_EQ(fs::status(target.path()).permissions(), secret);
  EXPECT_EQ(Model::load(target.path()).to_bytes(), model.to_bytes());
}

}  // namespace
}  // namespace moonlet::test
