#pragma once

#include "policy/throughputs.h"

namespace sweepq::sim {

/// On `fast`, every job does 10 steps a second on each GPU. `keen` loses far more on `slow` than
/// `calm` does. Those two share a GPU well, and `picky` shares with nothing and needs `fast`.
inline const policy::ThroughputTable& small_table() {
  static const policy::ThroughputTable table = policy::ThroughputTable::parse(R"json({
    "slow": {
      "('keen', 1)": {"null": 2, "('calm', 1)": [1.5, 6]},
      "('calm', 1)": {"null": 8, "('keen', 1)": [6, 1.5], "('calm', 1)": [5, 5]},
      "('keen', 2)": {"null": 4},
      "('picky', 1)": {"null": 0}
    },
    "fast": {
      "('keen', 1)": {"null": 10, "('calm', 1)": [8, 9]},
      "('calm', 1)": {"null": 10, "('keen', 1)": [9, 8], "('calm', 1)": [9, 9]},
      "('keen', 2)": {"null": 20},
      "('picky', 1)": {"null": 10}
    }})json",
                                                                              "small table");
  return table;
}

}  // namespace sweepq::sim
