#include "sim/simulation.h"

#include "sim/world.h"

namespace sweepq::sim {

Result simulate(const policy::ThroughputTable& table, Workload workload, const Settings& settings,
                const Watcher& watcher) {
  World world(table, std::move(workload), settings, watcher);
  switch (settings.mechanism) {
    case Mechanism::sweepq:
      run_engine(world);
      break;
    case Mechanism::gavel:
      run_gavel_rounds(world);
      break;
    case Mechanism::ideal:
      run_ideal(world);
      break;
  }
  return world.take_result();
}

}  // namespace sweepq::sim
