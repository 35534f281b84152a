#include "sdk/broker.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <utility>

#include "base/json.h"
#include "base/signals.h"
#include "base/socket.h"
#include "sdk/coroutines/table_session.h"
#include "sdk/executor.h"
#include "sdk/python_spec.h"

namespace sweepq::sdk {
namespace {

std::string encode_message(RequestId id, const char* kind, const Json& content) {
  return to_text({{"id", id}, {kind, content}});
}

Json run_sweep(const Json& request, const Frontend& frontend) {
  if (request.value("may_ask", false)) {
    ::dup2(STDERR_FILENO, STDIN_FILENO);  // That is the script's terminal.
  }
  Project project = find_project(frontend.workspace);
  std::vector<StepSubmission> steps =
      propose_python_spec(request, frontend.options, project, frontend.listener);
  const std::optional<Objective> objective = steps.back().context()->step().objective;
  return {{"status", frontend.run_steps(project, std::move(steps))},
          {"objective", objective ? Json(objective->metric) : Json()}};
}

/// Hands the script's requests to a session, until the script hangs up or a signal comes.
class SessionLoop {
 public:
  SessionLoop(Fd socket, const Frontend& frontend)
      : frontend_(frontend),
        script_(std::make_unique<Channel>(
            loop_, std::move(socket),
            [this](const std::string& line) { serve(require_json(line)); }, [this] { close(); })),
        signal_watch_(loop_, signals_.descriptor(), [this] {
          if (signals_.take() != SIGPIPE) {
            close();
          }
        }) {}

  void run(const Json& first_request) {
    serve(first_request);
    loop_.run();
  }

 private:
  void serve(const Json& request) {
    const auto id = request.at("id").get<RequestId>();
    try {
      const auto verb = request.at("verb").get<std::string>();
      if (!session_) {
        session_ = open_session(verb, request);
      }
      session_->handle(id, verb, request);
    } catch (const std::exception& error) {
      send_(id, "error", error.what());
    }
  }

  std::unique_ptr<Session> open_session(const std::string& verb, const Json& request) {
    if (verb == "executor") {
      return open_executor(loop_, request, frontend_, send_);
    }
    if (verb == "table") {
      return open_table(loop_, request, find_project(frontend_.workspace), frontend_.listener,
                        send_);
    }
    throw unknown_verb(verb);
  }

  void close() {
    if (!session_) {
      loop_.stop();
    } else if (std::exchange(script_, nullptr)) {
      session_->close([this] { loop_.stop(); });
    }
  }

  const Frontend& frontend_;
  SignalQueue signals_{SIGTERM, SIGINT, SIGHUP, SIGPIPE};
  EventLoop loop_;
  std::unique_ptr<Channel> script_;
  Watch signal_watch_;
  Sender send_ = [this](RequestId id, const char* kind, const Json& content) {
    if (script_) {
      script_->send(encode_message(id, kind, content));
    }
  };
  std::unique_ptr<Session> session_;
};

}  // namespace

void run_broker(const Frontend& frontend) {
  // A copy, so that the socket stays open until the process ends. The script waits for that.
  LineSocket script(Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)));
  const std::optional<std::string> line = script.read_line();
  if (!line) {
    return;
  }
  const Json request = require_json(*line);
  const auto id = request.at("id").get<RequestId>();
  const auto verb = request.at("verb").get<std::string>();
  // These two stay off the loop, since they block, and signals must reach them as they do a verb.
  if (verb != "sweep" && verb != "command") {
    SessionLoop(script.release(), frontend).run(request);
    return;
  }
  try {
    const auto arguments = request.value("arguments", std::vector<std::string>());
    script.send(encode_message(id, "reply",
                               verb == "sweep"
                                   ? run_sweep(request, frontend)
                                   : Json{{"status", frontend.run_command(arguments)}}));
  } catch (const std::exception& error) {
    script.send(encode_message(id, "error", error.what()));
  }
}

bool refuse_first_request(const std::string& problem) {
  LineSocket script(Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)));
  const std::optional<std::string> line = script.read_line();
  if (line) {
    script.send(encode_message(require_json(*line).at("id").get<RequestId>(), "error", problem));
  }
  return line.has_value();
}

}  // namespace sweepq::sdk
