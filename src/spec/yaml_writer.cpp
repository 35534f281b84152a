#include "spec/yaml_writer.h"

#include <algorithm>
#include <new>

#include <yaml.h>

#include "spec/value.h"

namespace sweepq {
namespace {

constexpr std::size_t widest = 90;

std::size_t width_of(const Node& node) {
  if (node.text.find('\n') != std::string::npos) {
    return widest + 1;
  }
  std::size_t width = node.key.size() + node.text.size() + 4;
  for (const Node& child : node.children) {
    width += width_of(child);
  }
  return width;
}

bool fits_on_a_line(const Node& node, int depth) {
  const bool is_section =
      depth == 0 || node.key == "params" || node.key == "steps" || node.key == "targets";
  return !is_section && width_of(node) <= widest;
}

/// libyaml adds those that the syntax needs. These keep text from being taken for something else.
bool needs_quotes(const Node& scalar) {
  return scalar.quoted && (parse_value(scalar.text).kind == Value::Kind::boolean ||
                           scalar.text == "null" || scalar.text == "None" || scalar.text.empty() ||
                           scalar.text.find(',') != std::string::npos);
}

class Writer {
 public:
  Writer() {
    if (yaml_emitter_initialize(&emitter_) == 0) {
      throw std::bad_alloc();
    }
    yaml_emitter_set_output(&emitter_, append, &text_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { yaml_emitter_delete(&emitter_); }

  std::string write_document(const Node& document) {
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    write(document, 0);
    emit(yaml_document_end_event_initialize, 1);
    emit(yaml_stream_end_event_initialize);
    return text_;
  }

 private:
  static int append(void* text, unsigned char* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(bytes, bytes + size);
    return 1;
  }

  template <class Initialize, class... Arguments>
  void emit(Initialize initialize, Arguments... arguments) {
    yaml_event_t event{};
    if (initialize(&event, arguments...) == 0 || yaml_emitter_emit(&emitter_, &event) == 0) {
      throw Error("this cannot be written as YAML", "check that its paths and values are UTF-8");
    }
  }

  void write_text(std::string text, bool is_quoted) {
    yaml_scalar_style_t style = is_quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE;
    if (text.find('\n') != std::string::npos) {
      style = YAML_LITERAL_SCALAR_STYLE;  // libyaml picks another where this one cannot be.
    }
    emit(yaml_scalar_event_initialize, nullptr, nullptr,
         reinterpret_cast<yaml_char_t*>(text.data()), static_cast<int>(text.size()), 1, 1, style);
  }

  void write(const Node& node, int depth) {
    const bool is_flow = fits_on_a_line(node, depth);
    if (node.is_list()) {
      const bool has_maps = std::ranges::any_of(node.children, &Node::is_map);
      emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1,
           is_flow && !has_maps ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
      for (const Node& item : node.children) {
        write(item, depth + 1);
      }
      emit(yaml_sequence_end_event_initialize);
    } else if (node.is_map()) {
      emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1,
           is_flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
      for (const Node& member : node.children) {
        write_text(member.key, member.key == "<<");
        write(member, depth + 1);
      }
      emit(yaml_mapping_end_event_initialize);
    } else {
      write_text(node.text, needs_quotes(node));
    }
  }

  yaml_emitter_t emitter_{};
  std::string text_;
};

}  // namespace

std::string to_yaml(const Node& document) {
  return Writer().write_document(document);
}

}  // namespace sweepq
