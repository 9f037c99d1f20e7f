#include "moonlet/train/ranks.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/error.hpp"
#include "moonlet/base/message.hpp"
#include "moonlet/base/rounding.hpp"

namespace moonlet {
namespace {

constexpr const char* kOutOfStep =
    "the ranks fell out of step. Run the same release, with the same settings, on every rank.";

Serialize serializer_of(Message& message) {
  return [&message](StateArchive& archive) { message.serialize(archive); };
}

}  // namespace

Ranks::Ranks(int rank, int size) : rank_(rank), size_(size), answers_(size), starts_(size + 1) {}

void Ranks::together(const std::function<void()>& work) {
  struct Inside {
    Ranks& ranks;
    ~Inside() {
      if (--ranks.depth_ == 0) ranks.failure_ = nullptr;
    }
  } inside{*this};
  ++depth_;
  const auto fail_all = [&](Message message, bool diverged) {
    const std::string packed = pack_state(serializer_of(message));
    roll_call({Call::FAIL, packed.size(), diverged ? 1.0 : 0.0}, packed);
  };
  try {
    work();
  } catch (const Diverged& error) {
    fail_all(error.message(), true);
  } catch (const std::bad_alloc&) {
    fail_all("there is not enough memory on rank " + std::to_string(rank_) +
                 ". Use more machines, or a smaller network.",
             false);
  } catch (const std::exception& error) {
    fail_all(message_of(error), false);
  }
  roll_call({Call::FINISH, 0, 0});
}

void Ranks::roll_call(Answer own, std::string_view failure) {
  if (failure_) std::rethrow_exception(failure_);
  answers_[rank_] = own;
  for (int rank = 0; rank <= size_; ++rank) starts_[rank] = rank * sizeof(Answer);
  exchange(reinterpret_cast<std::byte*>(answers_.data()), starts_);

  const auto agrees = [&](const Answer& other) {
    return other.call == own.call && (own.call == Call::GATHER || other.size == own.size);
  };
  if (own.call != Call::FAIL && std::ranges::all_of(answers_, agrees)) return;
  std::exception_ptr error = std::make_exception_ptr(Error(kOutOfStep));
  if (const auto first = std::ranges::find(answers_, Call::FAIL, &Answer::call);
      first != answers_.end()) {
    for (Answer& answer : answers_) answer.size = &answer == &*first ? answer.size : 0;
    const std::string packed = gather_announced(failure)[first - answers_.begin()];
    Message message;
    unpack_state(packed, serializer_of(message), kOutOfStep);
    error = first->value > 0 ? std::make_exception_ptr(Diverged(message))
                             : std::make_exception_ptr(Error(message));
    if (own.call == Call::FAIL && failure == packed) error = std::current_exception();
  }
  if (depth_ > 0) failure_ = error;
  std::rethrow_exception(error);
}

std::vector<std::string> Ranks::gather_announced(std::string_view own) {
  for (int rank = 0; rank < size_; ++rank) starts_[rank + 1] = starts_[rank] + answers_[rank].size;
  std::string all(starts_.back(), '\0');
  own.copy(all.data() + starts_[rank_], answers_[rank_].size);
  exchange(reinterpret_cast<std::byte*>(all.data()), starts_);
  std::vector<std::string> parts(size_);
  for (int rank = 0; rank < size_; ++rank) {
    parts[rank] = all.substr(starts_[rank], answers_[rank].size);
  }
  return parts;
}

std::vector<std::string> Ranks::all_gather(std::string_view own) {
  roll_call({Call::GATHER, own.size(), 0});
  return gather_announced(own);
}

void Ranks::broadcast(const Serialize& list, int from) {
  const std::vector<std::string> parts = all_gather(rank_ == from ? pack_state(list) : "");
  if (rank_ != from) unpack_state(parts[from], list, kOutOfStep);
}

void Ranks::sum(std::span<double> values) {
  roll_call({Call::SUM, values.size_bytes(), 0});
  const std::vector<std::string> parts =
      gather_announced({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  std::ranges::fill(values, 0.0);
  for (const std::string& part : parts) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      double value = 0;
      std::memcpy(&value, &part[i * sizeof value], sizeof value);
      values[i] += value;
    }
  }
}

double Ranks::sum_of_answers() const {
  double total = 0;
  for (const Answer& answer : answers_) total += answer.value;
  return total;
}

double Ranks::sum(double value) {
  roll_call({Call::SUM, 1, value});
  return sum_of_answers();
}

std::size_t Ranks::part_start(int rank, std::size_t floats) const {
  return std::min(floats, divide_up(floats, kAlignedFloats) * rank / size_ * kAlignedFloats);
}

std::span<float> Ranks::own_part(std::span<float> values) const {
  return values.first(part_start(rank_ + 1, values.size()))
      .subspan(part_start(rank_, values.size()));
}

double Ranks::sum_own_part(std::span<float> values, double rider) {
  roll_call({Call::SUM_PARTS, values.size(), rider});
  for (int rank = 0; rank <= size_; ++rank) starts_[rank] = part_start(rank, values.size());
  add_up(values.data(), starts_);
  return sum_of_answers();
}

void Ranks::share_parts(std::span<float> values, std::size_t skipped, std::size_t whole) {
  for (int rank = 0; rank <= size_; ++rank) {
    const std::size_t start = std::clamp(part_start(rank, whole), skipped, skipped + values.size());
    starts_[rank] = (start - skipped) * sizeof(float);
  }
  exchange(reinterpret_cast<std::byte*>(values.data()), starts_);
}

}  // namespace moonlet
