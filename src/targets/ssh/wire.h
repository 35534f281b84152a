#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace sweepq::remote {

/// The other end has gone, or we have been told to give up.
class WireCut : public Error {
 public:
  WireCut() : Error("the connection was cut") {}
};

/// Frames of any bytes over descriptors that block. It does not own them.
class Wire {
 public:
  Wire(const Fd& input, const Fd& output, std::stop_token stop = {})
      : input_(input), output_(output), stop_(std::move(stop)) {}

  void send(std::string_view frame) const;

  /// Makes the other end's next `receive` throw this.
  void send_error(std::string_view message) const;

  std::string receive() const;

  /// For work that goes on for long without a frame.
  void require_not_stopped() const;

 private:
  void write(char kind, std::string_view frame) const;
  std::string read(std::size_t count) const;

  const Fd& input_;
  const Fd& output_;
  std::stop_token stop_;
};

}  // namespace sweepq::remote
