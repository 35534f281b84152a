#pragma once

#include <memory>
#include <optional>

#include "base/workspace.h"
#include "client/answers.h"
#include "client/api.h"
#include "client/connection.h"
#include "store/ownership.h"

namespace sweepq {

/// Talks to a workspace's controller, and starts one whenever there is none. If the controller
/// dies, the request is put to the next one. One that is stopped by a signal is continued, and one
/// that is stuck in another way is an Error.
class Client {
 public:
  /// With `take_over`, an owner on another host is displaced rather than reported.
  ///
  /// An older controller has to make way, and its successor starts asleep. Give `caller` to have it
  /// woken, unless the requests will do that anyway.
  explicit Client(Workspace workspace, bool take_over = false, std::optional<Caller> caller = {})
      : workspace_(std::move(workspace)), take_over_(take_over), caller_(std::move(caller)) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// If the controller has nothing more to do, waits for it to leave.
  ~Client();

  /// Gets a controller under way, without waiting for it.
  void connect();

  template <class Specific>
  Specific::Reply ask(const Specific& request) {
    return std::get<typename Specific::Reply>(exchange(request, Fd()).value());
  }

  /// Nothing if `interruption` becomes readable first.
  template <class Specific>
  std::optional<typename Specific::Reply> ask(const Specific& request, const Fd& interruption) {
    std::optional<Reply> reply = exchange(request, interruption);
    return reply ? std::optional(std::get<typename Specific::Reply>(std::move(*reply)))
                 : std::nullopt;
  }

 private:
  std::optional<Reply> exchange(const Request& request, const Fd& interruption);
  /// The same for a request and a reply as they are on the socket.
  std::optional<std::string> ask_encoded(const std::string& request, const Fd& interruption,
                                         bool submits = false);
  Fd reach_controller();
  Fd start_controller() const;

  Workspace workspace_;
  bool take_over_;
  std::optional<Caller> caller_;
  bool has_ended_a_controller_ = false;
  std::optional<ControllerConnection> connection_;
};

/// Reads a workspace and starts nothing. It asks the controller if one is up here; else it owns the
/// workspace for a moment; and if it cannot, or the owner does not answer, it reads a copy of the
/// store.
class Reader {
 public:
  explicit Reader(Workspace workspace) : workspace_(std::move(workspace)) {}

  template <class Specific>
  Specific::Reply ask(const Specific& request) {
    return std::get<typename Specific::Reply>(exchange(request));
  }

  StatusReply ask(const StatusRequest& request);

  /// The owner that a request has had to do without, if any.
  const std::optional<Owner>& silent_owner() const { return silent_owner_; }

 private:
  Reply exchange(const Request& request);
  std::optional<Reply> ask_controller(const Owner& owner, const Request& request);
  std::optional<Reply> ask_as_owner(const Request& request);
  Reply ask_copy(const Request& request);
  Reply ask_other_host(const Owner& owner, const Request& request);

  Workspace workspace_;
  std::optional<Owner> silent_owner_;
  std::optional<TemporaryFolder> copy_folder_;
  std::optional<StoreSession> copy_;
};

}  // namespace sweepq
