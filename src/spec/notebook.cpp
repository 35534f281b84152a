#include "spec/notebook.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace sweepq {
namespace {

CodeCell code_cell_of(const Json& cell) {
  using Texts = std::vector<std::string>;
  const Json& source = cell.at("source");
  const Texts tags = cell.value("metadata", Json::object()).value("tags", Texts{});
  return {source.is_string() ? source.get<std::string>() : join(source.get<Texts>(), ""),
          std::ranges::count(tags, "parameters") > 0};
}

}  // namespace

bool is_notebook_name(std::string_view path) {
  return path.ends_with(".ipynb");
}

std::optional<Notebook> read_notebook(const Path& file) {
  try {
    const Json json = require_json(read_file(file));
    Notebook notebook{.names_kernel = json.at("metadata").contains("kernelspec")};
    for (const Json& cell : json.at("cells")) {
      if (cell.value("cell_type", "") == "code") {
        notebook.cells.push_back(code_cell_of(cell));
      }
    }
    return notebook;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

}  // namespace sweepq
