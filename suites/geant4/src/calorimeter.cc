#include "calorimeter.hh"

#include <G4Box.hh>
#include <G4LogicalVolume.hh>
#include <G4NistManager.hh>
#include <G4PVPlacement.hh>
#include <G4PVReplica.hh>
#include <G4Step.hh>

namespace {

// Geant4's stores own every solid and volume.
G4LogicalVolume *slab(const char *name, const char *made_of, double depth) {
    auto *box = new G4Box(name, Calorimeter::HALF_WIDTH, Calorimeter::HALF_WIDTH, depth / 2);
    return new G4LogicalVolume(box, G4NistManager::Instance()->FindOrBuildMaterial(made_of), name);
}

} // namespace

G4VPhysicalVolume *Calorimeter::Construct() {
    auto *world = slab("world", "G4_Galactic", 2 * HALF_DEPTH), *layer = slab("layer", "G4_lAr", LEAD + ARGON);
    new G4PVPlacement(nullptr, {0, 0, -ARGON / 2}, slab("plate", "G4_Pb", LEAD), "plate", layer, false, 0);
    new G4PVReplica("layer", layer, world, kZAxis, LAYERS, LEAD + ARGON);
    return new G4PVPlacement(nullptr, {}, world, "world", nullptr, false, 0);
}

void Accountant::UserSteppingAction(const G4Step *step) {
    const bool in_plate = step->GetPreStepPoint()->GetPhysicalVolume()->GetLogicalVolume()->GetNoDaughters() == 0;
    (in_plate ? account->lead : account->argon) += step->GetTotalEnergyDeposit();
    if (step->GetPostStepPoint()->GetStepStatus() == fWorldBoundary)
        account->escaped += step->GetPostStepPoint()->GetKineticEnergy();
    account->steps++;
}
