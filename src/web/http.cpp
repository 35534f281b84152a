#include "web/http.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <future>
#include <list>
#include <thread>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/signals.h"
#include "base/socket.h"

// Only Beast's parser is used. Its streams would bring in Asio, which takes long to compile.

namespace sweepq::web {
namespace {

namespace http = boost::beast::http;

constexpr Duration patience = 10s;
constexpr std::size_t most_connections = 128;

/// Nothing if the peer goes or dawdles, or we are to stop. Throws Error for what is not HTTP.
std::optional<HttpRequest> read_request(const Fd& socket, const Fd& stop) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(65536);
  parser.eager(true);
  std::string unparsed;
  for (const Stopwatch waited; !parser.is_done();) {
    const std::string chunk =
        wait_readable(socket, stop, patience - waited.elapsed()) ? read_some(socket, 16384) : "";
    if (chunk.empty() || waited.elapsed() > patience) {
      return std::nullopt;
    }
    unparsed += chunk;
    boost::beast::error_code error;
    unparsed.erase(0,
                   parser.put(boost::asio::const_buffer(unparsed.data(), unparsed.size()), error));
    if (error && error != http::error::need_more) {
      throw Error("the request cannot be read: " + error.message());
    }
  }
  const auto& message = parser.get();
  HttpRequest request{.method = std::string(message.method_string()),
                      .target = std::string(message.target()),
                      .host = std::string(message[http::field::host]),
                      .authorization = std::string(message[http::field::authorization])};
  if (message.count(http::field::origin) > 0) {
    request.origin = std::string(message[http::field::origin]);
  }
  return request;
}

/// Gives up if the peer has gone, or does not read.
void write_response(const Fd& socket, const HttpResponse& response) {
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n",
      response.status, std::string(http::obsolete_reason(http::int_to_status(response.status))),
      response.content_type, response.body.size());
  for (const auto& [name, value] : response.headers) {
    text += fmt::format("{}: {}\r\n", name, value);
  }
  text.append("\r\n").append(response.body);

  set_send_timeout(socket, patience);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent <= 0) {
      return;
    }
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void converse(Fd socket, const HttpHandler& handler, const Fd& stop) {
  try {
    if (const std::optional<HttpRequest> request = read_request(socket, stop)) {
      write_response(socket, handler(*request));
    }
  } catch (const Error& error) {
    write_response(socket, {400, "text/plain; charset=utf-8", error.what()});
  }
  socket.close();
}

}  // namespace

HttpServer::HttpServer(std::uint16_t port)
    : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int yes = 1;
  if (!listener_ || ::setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) < 0 ||
      ::bind(listener_.get(), generic, length) < 0 || ::listen(listener_.get(), SOMAXCONN) < 0 ||
      ::getsockname(listener_.get(), generic, &length) < 0) {
    const int code = errno;
    throw SystemError(fmt::format("listen on port {}", port), code);
  }
  port_ = ntohs(address.sin_port);
}

void HttpServer::serve(const HttpHandler& handler, const Fd& stop) const {
  std::list<std::future<void>> conversations;
  while (!wait_readable(stop, listener_, std::nullopt)) {
    conversations.remove_if(
        [](const std::future<void>& one) { return one.wait_for(0s) == std::future_status::ready; });
    Fd socket(conversations.size() < most_connections
                  ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)
                  : -1);
    if (!socket) {
      std::this_thread::sleep_for(10ms);  // The connection waits for room.
      continue;
    }
    conversations.push_back(std::async(std::launch::async, converse, std::move(socket),
                                       std::cref(handler), std::cref(stop)));
  }
}

}  // namespace sweepq::web
