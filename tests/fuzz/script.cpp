#include "script.hpp"

#include "corpus.hpp"
#include "require.hpp"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>

namespace althing::detail::fuzz {

namespace {

namespace gpb = google::protobuf;

void open_up_serialized_fields(gpb::FileDescriptorProto& file) {
  static const std::map<std::string, std::string> types{
    {"JournalEntry.batches", "Batch"},
    {"LogEntry.payload", "JournalEntry"},
    {"Petition.append", "Batch"},
    {"SnapshotChunk.data", "SnapshotPart"},
  };
  if (file.name().ends_with("raft.proto")
      || file.name().ends_with("wire.proto"))
    file.add_dependency("althing/pb/journal.proto");
  for (auto& message : *file.mutable_message_type()) {
    for (auto& field : *message.mutable_field()) {
      auto found = types.find(message.name() + '.' + field.name());
      if (found == types.end())
        continue;
      field.set_type(gpb::FieldDescriptorProto::TYPE_MESSAGE);
      field.set_type_name(".althing.pb." + found->second);
    }
  }
}

struct loaded_schemas {
  loaded_schemas() {
    gpb::FileDescriptorSet set;
    require(set.ParseFromString(read_whole(ALTHING_FUZZ_SCHEMAS)),
            "the schemas can be read");
    for (auto& file : *set.mutable_file()) {
      open_up_serialized_fields(file);
      database.Add(file);
    }
    // It would complain of each malformed input.
    gpb::SetLogHandler(nullptr);
  }

  gpb::SimpleDescriptorDatabase database;
  gpb::DescriptorPool pool{&database};
  gpb::DynamicMessageFactory factory;
};

} // namespace

reflected parse_text(const std::string& type, std::string_view text) {
  static loaded_schemas schemas;
  const auto* descriptor = schemas.pool.FindMessageTypeByName(type);
  require(descriptor != nullptr, "the schemas have the script's type");
  reflected message{schemas.factory.GetPrototype(descriptor)->New()};
  if (!gpb::TextFormat::ParseFromString(std::string{text}, message.get()))
    return nullptr;
  return message;
}

std::string flipped(std::string bytes, const flip_list& flips) {
  if (bytes.empty())
    return bytes;
  for (const auto& flip : flips) {
    auto& byte = bytes[flip.at() % bytes.size()];
    byte = static_cast<char>(byte ^ static_cast<char>(flip.mask()));
  }
  return bytes;
}

} // namespace althing::detail::fuzz
