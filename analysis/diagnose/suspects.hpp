#pragma once

#include "analysis/diagnose/likelihood.hpp"
#include "analysis/diagnose/subject.hpp"
#include "calibration/predict/contradictions.hpp"
#include "models/cluster/cluster.hpp"

// The faults that are tried, each as changes to the resolved scenario.
namespace fabsim::diagnosis {

using Topic = calibration::Contradiction::Topic;

struct FaultLevel {
  std::string magnitude;
  Settings settings;
};

// One form of a fault, from mild to severe.
struct FaultForm {
  std::vector<FaultLevel> levels{};
  Trust trust = Trust::Rough;
  // If any magnitude can occur: that at a fraction of the levels.
  std::function<FaultLevel(double)> between{};
  bool timeouts = false;  // its cost is theirs, and turns on chance
};

// Its levels lie a factor of at most two apart.
FaultForm anyMagnitude(double mildest, double worst, Trust trust,
                       const std::function<FaultLevel(double)>& level);

// Some of the counts below `all`, falling to 1.
std::vector<int> fewerThan(int all);

struct Suspect {
  std::string id, title;
  double prior = 1;  // assumed: 1 for the faults that operators meet most
  std::vector<FaultForm> forms{};
  std::vector<Confirmation> confirm{};
  std::string evidence{};             // the log shows it
  std::string ruled_out_by{};         // why it cannot be
  std::string partly_ruled_out_by{};  // why some of its forms cannot
  std::optional<Topic> topic{};       // of the evidence
};

// What the job uses of a healthy cluster. A fault of one host or NIC is put on the sample: a host that the
// log shows to be worse than the scenario's, or else one of which it says nothing.
class JobEquipment {
 public:
  JobEquipment(const Subject& subject, const Cluster& cluster);

  // Gives the suspect its evidence, if the log is worse than the scenario in this.
  void lookFor(Topic topic, Suspect& suspect) const;

  // What the log says of the sample's host, if anything.
  const importer::LoggedHost* loggedHost() const;

  // `changes` are keys below `hosts`.
  Settings onEveryHost(const Settings& changes) const;
  Settings onOneHost(const Settings& changes) const;

  // `end` is a switch or HOST:NIC.
  Settings onLinksOf(const std::string& end, const Settings& changes) const;

  // The sample, and then others in use. Empty if the scenario lists its NICs, since a list can only be
  // replaced whole.
  Settings onOneNic(const std::string& change, std::size_t count = 1) const;

  const Scenario& scenario() const { return subject.scenario; }
  const Host& host() const { return scenario().hosts[sample.host]; }
  const Nic& nic() const { return host().nics[sample.nic]; }
  std::string linkOfNic() const { return host().name + ":" + nic().name; }
  bool usesNetwork() const { return !nics.empty(); }

  const Subject& subject;
  const Cluster& cluster;
  std::vector<calibration::Contradiction> contradictions;  // between the log and the healthy cluster
  NicRef sample;
  std::string one_host = "one host";  // the sample's, in words
  std::vector<std::string> nics;      // that carry the job on the sample's host
  bool sockets = false;
  bool gpudirect = false;  // some connection has it
};

Settings variableSetting(const std::string& name, const std::string& value);

// The rate of raw bit errors that the FEC of a NIC's link turns into this share of lost frames.
double bitErrorsFor(const Cluster& cluster, NicRef nic, double frame_loss);

std::vector<Suspect> hostSuspects(const JobEquipment& equipment);
std::vector<Suspect> networkSuspects(const JobEquipment& equipment);

// Both of them.
std::vector<Suspect> suspectsOf(const JobEquipment& equipment);

// Takes out each magnitude of a fault under which the job would have run otherwise than the log states. A
// suspect that has none left is ruled out by that. One that the log shows keeps those that give what it
// shows.
void holdToLog(const JobEquipment& equipment, std::vector<Suspect>& suspects);

}  // namespace fabsim::diagnosis
