// Seeded cases for every SIMD kernel. One machine writes its answers, and another checks its own
// against them.

#include <cmath>
#include <iostream>

#include "cpp/random_cases.hpp"
#include "tasks/heads/kernels.hpp"

namespace inferry::test {
namespace {

constexpr unsigned kSeeds = 3000;

struct Answer {
  std::string_view kernel;
  std::vector<float> values;
  float tolerance = 0;
};

std::vector<Answer> answers(unsigned seed) {
  Random random(seed);
  const Picture picture = random_pixels(random);
  const RandomChain chain(random);
  const auto [rows, columns] = random.size(40);
  const Tensor noise = random.noise({rows, columns});
  // Small integers, whose sums are exact and which often tie.
  std::vector<float> table = values_of<float>(noise);
  std::vector<float> sums(columns);
  std::vector<float> turned(table.size());
  weighted_sum(table.data(), columns, std::span(table).first(rows), sums);
  transpose(table.data(), rows, columns, turned.data());

  if (seed % 2 == 0) table[random.between(0, rows * columns - 1)] = NAN;
  std::vector<float> best(columns);
  std::vector<int32_t> winners(columns);
  best_of_columns(table.data(), columns, rows, best, winners.data());
  return {{"preprocess", chain.run(picture), chain.tolerance},
          {"float16", values_of<float>(noise.cast(DType::float16))},
          {"weighted_sum", sums},
          {"transpose", turned},
          {"best_of_columns", best},
          {"best_of_columns", {winners.begin(), winners.end()}},
          {"best_of", {static_cast<float>(best_of(table))}},
          {"find_side", {static_cast<float>(find_side(table, 0, 250, true))}},
          {"find_side", {static_cast<float>(find_side(table, 0, 5, false))}},
          {"has_nan", {static_cast<float>(has_nan(table))}}};
}

bool agrees_with_input(const Answer& answer) {
  std::vector<float> expected(answer.values.size());
  const auto bytes = std::as_writable_bytes(std::span(expected));
  return std::cin.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)) &&
         are_near(answer.values, expected, answer.tolerance);
}

int run(bool checks) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    for (const Answer& answer : answers(seed)) {
      const auto bytes = std::as_bytes(std::span(answer.values));
      if (!checks) {
        std::cout.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
      } else if (!agrees_with_input(answer)) {
        std::cerr << answer.kernel << " differs for seed " << seed << '\n';
        return 1;
      }
    }
  }
  if (checks) std::cerr << "arm: " << kSeeds << " cases agree\n";
  return 0;
}

}  // namespace
}  // namespace inferry::test

int main(int count, char** arguments) try {
  return inferry::test::run(count > 1 && std::string_view(arguments[1]) == "check");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
