#include <inferry/inferry.hpp>
#include <iostream>

int main(int count, char** arguments) try {
  if (count < 3) throw std::invalid_argument("usage: classify MODEL PICTURE...");
  const inferry::Model model = inferry::load(arguments[1]);
  const std::vector<inferry::Picture> pictures(arguments + 2, arguments + count);
  for (const inferry::Result& result : model(pictures)) std::cout << result.to_json() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
