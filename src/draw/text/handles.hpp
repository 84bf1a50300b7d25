#pragma once

#include <hb.h>

#include <memory>
#include <new>

namespace inferry::text {

template <class Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

/// Owns one of HarfBuzz's objects. Only a lack of memory makes those null.
template <class Object>
Handle<Object> own(Object* object, void (*destroy)(Object*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, destroy};
}

inline hb_unicode_general_category_t category_of(char32_t letter) {
  return hb_unicode_general_category(hb_unicode_funcs_get_default(), letter);
}

inline hb_script_t script_of(char32_t letter) {
  return hb_unicode_script(hb_unicode_funcs_get_default(), letter);
}

/// Whether it belongs to the letter before it, as an accent or a joiner does.
inline bool is_attached(char32_t letter) {
  switch (category_of(letter)) {
    case HB_UNICODE_GENERAL_CATEGORY_FORMAT:
    case HB_UNICODE_GENERAL_CATEGORY_SPACING_MARK:
    case HB_UNICODE_GENERAL_CATEGORY_ENCLOSING_MARK:
    case HB_UNICODE_GENERAL_CATEGORY_NON_SPACING_MARK: return true;
    default: return false;
  }
}

}  // namespace inferry::text
