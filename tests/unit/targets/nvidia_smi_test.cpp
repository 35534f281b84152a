#include "targets/nvidia_smi.h"

#include <gtest/gtest.h>

namespace sweepq {
namespace {

TEST(NvidiaSmi, GivesEachGpusNameAndSizes) {
  const std::vector<Gpu> gpus = parse_gpus(
      "0, GPU-aa, NVIDIA A100-SXM4-80GB, 81920, 4\n1, GPU-bb, Quadro, special, 8192, 100\r\n", "");
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_EQ(gpus[0].uuid, "GPU-aa");
  EXPECT_EQ(gpus[0].memory_mib, 81920);
  EXPECT_EQ(gpus[1].index, "1");
  EXPECT_EQ(gpus[1].name, "Quadro, special");
  EXPECT_EQ(gpus[1].used_mib, 100);
}

TEST(NvidiaSmi, LeavesUnknownSizesAbsent) {
  const Gpu gpu = parse_gpus("0, GPU-aa, NVIDIA GB10, [N/A], [Insufficient Permissions]", "").at(0);
  EXPECT_FALSE(gpu.memory_mib);
  EXPECT_FALSE(gpu.used_mib);
}

TEST(NvidiaSmi, SkipsComplaints) {
  const std::vector<Gpu> gpus = parse_gpus(
      "Unable to determine the device handle for GPU0000:02:00.0: Unknown Error\n\n"
      "1, GPU-bb, Tesla T4, 15360, 0\n2, GPU-cc, Tesla",
      "");
  ASSERT_EQ(gpus.size(), 1U);
  EXPECT_EQ(gpus[0].uuid, "GPU-bb");
}

TEST(NvidiaSmi, ReplacesASplitGpuByItsMigInstances) {
  const std::vector<Gpu> gpus =
      parse_gpus("0, GPU-a, A100, 40960, [N/A]\n1, GPU-ab, A100, 40960, [N/A]\n",
                 "GPU 0: A100 (UUID: GPU-a)\n"
                 "GPU 1: A100 (UUID: GPU-ab)\n"
                 "  MIG 3g.20gb     Device  0: (UUID: MIG-x)\n"
                 "  MIG 1g.5gb+me   Device  1: (UUID: MIG-y)\n");
  ASSERT_EQ(gpus.size(), 3U);
  EXPECT_FALSE(gpus[0].is_mig_instance());
  EXPECT_EQ(gpus[1].memory_mib, 20 * 1024);
  EXPECT_EQ(gpus[2].uuid, "MIG-y");
  EXPECT_EQ(gpus[2].index, "1:1");
  EXPECT_EQ(gpus[2].name, "A100 MIG 1g.5gb+me");
}

}  // namespace
}  // namespace sweepq
