#pragma once

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define MOONLET_SANITIZED 1
#endif
#endif
#if !defined(MOONLET_SANITIZED) && (defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__))
#define MOONLET_SANITIZED 1
#endif

namespace moonlet::test {

// Neither the sanitizers nor qemu-user, which runs our Arm tests, survive that reliably.
#if defined(MOONLET_SANITIZED) || defined(__aarch64__)
inline constexpr bool kCanStartThreadsAfterFork = false;
#else
inline constexpr bool kCanStartThreadsAfterFork = true;
#endif

}  // namespace moonlet::test
