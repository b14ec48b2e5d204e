// Runs a fuzz target once on each file, without libFuzzer. Usage: replay FILE...
#include <cstdint>
#include <fstream>
#include <iterator>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        std::ifstream file(argv[i], std::ios::binary);
        if (!file) return 1;
        std::vector<uint8_t> input(std::istreambuf_iterator<char>(file), {});
        input.shrink_to_fit();
        LLVMFuzzerTestOneInput(input.data(), input.size());
    }
    return argc < 2;
}
