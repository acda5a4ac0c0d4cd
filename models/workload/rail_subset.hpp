#pragma once

namespace fabsim {

// For a job of which one rail runs in place of all. Its work inside a host goes onto one GPU's links and
// proxy thread, which so carry what each of the real ones does.
struct RailSubset {
  int gpu = 0;           // that drives the rail
  bool mirrors = false;  // the GPU's workers exchange data with those of the others, which are left out
};

}  // namespace fabsim
