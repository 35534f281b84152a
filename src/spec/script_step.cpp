#include "spec/script_step.h"

#include <algorithm>

#include "spec/fields.h"
#include "spec/job_list.h"
#include "spec/messages.h"
#include "spec/read_space.h"

namespace sweepq {
namespace {

void require_plain_slurm(const Step& step, const SourcePosition& where) {
  if (!step.traits.has_sbatch) {
    throw Error(where,
                "sbatch scripts need a Slurm target, and " + in_quotes(step.target) + " is none",
                "name one with --target, such as `cluster: {type: slurm}` in sweepq.yaml");
  }
  if (!step.traits.is_queue()) {
    throw Error(where, "sbatch scripts are jobs of their own, so they cannot be packed",
                "choose a target without `pack`");
  }
}

void leave_out_target_setup(const Definition& definition, Step& step,
                            std::vector<std::string>& warnings) {
  for (const std::string_view key : {"setup", "venv", "conda", "container", "mounts"}) {
    if (const Node* node = setting(definition.target_defaults, key)) {
      warnings.push_back(warning(
          node->where, "the target's " + in_quotes(key) + " does not apply to your own scripts",
          "make sure that the template does the same"));
    }
  }
  step.recipe.environment = {.variables = std::move(step.recipe.environment.variables)};
  step.recipe.container.reset();
  step.recipe.mounts.clear();
}

std::vector<Template> mentions_in(const Template& text) {
  std::vector<Template> mentions;
  SourcePosition where = text.where;
  for (std::size_t i = 0; i < text.placeholders.size(); ++i) {
    where.line += static_cast<int>(std::ranges::count(text.literals[i], '\n'));
    mentions.push_back(parse_template(to_string(text.placeholders[i]), where));
  }
  return mentions;
}

}  // namespace

void read_template(const Definition& definition, Step& step, std::vector<std::string>& warnings) {
  const Node& document = definition.document;
  const Node& file = *setting(document, "template");
  if (const Node* command = setting(document, "command")) {
    throw Error(command->where, "there is both a command and a template", "keep one of the two");
  }
  require_plain_slurm(step, file.where);
  for (const std::string_view key :
       {"setup", "venv", "conda", "stage", "pip_packages", "conda_packages", "python_version",
        "stand_ins", "container", "mounts", "isolate", "config"}) {
    if (const Node* node = setting(document, key)) {
      throw Error(node->where, in_quotes(key) + " cannot be honoured with a template",
                  "do it in the template's own lines, or use a `command`");
    }
  }
  leave_out_target_setup(definition, step, warnings);

  const std::string source = rows_source(file);
  std::string_view text = definition.attachments.at(file.text);
  if (!text.starts_with("#!")) {
    throw Error({source, 1}, "sbatch needs the first line to name an interpreter",
                "begin with #!/bin/bash");
  }
  ScriptHeading heading(text, source);
  const int first_line = static_cast<int>(heading.lines().size()) + 1;
  const Command body{.script = ShellTemplate(parse_template(text, {source, first_line}))};
  std::vector<Template> mentions = mentions_in(body.script->text());

  const Node* resume_args = setting(document, "resume_args");
  if (resume_args != nullptr) {
    if (!body.names("resume_args")) {
      throw Error(resume_args->where, "the template has no place for 'resume_args'",
                  "put {resume_args} where they belong in " + source);
    }
    std::erase_if(mentions, [](const Template& one) { return one.source == "{resume_args}"; });
  }
  set_command(step.recipe, body, resume_args);
  step.recipe.script = ScriptTemplate{file.text, std::move(heading), std::move(mentions)};
}

void refuse_placeholders_of_the_node(const Step& step) {
  for (const Template* text : step.recipe.templates()) {
    for (const Placeholder& placeholder : text->placeholders) {
      const std::string& name = placeholder.name;
      const bool is_of_the_node =
          name == "host_gpu_ids" || name == "port" || name == "master_addr" || name == "node_rank";
      if (is_of_the_node && !step.space.slot_of(name)) {
        throw Error(text->where,
                    to_string(placeholder) + " is known only on the node, too late for a template",
                    "work it out from Slurm's variables, or use a `command`");
      }
    }
  }
}

void read_job_list(const Definition& definition, Step& step, std::vector<std::string>& warnings) {
  require_plain_slurm(step, step.target_position);
  if (step.traits.is_remote) {
    throw Error(
        step.target_position,
        "this file's jobs name their own scripts and logs, which cannot be followed through `via`",
        "run sweepq on the login node");
  }
  leave_out_target_setup(definition, step, warnings);
  step.jobs = definition.jobs;
  step.limits.max_deferrals = definition.jobs->max_deferrals;
}

}  // namespace sweepq
