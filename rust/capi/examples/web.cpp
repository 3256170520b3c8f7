// Inspects a web whose lines come on standard input, as a line-scan camera gives them: grey, in 8 bits.
//
//   web MODEL WIDTH PER_LENGTH < lines.raw

#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "rakelight.h"

static void check(RlStatus status) {
    if (status != RL_STATUS_OK) throw std::runtime_error(rl_last_error());
}

// Calls a function whose last argument is the place for a handle, and owns that handle.
template <class Handle, class Function, class... Arguments>
static auto own(void (*release)(Handle *), Function make, Arguments... arguments) {
    Handle *handle = nullptr;
    check(make(arguments..., &handle));
    return std::unique_ptr<Handle, decltype(release)>(handle, release);
}

static void report(RlStrip *strip) {
    while (auto stretch = own(rl_inspection_free, rl_strip_next, strip)) {
        RlVerdict verdict;
        check(rl_inspection_verdict(stretch.get(), &verdict));
        std::cout << "from line " << verdict.first_line << ": " << (verdict.passed ? "pass" : "fail") << '\n';
        if (verdict.fault) std::cout << "  " << verdict.fault << ": " << verdict.fault_message << '\n';
        for (auto defect = verdict.defects; defect != verdict.defects + verdict.defect_count; defect++)
            std::cout << "  " << defect->kind << " at line " << defect->row << ", score " << defect->score << '\n';
    }
}

int main(int count, char **arguments) try {
    if (count != 4) throw std::runtime_error("give a model, the width of a line, and per_length");
    auto saved = own(rl_model_free, rl_model_open, arguments[1]);
    RlSettings settings;
    check(rl_model_settings(saved.get(), &settings));
    settings.per_length = std::stod(arguments[3]);
    auto model = own(rl_model_free, rl_model_with_settings, saved.get(), &settings);
    auto strip = own(rl_strip_free, rl_strip_new, model.get());

    const size_t width = std::stoul(arguments[2]), lines_in_a_block = 100;
    std::vector<char> block(width * lines_in_a_block);
    std::cout.precision(9);
    while (size_t size = std::cin.read(block.data(), block.size()).gcount()) {
        RlFrame frame{block.data(), size, width, size / width, 0, 8, RL_GREY};
        RlSource source{};
        source.frames = &frame;
        source.frame_count = 1;
        check(rl_strip_add(strip.get(), &source));
        report(strip.get());
    }
    check(rl_strip_finish(strip.get()));
    report(strip.get());
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
