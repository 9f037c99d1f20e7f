#include "moonlet/kernels/simd/control_groups.hpp"

#include <gmock/gmock.h>

#include "tests/table/scratch_file.hpp"

namespace moonlet::test {
namespace {

using testing::ElementsAre;

TEST(ControlGroups, EveryGroupAboveTheProcessMayLimitIt) {
  const ScratchFile old("5:cpuset:/other\n4:memory:/slurm/job_7\n3:cpu,cpuacct:/\n");
  EXPECT_THAT(control_group_folders("memory", old.path()),
              ElementsAre("/sys/fs/cgroup/memory/slurm/job_7", "/sys/fs/cgroup/memory/slurm",
                          "/sys/fs/cgroup/memory"));
  EXPECT_THAT(control_group_folders("cpu", old.path()), ElementsAre("/sys/fs/cgroup/cpu"));
  const ScratchFile unified("0::/pod:1\n");
  EXPECT_THAT(control_group_folders("cpu", unified.path()),
              ElementsAre("/sys/fs/cgroup/pod:1", "/sys/fs/cgroup"));
}

}  // namespace
}  // namespace moonlet::test
