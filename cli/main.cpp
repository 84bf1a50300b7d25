#include "cli.hpp"

int main(int count, char** arguments) {
  return inferry::cli::main({arguments + 1, arguments + count}, {});
}
