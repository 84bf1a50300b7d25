#pragma once

#include "inferry/executor.hpp"
#include "inferry/spec.hpp"
#include "preprocess/pipeline.hpp"

namespace inferry {

/// Fills a network's inputs for one picture: the pixels, and what some networks are told of them.
class Feed {
 public:
  /// Throws for an input that it cannot fill, or if the steps do not suit the network.
  Feed(const ModelSpec& spec, const Session& session, const PreprocessOptions& options);

  const Pipeline& pipeline() const { return pipeline_; }
  bool gives_scale() const;
  /// A mapping to a size that the network takes.
  const Mapping& trial() const { return trial_; }

  std::vector<Job::Input> shapes(const Mapping& mapping) const;
  /// As `Pipeline::write`.
  Staged write(Prepared picture, std::span<const Tensor> inputs) const;
  /// Inputs for `rows` blank pictures of the trial size.
  std::vector<Tensor> blanks(int64_t rows) const;

  /// The shapes that the inputs get for up to `rows` pictures. Their sizes are open unless
  /// `has_final_steps`.
  static ShapeRange range_of(const TensorInfo& input, const ModelSpec& spec, int64_t rows,
                             bool has_final_steps);

 private:
  enum class Role { pixels, pixel_mask, scale_factor, im_shape, im_size };

  static Role role_of(const TensorInfo& input);
  static std::vector<Role> roles_of(const Session& session);
  size_t pixels_index() const;
  Mapping checked_trial() const;
  void describe(const Mapping& mapping, std::span<const Tensor> inputs) const;

  std::vector<TensorInfo> inputs_;
  std::vector<Role> roles_;
  Pipeline pipeline_;
  Mapping trial_;
};

/// `size`, but with the sides that the input fixes on `axis` and the one after it.
Size declared_size(const TensorInfo& input, size_t axis, Size size);

}  // namespace inferry
