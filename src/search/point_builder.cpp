#include "search/point_builder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "spec/input_limits.h"

namespace sweepq {

PointBuilder::PointBuilder(const Space& space)
    : space_(space),
      slots_(space.names.size()),
      lookup_([this](std::string_view name) { return value_in(space_.slot_of(name).value()); }) {}

void PointBuilder::start(std::size_t row) {
  row_ = row;
  waiting_.clear();  // An expression may have thrown.
  for (Slot& slot : slots_) {
    slot.state = Slot::State::unset;
  }
  set_constants(space_.params);
  if (!space_.rows) {
    return;
  }
  Table::Cursor cells = space_.rows->cells(row);
  for (std::size_t column = 0; column < space_.rows->columns().size(); ++column) {
    if (const std::string_view cell = cells.take(); !cell.empty()) {
      slots_[column].state = Slot::State::known;
      slots_[column].value = parse_value(cell);
    }
  }
}

void PointBuilder::set(const Parameter& parameter, const Value& value) {
  slots_[parameter.slot].state = Slot::State::known;
  slots_[parameter.slot].value = value;
}

void PointBuilder::set_text(const Parameter& parameter, std::string_view text) {
  Slot& slot = slots_[parameter.slot];
  slot.state = Slot::State::known;
  slot.value.kind = Value::Kind::text;
  slot.value.text = text;
  slot.value.items.clear();
}

void PointBuilder::set_formula(const Parameter& parameter, const Expression& formula) {
  slots_[parameter.slot].state = Slot::State::to_compute;
  slots_[parameter.slot].formula = &formula;
}

void PointBuilder::enter_case(const Parameter& parameter, const Case& chosen) {
  set(parameter, parse_value(chosen.label));
  set_constants(chosen.group);
}

bool PointBuilder::finish(Params& params) {
  // Before the expressions, so that a rule can exclude the values that one cannot compute with.
  if (std::ranges::any_of(space_.exclude,
                          [this](const Expression& rule) { return rule.holds(lookup_); })) {
    return false;
  }
  params.resize(slots_.size());
  std::size_t count = 0;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (const Value* value = value_in(slot)) {
      params[count].name = space_.names[slot];
      params[count++].value = *value;
    }
  }
  params.resize(count);
  return true;
}

void PointBuilder::set_constants(const Group& group) {
  for (const Constant& constant : group.constants) {
    slots_[constant.slot].state = Slot::State::known;
    slots_[constant.slot].value = constant.value;
  }
}

const Value* PointBuilder::value_in(std::size_t slot) {
  if (slots_[slot].state == Slot::State::computing) {
    throw cycle_through(slot);
  }
  if (slots_[slot].state == Slot::State::to_compute) {
    compute(slot);
  }
  return slots_[slot].state == Slot::State::known ? &slots_[slot].value : nullptr;
}

void PointBuilder::compute(std::size_t slot) {
  Slot& computed = slots_[slot];
  if (std::ssize(waiting_) >= deepest_nesting) {
    throw Error(computed.formula->where(),
                "more than " + std::to_string(deepest_nesting) + " expressions wait for this one",
                "define each after those that it reads");
  }
  computed.state = Slot::State::computing;
  waiting_.push_back(slot);
  std::optional<Value> value = computed.formula->evaluate(lookup_);
  waiting_.pop_back();
  computed.state = value ? Slot::State::known : Slot::State::unset;
  if (value) {
    computed.value = std::move(*value);
  }
}

Error PointBuilder::cycle_through(std::size_t slot) const {
  std::string cycle;
  for (auto link = std::ranges::find(waiting_, slot); link != waiting_.end(); ++link) {
    cycle += space_.names[*link] + " -> ";
  }
  return {slots_[slot].formula->where(),
          "these expressions form a cycle: " + cycle + space_.names[slot],
          "give one of them a value of its own"};
}

}  // namespace sweepq
