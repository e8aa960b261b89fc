#pragma once

// libpq's functions, under their own names. The library is loaded at the first call: with what it
// needs in turn, it is an eighth of the wheel, and only a cluster uses it.

#include <dlfcn.h>
#include <libpq-fe.h>

#include <stdexcept>

namespace shortlist::datasets {

inline void* find_in_libpq(const char* name) {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW);
  void* const function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) {
    throw std::runtime_error(
        "a PostgreSQL store needs libpq.so.5, which cannot be loaded: install libpq5");
  }
  return function;
}

#define SHORTLIST_FROM_LIBPQ(name)                                                          \
  inline constexpr auto name = [](auto... arguments) {                                      \
    static const auto function = reinterpret_cast<decltype(&::name)>(find_in_libpq(#name)); \
    return function(arguments...);                                                          \
  }

SHORTLIST_FROM_LIBPQ(PQclear);
SHORTLIST_FROM_LIBPQ(PQcmdTuples);
SHORTLIST_FROM_LIBPQ(PQconnectdbParams);
SHORTLIST_FROM_LIBPQ(PQconninfoFree);
SHORTLIST_FROM_LIBPQ(PQconninfoParse);
SHORTLIST_FROM_LIBPQ(PQconsumeInput);
SHORTLIST_FROM_LIBPQ(PQerrorMessage);
SHORTLIST_FROM_LIBPQ(PQfinish);
SHORTLIST_FROM_LIBPQ(PQflush);
SHORTLIST_FROM_LIBPQ(PQgetResult);
SHORTLIST_FROM_LIBPQ(PQgetlength);
SHORTLIST_FROM_LIBPQ(PQgetvalue);
SHORTLIST_FROM_LIBPQ(PQisBusy);
SHORTLIST_FROM_LIBPQ(PQntuples);
SHORTLIST_FROM_LIBPQ(PQresultErrorField);
SHORTLIST_FROM_LIBPQ(PQresultErrorMessage);
SHORTLIST_FROM_LIBPQ(PQresultStatus);
SHORTLIST_FROM_LIBPQ(PQsendQuery);
SHORTLIST_FROM_LIBPQ(PQsendQueryParams);
SHORTLIST_FROM_LIBPQ(PQsetNoticeProcessor);
SHORTLIST_FROM_LIBPQ(PQsetnonblocking);
SHORTLIST_FROM_LIBPQ(PQsocket);
SHORTLIST_FROM_LIBPQ(PQstatus);

#undef SHORTLIST_FROM_LIBPQ

}  // namespace shortlist::datasets
