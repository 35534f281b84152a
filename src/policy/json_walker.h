#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sweepq::policy {

/// Visits a document's values in order without building a tree, which for a million jobs would
/// take gigabytes. Errors name the path to the value, as in `jobs[3].scale_factor`.
class JsonWalker {
 public:
  enum class Kind : std::uint8_t { object, list, number, text, boolean, null };

  explicit JsonWalker(std::string source) : source_(std::move(source)) {}
  JsonWalker(const JsonWalker&) = delete;
  JsonWalker& operator=(const JsonWalker&) = delete;
  virtual ~JsonWalker() = default;

  void walk(std::string_view json);

 protected:
  const std::string& source() const { return source_; }

  /// The document itself is at depth 0, and `key(0)` names a value at depth 1.
  std::size_t depth() const { return depth_; }
  std::string_view key(std::size_t level) const { return path_[level].key; }
  std::size_t index(std::size_t level) const { return path_[level].count - 1; }
  Kind kind() const { return kind_; }

  // These throw Error if the value is something else.
  void expect(Kind kind) const;
  std::string_view text() const;
  /// Small enough that a product of three cannot overflow.
  double number() const;
  /// Zero, or a number above it that is large enough to divide by.
  double amount() const;
  double positive() const;
  std::int64_t whole_number(std::int64_t least, std::int64_t most) const;

  [[noreturn]] void refuse(std::string_view problem, std::string_view advice) const;

 private:
  class Events;

  struct Step {
    bool is_list = false;
    std::string key;
    std::size_t count = 0;
  };

  /// Called for every value. An object or a list comes before what it holds.
  virtual void visit() = 0;
  /// Called after all that an object or a list holds, at its own depth.
  virtual void leave() = 0;

  std::string source_;
  /// Steps beyond `depth_` are kept for their memory.
  std::vector<Step> path_;
  std::size_t depth_ = 0;
  Kind kind_ = Kind::null;
  double number_ = 0;
  std::string_view text_;
};

}  // namespace sweepq::policy
