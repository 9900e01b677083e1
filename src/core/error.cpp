#include "core/error.h"

#include <new>

namespace foothill {

void throw_error(int status, fmt::string_view format, fmt::format_args arguments) {
  throw Error(status, fmt::vformat(format, arguments));
}

namespace {

// Made in advance, since copying an exception allocates nothing. Never destroyed: clients call
// in from static destructors.
const Error& out_of_host_memory =
    *new Error(ACL_ERROR_RT_MEMORY_ALLOCATION, "the host is out of memory.");

}  // namespace

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return out_of_host_memory;
  } catch (const std::exception& error) {
    return {ACL_ERROR_RT_INTERNAL_ERROR, fmt::format("unexpected exception: {}", error.what())};
  } catch (...) {
    return {ACL_ERROR_RT_INTERNAL_ERROR, "unexpected exception of an unknown type."};
  }
}

}  // namespace foothill
