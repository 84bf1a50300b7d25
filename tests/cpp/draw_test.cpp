#include <cmath>
#include <fstream>
#include <limits>
#include <thread>

#include "support.hpp"

namespace inferry::test {
namespace {

using Rgb = std::vector<uint8_t>;
const Rgb kBlack = {0, 0, 0};

Result result_for(Size size) {
  Result result;
  result.height = size.height;
  result.width = size.width;
  return result;
}

Tensor on_black(const Result& result) {
  return draw(result, Tensor::zeros({result.height, result.width, 3}, DType::uint8));
}

Tensor objects_on_black(std::vector<Object> objects, Size size = {400, 600}) {
  Result result = result_for(size);
  result.objects = std::move(objects);
  return on_black(result);
}

Rgb at(const Tensor& pixels, int x, int y) {
  return values_of<uint8_t>(pixels.select(0, y).select(0, x));
}

Rgb within(const Tensor& pixels, Rect rect) {
  return values_of<uint8_t>(
      pixels.slice(0, rect.top, rect.bottom()).slice(1, rect.left, rect.right()));
}

bool is_black(const Tensor& pixels, Rect rect) {
  return std::ranges::max(within(pixels, rect)) == 0;
}

Mask mask_of(Size size, Rect rect) {
  const Tensor pixels = Tensor::zeros({size.height, size.width}, DType::uint8);
  for (int y = rect.top; y < rect.bottom(); ++y)
    std::fill_n(pixels.select(0, y).data<uint8_t>() + rect.left, rect.width, 1);
  return Mask::of(pixels);
}

/// How far the tag above a box reaches to the right.
int tag_width(const std::string& label) {
  const Tensor pixels = objects_on_black({{0, label, 0.5F, {1, 100, 20, 200}}});
  int width = 600;
  while (width > 0 && at(pixels, width - 1, 92) == kBlack) --width;
  return width;
}

TEST(Draw, LeavesThePictureAloneWhereThereIsNothing) {
  const Tensor picture = Random(1).noise({30, 40, 3});
  const Rgb before = values_of<uint8_t>(picture);
  Result result = result_for({30, 40});
  EXPECT_EQ(values_of<uint8_t>(draw(result, picture)), before);
  result.objects = {{0, "cat", 0.5F, {5, 5, 30, 25}}};
  EXPECT_NE(values_of<uint8_t>(draw(result, picture)), before);
  EXPECT_EQ(values_of<uint8_t>(picture), before);
}

TEST(Draw, ABoxIsASharpLineInItsClassColor) {
  const Tensor pixels = objects_on_black(
      {{3, "cat", 0.9F, {100, 100, 300, 250}}, {4, "dog", 0.8F, {400, 50, 500, 90}}});
  const Rgb color = at(pixels, 100, 200);
  for (const auto& [x, y] : {std::pair(99, 200), {299, 200}, {300, 200}, {280, 99}, {200, 250}})
    EXPECT_EQ(at(pixels, x, y), color);
  EXPECT_EQ(at(pixels, 98, 200), kBlack);
  EXPECT_TRUE(is_black(pixels, {102, 102, 196, 146}));
  EXPECT_NE(at(pixels, 400, 70), color);
  EXPECT_EQ(at(objects_on_black({{3, "other", 0.1F, {10, 10, 50, 90}}}), 10, 60), color);
}

TEST(Draw, MarksGrowWithThePicture) {
  const Tensor pixels = objects_on_black({{0, "cat", 0.9F, {500, 500, 900, 900}}}, {2000, 3000});
  EXPECT_EQ(at(pixels, 497, 700), at(pixels, 502, 700));
  EXPECT_NE(at(pixels, 497, 700), kBlack);
  EXPECT_NE(at(pixels, 502, 470), kBlack);
}

TEST(Draw, TagsStayInThePictureAndOffEachOther) {
  const Object first{0, "first", 0.9F, {200, 100, 300, 200}};
  const Tensor alone = objects_on_black({first});
  const Tensor both = objects_on_black({first, {1, "second", 0.8F, first.box}});
  EXPECT_EQ(within(both, {150, 70, 200, 28}), within(alone, {150, 70, 200, 28}));
  EXPECT_FALSE(is_black(both, {205, 104, 60, 10}));

  const Rgb tag = within(alone, {204, 86, 55, 11});
  const Tensor in_corner = objects_on_black({{0, "first", 0.9F, {590, 0, 600, 5}}});
  int matches = 0;
  for (int left = 500; left <= 545; ++left) matches += within(in_corner, {left, 1, 55, 11}) == tag;
  EXPECT_EQ(matches, 1);
}

TEST(Draw, AChainsBestClassIsInTheTag) {
  Object object{0, "face", 0.9F, {1, 100, 20, 200}};
  const Rect beyond{tag_width("face") + 5, 85, 40, 12};
  EXPECT_TRUE(is_black(objects_on_black({object}), beyond));
  object.classes = {{1, "smiling", 0.7F}};
  EXPECT_FALSE(is_black(objects_on_black({object}), beyond));
}

TEST(Draw, TextIsShapedCleanedAndShortened) {
  // Joined, these Arabic letters are far narrower than with a non-joiner between them.
  EXPECT_LT(tag_width("ببببب") + 15, tag_width("ب\u200Cب\u200Cب\u200Cب\u200Cب"));
  EXPECT_EQ(tag_width("e\u0301e\u0301e\u0301"), tag_width("ééé"));
  EXPECT_EQ(tag_width(std::string("a\n\x1b\0b", 5)), tag_width("a   b"));
  EXPECT_EQ(tag_width("a\xFF"), tag_width("a\uFFFD"));
  EXPECT_LT(tag_width(std::string(100'000, 'W')), 330);
}

TEST(Draw, RightToLeftTextStartsOnTheRight) {
  // Yod hangs from the top of the line, so only the other letter reaches its lower half.
  const auto lower_left_ink = [](const std::string& text) {
    Result result = result_for({100, 200});
    result.lines = {{text, 1, {{0, 0}, {200, 0}, {200, 100}, {0, 100}}}};
    return std::ranges::min(within(on_black(result), {20, 72, 70, 10})) < 100;
  };
  EXPECT_TRUE(lower_left_ink("יייב"));
  EXPECT_FALSE(lower_left_ink("בייי"));
}

TEST(Draw, MasksAreTintedAndOutlinedWithTheSmallerOnTop) {
  const Size size{400, 600};
  Result result = result_for(size);
  result.segments = {{0, "background", mask_of(size, {0, 300, 600, 100})},
                     {1, "small", mask_of(size, {350, 150, 20, 20})},
                     {2, "large", mask_of(size, {300, 100, 200, 150})}};
  const Tensor pixels = on_black(result);
  EXPECT_TRUE(is_black(pixels, {0, 252, 600, 148}));
  EXPECT_TRUE(is_black(pixels, {502, 0, 98, 400}));
  EXPECT_NE(at(pixels, 450, 200), kBlack);
  EXPECT_GT(at(pixels, 300, 200), at(pixels, 450, 200));
  EXPECT_NE(at(pixels, 360, 160), at(pixels, 450, 200));
  EXPECT_FALSE(is_black(pixels, {0, 0, 100, 50})) << "the legend";

  const Tensor instance = objects_on_black({{2, "", 1, {0, 0, 9, 9}, result.segments[2].mask}});
  EXPECT_EQ(at(instance, 450, 200), at(pixels, 450, 200));
}

TEST(Draw, OnlySeventeenPointsAreJoinedAndOnlySureOnes) {
  Object object{0, "person", 0.9F, {50, 50, 550, 350}};
  object.keypoints.assign(17, {300, 300, 0.1F});
  object.keypoints[5] = {100, 200, 0.9F};
  object.keypoints[7] = {200, 200, 0.9F};
  EXPECT_NE(at(objects_on_black({object}), 150, 200), kBlack);
  EXPECT_TRUE(is_black(objects_on_black({object}), {210, 210, 100, 100}));
  object.keypoints.pop_back();
  EXPECT_EQ(at(objects_on_black({object}), 150, 200), kBlack);
  EXPECT_NE(at(objects_on_black({object}), 100, 200), kBlack);
}

TEST(Draw, ARotatedBoxIsItsPolygonWithSmoothEdges) {
  Object object{0, "ship", 0.9F, {100, 100, 300, 300}};
  object.polygon = {{200, 100}, {300, 200}, {200, 300}, {100, 200}};
  const Tensor pixels = objects_on_black({object});
  EXPECT_EQ(at(pixels, 100, 280), kBlack);
  EXPECT_GT(at(pixels, 150, 250), at(pixels, 151, 250));
  EXPECT_GT(at(pixels, 151, 250), kBlack);
}

TEST(Draw, AMapGrowsLighterAndSkipsWhatIsNotFinite) {
  Result result = result_for({200, 256});
  result.map = Tensor::empty({200, 256}, DType::float32);
  const auto values = result.map->values<float>();
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 256) - 100;
  values[190 * 256 + 200] = NAN;
  values[190 * 256 + 201] = INFINITY;
  const Tensor pixels = on_black(result);
  const auto luma = [&](int x) {
    const Rgb color = at(pixels, x, 199);
    return 3 * color[0] + 6 * color[1] + color[2];
  };
  for (int x = 5; x < 256; x += 5) EXPECT_GT(luma(x), luma(x - 5));
  EXPECT_TRUE(is_black(pixels, {200, 190, 2, 1}));
}

Result absurd_result(Random& random) {
  const Size size = random.size(random.between(0, 1) == 0 ? 12 : 150);
  const auto number = [&] {
    constexpr float kLargest = std::numeric_limits<float>::max();
    const std::array odd = {NAN,  INFINITY, -INFINITY, kLargest, -kLargest,
                            3e9F, -3e9F,    1e-30F,    0.F};
    return random.between(0, 4) == 0 ? odd[random.between(0, odd.size() - 1)]
                                     : static_cast<float>(random.between(-200, 1800)) / 10;
  };
  const auto label = [&] {
    const Rgb bytes = values_of<uint8_t>(random.noise({random.between(0, 12)}));
    return std::string(bytes.begin(), bytes.end());
  };
  const auto polygon = [&](int corners) {
    std::vector<Point> points(corners);
    for (Point& point : points) point = {number(), number()};
    return points;
  };
  const auto mask = [&] {
    Mask runs{size, std::vector<uint32_t>(random.between(0, 9))};
    for (uint32_t& run : runs.runs) run = random.between(-1, static_cast<int>(size.area()) / 3);
    return runs;
  };
  Result result = result_for(size);
  for (int count = 0; count < 3; ++count) {
    const int id = random.between(INT32_MIN, INT32_MAX);
    Object object{id, label(), number(), {number(), number(), number(), number()}, mask()};
    for (const Point point : polygon(random.between(16, 17)))
      object.keypoints.push_back(
          {static_cast<float>(point.x), static_cast<float>(point.y), number()});
    object.polygon = polygon(random.between(0, 4));
    result.classes.push_back({id, label(), number()});
    if (count == 0) object.classes = result.classes;
    result.objects.push_back(object);
    result.segments.push_back({id, label(), mask()});
    result.lines.push_back({label(), number(), polygon(random.between(3, 4))});
  }
  result.map = Tensor::empty({size.height, size.width}, DType::float32);
  for (float& value : result.map->values<float>()) value = number();
  return result;
}

TEST(Draw, AbsurdResultsAreHarmlessAndThreadsDrawTheSame) {
  Random random(2);
  for (int trial = 0; trial < 150; ++trial) {
    const Result result = absurd_result(random);
    Tensor other;
    std::thread thread([&] { other = on_black(result); });
    const Tensor pixels = on_black(result);
    thread.join();
    ASSERT_EQ(pixels.shape(), (Shape{result.height, result.width, 3}));
    ASSERT_EQ(values_of<uint8_t>(pixels), values_of<uint8_t>(other));
  }
}

TEST(Draw, RefusesWhatDoesNotBelongTogether) {
  Result result = result_for({4, 6});
  EXPECT_EQ(failure_of([&] { draw(result, Tensor::zeros({6, 4, 3}, DType::uint8)); }),
            "invalid_argument: the result is for a picture of 6 x 4, but this one is 4 x 6");
  result.segments = {{1, "cat", Mask{{9, 9}, {0, 81}}}};
  EXPECT_EQ(failure_of([&] { on_black(result); }),
            "invalid_argument: a mask is 9 x 9, but the picture is 6 x 4");
  result.error = Error(ErrorCode::not_found, "gone");
  EXPECT_EQ(failure_of([&] { on_black(result); }), "not_found: gone");
}

TEST(Encode, FilesReadBack) {
  Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const Size size = random.size(90);
    const Tensor pixels = random.noise({size.width, size.height, 3}).permute({1, 0, 2}).flip(2);
    const Rgb original = values_of<uint8_t>(pixels);
    const Rgb png = encode_png(pixels);
    EXPECT_EQ(values_of<uint8_t>(decode(Picture(Picture::Encoded{png}))), original);
    const Rgb jpeg = encode_jpeg(pixels);
    const Rgb lossy = values_of<uint8_t>(decode(Picture(Picture::Encoded{jpeg})));
    ASSERT_EQ(lossy.size(), original.size());
    for (size_t i = 0; i < lossy.size(); ++i) ASSERT_NEAR(lossy[i], original[i], 64);
  }
  EXPECT_TRUE(failure_of([] {
                encode_jpeg(Tensor::zeros({1, 70'000, 3}, DType::uint8));
              }).starts_with("limit_exceeded"));
  EXPECT_TRUE(failure_of([] {
                encode_png(Tensor::zeros({2, 2, 3}, DType::float32));
              }).starts_with("invalid_argument"));
}

TEST(Encode, SaveReplacesAFileOnlyWhenAsked) {
  const std::string file = testing::TempDir() + "inferry-" + std::to_string(getpid()) + ".PNG";
  const Tensor pixels = Random(4).noise({3, 5, 3});
  std::ofstream(file) << "mine";
  EXPECT_TRUE(failure_of([&] { save(pixels, file); }).ends_with("File exists"));
  EXPECT_EQ(std::filesystem::file_size(file), 4);
  save(pixels, file, Existing::replace);
  EXPECT_EQ(values_of<uint8_t>(decode(file)), values_of<uint8_t>(pixels));
  std::filesystem::remove(file);
  EXPECT_TRUE(failure_of([&] { save(pixels, file + ".gif"); }).starts_with("unsupported"));
}

}  // namespace
}  // namespace inferry::test
