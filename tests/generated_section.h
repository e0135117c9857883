// Keeps a generated part of a page under docs/ true. TILEWRIGHT_UPDATE_DOCS=1 rewrites it.
//
//   <!-- begin generated: ONNX operators -->
//   ...
//   <!-- end generated -->
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

namespace tilewright {

/// Expects `text`, which ends in a newline, between the markers of the section `name`.
inline void expect_generated_section(const std::string& page_name, const std::string& name,
                                     const std::string& text) {
  const std::string file = TILEWRIGHT_SOURCE_DIR "/docs/" + page_name;
  std::ifstream stream(file);
  std::string page(std::istreambuf_iterator<char>(stream), {});
  const std::string opening = "<!-- begin generated: " + name + " -->\n";
  const size_t marker = page.find(opening);
  const size_t end = page.find("<!-- end generated -->", marker);
  ASSERT_NE(end, std::string::npos) << file << " lacks the markers of " << name;
  const size_t start = marker + opening.size();
  if (std::getenv("TILEWRIGHT_UPDATE_DOCS") != nullptr) {
    std::ofstream(file) << page.replace(start, end - start, text);
  } else {
    EXPECT_EQ(page.substr(start, end - start), text)
        << "TILEWRIGHT_UPDATE_DOCS=1 makes this test rewrite " << file;
  }
}

}  // namespace tilewright
