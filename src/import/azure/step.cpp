#include "import/azure/step.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/characters.h"
#include "base/text.h"
#include "base/utf8.h"
#include "import/azure/sampling.h"
#include "import/swept.h"
#include "spec/messages.h"
#include "spec/patterns.h"
#include "spec/yaml.h"

namespace sweepq::azure {
namespace {

// Below a trial's folder.
constexpr std::string_view output_folder = "dataset";
constexpr std::string_view working_folder = "source";

/// JSON is YAML, whose reader knows lines, but for how it escapes a character beyond 16 bits.
std::string without_surrogates(const std::string& json) {
  static const RE2 piece(
      R"((\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})|\\.?|[^\\]+))");
  std::string yaml;
  re2::StringPiece rest(json);
  for (std::string whole, high, low; RE2::Consume(&rest, piece, &whole, &high, &low);) {
    const auto bits = [](const std::string& half) {
      return std::stoul(half, nullptr, 16) & 0x3FFU;
    };
    yaml +=
        high.empty() ? whole : fmt::format("\\U{:08x}", 0x10000 + (bits(high) << 10U) + bits(low));
  }
  return yaml.append(rest.data(), rest.size());
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && is_digit(text.front());
}

std::string as_step_name(const StepFile& step, bool keeps_all_letters) {
  std::string name = step.text("step_name");
  if (name.empty()) {
    name = step.folder.filename();
  }
  const bool keeps = keeps_all_letters && is_valid_utf8(name);
  const auto is_fit = [keeps](char c) {
    return is_word_character(c) || c == '-' || (keeps && static_cast<unsigned char>(c) >= 0x80);
  };
  std::ranges::replace_if(name, std::not_fn(is_fit), '_');
  return name.empty() || name.starts_with('-') || starts_with_digit(name) ? "step_" + name : name;
}

std::span<const Node> list_under(const Node& json, std::string_view key) {
  const Node* list = given(json, key);
  if (list != nullptr && !list->is_list()) {
    throw wrong_value(*list, "a list", "put brackets around it");
  }
  return list == nullptr ? std::span<const Node>{} : list->children;
}

void check_step_keys(const StepFile& step, Remarks& remarks) {
  warn_of_unknown_keys(step.json,
                       {"step_name",
                        "step_type",
                        "script_name",
                        "arguments",
                        "dataset_input_name",
                        "dataset_output_name",
                        "datastore_input_name",
                        "datastore_output_name",
                        "compute_target_name",
                        "parameters",
                        "pip_packages",
                        "conda_packages",
                        "python_version",
                        "framework",
                        "framework_version",
                        "node_count",
                        "distributed_backend",
                        "allow_reuse",
                        "version",
                        "hyperparameter_sampling",
                        "existing_cluster_id",
                        "notebook_path",
                        "parameter"},
                       remarks);
  warn_of_idle_keys(step.json, {"existing_cluster_id", "notebook_path", "parameter"},
                    "there is no Databricks here", remarks);
  const std::string_view reason = "the script runs under plain Python, with the packages it lists";
  warn_of_idle_keys(step.json, {"framework_version"}, reason, remarks);
  if (to_lower(step.text("framework")) != "python") {
    warn_of_idle_keys(step.json, {"framework"}, reason, remarks);
  }
}

/// The trial's variables.
class StepVariables {
 public:
  void add(const std::string& name, Node value) {
    if (std::ranges::all_of(name, is_word_character) && !starts_with_digit(name)) {
      ordinary_.set(name, std::move(value));
    } else {
      odd_.push_back(text_node(escape_placeholders(name) + "=" + value.text, value.where));
    }
  }

  void write_to(Node& step) const {
    if (ordinary_.is_map()) {
      step.set("env", ordinary_).where = step.where;
    }
    // A shell would not pass on a name such as `batch-size`, but env does.
    std::vector<Node>& command = step.find("command")->children;
    command.insert(command.begin(), odd_.begin(), odd_.end());
    if (!odd_.empty()) {
      command.insert(command.begin(), text_node("env", step.where));
    }
  }

 private:
  Node ordinary_;
  std::vector<Node> odd_;
};

bool is_training_step(const StepFile& step) {
  const Keys keys{"hyperparameter_sampling", "node_count", "distributed_backend"};
  const std::string type = step.text("step_type");
  return type == "HyperDriveStep" || type == "EstimatorStep" ||
         step.folder.filename() == "model_train" ||
         given(step.json, "hyperparameter_sampling") != nullptr ||
         (type.empty() && std::ranges::any_of(keys, [&](auto key) { return step.json.find(key); }));
}

void add_parameters(const StepFile& step, StepVariables& variables) {
  const Node* parameters = given(step.json, "parameters");
  if (parameters == nullptr || (parameters->is_list() && parameters->children.empty())) {
    return;
  }
  const std::string prefix = is_training_step(step) ? "" : "AML_PARAMETER_";
  for (const Node& member : members_of(*parameters, R"({"NAME": "value"})")) {
    if (member.key.empty() || member.key.starts_with('-') ||
        member.key.find('=') != std::string::npos) {
      throw Error(member.where, in_quotes(member.key) + " cannot be a variable's name",
                  "rename it");
    }
    variables.add(prefix + member.key, literal_node(printed(member), member.where));
  }
}

void add_datasets(const StepFile& step, const Wiring& wiring, StepVariables& variables) {
  if (const Node* input = given(step.json, "dataset_input_name")) {
    const std::string folder = wiring.producer
                                   ? fmt::format("{{{}{}.dir}}/{}", *wiring.producer,
                                                 wiring.reads_best ? ".best" : "", output_folder)
                                   : escape_placeholders(wiring.dataset.value().native());
    variables.add(input->text, text_node(folder, input->where));
  }
  if (const Node* output = given(step.json, "dataset_output_name")) {
    variables.add("AZUREML_DATAREFERENCE_" + text_of(*output),
                  text_node(fmt::format("{{trial_dir}}/{}", output_folder), output->where));
  }
}

/// Empty if there is none.
std::string backend_of(const StepFile& step) {
  const Node* backend = given(step.json, "distributed_backend");
  if (backend == nullptr) {
    return {};
  }
  const std::vector<std::string> known{"mpi", "parameter_server", "ps", "gloo", "nccl"};
  const std::string name = to_lower(text_of(*backend));
  if (std::ranges::find(known, name) == known.end()) {
    throw Error(backend->where, "unknown 'distributed_backend' " + in_quotes(backend->text),
                suggest(name, known));
  }
  return name == "ps" ? "parameter_server" : name;
}

void add_backend(const StepFile& step, StepVariables& variables) {
  const Node* backend = given(step.json, "distributed_backend");
  if (backend == nullptr) {
    return;
  }
  for (const auto& [variable, value] :
       {std::pair{"MASTER_ADDR", "{master_addr}"},
        {"WORLD_SIZE", "{nodes}"},
        {"RANK", "{node_rank}"},
        {"NODE_RANK", "{node_rank}"},
        {"LOCAL_RANK", "0"},
        {"AZ_BATCH_MASTER_NODE", "{master_addr}:{port}"},
        {"AZ_BATCHAI_PYTORCH_INIT_METHOD", "tcp://{master_addr}:{port}"},
        {"AZ_BATCHAI_TASK_INDEX", "{node_rank}"}}) {
    variables.add(variable, text_node(value, backend->where));
  }
}

/// Azure ML's shell fills these two in, which is how PyTorch scripts learn their place.
Node argument_node(const Node& argument) {
  if (text_of(argument) == "$AZ_BATCHAI_PYTORCH_INIT_METHOD") {
    return text_node("tcp://{master_addr}:{port}", argument.where);
  }
  if (argument.text == "$AZ_BATCHAI_TASK_INDEX") {
    return text_node("{node_rank}", argument.where);
  }
  return literal_node(printed(argument), argument.where);
}

Node command_of(const StepFile& step, const std::vector<Swept>& parameters, Remarks& remarks) {
  const Node& script = required(step.json, "script_name", "name the script in the step's folder");
  if (!path_exists(step.folder / text_of(script)) && !remarks.obstacle) {
    remarks.obstacle = warning(script.where, "there is no script " + in_quotes(script.text),
                               "put it in the step's folder");
  }
  Node command = Node::list({text_node("python", script.where)}, script.where);
  if (const std::string backend = backend_of(step);
      backend == "mpi" || backend == "parameter_server") {
    // See stand_ins/modules/azureml/_launch.py.
    for (const char* word : {"-m", "azureml._launch", backend.c_str()}) {
      command.children.push_back(text_node(word, script.where));
    }
  }
  command.children.push_back(literal_node(script.text, script.where));
  std::ranges::transform(list_under(step.json, "arguments"), std::back_inserter(command.children),
                         argument_node);
  for (std::string& word : spaced_arguments(parameters)) {
    command.children.push_back(text_node(std::move(word), script.where));
  }
  return command;
}

/// Azure ML runs each trial in a copy of the step's folder, and scripts write to ./outputs there.
/// Links serve as that copy.
Node setup_of(const StepFile& step, const Wiring& wiring) {
  const std::string output = fmt::format("{{trial_dir}}/{}", output_folder);
  std::vector<std::string> lines;
  if (wiring.datastore) {
    const std::string folder = escape_placeholders(shell_quote(wiring.datastore->native())) +
                               "/{trial}/" +
                               escape_placeholders(shell_quote(step.text("dataset_output_name")));
    lines = {"mkdir -p " + folder, fmt::format("ln -sfn {} {}", folder, output)};
  } else if (given(step.json, "dataset_output_name") != nullptr) {
    lines = {"mkdir -p " + output};
  }
  const std::string copy = fmt::format("{{trial_dir}}/{}", working_folder);
  lines.push_back(fmt::format("mkdir -p {0}/outputs {0}/logs", copy));
  lines.push_back(
      fmt::format(R"(find "$PWD/" -mindepth 1 -maxdepth 1 ! -name outputs ! -name logs )"
                  "! -name .sweepq -exec ln -sf -t {} {{}} +",
                  copy));
  lines.push_back("cd " + copy);
  Node setup = Node::list({}, step.json.where);
  for (std::string& line : lines) {
    setup.children.push_back(text_node(std::move(line), step.json.where));
  }
  return setup;
}

void set_pip_packages(const StepFile& step, Node& ours, Remarks& remarks) {
  Node packages = Node::list({}, step.json.where);
  for (const Node& package : list_under(step.json, "pip_packages")) {
    const std::string name = to_lower(text_of(package));
    if (!name.starts_with("azureml")) {
      packages.children.push_back(literal_node(package.text, package.where));
      continue;
    }
    std::string note = in_quotes(package.text) + " gives way to our stand-in";
    if (name.find("pandas") != std::string::npos) {
      note += ", and to pandas and pyarrow";
      packages.children.push_back(text_node("pandas", package.where));
      packages.children.push_back(text_node("pyarrow", package.where));
    }
    remarks.notes.push_back(warning(package.where, note, {}));
  }
  if (!packages.children.empty()) {
    ours.set("pip_packages", std::move(packages));
  }
}

void set_environment(const StepFile& step, Node& ours, Remarks& remarks) {
  set_pip_packages(step, ours, remarks);
  Node packages = Node::list({}, step.json.where);
  for (const Node& package : list_under(step.json, "conda_packages")) {
    packages.children.push_back(literal_node(text_of(package), package.where));
  }
  const Node* version = given(step.json, "python_version");
  if (version != nullptr) {
    ours.set("python_version", *version);
  }
  if (!packages.children.empty()) {
    if (version == nullptr) {
      packages.children.push_back(text_node("python", step.json.where));
    }
    ours.set("conda_packages", std::move(packages));
  }
}

/// step.json is left out, so that raising `max_total_runs` keeps the trials that have run.
Node inputs_of(const StepFile& step, const Wiring& wiring) {
  const SourcePosition& where = step.json.where;
  const auto path_node = [&](const Path& folder) {
    return literal_node(glob_quote(path_from_project(folder, wiring.start).native()), where);
  };
  Node source = map_node("path", path_node(step.folder));
  source.set("ignore", Node::list({text_node("/step.json", where)}, where));
  for (const char* name : {".amlignore", ".gitignore"}) {  // Azure ML reads only the first.
    if (path_exists(step.folder / name)) {
      source.set("ignore_file",
                 text_node(path_from_project(step.folder, wiring.start) / name, where));
      break;
    }
  }
  Node inputs = Node::list({std::move(source)}, where);
  if (wiring.dataset && path_exists(*wiring.dataset)) {
    inputs.children.push_back(path_node(*wiring.dataset));
  }
  return inputs;
}

}  // namespace

std::string StepFile::text(std::string_view key) const {
  const Node* node = given(json, key);
  return node == nullptr ? "" : text_of(*node);
}

bool StepFile::is_databricks() const {
  return text("step_type") == "DatabricksStep" ||
         (text("script_name").empty() && !text("notebook_path").empty());
}

StepFile read_step_file(const Path& file, const std::string& shown) {
  const std::string text = without_surrogates(read_foreign_file(file, shown));
  StepFile step{.json = parse_yaml(text, shown, YamlHabits::python), .folder = file.parent_path()};
  if (!step.json.is_map()) {
    throw Error(step.json.where, "this file is not an Azure ML step",
                R"(write an object such as {"script_name": "train.py"})");
  }
  return step;
}

void name_steps(std::vector<StepFile>& steps) {
  std::set<std::string> in_ascii;
  for (const StepFile& step : steps) {
    in_ascii.insert(as_step_name(step, /*keeps_all_letters=*/false));
  }
  for (StepFile& step : steps) {
    step.name = as_step_name(step, /*keeps_all_letters=*/in_ascii.size() < steps.size());
  }
}

Node translate_step(const StepFile& step, const Wiring& wiring, Remarks& remarks) {
  const SourcePosition& where = step.json.where;
  check_step_keys(step, remarks);
  const Sampling sampling = read_sampling(step.json, remarks).value_or(Sampling{});
  Node ours = Node::map(where);
  ours.key = step.name;
  if (wiring.producer) {
    ours.set("needs", Node::list({text_node(*wiring.producer, where)}, where));
  }
  if (wiring.target) {
    ours.set("target", text_node(*wiring.target, step.json.find("compute_target_name")->where));
  }
  ours.set("workdir", literal_node(path_from_project(step.folder, wiring.start).native(), where));
  ours.set("inputs", inputs_of(step, wiring));
  copy_setting(step.json, "version", ours, "version");
  if (const Node* reuse = given(step.json, "allow_reuse"); reuse && !boolean_of(*reuse)) {
    ours.set("reuse", Node::scalar("false", reuse->where));
  }
  if (const Node* nodes = given(step.json, "node_count");
      nodes && count_of_at_least(*nodes, 1) > 1) {
    ours.set("resources",
             map_node("nodes",
                      Node::scalar(std::to_string(count_of_at_least(*nodes, 1)), nodes->where)));
  }
  if (wiring.builds_environment) {
    set_environment(step, ours, remarks);
  }
  ours.set("stand_ins", Node::list({text_node("azureml", where)}, where));
  ours.set("setup", setup_of(step, wiring));
  ours.set("command", command_of(step, sampling.parameters, remarks));
  StepVariables variables;
  add_backend(step, variables);
  add_datasets(step, wiring, variables);
  add_parameters(step, variables);
  variables.write_to(ours);
  std::ranges::copy(sampling.keys.children, std::back_inserter(ours.children));
  return ours;
}

}  // namespace sweepq::azure
