#include <filesystem>
#include <fstream>

#include "inferry/inferry.h"
#include "support.hpp"

namespace inferry::test {
namespace {

std::string taken(inferry_error* error) {
  if (error == nullptr) return "no failure";
  std::string text = std::string(inferry_error_code(error)) + ": " + inferry_error_message(error);
  inferry_error_free(error);
  return text;
}

/// Gives its input back as one row, and throws what is no std::exception for an empty one.
class RowEngine final : public Engine {
  struct Row final : Network {
    Row() { inputs = {{"x"}}; }
    void run(std::span<const Tensor> given, std::vector<Output>& results) override {
      if (given[0].size() == 0) throw 1;
      results = {{given[0].clone().reshape({1, -1}), "y"}};
    }
  };

  std::vector<std::string> formats() const override { return {"row"}; }
  void check_available() override {}
  std::unique_ptr<Network> load(const ModelSource& /*source*/,
                                const LoadOptions& /*options*/) override {
    return std::make_unique<Row>();
  }
};

class CApi : public testing::Test {
 protected:
  CApi() {
    register_engine("row", std::make_shared<RowEngine>());
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "/model.row") << "any";
    std::ofstream(folder + "/inferry.yaml") << "{task: classify, model: model.row, labels: [red, "
                                               "green, blue], preprocess: [resize: {size: 1}]}";
  }

  const std::string folder = testing::TempDir() + "inferry_c_" +
                             testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(CApi, PicturesOfEachFormGetAnAnswerOrAnErrorOfTheirOwn) {
  inferry_model* model = nullptr;
  ASSERT_EQ(taken(inferry_model_load(folder.c_str(), R"({"engine": "row", "threads": 2})", &model)),
            "no failure");
  const Tensor pixel = Tensor::of<uint8_t>({200, 0, 0}, {1, 1, 3});
  const std::vector<uint8_t> jpeg = jpeg_of(pixel);
  const inferry_tensor view{nullptr, pixel.address(), "uint8", 3, pixel.shape().data(), nullptr};
  const std::array<inferry_picture, 4> pictures = {
      {{nullptr, jpeg.data(), nullptr, jpeg.size(), nullptr},
       {nullptr, nullptr, &view, 0, "bgr"},
       {"gone.jpg", nullptr, nullptr, 0, nullptr},
       {}}};
  std::array<inferry_result*, 4> results{};
  ASSERT_EQ(
      taken(inferry_model_predict(model, pictures.data(), 4, R"({"top_k": 1})", results.data())),
      "no failure");
  std::array<inferry_result*, 1> none = {results[0]};
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring, "top_k",
      taken(inferry_model_predict(model, pictures.data(), 1, R"({"topk": 1})", none.data())));
  EXPECT_EQ(none[0], nullptr);
  inferry_model_free(model);

  EXPECT_STREQ(inferry_result_item(results[0], 0)->text, "red");
  EXPECT_EQ(inferry_result_item(results[0], 1), nullptr);
  EXPECT_STREQ(inferry_result_json(results[1]),
               R"({"width":1,"height":1,"classes":[{"id":2,"label":"blue","score":1.0}]})");
  EXPECT_STREQ(inferry_error_code(inferry_result_error(results[2])), "not_found");
  EXPECT_STREQ(inferry_error_code(inferry_result_error(results[3])), "invalid_argument");
  std::ranges::for_each(results, inferry_result_free);
}

TEST_F(CApi, TensorsGoInWithStridesAndComeOutRowMajor) {
  inferry_session* session = nullptr;
  ASSERT_EQ(taken(inferry_session_load((folder + "/model.row").c_str(), R"({"engine": "row"})",
                                       &session)),
            "no failure");
  EXPECT_EQ(inferry_session_input_name(session, 1), nullptr);
  const std::array<float, 4> values = {1, 2, 3, 4};
  std::array<int64_t, 2> shape = {2, 2};
  const std::array<int64_t, 2> strides = {1, 2};
  const inferry_tensor input{inferry_session_input_name(session, 0),
                             values.data(),
                             "float32",
                             2,
                             shape.data(),
                             strides.data()};
  inferry_result* outputs = nullptr;
  ASSERT_EQ(taken(inferry_session_run(session, &input, 1, &outputs)), "no failure");
  const inferry_tensor& output = *inferry_result_tensor(outputs, 0);
  EXPECT_STREQ(output.dtype, "float32");
  EXPECT_EQ(Shape(output.shape, output.shape + output.rank), (Shape{1, 4}));
  const auto* data = static_cast<const float*>(output.data);
  EXPECT_EQ(std::vector(data, data + 4), (std::vector<float>{1, 3, 2, 4}));
  inferry_result_free(outputs);

  shape[0] = 0;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "engine_failure",
                      taken(inferry_session_run(session, &input, 1, &outputs)));
  EXPECT_EQ(taken(inferry_session_run(session, nullptr, 1, &outputs)),
            "invalid_argument: inputs is NULL");
  inferry_session_free(session);
}

TEST_F(CApi, BadOptionsAndNamesAreErrors) {
  inferry_model* model = nullptr;
  for (const char* options : {"{", "[1]", R"({"threads": "many"})", R"({"engin": "row"})"})
    EXPECT_NE(taken(inferry_model_load(folder.c_str(), options, &model)), "no failure") << options;
  EXPECT_EQ(taken(inferry_model_load(nullptr, nullptr, &model)),
            "invalid_argument: the name is NULL");
  EXPECT_EQ(model, nullptr);
}

}  // namespace
}  // namespace inferry::test
