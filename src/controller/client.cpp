#include "controller/client.h"

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/child.h"
#include "base/overloaded.h"
#include "base/signals.h"
#include "controller/outlook.h"
#include "store/generations.h"
#include "store/queries.h"
#include "store/schema.h"

namespace sweepq {
namespace {

/// For an owner that is starting, leaving or only reading.
constexpr Duration owner_patience = 60s;

void wait_for_owner(const Owner& owner, const Stopwatch& waited) {
  if (waited.elapsed() > owner_patience) {
    throw Error(fmt::format("process {} owns the workspace and does not answer", owner.process.pid),
                "end it, which loses nothing, and try again");
  }
  std::this_thread::sleep_for(std::min<Duration>(1ms + waited.elapsed() / 10, 100ms));
}

void require_not_newer(const Owner& owner) {
  if (owner.protocol > api_protocol) {
    throw Error(
        fmt::format("the controller (process {}) is from a newer sweepq", owner.process.pid),
        "upgrade this one");
  }
}

bool is_reachable_controller(const Owner& owner) {
  return owner.protocol == api_protocol && !owner.socket.empty() && path_exists(owner.socket);
}

Reply answer_from(Books& books, const Request& request) {
  try {
    collect_ended_attempts(books);
  } catch (const StoreError&) {  // NOLINT(*-empty-catch): what was recorded can still be told.
  }
  return std::visit(
      Overloaded{
          [&](const StatusRequest&) -> Reply { return status_of(list_experiments(*books.db)); },
          [&](const ResultsRequest& specific) -> Reply { return answer(books, specific); },
          [&](const StatesRequest& specific) -> Reply { return answer(books, specific); },
          [&](const OutlookRequest& specific) -> Reply { return answer(books, specific); },
          [&](const MembersRequest& specific) -> Reply { return answer(books, specific); },
          [&](const TrialRequest& specific) -> Reply { return answer(books, specific); },
          [&](const AttemptsRequest& specific) -> Reply { return answer(books, specific); },
          [](const auto&) -> Reply { throw std::logic_error("a Reader only reads"); },
      },
      request);
}

}  // namespace

Client::~Client() {
  if (socket_) {
    socket_->finish_sending();
    while (wait_readable(socket_->descriptor(), {}, 10s) && socket_->receive()) {
    }
  }
}

void Client::connect() {
  for (const Stopwatch waited; !socket_;) {
    if (!path_exists(workspace_.owners())) {
      throw Error(fmt::format("the workspace {} was deleted or moved", workspace_.root().native()),
                  "trials that were running are left to finish");
    }
    const std::optional<Owner> owner = find_owner(workspace_);
    if (!owner || (take_over_ && !is_on_this_host(owner->process))) {
      socket_.emplace(start_controller());
      return;
    }
    if (!is_on_this_host(owner->process)) {
      throw Error(fmt::format("the workspace is owned by process {} on the host {}",
                              owner->process.pid, owner->process.host),
                  "run this there, or add --takeover if that host is gone");
    }
    require_not_newer(*owner);
    if (Fd connected = is_reachable_controller(*owner) ? connect_to(owner->socket) : Fd()) {
      socket_.emplace(std::move(connected));
      return;
    }
    // An older one, or one whose socket was swept out of /tmp, makes way. Its trials go on.
    if (!owner->socket.empty() && !is_reachable_controller(*owner)) {
      send_signal(owner->process, SIGTERM);
    }
    wait_for_owner(*owner, waited);
  }
}

Fd Client::start_controller() const {
  ChildCommand command = self_command({"controller", workspace_.root()});
  if (take_over_) {
    command.argv.emplace_back("--takeover");
  }
  auto [ours, theirs] = make_socket_pair();
  reap(spawn(command, {.input = theirs.get()}));
  return std::move(ours);
}

std::optional<Reply> Client::exchange(const Request& request, const Fd& interruption) {
  constexpr int most_tries = 100;
  const std::string line = encode_request(request);
  for (int tries = 0; tries < most_tries; ++tries) {
    connect();
    LineSocket& socket = socket_.value();
    socket.send(line);
    if (!wait_readable(socket.descriptor(), interruption, std::nullopt)) {
      socket_.reset();  // Its answer would be taken for that of the next request.
      return std::nullopt;
    }
    if (const std::optional<std::string> reply = socket.read_line()) {
      take_over_ = false;
      return decode_reply(request, *reply);
    }
    socket_.reset();
    std::this_thread::sleep_for(1ms * tries);
  }
  throw Error("the controller keeps ending without an answer",
              "see " + workspace_.controller_log().string());
}

StatusReply Reader::ask(const StatusRequest& request) {
  auto status = std::get<StatusReply>(exchange(request));
  status.clouds = read_bills(workspace_, wall_time());
  return status;
}

Reply Reader::exchange(const Request& request) {
  for (const Stopwatch waited;;) {
    const std::optional<Owner> owner = find_owner(workspace_);
    if (copy_ || (!owner && !has_store(workspace_))) {
      return ask_copy(request);
    }
    if (owner && !is_on_this_host(owner->process)) {
      return ask_other_host(*owner, request);
    }
    if (auto reply = owner ? ask_controller(*owner, request) : ask_as_owner(request)) {
      return std::move(*reply);
    }
    if (owner) {
      wait_for_owner(*owner, waited);
    }
  }
}

std::optional<Reply> Reader::ask_controller(const Owner& owner, const Request& request) {
  require_not_newer(owner);
  if (owner.socket.empty()) {
    return std::nullopt;
  }
  // It may be another user's, or an older one, or just leaving.
  if (!is_reachable_controller(owner)) {
    std::this_thread::sleep_for(50ms);
    const std::optional<Owner> still = find_owner(workspace_);
    return still && still->process == owner.process ? std::optional(ask_other_host(owner, request))
                                                    : std::nullopt;
  }
  LineSocket socket(connect_to(owner.socket));
  socket.send(encode_request(request));
  const std::optional<std::string> line = socket.read_line();
  return line ? std::optional(decode_reply(request, *line)) : std::nullopt;
}

std::optional<Reply> Reader::ask_as_owner(const Request& request) {
  try {
    const auto ownership = Ownership::acquire(workspace_, {this_process(), "", api_protocol});
    if (!ownership) {
      return std::nullopt;
    }
    Books books{workspace_, ownership->open_store()};
    Reply reply = answer_from(books, request);
    books.catalog.delete_environments(*books.db);
    return reply;
  } catch (const SystemError&) {
    return ask_copy(request);  // The workspace is read-only, or its disk is full.
  } catch (const StoreError&) {
    return ask_copy(request);
  }
}

Reply Reader::ask_other_host(const Owner& owner, const Request& request) {
  if (!std::holds_alternative<StatusRequest>(request)) {
    return ask_copy(request);
  }
  const std::optional<std::string> text = read_if_exists(workspace_.status_file());
  auto status = std::get<StatusReply>(text && !text->empty() ? decode_reply(request, *text)
                                                             : ask_copy(request));
  status.controller = {owner.process.pid, owner.process.host};
  return status;
}

Reply Reader::ask_copy(const Request& request) {
  if (!copy_) {
    const Path& folder = copy_folder_.emplace().path();
    copy_.emplace(Books{workspace_, has_store(workspace_) ? open_copy_of_store(workspace_, folder)
                                                          : open_store(":memory:")});
  }
  return answer_from(*copy_, request);
}

}  // namespace sweepq
