#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "hwrun/probe/probe.hpp"

namespace fabsim::hwrun {

struct Card {
  std::string name;
  int slot = 0;  // GPU n is on the same switch as slot n; slots 0 and 1 are on NUMA node 0
  std::string vendor = "0x15b3", device = "0x1021", driver = "mlx5_core";
  std::string layer = "Ethernet";
  int gbps = 400, mtu = 4200, lanes = 16;
  bool up = true, bonded = false;
};

// A host's /sys and /proc, in the forms that Linux and mlx5 give them.
class SysfsTree {
 public:
  SysfsTree(const std::string& name, const std::vector<Card>& cards, int gpus = 4) {
    root_ = std::filesystem::temp_directory_path() / "fabsim-XXXXXX";
    if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot create " + root_);
    write("/proc/sys/kernel/hostname", name);
    write("/proc/sys/kernel/osrelease", "5.15.0-105-generic");
    write("/proc/cpuinfo", "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 25");
    write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15");
    write("/sys/module/nvidia_peermem/refcnt", "0");
    for (int slot = 0; slot < gpus; ++slot) {
      const std::string folder = addFunction(
          slot, 3, {.name = "", .vendor = "0x10de", .device = "0x2330", .driver = "nvidia"}, "0x030200");
      write(folder + "/current_link_speed", "2.5 GT/s PCIe");  // idle
      write("/proc/driver/nvidia/gpus/" + addressOf(slot, 3) + "/information",
            "Model: \t\t NVIDIA H100 80GB HBM3\nIRQ:   \t\t 18");
    }
    addFunction(7, 3, {.name = "", .vendor = "0x10de", .device = "0x22a3", .driver = "nvidia-nvswitch"},
                "0x068000");
    for (const Card& card : cards) addCard(card);
  }
  SysfsTree(const SysfsTree&) = delete;
  SysfsTree& operator=(const SysfsTree&) = delete;
  ~SysfsTree() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  inventory::Host read() const { return readSysfs(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

 private:
  static std::string addressOf(int slot, int bus) {
    return fmt::format("0000:{:02x}:00.0", 0x18 + 0x10 * slot + bus);
  }

  void link(const std::string& path, const std::string& target) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::filesystem::create_directories(root_ + target);
    std::filesystem::create_directory_symlink(root_ + target, root_ + path);
  }

  // Below a root port and a switch's two bridges.
  std::string addFunction(int slot, int bus, const Card& card, const char* kind) const {
    std::string folder = fmt::format("/sys/devices/pci0000:00/{}/{}/{}/{}", addressOf(slot, 0),
                                     addressOf(slot, 1), addressOf(slot, 2), addressOf(slot, bus));
    write(folder + "/vendor", card.vendor);
    write(folder + "/device", card.device);
    write(folder + "/class", kind);
    write(folder + "/numa_node", std::to_string(slot / 2));
    for (const char* speed : {"/current_link_speed", "/max_link_speed"})
      write(folder + speed, "32.0 GT/s PCIe");
    write(folder + "/current_link_width", std::to_string(card.lanes));
    write(folder + "/max_link_width", "16");
    link(folder + "/driver", "/sys/bus/pci/drivers/" + card.driver);
    link("/sys/bus/pci/devices/" + addressOf(slot, bus), folder);
    return folder;
  }

  void addCard(const Card& card) const {
    const std::string device = "/sys/class/infiniband/" + card.name;
    const std::string port = device + "/ports/1";
    link(device + "/device", addFunction(card.slot, 4, card, "0x020000"));
    write(device + "/fw_ver", "28.39.1002");
    write(port + "/state", card.up ? "4: ACTIVE" : "1: DOWN");
    write(port + "/link_layer", card.layer);
    write(port + "/rate", card.up ? fmt::format("{} Gb/sec (4X NDR)", card.gbps) : "40 Gb/sec (4X QDR)");
    const bool ethernet = card.layer == "Ethernet";
    const std::string interface = fmt::format("{}{}", card.bonded ? "bond" : "eth", card.slot);
    for (int row = 0; row < 12; ++row) {
      const bool used = row < (ethernet ? 4 : 1);
      write(fmt::format("{}/gids/{}", port, row),
            !used     ? fmt::format("{}:0000:0000:0000:0000:0000:0000:0000", ethernet ? "0000" : "fe80")
            : row < 2 ? "fe80:0000:0000:0000:0200:00ff:fe00:0001"
                      : "0000:0000:0000:0000:0000:ffff:c000:0202");
      if (used)
        write(fmt::format("{}/gid_attrs/types/{}", port, row), row % 2 == 0 ? "IB/RoCE v1" : "RoCE v2");
      if (used && ethernet) write(fmt::format("{}/gid_attrs/ndevs/{}", port, row), interface);
    }
    const std::string net = "/sys/class/net/" + interface;
    write(net + "/mtu", std::to_string(card.mtu));
    write(net + "/speed", std::to_string(card.up ? card.gbps * (card.bonded ? 2000 : 1000) : -1));
    if (!card.bonded) return;
    write(net + "/bonding/mode", "802.3ad 4");
    write(net + "/bonding/xmit_hash_policy", "layer3+4 1");
    write(net + "/bonding/slaves", "ens1f0 ens1f1");
  }

  std::string root_;
};

}  // namespace fabsim::hwrun
