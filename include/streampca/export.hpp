#pragma once

// The library is built with hidden visibility; this marks what callers may link to.
#define STREAMPCA_API __attribute__((visibility("default")))
