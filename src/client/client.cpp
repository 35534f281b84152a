#include "client/client.h"

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/child.h"
#include "base/overloaded.h"
#include "base/units.h"
#include "client/handover.h"
#include "client/outlook.h"
#include "store/folder_moves.h"
#include "store/generations.h"
#include "store/queries.h"
#include "store/schema.h"
#include "targets/cloud/bill.h"

namespace sweepq {
namespace {

// How long an owner may show no sign of life. A reader has the store's copy to turn to.
constexpr Duration client_patience = 20s;
constexpr Duration reader_patience = 5s;

/// A controller makes a deleted socket again well within this time.
constexpr Duration socket_patience = 3s;

/// For an owner that is starting, leaving or only reading.
void wait_a_moment(const Stopwatch& waited) {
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

Reply answer_from(StoreSession& session, const Request& request) {
  try {
    collect_ended_attempts(session);
  } catch (const StoreError&) {  // NOLINT(*-empty-catch): what was recorded can still be told.
  }
  return std::visit(
      Overloaded{
          [&](const StatusRequest&) -> Reply { return status_of(list_experiments(*session.db)); },
          [&]<class Specific>(const Specific& specific) -> Reply {
            if constexpr (StoreQuestion<Specific>) {
              return answer(session, specific);
            }
            throw std::logic_error("a Reader only reads");
          },
      },
      request);
}

}  // namespace

Client::~Client() {
  if (connection_) {
    connection_->say_goodbye();
  }
}

void Client::connect() {
  if (!connection_) {
    connection_.emplace(workspace_, reach_controller(), client_patience);
  }
}

Fd Client::reach_controller() {
  for (const Stopwatch waited;; wait_a_moment(waited)) {
    if (!path_exists(workspace_.owners())) {
      throw Error(fmt::format("the workspace {} was deleted or moved", workspace_.root().native()),
                  "trials that were running are left to finish");
    }
    const std::optional<Owner> owner = find_owner(workspace_);
    if (!owner || (take_over_ && !is_on_this_host(owner->process))) {
      return start_controller();
    }
    if (!is_on_this_host(owner->process)) {
      throw Error(fmt::format("the workspace is owned by process {} on the host {}",
                              owner->process.pid, owner->process.host),
                  "run this there, or add --takeover if that host is gone");
    }
    require_not_newer(*owner);
    const bool is_controller = !owner->socket.empty();
    if (is_controller && is_suspended(*owner)) {
      send_signal(owner->process, SIGCONT);
    }
    if (Fd connected = is_reachable_controller(*owner) ? connect_to(owner->socket) : Fd()) {
      return connected;
    }
    // An older one, or one whose socket does not come back, makes way. Its trials go on.
    if (is_controller && !is_reachable_controller(*owner) &&
        (owner->protocol < api_protocol || waited.elapsed() > socket_patience)) {
      send_signal(owner->process, SIGTERM);
      has_ended_a_controller_ = true;
    }
    if (waited.elapsed() > client_patience) {
      throw unresponsive_owner(*owner);
    }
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
  connect();
  if (std::exchange(has_ended_a_controller_, false) && caller_) {
    ask_encoded(encode_request(ResumeRequest{*caller_}), Fd());
  }
  const std::optional<std::string> reply =
      ask_encoded(encode_request(request), interruption, submits_trials(request));
  return reply ? std::optional(decode_reply(request, *reply)) : std::nullopt;
}

std::optional<std::string> Client::ask_encoded(const std::string& request, const Fd& interruption,
                                               bool submits) {
  using enum ControllerConnection::Failure;
  constexpr int most_tries = 100;
  bool was_continued = false;
  for (int tries = 0; tries < most_tries; ++tries) {
    connect();
    if (submits && dismiss_restricted_controller(workspace_)) {
      connection_.reset();
      continue;
    }
    auto answer = connection_.value().ask(request, interruption);
    if (auto* reply = std::get_if<std::string>(&answer)) {
      take_over_ = false;
      return std::move(*reply);
    }
    connection_.reset();  // A late answer would be taken for that of the next request.
    const auto failure = std::get<ControllerConnection::Failure>(answer);
    if (failure == interrupted) {
      return std::nullopt;
    }
    // Connecting again continues a suspended one. That does not help if a debugger holds it.
    if (const std::optional<Owner> owner = find_owner(workspace_);
        failure == unresponsive && owner &&
        (!is_suspended(*owner) || std::exchange(was_continued, true))) {
      throw unresponsive_owner(*owner);
    }
    std::this_thread::sleep_for(1ms * tries);
  }
  throw Error("the controller keeps ending without an answer",
              "see " + workspace_.controller_log().string());
}

StatusReply Reader::ask(const StatusRequest& request) {
  auto status = std::get<StatusReply>(exchange(request));
  if (silent_owner_ && !silent_owner_->socket.empty()) {
    status.controller = {silent_owner_->process.pid, silent_owner_->process.host};
    status.trouble = unresponsive_owner(*silent_owner_).what();
  }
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
    if (owner && (is_suspended(*owner) || waited.elapsed() > reader_patience)) {
      require_not_newer(*owner);
      silent_owner_ = owner;
      return ask_copy(request);
    }
    if (auto reply = owner ? ask_controller(*owner, request) : ask_as_owner(request)) {
      return std::move(*reply);
    }
    if (owner) {
      wait_a_moment(waited);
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
  Fd socket = connect_to(owner.socket);
  if (!socket) {
    return std::nullopt;
  }
  const auto answer = ControllerConnection(workspace_, std::move(socket), reader_patience)
                          .ask(encode_request(request));
  const auto* line = std::get_if<std::string>(&answer);
  return line != nullptr ? std::optional(decode_reply(request, *line)) : std::nullopt;
}

std::optional<Reply> Reader::ask_as_owner(const Request& request) {
  try {
    const auto ownership = Ownership::acquire(workspace_, {this_process(), "", api_protocol});
    if (!ownership) {
      return std::nullopt;
    }
    StoreSession session{workspace_, ownership->open_store()};
    Reply reply = answer_from(session, request);
    session.catalog.delete_environments(*session.db);
    move_folders(*session.db, workspace_);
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
  if (const std::optional<Duration> silence = silence_of(owner, workspace_)) {
    auto status = std::get<StatusReply>(ask_copy(request));
    status.trouble = fmt::format(
        "the controller, process {} on {}, has shown no sign of life for {}; run `sweepq resume` "
        "there, or `sweepq resume --takeover` here",
        owner.process.pid, owner.process.host, format_duration(*silence));
    return status;
  }
  fresh_size_of_file(workspace_.status_file());
  const std::optional<std::string> text = read_if_exists(workspace_.status_file());
  auto status = std::get<StatusReply>(text && !text->empty() ? decode_reply(request, *text)
                                                             : ask_copy(request));
  status.controller = {owner.process.pid, owner.process.host};
  return status;
}

Reply Reader::ask_copy(const Request& request) {
  if (!copy_) {
    const Path& folder = copy_folder_.emplace().path();
    copy_.emplace(StoreSession{workspace_, has_store(workspace_)
                                               ? open_copy_of_store(workspace_, folder)
                                               : open_store(":memory:")});
  }
  return answer_from(*copy_, request);
}

}  // namespace sweepq
