#include "mutator.hpp"

#include "althing/detail/names.hpp"

#include "corpus.hpp"
#include "require.hpp"

#include <google/protobuf/text_format.h>

#include <array>
#include <set>

namespace althing::detail::fuzz {

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::vector<const FieldDescriptor*> fields_in(const Message& of) {
  std::vector<const FieldDescriptor*> present;
  of.GetReflection()->ListFields(of, &present);
  return present;
}

/// Each comes before those within it.
std::vector<Message*> messages_in(Message& root) {
  std::vector<Message*> all{&root};
  for (size_t next = 0; next < all.size(); ++next) {
    auto* outer = all[next];
    const auto& access = *outer->GetReflection();
    for (const auto* each : fields_in(*outer)) {
      if (each->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE)
        continue;
      if (!each->is_repeated())
        all.push_back(access.MutableMessage(outer, each));
      else
        for (auto at = 0; at < access.FieldSize(*outer, each); ++at)
          all.push_back(access.MutableRepeatedMessage(outer, each, at));
    }
  }
  return all;
}

} // namespace

mutator::mutator(std::string type, const std::string& target,
                 byte_mutator on_bytes)
  : type_(std::move(type)), on_bytes_(on_bytes) {
  std::set<std::string> words{"", "/", "/_althing", "%", "..", "\xFF"};
  for (const auto& [path, text] : corpus_of(target)) {
    seeds_.push_back(parse_text(type_, text));
    require(seeds_.back() != nullptr, "each checked-in input is a script");
    for (auto* each : messages_in(*seeds_.back())) {
      in_seeds_[each->GetDescriptor()].push_back(each);
      for (const auto* part : fields_in(*each))
        if (part->cpp_type() == FieldDescriptor::CPPTYPE_STRING
            && !part->is_repeated())
          words.insert(each->GetReflection()->GetString(*each, part));
    }
  }
  words_.assign(words.begin(), words.end());
}

std::string mutator::mutate(std::string_view text, std::string_view other,
                            unsigned seed) {
  chance_.seed(seed);
  auto root = parse_text(type_, text);
  if (!root)
    root = parse_text(type_, "");
  auto donor = other.empty() ? nullptr : parse_text(type_, other);
  in_other_.clear();
  if (donor)
    for (auto* each : messages_in(*donor))
      in_other_[each->GetDescriptor()].push_back(each);
  // Running a script costs far more than changing it.
  for (auto left = 1 + below(3); left > 0; --left)
    change(below(4) == 0 ? *root : *one_of(messages_in(*root)));
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string result;
  printer.PrintToString(*root, &result);
  return result;
}

void mutator::change(message& in) {
  const auto& type = *in.GetDescriptor();
  const auto& access = *in.GetReflection();
  if (type.field_count() == 0)
    return;
  auto any_below = [this](int bound) {
    return static_cast<int>(below(static_cast<size_t>(bound)));
  };
  auto present = fields_in(in);
  auto which = present.empty() || below(3) == 0
                 ? type.field(any_below(type.field_count()))
                 : one_of(present);
  if (!which->is_repeated()) {
    if (below(8) == 0)
      access.ClearField(&in, which);
    else
      set(in, which, 0, 0);
    return;
  }
  auto size = access.FieldSize(in, which);
  auto kind = size == 0 ? 0 : below(6);
  if (kind < 3) {
    set(in, which, size, 0);
    for (auto at = size, place = any_below(size + 1); at > place; --at)
      access.SwapElements(&in, which, at, at - 1);
  } else if (kind == 3) {
    for (auto at = any_below(size); at + 1 < size; ++at)
      access.SwapElements(&in, which, at, at + 1);
    access.RemoveLast(&in, which);
  } else if (kind == 4) {
    auto first = any_below(size);
    access.SwapElements(&in, which, first, any_below(size));
  } else {
    set(in, which, any_below(size), 0);
  }
}

/// An index at the end of a repeated field adds to it.
void mutator::set(message& in, field which, int index, int depth) {
  const auto& access = *in.GetReflection();
  auto is_list = which->is_repeated();
  auto adds = is_list && index == access.FieldSize(in, which);
  const auto* donor = below(3) == 0 ? donor_for(in) : nullptr;

#define ALTHING_SET(Type, next)                                                \
  do {                                                                         \
    if (adds)                                                                  \
      access.Add##Type(&in, which, {});                                        \
    if (is_list)                                                               \
      access.SetRepeated##Type(                                                \
        &in, which, index, next(access.GetRepeated##Type(in, which, index)));  \
    else                                                                       \
      access.Set##Type(&in, which,                                             \
                       donor != nullptr ? access.Get##Type(*donor, which)      \
                                        : next(access.Get##Type(in, which)));  \
  } while (false)

  auto number = [this]<class Type>(Type x) {
    return static_cast<Type>(number_after(static_cast<uint64_t>(x)));
  };
  auto real
    = [this]<class Type>(Type) { return static_cast<Type>(number_after(0)); };
  auto choice = [&](int) {
    // Now and then one that has no name.
    auto count = static_cast<size_t>(which->enum_type()->value_count());
    return below(16) == 0 ? 99 : static_cast<int>(below(count));
  };
  auto text = [&](const std::string& before) {
    auto after = text_after(before);
    auto fits = which->type() == FieldDescriptor::TYPE_BYTES || is_utf8(after);
    return fits ? after : before;
  };
  switch (which->cpp_type()) {
    case FieldDescriptor::CPPTYPE_UINT64:
      ALTHING_SET(UInt64, number);
      break;
    case FieldDescriptor::CPPTYPE_UINT32:
      ALTHING_SET(UInt32, number);
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      ALTHING_SET(Int64, number);
      break;
    case FieldDescriptor::CPPTYPE_INT32:
      ALTHING_SET(Int32, number);
      break;
    case FieldDescriptor::CPPTYPE_FLOAT:
      ALTHING_SET(Float, real);
      break;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      ALTHING_SET(Double, real);
      break;
    case FieldDescriptor::CPPTYPE_BOOL:
      ALTHING_SET(Bool, std::logical_not{});
      break;
    case FieldDescriptor::CPPTYPE_ENUM:
      ALTHING_SET(EnumValue, choice);
      break;
    case FieldDescriptor::CPPTYPE_STRING:
      ALTHING_SET(String, text);
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (adds)
        access.AddMessage(&in, which);
      fill(is_list ? *access.MutableRepeatedMessage(&in, which, index)
                   : *access.MutableMessage(&in, which),
           depth + 1);
      break;
  }
#undef ALTHING_SET
}

void mutator::fill(message& fresh, int depth) {
  if (const auto* donor = donor_for(fresh); donor != nullptr && below(5) != 0) {
    fresh.CopyFrom(*donor);
    return;
  }
  fresh.Clear();
  const auto& type = *fresh.GetDescriptor();
  auto count = static_cast<size_t>(type.field_count());
  for (auto at = 0; at < type.field_count() && depth < 5; ++at)
    if (below(count) < 3)
      set(fresh, type.field(at), 0, depth);
}

const mutator::message* mutator::donor_for(const message& like) {
  for (const auto* pool : {&in_other_, &in_seeds_})
    if (auto found = pool->find(like.GetDescriptor()); found != pool->end())
      return one_of(found->second);
  return nullptr;
}

uint64_t mutator::number_after(uint64_t before) {
  constexpr std::array widths{8, 16, 31, 32, 44, 53, 54, 62, 63, 64};
  switch (below(6)) {
    case 0:
      return before + 1;
    case 1:
      return before - 1;
    case 2:
      return below(4);
    case 3:
      return below(32);
    case 4:
      return below(2048);
    default: {
      auto edge = UINT64_MAX >> (64 - one_of(widths));
      return edge - 1 + below(3);
    }
  }
}

std::string mutator::text_after(std::string before) {
  auto kind = below(16);
  if (kind < 7)
    return one_of(words_);
  if (kind < 9)
    return before + one_of(words_);
  if (kind == 9)
    return before + std::string(below(1100), 'x');
  auto size = before.size();
  before.resize(size + 32);
  before.resize(
    on_bytes_(reinterpret_cast<uint8_t*>(before.data()), size, before.size()));
  return before;
}

} // namespace althing::detail::fuzz
