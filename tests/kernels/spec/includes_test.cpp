#include "kernels/spec/includes.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdio>

#include "kernels/spec/cuda_rules.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels {
namespace {

using ::testing::HasSubstr;

class Including : public ::testing::Test {
 protected:
  std::string expand(const std::string& source, bool is_cuda) {
    return Includes{.has_toolkit = is_cuda}.expand(source, folder_.write("k.c", source), "k.c");
  }

  // The words that a real preprocessor makes of a file.
  static std::string preprocessed(const std::filesystem::path& file, const std::string& options) {
    FILE* pipe = popen(fmt::format("cpp -P -w {} '{}'", options, file.string()).c_str(), "r");
    std::string text;
    for (int letter = 0; (letter = fgetc(pipe)) != EOF;) {
      if (std::isspace(letter) == 0) text += static_cast<char>(letter);
    }
    EXPECT_EQ(pclose(pipe), 0);
    return text;
  }

  void expect_as_compilers_read_it(const std::string& source, const std::string& options = "") {
    const std::string wanted = preprocessed(folder_.write("k.c", source), options);
    EXPECT_NE(wanted, "");
    for (const bool is_cuda : {false, true}) {
      const std::string text = expand(source, is_cuda);
      EXPECT_EQ(find_file_access(is_cuda ? without_toolkit_includes(text) : text),
                std::string::npos)
          << source;
      EXPECT_EQ(preprocessed(folder_.write("alone/k.c", text), options), wanted) << source;
    }
  }

  // Twenty headers that each include all of the others. In the forms, {0} is a header's number.
  void write_mesh(const std::string& start, const std::string& include, const std::string& end) {
    constexpr int kHeaders = 20;
    for (int i = 0; i < kHeaders; ++i) {
      std::string text = fmt::format(fmt::runtime(start), i);
      for (int k = 0; k < kHeaders; ++k) text += fmt::format(fmt::runtime(include), k);
      folder_.write(fmt::format("h{}.h", i), fmt::format("{}int h{};\n{}", text, i, end));
    }
  }

  testing::TemporaryFolder folder_;
};

TEST_F(Including, GuardedHeadersMayIncludeEachOther) {
  const std::string guard = "// About it.\n#ifndef H{0}\n#define H{0}\n";
  const std::string include = "#include \"h{0}.h\"\n";
  const std::string source = "#ifdef A\n#include \"h3.h\"\n#endif\n#include \"h7.h\"\n";
  const std::vector<std::array<std::string, 3>> forms{
      {guard, include, "#endif\n"},
      {"#pragma once\n", include, ""},
      {"#if !defined(H{0})\n#define H{0} 1\n", include, "#endif  // H\n"},
      {guard, "#ifndef H{0}\n" + include + "#endif\n", "#endif\n"},
      {guard, "#if !B\n" + include + "#endif\n", "#endif\n"}};
  for (const auto& [start, line, end] : forms) {
    write_mesh(start, line, end);
    expect_as_compilers_read_it(source);
    expect_as_compilers_read_it(source, "-DA");
  }
}

TEST_F(Including, AHeaderIsReadAgainOnceItsGuardIsUndefined) {
  folder_.write("h.h", "#ifndef H\n#define H\nT x;\n#endif\n");
  expect_as_compilers_read_it("#define T int\n#include \"h.h\"\n#undef H\n#include \"h.h\"\n");
}

TEST_F(Including, AFileMayIncludeItself) {
  expect_as_compilers_read_it(
      "#ifndef T\n#define T float\n#include \"k.c\"\n#undef T\n#define T int\n#include __FILE__\n"
      "#else\nT twice(T x);\n#endif\n");
  expect_as_compilers_read_it(
      "#if !defined(A)\n#define A\na\n#elif !defined(B)\n#define B\nb\n#else\n#define "
      "C\nc\n#endif\n"
      "#ifndef C\n#include \"k.c\"\n#endif\n");
  EXPECT_THAT(expand("#include \"k.c\"\n", false), HasSubstr("#error \"k.c includes itself"));
}

TEST_F(Including, WhatOnlyMentionsADirectiveIsHarmless) {
  for (const char* line :
       {"// Once pulled in with .incbin, or .include \\\"x\\\".\n", "// #include <math.h>\n",
        "/* It tests __has_include(<math.h>),\n#embed \"x\"\n%:include <y> */\n",
        "#/* none */define A\n", "int f(struct s c) { return c.incbin_total + c.incbin; }\n",
        "/* _Pragma(\"GCC dependency\") */\n"}) {
    expect_as_compilers_read_it(line + std::string("int x;\n"));
  }
  expect_as_compilers_read_it("int n = 1'000; /* As in\n#include \"x\"\n*/\n", "-x c++");
}

TEST_F(Including, AnswersWhetherAHeaderExists) {
  folder_.write("h.h", "int h;\n");
  expect_as_compilers_read_it(
      "#if defined(__has_include) && __has_include( \"h.h\" )\n#include \"h.h\"\n#endif\n"
      "#if __has_include(\"absent.h\")\nint wrong;\n#endif\n");
}

TEST_F(Including, LeavesTheToolkitsHeadersAndNoOthersToTheCompiler) {
  EXPECT_THAT(expand("#include \"cuda_fp16.h\"\n", true), HasSubstr("\n#include <cuda_fp16.h>\n"));
  for (const char* line :
       {"#if __has_include(</etc/x>)", "#if __has_include(<../x>)", "#if __has_include(\"x\")",
        "asm(\".incbin \\\"x\\\"\");", "asm(\"nop\\n.incbin \\\"x\\\"\");",
        "asm(\"nop \\n.incbin\\\"x\\\"\");"}) {
    EXPECT_NE(find_file_access(without_toolkit_includes(line)), std::string::npos) << line;
  }
}

}  // namespace
}  // namespace shortlist::kernels
