#include "formats/byte_source.hpp"

#include <xxhash.h>
#ifdef STREAMPCA_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>  // the same digests, by the widest vectors that the processor has
#endif

#include <algorithm>
#include <cstring>
#include <utility>

#include <streampca/threads.hpp>

namespace streampca::cli {

ByteSource::ByteSource(std::string name, Supplier supplier)
    : name_(std::move(name)), supplier_(std::move(supplier)), hash_(XXH3_createState(), XXH3_freeState) {
  XXH3_64bits_reset(hash_.get());
}

bool ByteSource::extend() {
  // Small enough to stay in cache between the read, the digest and the parser, unless threads share the
  // parsing.
  const std::size_t read_size = std::size_t{1} << (thread_count() > 1 ? 22U : 17U);
  if (ended_) {
    return false;
  }
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  const std::size_t wanted = std::max(read_size, end_ / 2);
  buffer_.resize(std::max(buffer_.size(), end_ + wanted));
  const std::size_t got = supplier_(buffer_.data() + end_, wanted);
  end_ += got;
  ended_ = got == 0;
  return !ended_;
}

bool ByteSource::require(std::size_t size) {
  while (window().size() < size && extend()) {
  }
  return window().size() >= size;
}

bool ByteSource::starts_with(std::string_view prefix) {
  while (window().size() < prefix.size() && prefix.starts_with(window()) && extend()) {
  }
  return window().starts_with(prefix);
}

void ByteSource::advance(std::size_t size) {
  if (size > 0) {
    XXH3_64bits_update(hash_.get(), buffer_.data() + begin_, size);
    begin_ += size;
    offset_ += size;
    last_consumed_ = buffer_[begin_ - 1];
  }
}

void ByteSource::consume(std::size_t size) {
  if (claim_is_open() && claimed_offset_ - offset_ <= size) {
    const auto claimed = static_cast<std::size_t>(claimed_offset_ - offset_);
    advance(claimed);
    claim_holds_ = digest() == claimed_digest_;
    size -= claimed;
  }
  advance(size);
}

bool ByteSource::skip(std::uint64_t size) {
  while (size > 0 && require(1)) {
    const std::size_t part = std::min<std::uint64_t>(size, window().size());
    consume(part);
    size -= part;
  }
  return size == 0;
}

ByteSource ByteSource::detach() {
  ByteSource rest(name_, std::exchange(supplier_, nullptr));
  std::swap(rest.buffer_, buffer_);
  std::swap(rest.begin_, begin_);
  std::swap(rest.end_, end_);
  rest.ended_ = std::exchange(ended_, true);
  return rest;
}

void ByteSource::continue_with(Supplier supplier) {
  supplier_ = std::move(supplier);
  begin_ = end_ = 0;
  ended_ = false;
}

std::uint64_t ByteSource::digest() const { return XXH3_64bits_digest(hash_.get()); }

void ByteSource::claim(std::uint64_t offset, std::uint64_t digest) {
  claimed_offset_ = offset;
  claimed_digest_ = digest;
}

bool ByteSource::prove_claim() {
  return (!claim_is_open() || skip(claimed_offset_ - offset_)) && claim_holds_;
}

}  // namespace streampca::cli
