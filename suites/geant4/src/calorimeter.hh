// A sampling calorimeter of lead plates in liquid argon, and the account of where each particle's energy goes.
#pragma once

#include <CLHEP/Units/SystemOfUnits.h>
#include <G4UserSteppingAction.hh>
#include <G4VUserDetectorConstruction.hh>

// Its front face is at z = -HALF_DEPTH, and it is about 8 nuclear interaction lengths deep.
class Calorimeter : public G4VUserDetectorConstruction {
  public:
    static constexpr int LAYERS = 500;
    static constexpr double LEAD = 2 * CLHEP::mm, ARGON = 4 * CLHEP::mm, HALF_WIDTH = 1 * CLHEP::m;
    static constexpr double HALF_DEPTH = LAYERS * (LEAD + ARGON) / 2;

    G4VPhysicalVolume *Construct() override;
};

// Sums over the events of one kind of particle.
struct Account {
    long events = 0, steps = 0;
    double lead = 0, argon = 0, escaped = 0;
};

class Accountant : public G4UserSteppingAction {
  public:
    Account *account = nullptr;

    void UserSteppingAction(const G4Step *step) override;
};
