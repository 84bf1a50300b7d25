// The custom operator Addresses for OpenVINO.

#include <openvino/core/extension.hpp>
#include <openvino/core/op_extension.hpp>
#include <openvino/frontend/extension.hpp>
#include <openvino/op/op.hpp>

#include "addresses.hpp"

namespace {

class Addresses : public ov::op::Op {
 public:
  OPENVINO_OP("Addresses");

  Addresses() = default;
  explicit Addresses(const ov::OutputVector& inputs) : Op(inputs) {
    constructor_validate_and_infer_types();
  }

  void validate_and_infer_types() override {
    set_output_type(0, get_input_element_type(0), get_input_partial_shape(0));
  }
  std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector& inputs) const override {
    return std::make_shared<Addresses>(inputs);
  }
  bool visit_attributes(ov::AttributeVisitor& /*visitor*/) override { return true; }
  bool has_evaluate() const override { return true; }
  bool evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const override {
    write_addresses(inputs[0].data(), outputs[0].data<int32_t>());
    return true;
  }
};

}  // namespace

OPENVINO_CREATE_EXTENSIONS(
    std::vector<ov::Extension::Ptr>({std::make_shared<ov::OpExtension<Addresses>>(),
                                     std::make_shared<ov::frontend::OpExtension<Addresses>>()}))
