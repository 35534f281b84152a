// The round mechanism of Gavel (OSDI 2020, section 5) as its simulator runs it, with the quirks
// that its published figures contain. docs/simulator.md lists them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "policy/as_in_gavel.h"
#include "sim/python_random.h"
#include "sim/world.h"

namespace sweepq::sim {
namespace {

constexpr double seconds_between_resets = 1920;

class Rounds {
 public:
  explicit Rounds(World& world)
      : world_(world),
        books_(world.books()),
        length_(to_seconds(world.settings().round)),
        room_(planning::count_by_type(world.slots(), world.gpu_types().size())),
        plan_{.accounts = planning::Accounts(room_.size(), {})},
        state_{.seconds_given = std::vector<double>(room_.size())},
        shuffler_(make_shuffler()) {
    if (std::optional<Snapshot> snapshot = world.resume()) {
      plan_ = std::move(snapshot->plan);
      state_ = std::move(snapshot->rounds);
      shuffler_ = make_shuffler();
    } else if (const double first = world.next_arrival(); first != never) {
      books_.now = first;
    }
    world.refresh_prices();
  }

  void run() {
    while (!world_.is_over()) {
      if (world_.is_checkpoint_due_by(books_.now)) {
        world_.save({.plan = plan_, .rounds = state_});
      }
      for (const JobId job : world_.admit()) {
        plan_.accounts.add(job, world_.profile(job), world_.job(job).scale, head_start());
        books_.is_allocation_stale = true;
      }
      const bool may_reset =
          state_.last_reset == 0 || books_.now - state_.last_reset >= seconds_between_resets;
      if (books_.is_allocation_stale && may_reset) {
        reallocate();
      }
      choose_seats();
      plan_.seats.empty() ? idle() : run_round();
      books_.is_allocation_stale = world_.refresh_prices() || books_.is_allocation_stale;
    }
  }

 private:
  /// What each account is taken to have received, so that no priority is infinite.
  double head_start() const { return length_ / 2; }

  bool is_gandiva() const { return world_.settings().policy.family == policy::Family::gandiva; }

  /// It orders the GPU types, or else Gandiva's jobs. The seeds are Gavel's.
  PythonRandom make_shuffler() const {
    const std::uint64_t seed = world_.settings().policy.seed + (is_gandiva() ? 0 : 5);
    return {static_cast<std::uint32_t>(seed), state_.shuffler_draws};
  }

  policy::Allocation solve(const policy::Problem& problem) {
    if (!is_gandiva()) {
      return policy::central_optimum(world_.settings().policy, problem, plan_.memory,
                                     world_.solve(problem, plan_.memory));
    }
    const auto draw_two = [this](std::size_t bound) {
      const auto drawn = shuffler_.two_below(bound);
      state_.shuffler_draws = shuffler_.draws();
      return drawn;
    };
    return world_.solve_with(problem, [&](const policy::Problem& known) {
      return policy::gandiva_without_turns(known, plan_.memory, draw_two);
    });
  }

  void reallocate() {
    const double elapsed = books_.now - std::exchange(state_.last_reset, books_.now);
    for (PartyAccounts& row : plan_.accounts.rows()) {
      for (Account& account : row.by_type) {
        const double received = std::exchange(account.received, head_start()) - head_start();
        account.deficit += (account.share * elapsed) - received;
      }
    }
    world_.refresh_prices();
    const policy::Problem& problem = world_.problem();
    plan_.accounts.set_shares(problem.jobs, solve(problem), head_start());
    std::ranges::fill(state_.seconds_given,
                      head_start() * static_cast<double>(plan_.accounts.rows().size()));
  }

  /// Those that have GPUs.
  std::vector<std::size_t> order_of_types() {
    std::vector<std::size_t> types(room_.size());
    std::iota(types.begin(), types.end(), 0);
    std::erase_if(types, [this](std::size_t type) { return room_[type] == 0; });
    if (world_.settings().policy.shuffles_types()) {
      shuffler_.shuffle(types);
      state_.shuffler_draws = shuffler_.draws();
    }
    return types;
  }

  std::vector<Seat> select() {
    const auto share_over_part_received = [this](const PartyAccounts& row, std::size_t type) {
      const Account& account = row.by_type[type];
      return account.share / (account.received / state_.seconds_given[type]);
    };
    planning::Selection selection(plan_.accounts, world_.speeds(), room_);
    const std::vector<std::size_t> types = order_of_types();
    const std::size_t at_once = world_.settings().has_global_queue ? types.size() : 1;
    for (std::size_t first = 0; first < types.size(); first += at_once) {
      const auto queue = std::span(types).subspan(first, at_once);
      selection.serve_shares(queue, share_over_part_received);
      if (!world_.settings().policy.is_fifo()) {
        selection.fill_spare_gpus(queue, [](const PartyAccounts&, std::size_t) { return 0.0; });
      }
    }
    return selection.take_seats();
  }

  void choose_seats() {
    std::vector<Seat> seats = select();
    // A job that came after the last solve has used up room, but does not run.
    std::erase_if(
        seats, [this](const Seat& seat) { return !plan_.accounts.find(seat.party)->is_allocated; });
    // A seat's `since` is the number of its first round, which tells the leases that were extended.
    const TimePoint this_round{Duration(++state_.round)};
    planning::place_widest_first(seats, plan_.seats, world_.slots(), this_round);
    books_.leases_ended += std::ranges::count_if(plan_.seats, [this](const Seat& seat) {
      return world_.progress(seat.party.first).is_active() ||
             world_.progress(seat.party.second).is_active();
    });
    books_.leases_extended +=
        std::ranges::count_if(seats, [&](const Seat& seat) { return seat.since != this_round; });
    plan_.seats = std::move(seats);
  }

  void idle() {
    if (const double arrival = world_.next_arrival(); std::isfinite(arrival)) {
      books_.now = arrival;
    } else if (books_.is_allocation_stale) {
      state_.last_reset = 0;
    } else {
      world_.refuse_to_wait_for_ever();
    }
  }

  struct Run {
    double steps = 0;
    double seconds = 0;
  };

  Run run_of(JobId job, const Seat& seat) const {
    const double rate = world_.rate(job, seat.party, seat.type);
    if (rate == 0) {  // A pair that the estimator was wrong about.
      return {0, length_};
    }
    const double steps =
        std::min(std::max(std::floor(rate * length_), 1.0), world_.progress(job).remaining_steps);
    return {steps, steps / rate};
  }

  /// Returns when it ends.
  double run_seat(const Seat& seat) {
    const double start = books_.now;
    const Run first = run_of(seat.party.first, seat);
    const Run second = seat.party.is_pair() ? run_of(seat.party.second, seat) : first;
    const double end = start + std::max(first.seconds, second.seconds);

    // An idle time before the round counts as received, and as busy.
    const double booked = end - state_.last_round_end;
    plan_.accounts.charge(seat, booked);
    state_.seconds_given[seat.type] += booked;
    books_.busy_gpu_seconds += seat.scale * (start - state_.last_round_end);
    world_.occupy(seat.type, seat.scale, start, end);
    world_.measure(seat.party, seat.type);

    seat.party.for_each([&](JobId job) {
      world_.record(job, seat.party.partner_of(job), seat.gpus, start, end,
                    job == seat.party.first ? first.steps : second.steps);
      if (world_.progress(job).remaining_steps <= 0) {
        world_.finish(job, end);
        plan_.accounts.remove(job);
        books_.is_allocation_stale = true;
      }
    });
    return end;
  }

  void run_round() {
    world_.show_round(plan_);
    double end = books_.now;
    for (const Seat& seat : plan_.seats) {
      end = std::max(end, run_seat(seat));
    }
    books_.now = end;
    state_.last_round_end = end;
  }

  World& world_;
  Books& books_;
  double length_;
  std::vector<int> room_;
  Plan plan_;
  RoundsState state_;
  PythonRandom shuffler_;
};

}  // namespace

void run_gavel_rounds(World& world) {
  Rounds(world).run();
}

}  // namespace sweepq::sim
