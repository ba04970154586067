#include <gtest/gtest.h>

int *counting(int first, bool is_apart = false), *doubled(int *x), item(int *x, int index);

TEST(Fill, Counts) { EXPECT_EQ(item(counting(5), 10), 15); }
TEST(Fill, Doubles) { EXPECT_EQ(item(doubled(counting(5)), 10), 30); }
TEST(FillDeathTest, DeviceMemoryIsNotTheHosts) { EXPECT_EXIT(*counting(5) = 0, testing::KilledBySignal(SIGSEGV), ""); }
TEST(Racy, StillPasses) { EXPECT_EQ(item(counting(5, true), 0), 5); }
