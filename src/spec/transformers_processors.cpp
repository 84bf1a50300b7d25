#include "spec/transformers_processors.hpp"

#include "spec/dialects.hpp"

namespace inferry {
namespace {

using Family = Processor::Family;
using Use = Processor::Use;

constexpr ProcessorSize square(int side) { return {.exact = Size{side, side}}; }
constexpr ProcessorSize shortest(int side) { return {.shortest_edge = side}; }

Processor with_imagenet_values(Processor processor) {
  processor.mean = kImagenetMean;
  processor.std = kImagenetStd;
  return processor;
}

Processor with_clip_values(Processor processor) {
  processor.mean = {0.48145466, 0.4578275, 0.40821073};
  processor.std = {0.26862954, 0.26130258, 0.27577711};
  return processor;
}

Processor detector(std::string_view names, std::string_view model_types, Family family) {
  return with_imagenet_values({.names = names,
                               .model_types = model_types,
                               .family = family,
                               .size = {.shortest_edge = 800, .longest_edge = 1333},
                               .integer_is_square = false,
                               .resample = 2,
                               .crop = Use::never,
                               .pad = Use::on});
}

const std::vector<Processor>& processors() {
  static const std::vector<Processor> all = {
      {.names = "ViT",
       .model_types = "vit vit_mae vit_msn swin swinv2 dinat ijepa swiftformer",
       .resample = 2},
      {.names = "DeiT", .model_types = "deit", .size = square(256), .crop = Use::on},
      {.names = "Beit", .model_types = "beit data2vec-vision", .pad = Use::never},
      {.names = "Siglip", .model_types = "siglip", .integer_is_square = false},
      {.names = "MobileNetV1",
       .model_types = "mobilenet_v1",
       .size = shortest(256),
       .integer_is_square = false,
       .resample = 2,
       .crop = Use::on},
      {.names = "MobileNetV2",
       .model_types = "mobilenet_v2",
       .size = shortest(256),
       .integer_is_square = false,
       .resample = 2,
       .crop = Use::on,
       .pad = Use::never},
      {.names = "ConvNext",
       .model_types = "convnext convnextv2 cvt regnet resnet",
       .family = Family::convnext,
       .size = shortest(384),
       .integer_is_square = false,
       .pad = Use::never},
      {.names = "EfficientNet",
       .model_types = "efficientnet",
       .family = Family::efficientnet,
       .size = square(346),
       .crop_side = 289,
       .pad = Use::never},
      {.names = "MobileViT",
       .model_types = "mobilevit mobilevitv2",
       .family = Family::mobilevit,
       .size = shortest(224),
       .integer_is_square = false,
       .crop = Use::on,
       .crop_side = 256,
       .normalize = Use::never,
       .pad = Use::never},
      {.names = "DPT",
       .model_types = "dpt depth_anything",
       .family = Family::dpt,
       .size = square(384)},
      with_clip_values({.names = "CLIP ChineseCLIP Bit",
                        .model_types = "clip chinese_clip bit dinov2 focalnet hiera",
                        .size = shortest(224),
                        .integer_is_square = false,
                        .crop = Use::on}),
      with_clip_values({.names = "Blip", .model_types = "blip", .size = square(384)}),
      with_clip_values(
          {.names = "OwlViT", .model_types = "owlvit", .size = square(768), .crop_side = 768}),
      with_imagenet_values({.names = "Pvt", .model_types = "pvt pvt_v2"}),
      with_imagenet_values({.names = "PoolFormer",
                            .model_types = "poolformer",
                            .family = Family::poolformer,
                            .size = shortest(224),
                            .integer_is_square = false,
                            .crop = Use::on}),
      with_imagenet_values({.names = "Levit",
                            .model_types = "levit",
                            .family = Family::levit,
                            .size = shortest(224),
                            .integer_is_square = false,
                            .crop = Use::on}),
      with_imagenet_values({.names = "Segformer",
                            .model_types = "segformer upernet",
                            .size = square(512),
                            .resample = 2,
                            .crop = Use::never,
                            .pad = Use::never}),
      with_imagenet_values({.names = "RTDetr",
                            .model_types = "rt_detr rt_detr_v2",
                            .size = square(640),
                            .integer_is_square = false,
                            .resample = 2,
                            .crop = Use::never,
                            .normalize = Use::off}),
      with_imagenet_values({.names = "Sam",
                            .model_types = "sam",
                            .family = Family::sam,
                            .size = {.longest_edge = 1024},
                            .resample = 2,
                            .pad = Use::on}),
      detector("Detr ConditionalDetr DeformableDetr GroundingDino",
               "detr table-transformer conditional_detr deformable_detr grounding-dino",
               Family::detr),
      detector("Yolos", "yolos", Family::yolos),
      detector("MaskFormer Mask2Former", "maskformer mask2former", Family::maskformer),
  };
  return all;
}

const Processor* find_by(std::string_view Processor::* list, std::string_view word) {
  const auto found = std::ranges::find_if(processors(), [&](const Processor& processor) {
    return std::format(" {} ", processor.*list).find(std::format(" {} ", word)) !=
           std::string::npos;
  });
  return found == processors().end() ? nullptr : &*found;
}

}  // namespace

const Processor& find_processor(const Node& config, const Node& model) {
  if (const Node& type = config["image_processor_type"] ? config["image_processor_type"]
                                                        : config["feature_extractor_type"]) {
    const std::string& name = type.text();
    const Processor* found = find_by(
        &Processor::names,
        name.substr(0, std::min(name.find("ImageProcessor"), name.find("FeatureExtractor"))));
    if (found == nullptr) type.refuse();
    return *found;
  }
  if (const Node& type = model["model_type"]) {
    const Processor* found = find_by(&Processor::model_types, type.text());
    if (found == nullptr) type.refuse("the processor of " + type.text());
    return *found;
  }
  // The oldest configs, which have no type, are ViT's. These keys would mean another family.
  const bool has_integer_size = config["size"].kind == Node::Kind::scalar;
  if (!config["size"] || config["crop_pct"] || config["max_size"] ||
      (has_integer_size && config["do_center_crop"].boolean_or(false))) {
    config.reject(
        "image_processor_type is missing, and the meaning of these keys depends on it; add it, or "
        "put config.json beside this file");
  }
  return processors().front();
}

}  // namespace inferry
