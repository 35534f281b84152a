#pragma once

#include <memory>
#include <optional>

#include "base/socket.h"
#include "base/workspace.h"
#include "controller/answers.h"
#include "controller/api.h"
#include "store/ownership.h"

namespace sweepq {

/// Talks to a workspace's controller, and starts one whenever there is none. If the controller
/// dies, the request is put to the next one.
class Client {
 public:
  /// With `take_over`, an owner on another host is displaced rather than reported.
  explicit Client(Workspace workspace, bool take_over = false)
      : workspace_(std::move(workspace)), take_over_(take_over) {}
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
  Fd start_controller() const;

  Workspace workspace_;
  bool take_over_;
  std::optional<LineSocket> socket_;
};

/// Reads a workspace and starts nothing. It asks the controller if one is up here; else it owns the
/// workspace for a moment; and if it cannot, it reads a copy of the store.
class Reader {
 public:
  explicit Reader(Workspace workspace) : workspace_(std::move(workspace)) {}

  template <class Specific>
  Specific::Reply ask(const Specific& request) {
    return std::get<typename Specific::Reply>(exchange(request));
  }

  StatusReply ask(const StatusRequest& request);

 private:
  Reply exchange(const Request& request);
  std::optional<Reply> ask_controller(const Owner& owner, const Request& request);
  std::optional<Reply> ask_as_owner(const Request& request);
  Reply ask_copy(const Request& request);
  Reply ask_other_host(const Owner& owner, const Request& request);

  Workspace workspace_;
  std::optional<TemporaryFolder> copy_folder_;
  std::optional<Books> copy_;
};

}  // namespace sweepq
