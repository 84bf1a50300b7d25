#pragma once

#include <openvino/c/openvino.h>

#include <memory>
#include <stdexcept>

#include "core/shared_library.hpp"

namespace inferry {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// OpenVINO's C API, whose binary form stays the same from release to release.
struct OpenvinoApi {
  explicit OpenvinoApi(const std::string& path)
      : library(path, ErrorCode::engine_unavailable,
                "engine openvino is not installed: pip install 'inferry[openvino]', or set "
                "INFERRY_OPENVINO_LIBRARY to libopenvino_c") {}

  void check(ov_status_e status) const {
    if (status == OK) return;
    const Owned<const char> message(ov_get_last_err_msg(), ov_free);
    throw std::runtime_error(message ? message.get() : ov_get_error_info(status));
  }

  /// Calls `create(arguments..., &object)`, and owns the object.
  template <class T, class Create, class... Arguments>
  Owned<T> make(void (*release)(T*), Create create, Arguments... arguments) const {
    T* object = nullptr;
    check(create(arguments..., &object));
    return {object, release};
  }

  SharedLibrary library;
  INFERRY_IMPORT(library, ov_free);
  INFERRY_IMPORT(library, ov_get_error_info);
  INFERRY_IMPORT(library, ov_get_last_err_msg);
  INFERRY_IMPORT(library, ov_core_create);
  INFERRY_IMPORT(library, ov_core_free);
  INFERRY_IMPORT(library, ov_core_add_extension);
  INFERRY_IMPORT(library, ov_core_read_model);
  INFERRY_IMPORT(library, ov_core_read_model_from_memory_buffer);
  INFERRY_IMPORT(library, ov_core_compile_model_props);
  INFERRY_IMPORT(library, ov_model_free);

  INFERRY_IMPORT(library, ov_compiled_model_free);
  INFERRY_IMPORT(library, ov_compiled_model_inputs_size);
  INFERRY_IMPORT(library, ov_compiled_model_input_by_index);
  INFERRY_IMPORT(library, ov_compiled_model_outputs_size);
  INFERRY_IMPORT(library, ov_compiled_model_output_by_index);
  INFERRY_IMPORT(library, ov_compiled_model_create_infer_request);
  INFERRY_IMPORT(library, ov_output_const_port_free);
  INFERRY_IMPORT(library, ov_port_get_any_name);
  INFERRY_IMPORT(library, ov_port_get_partial_shape);
  INFERRY_IMPORT(library, ov_port_get_element_type);
  INFERRY_IMPORT(library, ov_partial_shape_free);
  INFERRY_IMPORT(library, ov_shape_free);
  INFERRY_IMPORT(library, ov_infer_request_free);
  INFERRY_IMPORT(library, ov_infer_request_set_input_tensor_by_index);
  INFERRY_IMPORT(library, ov_infer_request_set_output_tensor_by_index);
  INFERRY_IMPORT(library, ov_infer_request_get_output_tensor_by_index);
  INFERRY_IMPORT(library, ov_infer_request_infer);
  INFERRY_IMPORT(library, ov_infer_request_start_async);
  INFERRY_IMPORT(library, ov_infer_request_wait);
  INFERRY_IMPORT(library, ov_tensor_create);
  INFERRY_IMPORT(library, ov_tensor_create_from_host_ptr);
  INFERRY_IMPORT(library, ov_tensor_get_shape);
  INFERRY_IMPORT(library, ov_tensor_data);
  INFERRY_IMPORT(library, ov_tensor_free);
};

}  // namespace inferry
