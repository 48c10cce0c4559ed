#include "althing/errc.hpp"

#include <array>

namespace althing {

namespace {

struct row {
  errc code;
  std::string_view name;
  unsigned http_status;
  std::string_view sentence;
};

constexpr std::array table{
#define ALTHING_ROW(name, code, atom, status, sentence)                        \
  row{errc::name, #name, status, sentence},
  ALTHING_ERRORS(ALTHING_ROW)
#undef ALTHING_ROW
};

row row_of(errc code) {
  for (const auto& candidate : table)
    if (candidate.code == code)
      return candidate;
  return {code, "unknown_error", 500, "a newer node sent an unknown error"};
}

} // namespace

std::string_view name_of(errc code) {
  return row_of(code).name;
}

std::string_view sentence_of(errc code) {
  return row_of(code).sentence;
}

unsigned http_status_of(errc code) {
  return row_of(code).http_status;
}

} // namespace althing
