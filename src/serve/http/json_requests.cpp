#include "serve/http/json_requests.hpp"

#include "serve/http/json.hpp"

namespace inferry::serve::http {
namespace {

template <class Visit>
void for_each_parameter(Fields owner, const Visit& visit) {
  const auto parameters = find(owner, "parameters");
  if (!parameters) return;
  for (const auto [key, element] : as<Fields>(*parameters, "parameters")) {
    if (double real = 0; element.get(real) == simdjson::SUCCESS) {
      visit(key, Parameter(real));
    } else if (bool flag = false; element.get(flag) == simdjson::SUCCESS) {
      visit(key, Parameter(flag ? 1.0 : 0.0));
    } else if (!element.is_null()) {
      visit(key, Parameter(element.is_string() ? as<std::string_view>(element, key) : ""));
    }
  }
}

List bounded(List list, std::string_view what, size_t most) {
  if (list.size() > most) reject("a request has at most {} {}", most, what);
  return list;
}

void read_data(Fields fields, std::string_view& binary, TensorMaker& maker, Input& input) {
  const DType dtype = parse_wire_name(required<std::string_view>(fields, "datatype"));
  Shape shape;
  for (const Element size :
       bounded(required<List>(fields, "shape"), "dimensions in a shape", kMaxRank))
    shape.push_back(as<int64_t>(size, "a dimension"));
  std::optional<size_t> length;
  for_each_parameter(fields, [&](std::string_view key, const Parameter& /*value*/) {
    check_parameter(key);
    if (key == "binary_data_size")
      length = required<uint64_t>(required<Fields>(fields, "parameters"), key);
  });
  if (length) {
    if (*length > binary.size())
      reject("binary_data_size is {}, but {} bytes are left in the body", *length, binary.size());
    input.tensor = maker.from_raw(binary.substr(0, *length), shape, dtype);
    binary.remove_prefix(*length);
    return;
  }
  const auto data = find(fields, "data");
  if (!data) reject("it has neither 'data' nor a binary_data_size");
  input.tensor = tensor_of({&*data, 1}, shape, dtype, maker);
  input.is_text = true;
}

bool has_shape(Element element, std::span<const int64_t> shape) {
  if (shape.empty() || !element.is_array()) return shape.empty() && !element.is_array();
  int64_t count = 0;
  for (const Element child : as<List>(element, "")) {
    if (!has_shape(child, shape.subspan(1))) return false;
    ++count;
  }
  return count == shape[0];
}

/// One input's value in each instance, stacked.
void read_rows(std::span<const Element> rows, TensorMaker& maker, Input& input) {
  Shape shape = {std::ssize(rows)};
  Element leaf = rows[0];
  while (leaf.is_array()) {
    const auto list = as<List>(leaf, "");
    int64_t& count = shape.emplace_back();
    // The list's own size saturates at 24 bits.
    for (auto child = list.begin(); child != list.end(); ++child) ++count;
    if (count == 0) reject("an instance holds an empty list");
    leaf = *list.begin();
  }
  bool is_whole = true;
  for (const Element row : rows) {
    if (!has_shape(row, std::span(shape).subspan(1)))
      reject("the instances' lists differ in length");
    for_each_leaf(row, [&](Element each) { is_whole &= each.is_int64() || each.is_bool(); });
  }
  input.is_base64 = leaf.is_object();
  input.is_text = input.is_base64 || leaf.is_string();
  input.is_untyped = !input.is_text;
  const DType numbers = is_whole ? DType::int64 : DType::float64;
  input.tensor = tensor_of(rows, shape, input.is_text ? DType::bytes : numbers, maker);
}

}  // namespace

bool read_infer(std::string_view json, std::string_view binary, TensorMaker maker,
                Request& request) {
  const Document document(json);
  const Fields root = document.root;
  if (const auto id = find(root, "id")) request.id = as<std::string_view>(*id, "id");
  bool is_binary = false;
  for_each_parameter(root, [&](std::string_view key, const Parameter& value) {
    if (key == "binary_data_output") is_binary = value == Parameter(1.0);
    request.set(key, value);
  });
  for (const Element element : bounded(required<List>(root, "inputs"), "inputs", kMaxTensors)) {
    const auto fields = as<Fields>(element, "an input");
    Input& input =
        request.inputs.emplace_back(std::string(required<std::string_view>(fields, "name")));
    about_input(input.name, [&] { read_data(fields, binary, maker, input); });
  }
  if (!binary.empty()) reject("the body has {} bytes that belong to no input", binary.size());
  if (!find(root, "outputs")) return is_binary;
  for (const Element element : bounded(required<List>(root, "outputs"), "outputs", kMaxTensors)) {
    const auto fields = as<Fields>(element, "an output");
    Output& output =
        request.outputs.emplace_back(std::string(required<std::string_view>(fields, "name")));
    for_each_parameter(
        fields, [&](std::string_view key, const Parameter& value) { output.set(key, value); });
  }
  return is_binary;
}

void read_instances(std::string_view json, TensorMaker maker, Request& request) {
  constexpr size_t kMaxInstances = size_t{1} << 20;
  const Document document(json);
  for_each_parameter(document.root, [&](std::string_view key, const Parameter& value) {
    request.set(key, value);
  });
  const List instances =
      bounded(required<List>(document.root, "instances"), "instances", kMaxInstances);
  if (instances.size() == 0) reject("'instances' is empty");
  std::map<std::string_view, std::vector<Element>> columns;
  for (const Element instance : instances) {
    if (!instance.is_object() || find(as<Fields>(instance, ""), "b64")) {
      columns[""].push_back(instance);
      continue;
    }
    for (const auto [name, value] : as<Fields>(instance, "")) {
      columns[name].push_back(value);
      if (columns.size() > kMaxTensors) reject("a request has at most {} inputs", kMaxTensors);
    }
  }
  for (const auto& [name, rows] : columns) {
    if (rows.size() != instances.size()) reject("every instance must have the same keys");
    read_rows(rows, maker, request.inputs.emplace_back(std::string(name)));
  }
}

void read_query(std::string_view json, Query& query) {
  if (json.empty()) return;
  const Document document(json);
  if (const auto ready = find(document.root, "ready")) query.only_ready = as<bool>(*ready, "ready");
  for_each_parameter(document.root,
                     [&](std::string_view key, const Parameter& /*value*/) { query.set(key); });
}

}  // namespace inferry::serve::http
