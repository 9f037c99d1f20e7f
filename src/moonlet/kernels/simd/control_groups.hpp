#pragma once

#include <fstream>
#include <string>
#include <vector>

namespace moonlet {

/// The folders that may hold limits on this process for a `controller` such as "cpu": those of its
/// Linux control group, in version 1 or 2, and of every group above it.
inline std::vector<std::string> control_group_folders(
    const std::string& controller, const std::string& membership = "/proc/self/cgroup") {
  std::vector<std::string> folders;
  std::ifstream lines(membership);
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    const bool is_version_1 = ("," + controllers + ",").find("," + controller + ",") != id.npos;
    if (!group.starts_with('/') || !(is_version_1 || controllers.empty())) continue;
    const std::string top = is_version_1 ? "/sys/fs/cgroup/" + controller : "/sys/fs/cgroup";
    for (; group.size() > 1; group.resize(group.rfind('/'))) folders.push_back(top + group);
    folders.push_back(top);
  }
  return folders;
}

}  // namespace moonlet
