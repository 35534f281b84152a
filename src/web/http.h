#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/files.h"

namespace sweepq::web {

struct HttpRequest {
  std::string method;
  /// The path and the query.
  std::string target;
  std::string host;
  std::optional<std::string> origin;
  std::string authorization;
};

struct HttpResponse {
  unsigned status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// It is called on several threads at once, and does not throw.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// Listens on 127.0.0.1 alone. A connection carries one request, and has a thread of its own.
class HttpServer {
 public:
  /// Port 0 is any free one. Throws SystemError.
  explicit HttpServer(std::uint16_t port);

  std::uint16_t port() const { return port_; }

  /// Returns once `stop` is readable and the requests under way have been answered.
  void serve(const HttpHandler& handler, const Fd& stop) const;

 private:
  Fd listener_;
  std::uint16_t port_ = 0;
};

}  // namespace sweepq::web
