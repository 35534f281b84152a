#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "engine/host.h"
#include "engine/ticket.h"
#include "spec/resources.h"

namespace sweepq {

/// What an attempt holds, or what is being saved for one.
struct Booking {
  Pools pools;
  /// The target, if it is a queue, in which the attempt takes one place.
  std::string queue;
  std::string host;
  HostShare share;
  /// Its shares of other hosts, if it has several nodes or a policy has spread it.
  std::vector<Booking> peers;

  Placement placement() const { return {host, share.gpus}; }
  std::vector<Placement> peer_placements() const;
};

/// Why a trial cannot start yet.
struct Shortage {
  /// In the order in which a trial gets past them.
  enum class Kind : std::uint8_t {
    pool,
    queue,
    rental,
    host,
    nodes,
    time,
    usable_gpus,
    gpus,
    cpus,
    memory
  };

  Kind kind = Kind::host;
  std::int64_t wanted = 0;
  std::int64_t free = 0;
  /// The pool's or the target's name, or what nvidia-smi complained of.
  std::string subject;
};

/// Whether a trial with the one is closer to starting.
bool is_nearer(const Shortage& one, const Shortage& other);

std::string describe(const Shortage& shortage);

struct Offer {
  /// All that the trial needs, or, if it is short, what to save for it.
  Booking booking;
  std::optional<Shortage> shortage;
  /// The booking would keep something idle that a narrower trial could use.
  bool withholds = false;
};

/// Everything that can be booked: pools, places in queues, and hosts.
class Capacity {
 public:
  void set_pools(Pools pools) { pools_ = std::move(pools); }
  void set_queue(const std::string& target, int places) { queue_places_[target] = places; }
  bool is_queue(const std::string& target) const { return queue_places_.contains(target); }

  std::map<std::string, Host>& hosts() { return hosts_; }
  const std::map<std::string, Host>& hosts() const { return hosts_; }

  /// A short trial is offered the kinds of resource up to the first that it lacks, and no later
  /// ones. So a trial that waits for a GPU saves GPUs, but leaves the CPUs to others.
  Offer offer(const Ticket& ticket, Duration longest_seen, TimePoint now) const;

  /// For an attempt that is already there.
  static Booking booking_at(const Ticket& ticket, const Placement& placement);

  /// What keeps out a booking whose GPUs a policy has chosen, and answers for.
  std::optional<Shortage> shortage_besides_gpus(const Booking& booking) const;

  void take(const Booking& booking);
  void give_back(const Booking& booking);

  /// The part of its target that a trial takes, by the resource of which it takes most.
  double dominant_share(const Ticket& ticket) const;

 private:
  std::int64_t size_of_pool(const std::string& name, const Pools& own) const;
  std::optional<Shortage> pool_shortage(const Pools& wanted, const Pools& own = {}) const;

  Pools pools_;
  Pools held_pools_;
  std::map<std::string, int> queue_places_;
  std::map<std::string, int> held_places_;
  std::map<std::string, Host> hosts_;
};

}  // namespace sweepq
