// Between an application's types and the entities that Althing runs.

#pragma once

#include "althing/entity_definition.hpp"
#include "althing/error.hpp"

#include <caf/expected.hpp>

#include <type_traits>

namespace althing::detail {

template <class T>
concept protobuf_message = std::is_base_of_v<google::protobuf::Message, T>;

/// What a handler's second parameter stands for.
template <class Parameter>
struct handled {
  using message = Parameter;
  static constexpr bool is_refusal = false;
};

template <class Message>
struct handled<refused_message<Message>> {
  using message = Message;
  static constexpr bool is_refusal = true;
};

template <class Result>
void conclude(turn& current, const Result& result) {
  if constexpr (protobuf_message<Result>) {
    reply_in(current, result);
  } else if constexpr (std::is_same_v<Result, caf::error>) {
    if (result)
      refuse_in(current, result);
  } else if constexpr (requires { result.error(); }) {
    if (!result)
      refuse_in(current, result.error());
    else if constexpr (!std::is_same_v<Result, caf::expected<void>>)
      conclude(current, *result);
  } else {
    static_assert(protobuf_message<Result>,
                  "an entity's handler must return nothing, a Protobuf "
                  "message, a caf::expected of either, or a caf::error");
  }
}

template <class State, class Result, class Self, class Parameter>
entity_handler wrap_handler(std::function<Result(Self, Parameter)> handler) {
  using taken = handled<std::remove_cvref_t<Parameter>>;
  using message = typename taken::message;
  constexpr bool only_reads = std::is_same_v<Self, const entity<State>&>;
  constexpr bool takes_self
    = only_reads || std::is_same_v<Self, entity<State>&>;
  static_assert(takes_self,
                "a handler's first parameter must be althing::entity<State>&, "
                "or a const reference if it only reads");
  static_assert(protobuf_message<message>,
                "a handler's second parameter must be a Protobuf message, or "
                "an althing::refused_message of one; generate it without "
                "optimize_for = LITE_RUNTIME");
  if constexpr (takes_self && protobuf_message<message>) {
    auto run = [handler = std::move(handler)](turn& current, auto& argument) {
      entity<State> self{current};
      if constexpr (std::is_void_v<Result>)
        handler(self, std::forward<Parameter>(argument));
      else
        conclude(current, handler(self, std::forward<Parameter>(argument)));
    };
    return {&message::default_instance(), taken::is_refusal, only_reads,
            [run](turn& current, google::protobuf::Message& untyped) {
              auto& typed = static_cast<message&>(untyped);
              if constexpr (taken::is_refusal) {
                auto [by, why] = refusal_in(current);
                refused_message<message> refused{
                  std::move(typed), std::move(by), std::move(why.code),
                  std::move(why.message)};
                run(current, refused);
              } else {
                run(current, typed);
              }
            }};
  } else {
    return {};
  }
}

template <class State, class Handler>
entity_handler define_handler(Handler handler) {
  constexpr bool has_two_parameters = requires {
    typename decltype(std::function{handler})::result_type;
    wrap_handler<State>(std::function{handler});
  };
  static_assert(has_two_parameters,
                "an entity's handler must be a function of two parameters, "
                "with their types spelled out: (althing::entity<State>& self, "
                "const Message& message)");
  if constexpr (has_two_parameters)
    return wrap_handler<State>(std::function{std::move(handler)});
  else
    return {};
}

template <class State, class... Handlers>
entity_definition define_entity(std::string name, entity_options options,
                                Handlers... handlers) {
  static_assert(protobuf_message<State>,
                "an entity's state must be a Protobuf message; generate it "
                "without optimize_for = LITE_RUNTIME");
  if constexpr (protobuf_message<State>)
    return {std::move(name),
            std::move(options),
            &State::default_instance(),
            {define_handler<State>(std::move(handlers))...}};
  else
    return {};
}

/// The call has taken effect, so no error that denies this may be given.
caf::error unreadable_reply(const std::string& type, std::string_view why);

inline call_entity_request typed_call(std::string type, std::string id,
                                      const google::protobuf::MessageLite& what,
                                      const ask_options& options) {
  return {std::move(type),
          std::move(id),
          std::string{what.GetTypeName()},
          what.SerializePartialAsString(),
          false,
          options.idempotency_key,
          {options.timeout}};
}

template <class Reply>
caf::expected<Reply> typed_reply(caf::expected<call_entity_result> result) {
  if (!result)
    return std::move(result.error());
  if constexpr (std::is_void_v<Reply>) {
    return {};
  } else {
    Reply reply;
    if (result->message != reply.GetTypeName()
        || !reply.ParseFromString(result->body))
      return unreadable_reply(result->message,
                              "it is no " + std::string{reply.GetTypeName()});
    return reply;
  }
}

} // namespace althing::detail
