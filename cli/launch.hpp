#pragma once

// Running as one of several ranks, under mpirun or srun.

#include <functional>
#include <memory>

#include "moonlet/train/ranks.hpp"

namespace moonlet::cli {

/// Joins the other ranks if a launcher started several, and throws if this command cannot share its
/// work with them. They part when the result is destroyed.
std::unique_ptr<Ranks> launch(char** argv);

/// Throws on every rank unless all have the same arguments.
void check_same_command(char** argv);

/// Null for one process.
Ranks* ranks();
/// The one that prints, and writes files.
inline bool is_first_rank() { return !ranks() || ranks()->rank() == 0; }
/// `Ranks::together`, or simply `work` for one process.
void together(const std::function<void()>& work);

/// From ranks/mpi.cpp in `moonlet-mpi`, and from ranks/hand_over.cpp in `moonlet`, which links no
/// MPI because loading it would slow every start.
std::unique_ptr<Ranks> join_ranks(char** argv);

inline constexpr const char* kAloneAdvice =
    "If each process has files of its own to write, set MOONLET_ALONE=1.";

}  // namespace moonlet::cli
